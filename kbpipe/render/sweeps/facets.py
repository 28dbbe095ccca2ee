"""Which swept key runs along the x axis, and which ones make the facets."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from kbpipe.render.style import SIZE_LABEL, literal

_WIDTHS = ("gamma", "length_scale")
_MOST_FACETS = 12
_MOST_TICKS = 6
#: The column that holds each row's place on the x axis.
X = "place on the axis"


@dataclass(frozen=True)
class Facets:
    key: str
    #: The names along the axis, where its values are not numbers.
    categories: list[str]
    #: A title and the rows for each facet that is drawn.
    shown: list[tuple[str, pd.DataFrame]]
    count: int

    def title(self, name: str) -> str:
        some = f": {len(self.shown)} of {self.count} facets; the table has all"
        return literal(f"Sweep {name}") + some * (len(self.shown) < self.count)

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
            axes.tick_params(axis="x", labelrotation=45 * (len(ticks) > 3))
        axes.set_xlabel(SIZE_LABEL if self.key == "n" else literal(self.key))


def _spread(count: int, most: int) -> list[int]:
    return sorted({round(place) for place in np.linspace(0, count - 1, min(count, most))})


def _short(value: object, longest: int) -> str:
    text = " ".join(
        (f"{value:g}" if isinstance(value, float) else str(value)).replace('"', "").split()
    )
    return literal(text if len(text) <= longest else f"{text[: longest - 9]}…{text[-8:]}")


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
