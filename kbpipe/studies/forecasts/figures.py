"""The figures of the forecasts: sums against the rows, and single eigenvalues."""

import numpy as np
from matplotlib.figure import Figure

from kbpipe.render.style import COLOURS, INDEX_LABEL, label, legend_below, panels, plain_ticks
from kbpipe.results.tables import Results


def forecast_curves(results: Results) -> Figure:
    figure, grid = panels(2, 2, height=2.6)
    sums = results.parts("forecast_trials")["sums"].query("quantity == 'vendi' and sample == 0")
    for axes, (name, rows) in zip(grid, sums.groupby("population", sort=False), strict=True):
        finite = rows[np.isfinite(rows.rows)]
        band = finite.rows, finite.lower, finite.upper
        axes.plot(finite.rows, finite.estimate, color=COLOURS[0], label="forecast from 200 rows")
        axes.fill_between(*band, color=COLOURS[0], alpha=0.2, lw=0, label="its approximate ends")
        axes.plot(finite.rows, finite.truth, "o", color="black", label="other samples")
        for truth in rows.truth[np.isinf(rows.rows)]:
            axes.axhline(truth, color=COLOURS[2], ls="--", label="population")
        axes.set_xscale("log")
        plain_ticks(axes.xaxis)
        label(axes, "rows", "Vendi score", str(name))
    legend_below(figure, grid)
    return figure


def forecast_eigenvalues(results: Results) -> Figure:
    figure, grid = panels(2, 2, height=2.6)
    values = results.parts("forecast_trials")["eigenvalues"].query("sample == 0")
    for axes, (name, rows) in zip(grid, values.groupby("population", sort=False), strict=True):
        axes.plot(rows.i, rows.truth, color="black", label=r"true $\lambda_i$")
        axes.plot(rows.i, rows.eigenvalue, "s", ms=2.5, color=COLOURS[1], label="sample's $l_i$")
        axes.plot(rows.i, rows.estimate, "o", ms=2.5, color=COLOURS[0], label="estimate")
        axes.set(xscale="log", yscale="log")
        plain_ticks(axes.xaxis)
        plain_ticks(axes.yaxis)
        label(axes, INDEX_LABEL, "eigenvalue", str(name))
    legend_below(figure, grid)
    return figure
