import seaborn as sns
from matplotlib.figure import Figure

from kbpipe.render.style import (
    COLOURS,
    INDEX_LABEL,
    SIZE_LABEL,
    label,
    log_y,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.rkhs.style import legend_under, log_sizes


def draw(results: Results) -> Figure:
    parts = results.parts("rkhs_spectra")
    figure, (weights, fits, norms, errors) = panels(2, 2, height=3.3)
    dimensions = parts["dimensions"].set_index("ridge").dimension
    for ridge, rows in parts["weights"].groupby("ridge"):
        text = rf"$\rho$ = {ridge:g}: dimension {dimensions[ridge]:.1f}"
        weights.semilogx(rows.i, rows.weight, label=text)
        own = parts["filtered"].query("ridge == @ridge")
        fits.plot(own.x, own.fit)
    weights.axhline(0.5, color="0.6", lw=0.6, ls=":", label=r"$l_i = \rho$")
    label(weights, INDEX_LABEL, r"weight $l_i/(l_i + \rho)$", "The filter")
    legend_under(weights)
    fits.plot(own.x, own.y, ".", color="0.5", zorder=1)
    label(fits, "$x$", "$f(x)$", "The fits rebuilt from it")

    colours = {"inside": COLOURS[3], "outside": COLOURS[4]}
    for (target, colour), dashes in zip(colours.items(), ("-", "--"), strict=True):
        sums = parts["norms"]
        norms.plot(sums.terms, sums[target], dashes, color=colour, label=f"{target} the space")
    label(
        norms, "terms", r"$\sum \langle f, \psi_i \rangle^2/\lambda_i$", "The target's squared norm"
    )
    legend_under(norms)
    shown = {"hue": "target", "style": "target", "palette": colours, "errorbar": ("se", 2)}
    sns.lineplot(parts["learning"], x="n", y="error", legend=False, ax=errors, **shown)
    log_sizes(errors, parts["learning"].n)
    log_y(errors)
    label(errors, SIZE_LABEL, "mean squared error", "Learning curves")
    return figure
