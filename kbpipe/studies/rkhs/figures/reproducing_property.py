from matplotlib.figure import Figure

from kbpipe.render.style import (
    COLOURS,
    label,
    legend_below,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.rkhs.style import SOBOLEV


def draw(results: Results) -> Figure:
    figure, grid = panels(1, 2, height=3.3)
    orders = results.parts("rkhs_spaces")["reproduction"].groupby("order")
    for axes, (order, rows) in zip(grid, orders, strict=True):
        axes.plot(rows.x, rows.value, color="black", label="$f(x)$")
        axes.plot(rows.x, rows.inner, "o", color=COLOURS[1], label=r"$\langle f, k_x\rangle$")
        axes.plot(rows.x, rows.bound, "--", color=COLOURS[0], label=r"$\|k_x\|\,\|f\|$")
        label(axes, "$x$", "value", SOBOLEV[order])
    legend_below(figure, grid)
    return figure
