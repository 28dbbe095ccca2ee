from matplotlib.figure import Figure

from kbpipe.render.style import (
    COLOURS,
    label,
    log_y,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.rkhs.style import legend_under


def draw(results: Results) -> Figure:
    parts = results.parts("rkhs_spaces")
    figure, (fits, descents) = panels(1, 2, height=3.5)
    observed, curves = parts["observed"], parts["fits"]
    fits.plot(observed.x, observed.y, "o", color="black", label="data")
    fits.plot(curves.x, curves.primal, lw=3, color=COLOURS[5], label="primal")
    fits.plot(curves.x, curves.dual, "--", lw=1, color="black", label="dual")
    label(fits, "$x$", "$f(x)$", "One fit, two forms")
    legend_under(fits, 3)
    for (loss, rows), dashes in zip(parts["descents"].groupby("loss"), ("-", "--"), strict=True):
        descents.plot(rows.step, rows.share, dashes, label=f"{loss} loss")
    log_y(descents)
    label(descents, "step of L-BFGS", r"share of $\|f\|$ outside the span", "A free optimiser")
    legend_under(descents)
    return figure
