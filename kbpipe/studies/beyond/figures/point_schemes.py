from matplotlib.figure import Figure

from kbpipe.render.style import COLOURS, SIZE_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results


def draw(results: Results) -> Figure:
    figure, (axes,) = panels(height=4.2)
    schemes = results.parts("schemes")["medians"].groupby("scheme", sort=False)
    for (scheme, rows), colour, marker in zip(schemes, COLOURS, "os^D", strict=False):
        axes.plot(rows.n, rows.error, marker=marker, color=colour, label=scheme)
        axes.plot(rows.n, rows.error_bound, "--", color=colour)
    axes.plot([], "--", color="0.4", label="Theorem 1")
    axes.set_xscale("log")
    log_y(axes)
    label(axes, SIZE_LABEL, r"error $|l_5 - \lambda_5|$")
    legend_below(figure, [axes], 5)
    return figure
