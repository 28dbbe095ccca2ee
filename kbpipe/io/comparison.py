"""Two result folders, compared within their numerical errors. See docs/results.md."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.io.results import read_result

#: For values that have no error of their own. Searches for an optimum end at about this.
_RELATIVE = 1e-6
#: An angle is resampled from the scores, and moves with their numerical error.
_DEGREES = 0.5
#: The share of a sum's interval by which two solvers' ends may differ.
_OF_WIDTH = 0.1
_PLACES = ("n", "replicate", "bound", "i", "q", "r", "row", "level", "quantity", "study", "id")
_INTERVALS = ("lower", "upper", "approx_lower", "approx_upper", "estimate")
_STATED = ("formula", "width", "scaling", "centring", "delta", "simultaneous", "n", "columns")

#: The absolute tolerance of some columns; infinity leaves a cell out, even one of text.
Slack = dict[str, Any]


def result_files(folder: Path) -> set[Path]:
    patterns = (
        "experiments/*/*",
        "datasets/*/*",
        "sweeps/*/*",
        "figures/*",
        "tables/*",
        "report.html",
    )
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return {path.relative_to(folder) for path in paths if not path.name.startswith(".")}


def differences(first: Path, second: Path) -> Iterator[str]:
    """One line for each file that only one folder has, and for each column that differs."""
    in_first, in_second = result_files(first), result_files(second)
    for file in sorted(in_first | in_second):
        if file not in in_first & in_second:
            yield f"{file}: only in {first if file in in_first else second}"
        elif _holds_its_own_numbers(file):
            yield from (f"{file}: {text}" for text in _compare(first / file, second / file))


def _holds_its_own_numbers(file: Path) -> bool:
    """The other files are pictures of these, or the same numbers in another format."""
    own_table = file.parts[0] == "tables" or file.stem in ("skipped", "ridge")
    if file.parts[0] == "sweeps":
        return False
    return file.suffix == ".parquet" or (file.suffix == ".csv" and own_table)


def _read(path: Path) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return read_result(path)
    try:
        return pd.read_csv(path)
    except ValueError as error:
        raise InputError(f"{path} is damaged. Delete it and run the workflow again.") from error


def _compare(first: Path, second: Path) -> Iterator[str]:
    a, b = _read(first), _read(second)
    stated = [frame.attrs.get("info", {}) for frame in (a, b)]
    a.attrs = b.attrs = {}
    for frame in (a, b):
        # It is null for a spectrum in closed form, and earlier releases lack it.
        if "true_error" in frame and frame.true_error.isna().all():
            del frame["true_error"]
    for key in _STATED:
        if stated[0].get(key) != stated[1].get(key):
            yield f"{key} is {stated[0].get(key)} against {stated[1].get(key)}"
    if list(a.columns) != list(b.columns):
        yield f"the columns {', '.join(sorted({*a.columns} ^ {*b.columns})) or 'in order'} differ"
        return
    if len(a) != len(b):
        yield f"{len(a):,} rows against {len(b):,}"
        return
    slack = _score_slack(first, second) if first.stem == "scores" else _slack(first.stem, a, b)
    if first.stem == "summary" and _solver(first) != _solver(second):
        slack |= _other_scores_slack(a, b, slack["value"])
    for column in a.columns:
        rows = np.flatnonzero(_differs(a[column], b[column], slack.get(column, 0.0)))
        if rows.size:
            k = rows[0]
            place = (
                ", ".join(f"{key} = {a[key][k]}" for key in _PLACES if key in a) or f"row {k + 1}"
            )
            yield (
                f"{column} differs in {rows.size:,} of {len(a):,} rows, first at {place}: "
                f"{a[column][k]} against {b[column][k]}"
            )


def _differs(a: pd.Series, b: pd.Series, slack: Any) -> Any:
    same = (a == b) | (a.isna() & b.isna()) | np.isinf(slack)
    if a.dtype.kind == b.dtype.kind == "f":
        relative = 0.0 if a.name == "eigenvalue" else _RELATIVE
        same |= abs(a - b) <= slack + relative * np.minimum(abs(a), abs(b))
    return ~same


def _slack(kind: str, a: pd.DataFrame, b: pd.DataFrame) -> Slack:
    if kind == "claims":
        return {"measured": np.inf}  # it quotes rounding errors
    if kind == "measured":
        # C is a distance from the identity, so its rounding is absolute.
        return {"relative_term": 1e-10, "absolute_term": 1e-13 * a.absolute_term.max()}
    if kind == "summary":
        errors = (a.numerical_error + b.numerical_error).fillna(0)
        return dict.fromkeys(("value", *_INTERVALS), 4 * errors) | {"numerical_error": np.inf}
    if kind == "stability":
        return {"angle": np.where(a.stable | b.stable, _DEGREES, np.inf)}
    slack: Slack = {}
    if "true_error" in a:
        errors = a.true_error + b.true_error
        slack = dict.fromkeys(("error_bound", "lower", "upper"), 4 * errors)
        slack |= {"true_eigenvalue": errors, "true_error": np.inf}
    if "numerical_error" not in a:
        return slack
    errors = a.numerical_error + b.numerical_error
    slack |= {"eigenvalue": errors, "numerical_error": np.inf}
    if kind == "spectrum":
        # An interval is widened by the error, and a verdict near its threshold can flip with it.
        inexact = np.where(errors > _RELATIVE * a.eigenvalue, np.inf, 0)
        slack |= dict.fromkeys(_INTERVALS, 4 * errors) | {"resolved": inexact, "flag": inexact}
    return slack


def _solver(path: Path) -> tuple[Any, Any]:
    info = read_result(path.with_name("spectrum.parquet")).attrs["info"]
    return info["solver"], info.get("solver_details")


def _other_scores_slack(a: pd.DataFrame, b: pd.DataFrame, numerical: pd.Series) -> Slack:
    """A sum's population interval is estimated from the scores, and solvers hold different ones."""
    sampling = _OF_WIDTH * (a.upper - a.lower).where((a.flag == "") & (b.flag == ""))
    return dict.fromkeys(_INTERVALS, numerical + sampling.fillna(np.inf)) | {"flag": np.inf}


def _score_slack(first: Path, second: Path) -> Slack:
    """An eigenvector turns by about the error over the gap; within a tie it is arbitrary."""
    a, b = (read_result(path.with_name("spectrum.parquet")) for path in (first, second))
    if len(a) != len(b):
        return {}
    gaps = -np.diff(a.eigenvalue, prepend=np.inf, append=-np.inf)
    nearest = np.maximum(np.minimum(gaps[:-1], gaps[1:]), 1e-300)
    angles = np.minimum((a.numerical_error + b.numerical_error) / nearest, 1) + _RELATIVE
    reach = np.sqrt(a.attrs["info"]["n"] * abs(a.eigenvalue)) * angles
    apart = a.resolved & a.resolved.shift(fill_value=True) & (angles < 0.1)
    return {f"score{i}": value for i, value in zip(a.i, reach.where(apart, np.inf), strict=True)}
