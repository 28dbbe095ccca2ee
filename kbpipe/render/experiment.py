"""The figure of a user's experiment."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from kbpipe.render.marks import bound_lines
from kbpipe.render.style import (
    ERROR_LABEL,
    INDEX_LABEL,
    Picture,
    column,
    label,
    legend_below,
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


def draw(results: Results, name: str) -> Picture:
    parts = results.parts(name, "summary")
    curves, sizes = parts["curves"], parts["curves"].n.unique()
    if len(sizes) > _MOST_PANELS:
        sizes = sizes[np.linspace(0, len(sizes) - 1, _MOST_PANELS).round().astype(int)]
    if len(sizes) > 2:
        figure, grid = panels(rows := (len(sizes) + 1) // 2, 2, 2.9 + 1.2 / rows, len(sizes))
    else:
        figure, grid = column([3.0] * 2 if len(sizes) == 2 else [3.8])
    label(grid[0], INDEX_LABEL, ERROR_LABEL)
    for axes, n in zip(grid, sizes, strict=False):
        errors_and_bounds(axes, curves[curves.n == n], f"$n$ = {n:,}")
    legend_below(figure, grid, 4 if len(sizes) > 2 else 2)
    shown = set(curves.bound)
    sentences = [
        "The error of each eigenvalue of the kernel matrix over n, beside bounds that each hold "
        "with probability 1 − δ.",
        "No bound applies; skipped.csv has the reasons." * (not len(sizes)),
        "Theorem 1 is measured on each sample; its 95% quantile is shown." * ("theorem1" in shown),
        "The yardstick bounds |l_i − E l_i|, not |l_i − λ_i|." * ("hoeffding" in shown),
        *parts["caveat"].text,
    ]
    figure.caption = " ".join(filter(None, sentences))
    return figure
