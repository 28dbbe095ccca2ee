"""Two result folders, compared within their numerical errors. See docs/results.md."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.results.tables import read_result

#: For values that have no error of their own. Searches for an optimum end at about this.
_RELATIVE = 1e-6
#: An angle is resampled from the scores, and moves with their numerical error.
_DEGREES = 0.5
#: The share of a sum's interval by which two solvers' ends may differ.
_OF_WIDTH = 0.1
#: Shards add up the columns' scales in another order, which moves a median width by rounding.
_REORDERED = 1e-10
#: The share of an angle by which two independent resamplings may differ.
_OF_ANGLE = 0.4
_FRACTION = re.compile(r"(\d+\.\d+(?:e[-+]?\d+)?)")
_PLACES = (
    "n",
    "replicate",
    "bound",
    "i",
    "q",
    "r",
    "row",
    "column",
    "level",
    "quantity",
    "study",
    "id",
)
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
    mixed = _is_sharded(first) != _is_sharded(second)
    stated = [frame.attrs.get("info", {}) for frame in (a, b)]
    a.attrs = b.attrs = {}
    for frame in (a, b):
        # It is null for a spectrum in closed form, and then gives no slack.
        if "true_error" in frame and frame.true_error.isna().all():
            del frame["true_error"]
    for key in _STATED:
        pair = stated[0].get(key), stated[1].get(key)
        if pair[0] != pair[1] and not (mixed and key in ("formula", "width") and _reordered(*pair)):
            yield f"{key} is {pair[0]} against {pair[1]}"
    if list(a.columns) != list(b.columns):
        yield f"the columns {', '.join(sorted({*a.columns} ^ {*b.columns})) or 'in order'} differ"
        return
    if mixed and first.stem == "landmarks":
        return  # shards choose and measure them on a sample
    if mixed and first.stem == "scores":
        a, b = _aligned_scores(a, b) if _is_sharded(first) else _aligned_scores(b, a)[::-1]
    if len(a) != len(b):
        yield f"{len(a):,} rows against {len(b):,}"
        return
    slack = _score_slack(first, second) if first.stem == "scores" else _slack(first.stem, a, b)
    if first.stem in ("summary", "forecast") and _solver(first) != _solver(second):
        slack |= _other_scores_slack(a, b, slack.get("value", 0.0))
    if mixed and first.stem == "forecast":  # they read other subsamples
        slack |= dict.fromkeys(_INTERVALS, (a.upper - a.lower + b.upper - b.lower).fillna(np.inf))
    if first.stem == "loadings":
        slack = _loading_slack(a, b, mixed)
    if mixed and first.stem == "spectrum":
        slack |= _sharded_spectrum_slack(a, b, slack["eigenvalue"], stated[0]["standardize"])
    if mixed and first.stem == "stability":
        slack |= _sharded_angle_slack(a, b, _spectrum(first), _spectrum(second))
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
    if kind == "forecast":
        return dict.fromkeys(_INTERVALS, _OF_WIDTH * (a.upper - a.lower).fillna(a.lower))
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


def _spectrum(beside: Path) -> pd.DataFrame:
    return read_result(beside.with_name("spectrum.parquet"))


def _solver(path: Path) -> tuple[Any, Any]:
    info = _spectrum(path).attrs["info"]
    return info["solver"], info.get("solver_details")


def _other_scores_slack(a: pd.DataFrame, b: pd.DataFrame, numerical: Any) -> Slack:
    """A sum's population interval is estimated from the scores, and solvers hold different ones."""
    sampling = _OF_WIDTH * (a.upper - a.lower).where((a.flag == "") & (b.flag == ""))
    return dict.fromkeys(_INTERVALS, numerical + sampling.fillna(np.inf)) | {"flag": np.inf}


def _loading_slack(a: pd.DataFrame, b: pd.DataFrame, mixed: bool) -> Slack:
    """Shards take the loadings, and so their signs, from a sample. It turns b's to agree."""
    if mixed:
        turned = (a.correlation * b.correlation).groupby(a.i).transform("sum") < 0
        ends = ["correlation", "lower", "upper"]
        b.loc[turned, ends] = -b.loc[turned, ["correlation", "upper", "lower"]].to_numpy()
    widths = (a.upper - a.lower + b.upper - b.lower).where((a.flag == "") & (b.flag == ""))
    slack = (widths * (1 if mixed else _OF_WIDTH) + _RELATIVE).fillna(np.inf)
    return dict.fromkeys(("correlation", "lower", "upper"), slack) | {"flag": np.inf}


def _score_slack(first: Path, second: Path) -> Slack:
    """An eigenvector turns by about the error over the gap; within a tie it is arbitrary."""
    a, b = _spectrum(first), _spectrum(second)
    if len(a) != len(b):
        return {}
    gaps = -np.diff(a.eigenvalue, prepend=np.inf, append=-np.inf)
    nearest = np.maximum(np.minimum(gaps[:-1], gaps[1:]), 1e-300)
    angles = np.minimum((a.numerical_error + b.numerical_error) / nearest, 1) + _RELATIVE
    reach = np.sqrt(a.attrs["info"]["n"] * abs(a.eigenvalue)) * angles
    apart = a.resolved & a.resolved.shift(fill_value=True) & (angles < 0.1)
    return {f"score{i}": value for i, value in zip(a.i, reach.where(apart, np.inf), strict=True)}


def _is_sharded(path: Path) -> bool:
    if not path.with_name("spectrum.parquet").exists():
        return False
    return "shards" in (_spectrum(path).attrs.get("info", {}).get("solver_details") or {})


def _reordered(first: Any, second: Any) -> bool:
    """Whether the two read alike, but for the last digits of their fractions."""
    a, b = (_FRACTION.split(str(part)) for part in (first, second))
    fractions = zip(map(float, a[1::2]), map(float, b[1::2]), strict=True)
    return a[::2] == b[::2] and all(math.isclose(*part, rel_tol=_REORDERED) for part in fractions)


def _aligned_scores(sharded: pd.DataFrame, whole: pd.DataFrame) -> tuple[pd.DataFrame, ...]:
    """Shards may store fewer rows, and take each component's sign from a sample."""
    whole = whole.head(len(sharded))
    if len(whole) < len(sharded):
        return sharded, whole
    flipped = [name for name in sharded.columns[1:] if sharded[name] @ whole[name] < 0]
    return sharded.assign(**{name: -sharded[name] for name in flipped}), whole


def _sharded_spectrum_slack(
    a: pd.DataFrame, b: pd.DataFrame, errors: pd.Series, standardised: bool
) -> Slack:
    """Shards take the variances from a sample, and reach the upper end by another envelope."""
    errors = errors + standardised * _REORDERED * abs(a.eigenvalue[0])
    width = (a.approx_upper - a.approx_lower).where(a.flag == b.flag).fillna(np.inf)
    sampled = ("estimate", "approx_lower", "approx_upper")
    return dict.fromkeys(sampled, 4 * errors + _OF_WIDTH * width) | {
        "eigenvalue": errors,
        "lower": 4 * errors,
        "upper": 4 * errors + _OF_WIDTH * (a.upper - a.lower).fillna(0),
        "resolved": np.inf,
        "flag": np.inf,
    }


def _sharded_angle_slack(a: pd.DataFrame, b: pd.DataFrame, *spectra: pd.DataFrame) -> Slack:
    """An angle includes the solver's turn, which needs the next eigenvalue; the last has none."""
    if any(len(spectrum) != len(a) for spectrum in spectra):
        return {}
    values = np.maximum(spectra[0].eigenvalue.to_numpy(), 1e-300)
    errors = sum(spectrum.numerical_error.to_numpy() for spectrum in spectra)
    gaps = np.maximum(-np.diff(values, append=values[-1]) - errors, 1e-300)
    turn = np.degrees(np.arcsin(np.minimum([errors / gaps, np.sqrt(errors / values)], 1))).sum(0)
    slack = _DEGREES + turn + _OF_ANGLE * np.fmax(a.angle, b.angle)
    return {"angle": np.where(a.stable | b.stable, slack, np.inf), "stable": np.inf}
