from matplotlib.figure import Figure

from kbpipe.render.style import (
    COLOURS,
    SIZE_LABEL,
    label,
    legend_below,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.rkhs.style import log_sizes


def draw(results: Results) -> Figure:
    figure, grid = panels(1, 3, height=3.1)
    table = results.parts("rkhs_spectra")["rademacher"]
    for axes, (name, rows) in zip(grid, table.groupby("kernel"), strict=True):
        axes.plot(rows.n, rows.upper, color=COLOURS[0], label="trace bound")
        axes.plot(rows.n, rows.lower, "--", color=COLOURS[0], label=r"trace bound$/\sqrt{2}$")
        reach = 2 * rows.standard_error
        axes.errorbar(rows.n, rows.value, reach, fmt="o", color="black", ms=2, label="Monte Carlo")
        log_sizes(axes, rows.n)
        axes.set_ylim(0, 1.05 * table.upper.max())
        label(axes, SIZE_LABEL, "Rademacher complexity", name)
    legend_below(figure, grid)
    return figure
