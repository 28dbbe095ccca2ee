"""The spectrum, the safe cuts, the sums and the prediction error against one swept key."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kbpipe.render.style import COLOURS, PAGE_WIDTH, Picture, legend_below, log_y
from kbpipe.render.sweeps.facets import X, facets, likeliest_axis
from kbpipe.results.tables import Results

_INDICES = (1, 2, 5, 10, 20)
_SUMS = {
    "vendi": ("Vendi score", COLOURS[3]),
    "effective_dimension": ("effective dimension", COLOURS[4]),
    "information_gain": ("information gain", COLOURS[6]),
}


def draw(results: Results, name: str) -> Figure:
    table, keys = results.table(name, "table"), results.metadata(name, "table")["keys"]
    axis = likeliest_axis(table, keys)
    grid = facets(table, axis, [key for key in keys if key != axis])
    panels = [_spectrum, _cuts, _sums, *[_prediction] * ("leave_one_out" in table)]
    shape = (2, 2) if len(panels) == 4 and len(grid.shown) == 1 else (1, len(panels))
    height = 1.2 + 2.4 * shape[0] * len(grid.shown)
    figure = Picture(figsize=(PAGE_WIDTH, height), layout="constrained")
    rows = figure.subfigures(len(grid.shown), squeeze=False)[:, 0]
    for row, (title, facet) in zip(rows, grid.shown, strict=True):
        row.suptitle(title, fontsize=10)
        for place, panel in enumerate(panels, start=1):
            axes = row.add_subplot(*shape, place)
            panel(axes, facet.sort_values(X, kind="stable"))
            grid.dress(axes, facet[X])
    bands = "\nLines are for these rows, and bands are the population's approximate intervals"
    figure.suptitle(grid.title(name) + bands, fontsize=10)
    legend_below(figure, figure.axes, 4)
    return figure


def _line(
    axes: Axes, rows: pd.DataFrame, column: str, text: str | None, colour: object, marker: str
) -> None:
    if rows[column].notna().any():
        marks = {"color": colour, "marker": marker, "mew": 0, "label": text}
        sns.lineplot(rows, x=X, y=column, errorbar=None, legend=False, ax=axes, **marks)


def _flags(axes: Axes, rows: pd.DataFrame, column: str, flags: pd.Series, colour: Any) -> None:
    unsettled = flags.str.contains("unsettled")
    for marked, marker, text in [
        (unsettled, "^", "unsettled: still grows with the rows"),
        (~unsettled & ~flags.isin(["", "tie"]), "o", "flagged: interval in doubt"),
    ]:
        if marked.any():
            marks: dict[str, Any] = {"mfc": "white", "ms": 7, "zorder": 4}
            axes.plot(rows[X][marked], rows[column][marked], marker, color=colour, **marks)
            axes.plot([], [], marker, color="0.3", label=text, **marks)


def _spectrum(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows[rows.i.isin(_INDICES) & (rows.eigenvalue > rows.numerical_error)]
    for i, colour in zip(_INDICES, sns.color_palette("mako", len(_INDICES)), strict=True):
        of_index = rows[rows.i == i]
        _line(axes, of_index, "eigenvalue", f"$i$ = {i}", colour, "o")
        _flags(axes, of_index, "eigenvalue", of_index.flag, colour)
        axes.fill_between(
            of_index[X], of_index.approx_lower, of_index.approx_upper, color=colour, alpha=0.2, lw=0
        )
    log_y(axes, rows.eigenvalue, rows.approx_upper)
    axes.set(title="Spectrum", ylabel="eigenvalue")


def _cuts(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows[rows.angle.notna() | (rows.i == 1)]
    for marked, text, colour, size in [
        (rows[~rows.stable], "unsafe cut", "0.8", 5),
        (rows[rows.stable], "safe cut", COLOURS[2], 22),
    ]:
        marks = {"color": colour, "s": size, "marker": "s", "linewidth": 0, "label": text}
        sns.scatterplot(marked, x=X, y="i", legend=False, ax=axes, **marks)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(title="Safe cuts", ylabel="components kept $q$")


def _sums(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows.drop_duplicates("entry")
    for column, (text, colour) in _SUMS.items():
        if column in rows:
            ridges = rows.effective_dimension_ridge.unique()
            if column == "effective_dimension" and len(ridges) == 1:
                text += f" at ridge {ridges[0]:.3g}"
            _line(axes, rows, column, text, colour, "D")
            _flags(axes, rows, column, rows[f"{column}_flag"], colour)
            ends = (rows[f"{column}_{end}"].astype(float) for end in ("lower", "upper"))
            axes.fill_between(rows[X], *ends, color=colour, alpha=0.2, lw=0)
    log_y(axes)
    axes.set(title="Sums", ylabel="sum over the spectrum")


def _prediction(axes: Axes, rows: pd.DataFrame) -> None:
    _line(axes, rows.drop_duplicates("entry"), "leave_one_out", None, "black", "o")
    axes.set(title="At the best ridge", ylabel="leave-one-out error")
