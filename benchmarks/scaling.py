"""Time against the number of rows, for the table and each answer. It draws docs/scaling.png."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.datasets import gaussian, regression
from benchmarks.measure import Row, figures
from kbpipe import InputError, estimate_spectrum
from kbpipe.base.paths import HOME
from kbpipe.render.style import COLOURS, MARKERS, label, legend_below, panels, save, themed

COLUMNS = (2, 4, 100)
#: Most come in pairs, on either side of a size at which a method may change.
SIZES = (300, 800, 801, 2000, 2001, 4000, 4001, 8000, 8001, 20_000, 21_000, 40_000)
#: The dense solver would take many minutes for a target on more rows of many columns.
_MOST_FOR_TARGET = {2: 40_000, 4: 40_000, 100: 4001}
_ANSWERS = ("summary", "stability", "loadings", "landmarks")


def _seconds(work: Callable[[], object]) -> float:
    started = perf_counter()
    try:
        work()
    except InputError:  # too many landmarks would be needed
        return np.nan
    return perf_counter() - started


def _times(n: int, columns: int) -> dict[str, float]:
    """Short work is repeated, and the least time counts."""
    rounds: list[dict[str, float]] = []
    while len(rounds) < 3 and sum(np.nansum([*times.values()]) for times in rounds) < 2.5:
        rows, started = gaussian(n, columns), perf_counter()
        spectrum = estimate_spectrum(rows, center=True, leftover=0.05 if columns < 10 else 0.5)
        times = {"table": perf_counter() - started}
        times |= {name: _seconds(getattr(spectrum, name)) for name in _ANSWERS}
        if n <= _MOST_FOR_TARGET[columns]:
            rows, target = regression(n, columns)
            times["ridge_path"] = _seconds(partial(estimate_spectrum, rows, target=target))
        rounds.append(times)
    return dict(pd.DataFrame(rounds).min())


def draw(table: pd.DataFrame, path: str) -> None:
    with themed():
        figure, grid = panels(2, 3, height=2.3)
        for axes, work in zip(grid, table.columns[2:], strict=True):
            for k, (columns, line) in enumerate(table.groupby("columns")):
                style = {"color": COLOURS[k], "marker": MARKERS[k], "label": f"{columns} columns"}
                axes.loglog(line.rows, line[work], **style)
            axes.set_ylim(1e-3, 1e2)
            label(axes, "rows", "seconds", work)
        legend_below(figure, grid)
    save(figure, [path])


def rows() -> Iterator[Row]:
    """For each line of the figure, the most by which fewer rows took longer than more."""
    with warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(
            {"columns": columns, "rows": n, **_times(n, columns)}
            for columns in COLUMNS
            for n in SIZES
        )
    draw(table, str(HOME / "docs" / "scaling.png"))
    for columns, line in table.groupby("columns"):
        for work in table.columns[2:]:
            known = line.dropna(subset=work)
            seconds = known[work].to_numpy()
            drops = seconds[:-1] / np.minimum.accumulate(seconds[::-1])[::-1][1:]
            row = {"columns": columns, "work": work, "largest_drop": figures(drops.max(), 2)}
            row |= {"after_rows": known.rows.iloc[drops.argmax()]}
            row |= {"seconds_there": figures(seconds[drops.argmax()], 2)}
            yield row | {
                f"at_{n}": figures(line[work][line.rows == n].item(), 2) for n in (8000, 8001)
            }
