"""Array types, and tables as plain columns: importing pandas would double a small job's time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Columns = dict[str, Array]

EPS = float(np.finfo(float).eps)
TINY = float(np.finfo(float).tiny)


def columns(**values: Any) -> Columns:
    """A table from arrays of one length and scalars, which are repeated."""
    return dict(zip(values, np.broadcast_arrays(*map(np.atleast_1d, values.values())), strict=True))


def stack(tables: Sequence[Columns]) -> Columns:
    """The rows of several tables with the same columns."""
    filled = [table for table in tables if table]
    return {name: np.concatenate([t[name] for t in filled]) for name in next(iter(filled), {})}


def select(table: Columns, rows: Array) -> Columns:
    return {name: values[rows] for name, values in table.items()}


def quiet_exp(logarithms: Array) -> Array:
    """exp, where infinity is the intended result of an overflow."""
    with np.errstate(over="ignore"):
        return np.exp(logarithms)


def quiet_log(values: Array | float) -> Array:
    """log, where −∞ is the intended result for 0."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values))


def ratio(numerator: Array, denominator: Array) -> Array:
    """0 where there is nothing to divide by."""
    usable = denominator > 1e-300
    return np.where(usable, numerator, 0) / np.where(usable, denominator, 1)
