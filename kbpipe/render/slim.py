"""Tables for a paper: few columns, and only the digits that the errors support."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.files import write_text
from kbpipe.config.bounds import NOT_ERROR_BOUNDS
from kbpipe.render.slim_latex import fitted_latex
from kbpipe.render.tables import write_table_files
from kbpipe.results.captions import leading_loadings, level_in_words

_MOST_DIGITS = 6


class Slim(NamedTuple):
    #: The columns `lower` and `upper`, or `X_lower` and `X_upper`, are the ends of an interval.
    table: pd.DataFrame
    #: What a reader must know of the columns.
    note: str


class Rounded(Decimal):
    """A number that shows just its own digits, trailing zeros included."""

    def __str__(self) -> str:
        plain = not self or -4 <= self.adjusted() < 7
        return format(self + 0 if self else abs(self), "f" if plain else "e")


def _rounded(value: float, place: int, direction: str = ROUND_HALF_EVEN) -> Any:
    if not math.isfinite(value):
        return value
    exact = Decimal(f"{value:.14e}")  # or rounding outward would turn 0.1 into 0.11
    place = max(place, exact.adjusted() - _MOST_DIGITS + 1) if exact else max(place, -_MOST_DIGITS)
    return Rounded(exact.quantize(Decimal(1).scaleb(place), direction, Context()))


def _first_place(value: float) -> int:
    """The power of ten of its first digit."""
    return math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 0


def _place(error: float, value: float) -> int:
    """That of the error's second digit if its first is 1 or 2, else that of its first.

    Where the error is 0 or unknown, the value keeps all its digits or three.
    """
    if 0 < error < math.inf:
        return _first_place(error / 3)
    return _first_place(value) - (_MOST_DIGITS - 1 if error == 0 else 2)


def _with_ends(
    rows: pd.DataFrame, values: list[str], *ends: tuple[str, str, str]
) -> dict[str, Any]:
    """Each of `ends` is a prefix for the result, with the columns of a lower and an upper end.

    The first interval gives the digits of the values. Ends are rounded outward.
    """
    columns: dict[str, list[Any]] = {}
    for prefix, *pair in ends:
        lower, upper = (rows[name].to_numpy(float) for name in pair)
        sizes = np.fmax(rows[values[0]].to_numpy(float), lower)
        places = list(map(_place, (upper - lower) / 2, sizes))
        # A wide interval of positive numbers must not seem to reach 0.
        places = [k - int(0 < end < 10.0**k) for k, end in zip(places, lower, strict=True)]
        for name in values if not columns else ():
            columns[name] = [_rounded(*cell) for cell in zip(rows[name], places, strict=True)]
        for name, side, way in (("lower", lower, ROUND_FLOOR), ("upper", upper, ROUND_CEILING)):
            columns[prefix + name] = [
                _rounded(*cell, way) for cell in zip(side, places, strict=True)
            ]
    return {name: cells for name, cells in columns.items() if not all(map(pd.isna, cells))}


def _digits(values: pd.Series, count: int, direction: str = ROUND_HALF_EVEN) -> list[Any]:
    return [_rounded(value, _first_place(value) - count + 1, direction) for value in values]


def _frame(**columns: Any) -> pd.DataFrame:
    return pd.DataFrame({name: list(cells) for name, cells in columns.items()}, dtype=object)


# A dataset's results, from the tables that its figures also read

_PLAIN_ENDS = ("", "lower", "upper")


def _spectrum(parts: dict[str, pd.DataFrame]) -> Slim:
    rows = parts["table"]
    ends = ("approximate_", "approx_lower", "approx_upper"), ("guaranteed_", "lower", "upper")
    numbers = _with_ends(rows, ["eigenvalue"], *ends)
    table = _frame(i=rows.i, **numbers, safe_cut=parts["stability"].stable, flag=rows.flag)
    facts = parts["facts"].iloc[0]
    return Slim(
        table,
        f"Eigenvalues of the kernel matrix over n = {facts.n:,}, with {level_in_words(parts)} for "
        f"the population's. Guarantee: {facts.guarantee}. A cut is safe if another sample would "
        "give nearly the same space of the first i components.",
    )


def _named(rows: pd.DataFrame) -> list[str]:
    pairs = zip(rows.quantity.str.replace("_", " "), rows.parameter, strict=True)
    return [name if pd.isna(at) else f"{name} ({at:.3g})" for name, at in pairs]


def _summary(parts: dict[str, pd.DataFrame]) -> Slim:
    rows = parts["summary"].dropna(subset="value")
    numbers = _with_ends(rows, ["value", "estimate"], _PLAIN_ENDS)
    return Slim(
        _frame(quantity=_named(rows), **numbers, flag=rows.flag),
        "Sums over the spectrum: the value in these rows, and the population's estimate with "
        f"approximate {level_in_words(parts, each=True)}. In brackets is the ridge, noise, "
        "truncation or order.",
    )


def _loadings(parts: dict[str, pd.DataFrame]) -> Slim:
    rows = leading_loadings(parts["loadings"])
    numbers = _with_ends(rows, ["correlation"], _PLAIN_ENDS)
    return Slim(
        _frame(component=rows.i, column=rows.column, **numbers, flag=rows.flag),
        "The columns that correlate most with the scores on the leading components, with "
        f"approximate {level_in_words(parts)} for the population.",
    )


def _contrast(parts: dict[str, pd.DataFrame]) -> Slim:
    rows = parts["contrast"]
    rows = rows[rows.i <= min(30 // rows.level.nunique(), 10)]
    numbers = _with_ends(rows, ["ratio"], _PLAIN_ENDS)
    tests = _digits(rows.p_value.where(rows.i == 1), 2, ROUND_CEILING)
    return Slim(
        _frame(level=rows.level, i=rows.i, **numbers, p_value=tests, flag=rows.flag),
        f"Each level's leading eigenvalues over those of {rows.reference.iloc[0]}, with "
        f"approximate {level_in_words(parts)}. A small p-value says that the two vary differently.",
    )


def _forecast(parts: dict[str, pd.DataFrame]) -> Slim:
    rows = parts["forecast"]
    sizes = [size if size == math.inf else int(size) for size in rows.rows]
    numbers = _with_ends(rows, ["estimate"], _PLAIN_ENDS)
    return Slim(
        _frame(rows=sizes, quantity=_named(rows), **numbers, flag=rows.flag),
        "An approximate forecast of what a new sample of so many rows would give, with "
        f"{level_in_words(parts, each=True)}. Infinitely many rows are the population.",
    )


OF_DATASET = {
    "table": _spectrum,
    "summary": _summary,
    "loadings": _loadings,
    "contrast": _contrast,
    "forecast": _forecast,
}


# Experiments and sweeps


def of_experiment(rows: pd.DataFrame, caveat: str, keys: Sequence[str] = ()) -> Slim:
    """The tightest bound for each size and index."""
    real = rows.assign(error_bound=rows.error_bound.mask(rows.bound.isin(NOT_ERROR_BOUNDS)))
    same = [*(["entry"] if keys else []), "n", "i"]
    real = real.reset_index(drop=True).sort_values("error_bound", kind="stable")
    rows = real.drop_duplicates(same).sort_index()
    places = map(_place, rows.error_bound.fillna(rows.observed_error), rows.true_eigenvalue)
    columns = {key: rows[key] for key in keys if key != "sizes"} | {"n": rows.n, "i": rows.i}
    columns |= {
        "true_eigenvalue": [
            _rounded(value, min(place, _first_place(value) - 1))
            for value, place in zip(rows.true_eigenvalue, places, strict=True)
        ],
        "observed_error": _digits(rows.observed_error, 2),
        "error_bound": _digits(rows.error_bound, 2, ROUND_CEILING),
        "bound": rows.bound.where(rows.error_bound.notna()),
    }
    note = (
        "The observed error is the 95% quantile of the distance between the matrix's eigenvalue "
        f"and the true one. The error bound is the least of those that were asked for. {caveat}"
    )
    table = _frame(**columns)
    return Slim(table.dropna(axis=1, how="all") if len(table) else table, note.strip())


def of_dataset_sweep(table: pd.DataFrame, keys: Sequence[str]) -> Slim:
    """For each point: how well it predicts the target, or else how varied it finds the rows."""
    rows = table.drop_duplicates("entry")
    cuts = rows.entry.map(table[table.stable].groupby("entry").i.max()).fillna(0).astype(int)
    columns = {key: rows[key] for key in keys} | {"last_safe_cut": cuts}
    note = "The last safe cut is the most components that can be read or plotted."
    if "leave_one_out" not in rows:
        columns |= _with_ends(rows, ["vendi"], ("", "vendi_lower", "vendi_upper"))
        note += (
            " The Vendi score is that of these rows. The population's has the approximate interval."
        )
        return Slim(_frame(**columns, flag=rows.vendi_flag), note)
    errors = rows.leave_one_out_standard_error
    places = list(map(_place, errors, rows.leave_one_out))
    columns |= {
        "relevant_dimension": rows.relevant_dimension.astype("Int64"),
        "leave_one_out": list(map(_rounded, rows.leave_one_out, places)),
        "standard_error": list(map(_rounded, errors, places)),
        "like_best": rows.like_best,
    }
    note += (
        " The relevant dimension is the number that predicts best. The leave-one-out error is that "
        "of the best ridge. Like best: a paired test can't tell it from the least on the same rows."
    )
    return Slim(_frame(**columns), note)


def write_slim(slim: Slim, paths: Sequence[str | Path]) -> None:
    for path in map(Path, paths):
        if path.suffix.lower() == ".tex":
            write_text(path, fitted_latex(*slim))
        else:
            write_table_files(slim.table, [path])
