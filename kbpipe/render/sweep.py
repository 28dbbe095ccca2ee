"""The figure of a sweep: a panel for each value of the keys that are not along the x axis."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from kbpipe.render.marks import bound_styles
from kbpipe.render.style import (
    COLOURS,
    ERROR_LABEL,
    PAGE_WIDTH,
    SIZE_LABEL,
    Picture,
    legend_below,
    literal,
    log_y,
    plain_ticks,
    short,
    whole_ticks,
)
from kbpipe.render.style import column as in_a_column
from kbpipe.results.tables import Results, with_paths_shown

_WIDTHS = ("gamma", "length_scale")
_MOST_FACETS = 12
_MOST_TICKS = 6
#: The column that holds each row's place on the x axis.
X = "place on the axis"
_DATASET_INDICES = (1, 2, 5, 10, 20)
_OBSERVED = "observed error, 95% quantile"
_EXPERIMENT_INDICES = (1, 3, 10)


@dataclass(frozen=True)
class Facets:
    key: str
    #: The names along the axis, where its values are not numbers.
    categories: list[str]
    #: A title and the rows for each facet that is drawn.
    shown: list[tuple[str, pd.DataFrame]]
    count: int

    def remark(self) -> str:
        some = f" It shows {len(self.shown)} of {self.count} rows of panels; the table has all."
        return some * (len(self.shown) < self.count)

    def figure(self, panels: int) -> tuple[Picture, list[list[Axes]]]:
        """With the panels of each facet. One facet stands in a column, and several in rows."""
        if len(self.shown) <= 1:
            figure, grid = in_a_column([0.3 + 6.6 / max(panels, 3)] * panels)
            return figure, [grid]
        figure = Picture(figsize=(PAGE_WIDTH, 0.8 + 2.4 * len(self.shown)), layout="constrained")
        rows = figure.subfigures(len(self.shown), squeeze=False)[:, 0]
        for row, (title, _) in zip(rows, self.shown, strict=True):
            row.suptitle(title, fontsize=10)
        return figure, [list(row.subplots(1, panels, squeeze=False)[0]) for row in rows]

    def dress(self, axes: Axes, places: pd.Series) -> None:
        ticks = np.unique(places)
        ticks = ticks[_spread(len(ticks), _MOST_TICKS)]
        if self.categories:
            texts = [_short(self.categories[tick], 16) for tick in ticks]
            axes.set_xticks(ticks, texts, rotation=30, ha="right")
        elif len(ticks):
            if ticks[0] > 0 and ticks[-1] >= 8 * ticks[0]:
                axes.set_xscale("log")
            axes.set_xticks(ticks)
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_locator(NullLocator())
            axes.tick_params(axis="x", labelrotation=45 * (len(ticks) > 3 and len(self.shown) > 1))
        axes.set_xlabel(SIZE_LABEL if self.key == "n" else short(self.key, 40))


def _spread(count: int, most: int) -> list[int]:
    return sorted({round(place) for place in np.linspace(0, count - 1, min(count, most))})


def _short(value: object, longest: int) -> str:
    return short(value.replace('"', "") if isinstance(value, str) else value, longest)


def _read(results: Results, name: str) -> tuple[pd.DataFrame, list[str]]:
    table, metadata = results.table(name, "table"), results.metadata(name, "table")
    return with_paths_shown(table, metadata["parameters"]), metadata["keys"]


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "if"


def likeliest_axis(table: pd.DataFrame, keys: list[str]) -> str:
    """A width if one is swept, or else the numeric key with the most values."""

    def merit(key: str) -> tuple[bool, bool, bool, int]:
        values = table[key].nunique()
        return values > 1, _is_number(table[key]), key.endswith(_WIDTHS), values

    return max(keys, key=merit)


def facets(table: pd.DataFrame, axis: str, others: list[str]) -> Facets:
    if _is_number(table[axis]):
        places, categories = table[axis], []
    else:
        places, categories = table[axis].astype(str).factorize()
    table = table.assign(**{X: places})
    groups = list(table.groupby(others, sort=False)) if others else [((), table)]
    shown = []
    for values, rows in (groups[k] for k in _spread(len(groups), _MOST_FACETS)):
        pairs = (f"{literal(key)} = {_short(v, 60)}" for key, v in zip(others, values, strict=True))
        shown.append((textwrap.fill(", ".join(pairs), 110), rows))
    return Facets(axis, list(categories), shown, len(groups))


_SUMS = {
    "vendi": ("Vendi score", COLOURS[3]),
    "effective_dimension": ("effective dimension", COLOURS[4]),
    "information_gain": ("information gain", COLOURS[6]),
}


def dataset_figure(results: Results, name: str) -> Picture:
    table, keys = _read(results, name)
    axis = likeliest_axis(table, keys)
    grid = facets(table, axis, [key for key in keys if key != axis])
    panels = [_spectrum, _cuts, _sums, *[_prediction] * ("leave_one_out" in table)]
    figure, rows = grid.figure(len(panels))
    for row, (_, facet) in zip(rows, grid.shown, strict=True):
        for axes, panel in zip(row, panels, strict=True):
            panel(axes, facet.sort_values(X, kind="stable"))
            grid.dress(axes, facet[X])
    legend_below(figure, figure.axes, 2 if len(rows) == 1 else 3 if "forecast_rows" in table else 4)
    errors = (
        " The leave-one-out error is that of the best ridge, with bars of one standard error. A "
        "filled mark can't be told from the least error on the same rows, by a paired test."
    )
    figure.caption = (
        f"Eigenvalues, safe cuts and sums over the spectrum against {axis}. Lines are for these "
        "rows, and bands are approximate intervals for the population. An unsettled sum would "
        "still grow with the rows, and a flagged interval is in doubt."
        f"{errors * ('leave_one_out' in table)}{grid.remark()}"
    )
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
        (unsettled, "^", "unsettled"),
        (~unsettled & ~flags.isin(["", "tie"]), "o", "flagged"),
    ]:
        if marked.any():
            marks: dict[str, Any] = {"mfc": "white", "ms": 7, "zorder": 4}
            axes.plot(rows[X][marked], rows[column][marked], marker, color=colour, **marks)
            axes.plot([], [], marker, color="0.3", label=text, **marks)


def _spectrum(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows[rows.i.isin(_DATASET_INDICES) & (rows.eigenvalue > rows.numerical_error)]
    for i, colour in zip(
        _DATASET_INDICES, sns.color_palette("mako", len(_DATASET_INDICES)), strict=True
    ):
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
    whole_ticks(axes.yaxis)
    axes.set(title="Safe cuts", ylabel="components $q$")


def _sums(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows.drop_duplicates("entry")
    for column, (text, colour) in _SUMS.items():
        if column in rows:
            ridges = rows.effective_dimension_ridge.unique()
            if column == "effective_dimension" and len(ridges) == 1:
                text += f", {ridges[0]:.3g}"
            _line(axes, rows, column, text, colour, "D")
            _flags(axes, rows, column, rows[f"{column}_flag"], colour)
            ends = (rows[f"{column}_{end}"].astype(float) for end in ("lower", "upper"))
            axes.fill_between(rows[X], *ends, color=colour, alpha=0.2, lw=0)
    _forecast(axes, rows, "vendi", *_SUMS["vendi"])
    log_y(axes)
    axes.set(title="Sums", ylabel="sum")


def _forecast(axes: Axes, rows: pd.DataFrame, quantity: str, text: str, colour: str) -> None:
    if (column := f"{quantity}_forecast") not in rows or rows[column].isna().all():
        return
    sizes = rows.forecast_rows.dropna().unique()
    text += ", forecast" + f" at {sizes[0]:,.0f}" * (len(sizes) == 1)
    ends = (rows[f"{column}_{end}"].astype(float) for end in ("lower", "upper"))
    axes.plot(rows[X], rows[column], "x--", color=colour, label=text)
    axes.vlines(rows[X], *ends, color=colour, lw=0.8)


def _prediction(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows.drop_duplicates("entry")
    errors = rows.leave_one_out, rows.leave_one_out_standard_error
    axes.errorbar(rows[X], *errors, color="black", elinewidth=0.8)
    for like_best, fill, text in [(True, "black", "like the best"), (False, "white", "worse")]:
        if len(some := rows[rows.like_best == like_best]):
            axes.plot(some[X], some.leave_one_out, "s", c="black", mfc=fill, ms=4, label=text)
    _forecast(axes, rows, "prediction_error", "error", "black")
    log_y(axes)
    plain_ticks(axes.yaxis)
    axes.set(title="At the best ridge", ylabel="leave-one-out error")


def experiment_figure(results: Results, name: str) -> Picture:
    table, keys = _read(results, name)
    others = [key for key in keys if key != "sizes"]
    against_n = not others or table.groupby(others).n.nunique().max() > 1 or table.empty
    axis = "n" if against_n else likeliest_axis(table, others)
    grid = facets(table, axis, [key for key in others if key != axis])
    known = np.unique(table.i) if len(table) else np.ones(1, dtype=int)
    indices = np.unique(
        known[np.minimum(np.searchsorted(known, _EXPERIMENT_INDICES), len(known) - 1)]
    )
    figure, rows = grid.figure(len(indices))
    for row, (_, facet) in zip(rows, grid.shown, strict=False):
        for axes, i in zip(row, indices, strict=True):
            _panel(axes, facet[facet.i == i], grid, bound_styles(table.bound.unique()))
            axes.set(title=f"$i$ = {i}", ylabel=ERROR_LABEL * (len(rows) == 1 or axes is row[0]))
    legend_below(figure, figure.axes, 2 if len(rows) == 1 else 4)
    rates = " Beside each panel is the fitted rate p of each line, as in n^p." * int(against_n)
    caveat = results.metadata(name, "table")["caveat"]
    figure.caption = (
        f"The observed error of an eigenvalue and its bounds, against {axis}.{rates}"
        f"{grid.remark()} {caveat}"
    ).strip()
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
