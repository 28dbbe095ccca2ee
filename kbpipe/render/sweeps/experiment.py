"""The observed error and each bound against n: a row for each point, a column for each index."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbpipe.render.marks import bound_styles
from kbpipe.render.style import ERROR_LABEL, PAGE_WIDTH, Picture, legend_below, log_y
from kbpipe.render.sweeps.facets import Facets, X, facets, likeliest_axis
from kbpipe.results.tables import Results

_OBSERVED = "observed error, 95% quantile"
_INDICES = (1, 3, 10)


def draw(results: Results, name: str) -> Figure:
    table, keys = results.table(name, "table"), results.metadata(name, "table")["keys"]
    others = [key for key in keys if key != "sizes"]
    against_n = not others or table.groupby(others).n.nunique().max() > 1 or table.empty
    axis = "n" if against_n else likeliest_axis(table, others)
    grid = facets(table, axis, [key for key in others if key != axis])
    known = np.unique(table.i) if len(table) else np.ones(1, dtype=int)
    indices = np.unique(known[np.minimum(np.searchsorted(known, _INDICES), len(known) - 1)])
    count = max(len(grid.shown), 1)
    figure = Picture(figsize=(PAGE_WIDTH, 1.2 + 2.3 * count), layout="constrained")
    rows = figure.subfigures(count, squeeze=False)[:, 0]
    for row, (title, facet) in zip(rows, grid.shown, strict=False):
        row.suptitle(title, fontsize=10)
        for place, i in enumerate(indices, start=1):
            axes = row.add_subplot(1, len(indices), place)
            _panel(axes, facet[facet.i == i], grid, bound_styles(table.bound.unique()))
            axes.set(title=f"$i$ = {i}", ylabel=ERROR_LABEL * (place == 1))
    rates = "\nBeside each panel: the fitted rate $p$ of each line, as in $n^p$" * int(against_n)
    figure.suptitle(grid.title(name) + rates, fontsize=10)
    legend_below(figure, figure.axes, 4)
    return figure


def _panel(axes: Axes, rows: pd.DataFrame, grid: Facets, styles: dict) -> None:
    lines = [(rows, "observed_error", "observed_rate", (_OBSERVED, "black", "-"))]
    lines += [(rows[rows.bound == b], "error_bound", "bound_rate", styles[b]) for b in styles]
    ends = []
    for points, column, rate, (text, colour, dashes) in lines:
        points = points[points[column].between(0, np.inf, inclusive="neither")]
        if points.empty:
            continue
        marks = {"marker": "o", "ms": 4 if text == _OBSERVED else 2.5, "mew": 0, "ls": dashes}
        sns.lineplot(
            points,
            x=X,
            y=column,
            estimator="min",
            errorbar=None,
            color=colour,
            label=text,
            legend=False,
            ax=axes,
            **marks,
        )
        last = points[points[X] == points[X].max()]
        if grid.key == "n" and last[rate].notna().any():
            ends.append((last[column].min(), last[rate].iloc[0], colour))
    # A bound far above the eigenvalue says nothing, and mustn't squeeze the rest.
    log_y(axes, rows.observed_error, rows.error_bound.clip(upper=1e3 * rows.true_eigenvalue))
    grid.dress(axes, rows[X])
    in_view = [end for end in ends if end[0] <= axes.get_ylim()[1]]
    for place, (_, value, colour) in enumerate(sorted(in_view, key=lambda end: -end[0])):
        text = f"{value:z.2f}".replace("-", "−")
        axes.text(
            1.02, 1 - 0.1 * place, text, color=colour, transform=axes.transAxes, size=8, va="top"
        )
