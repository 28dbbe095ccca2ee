"""The figure of a user's experiment."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kbpipe.render.marks import bound_lines
from kbpipe.render.style import (
    ERROR_LABEL,
    INDEX_LABEL,
    label,
    legend_below,
    literal,
    log_y,
    panels,
)
from kbpipe.results.tables import Results

_MOST_PANELS = 6


def errors_and_bounds(axes: Axes, rows: pd.DataFrame, title: str) -> None:
    """One size: the true eigenvalues, the observed errors, and every bound."""
    by_index = rows.groupby("i")
    truth, observed = by_index.true_eigenvalue.first(), by_index.observed_error.first()
    marker = "s" if len(truth) < 4 else ""
    axes.plot(truth, ":", marker=marker, color="black", lw=1, label=r"true $\lambda_i$")
    if observed.notna().any():
        dots = 3 if len(truth) < 60 else 1.5
        axes.plot(observed, "o", color="black", ms=dots, label="observed error, 95% quantile")
    bound_lines(axes, rows[rows.error_bound.notna()])
    # A bound far above every eigenvalue says nothing, and mustn't squeeze the rest.
    log_y(axes, truth, observed, rows.error_bound.clip(upper=1e3 * truth.max()))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    label(axes, INDEX_LABEL, ERROR_LABEL, title)


def draw(results: Results, name: str) -> Figure:
    curves = results.parts(name, "summary")["curves"]
    sizes = curves.n.unique()
    shown = (
        sizes[np.unique(np.linspace(0, len(sizes) - 1, _MOST_PANELS).round().astype(int))]
        if len(sizes)
        else []
    )
    count = max(len(shown), 1)
    rows = (count + 1) // 2
    figure, grid = panels(rows, min(count, 2), height=2.9 + 1.2 / rows, count=count)
    for axes, n in zip(grid, shown, strict=False):
        errors_and_bounds(axes, curves[curves.n == n], f"{literal(name)}, $n$ = {n:,}")
    if not len(sizes):
        label(
            grid[0], INDEX_LABEL, ERROR_LABEL, f"{literal(name)}: no bound applies; see skipped.csv"
        )
    legend_below(figure, grid, 4)
    return figure
