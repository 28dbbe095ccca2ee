from matplotlib.figure import Figure

from kbpipe.render.style import (
    COLOURS,
    label,
    legend_below,
    log_y,
    panels,
)
from kbpipe.results.tables import Results


def draw(results: Results) -> Figure:
    figure, grid = panels(1, 2, height=3.3)
    cases = results.parts("rkhs_dimension")["curves"].groupby(["kernel", "n"], sort=False)
    for axes, ((kernel, n), rows) in zip(grid, cases, strict=True):
        axes.fill_between(
            rows.ridge, rows.lower, rows.upper, fc=COLOURS[5], alpha=0.45, label="guaranteed bounds"
        )
        axes.fill_between(
            rows.ridge, rows.low, rows.high, color="black", label="95% of the samples"
        )
        axes.set_xscale("log")
        log_y(axes, rows.low, rows.upper)
        label(axes, r"ridge $\rho$", "effective dimension", f"{kernel}, $n$ = {n:,}")
    legend_below(figure, grid)
    return figure
