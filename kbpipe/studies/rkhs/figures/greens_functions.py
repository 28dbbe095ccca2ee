from matplotlib.figure import Figure

from kbpipe.render.style import (
    label,
    legend_below,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.rkhs.style import SOBOLEV


def draw(results: Results) -> Figure:
    parts = results.parts("rkhs_spaces")
    figure, grid = panels(2, 2, height=2.9)
    for order, kernels, diagonals in zip(SOBOLEV, grid[:2], grid[2:], strict=True):
        for x, rows in parts["green"].query("order == @order").groupby("x"):
            kernels.plot([0, *rows.z], [0, *rows.exact], color="black", lw=1, label="closed form")
            kernels.plot(rows.z, rows.solved, "o", color="0.55", label="finite differences")
            end = (1, rows.exact.iloc[-1])
            kernels.annotate(f"$x$ = {x:g}", end, (4, 0), textcoords="offset points", va="center")
        kernels.set_xlim(0, 1.05)
        label(kernels, "$z$", "$k_x(z)$", SOBOLEV[order])
        sums = parts["diagonals"].query("m == @order").groupby("d")
        for (d, rows), marker in zip(sums, "os^D", strict=True):
            diagonals.loglog(rows.cutoff, rows.diagonal, marker=marker, label=f"$d$ = {d}")
        label(diagonals, "frequency cutoff", "$k(x, x)$", f"$m$ = {order} on the torus")
    legend_below(figure, grid, 6)
    return figure
