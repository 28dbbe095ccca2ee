"""A target column seen through the spectrum: its weights, and the ridge path."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.filter import filter_weights, trace_bound
from kbpipe.empirical.findings import TargetTables
from kbpipe.empirical.solvers.decomposition import Decomposition
from kbpipe.empirical.units import Units

#: Ridges below this many times the eigenvalues' numerical error would fit rounding noise.
_SAFE_RIDGE = 1e3


def least_ridge(found: Decomposition) -> float:
    """An input's error is a worst case that it comes nowhere near, so it needs less margin."""
    error = found.errors[0]
    return float(max(_SAFE_RIDGE * (error - found.input_error), 10 * error, 1e-100))


def _leave_one_out(
    vectors: Array, units: Units, intercept: bool
) -> Callable[[Array, Array], float]:
    """The error on each unit of the fit to the others, from the removed parts and the residuals.

    A unit's residuals are divided by its block of 1 − H, which is summed from the part that is
    removed so that it doesn't cancel.
    """
    roots = np.sqrt(units.shares)
    if intercept:
        vectors = vectors - np.outer(roots, roots @ vectors)
    if units.sizes is None:
        squares = vectors**2
        return lambda removed, residuals: float(np.sum((residuals / (squares @ removed)) ** 2))
    # The groups of one size are solved together.
    stacks = [
        np.asarray(units.batch(np.flatnonzero(units.sizes == size)).rows).reshape(-1, size)
        for size in np.unique(units.sizes)
    ]

    def error(removed: Array, residuals: Array) -> float:
        total = 0.0
        for rows in stacks:
            own = vectors[rows]
            own *= np.sqrt(removed)
            total += np.sum(np.linalg.solve(own @ own.mT, residuals[rows][..., None]) ** 2)
        return total

    return error


def target_tables(
    values: Array, least: float, vectors: Array, target: Array, intercept: bool, units: Units
) -> TargetTables:
    """From all the eigenvalues and eigenvectors. A centred matrix goes with a free intercept."""
    n = len(values)
    target = np.sqrt(units.shares) * (target - units.mean(target) * intercept)
    weights = vectors.T @ target
    shares = weights**2 / (target @ target or 1.0)
    highest = np.ceil(np.log10(max(values[0], least))) + 1
    ridges = 10 ** np.arange(max(highest - 10, np.ceil(np.log10(least))), highest + 0.1, 0.25)
    leave_one_out = _leave_one_out(vectors, units, intercept)

    def fit_at(ridge: float) -> dict[str, float]:
        removed = ridge / (values + ridge)
        residuals = vectors @ (removed * weights)
        norm = np.sqrt(max(np.sum(values * (weights / (values + ridge)) ** 2), 0))
        return {
            "ridge": ridge,
            "effective_dimension": filter_weights(values, ridge).sum(),
            "training_error": residuals @ residuals,
            "leave_one_out": leave_one_out(removed, residuals),
            "norm": norm,
            "rademacher_bound": float(trace_bound(values.sum(), units.count, norm)),
        }

    by_vector = {
        "i": np.arange(1, n + 1),
        "eigenvalue": values,
        "weight": abs(weights),
        "share": shares,
        "cumulative_share": np.cumsum(shares),
    }
    return TargetTables(pd.DataFrame(by_vector), pd.DataFrame(map(fit_at, ridges)))


def path_warnings(path: pd.DataFrame, rows: Array) -> list[str]:
    spreads = np.ptp(rows, axis=0)
    uneven = spreads.max() > 1e4 * spreads.min(where=spreads > 0, initial=np.inf)
    still_falling = path.leave_one_out[0] < 0.99 * path.leave_one_out[1:].min()
    message = (
        f"The ridge path ends at {path.ridge[0]:.2g}, and a smaller ridge may be better. "
        "If the columns differ in scale, try standardize."
    )
    return [message] if uneven or still_falling else []
