"""A target column seen through the spectrum: its weights, and the ridge path."""

from dataclasses import dataclass, replace

import numpy as np

from kbpipe.base.arrays import Array, Columns
from kbpipe.empirical.answers.filter import filter_weights, spectral_coefficients, trace_bound
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.units import Units

#: Ridges below this many times the eigenvalues' numerical error would fit rounding noise.
_SAFE_RIDGE = 1e3


@dataclass(frozen=True)
class RidgeFit:
    #: A row for each eigenvector, and a row for each ridge.
    weights: Columns
    path: Columns

    def best(self) -> dict[str, float]:
        """The row of the path with the least leave-one-out error."""
        place = np.nanargmin(self.path["leave_one_out"])
        return {name: float(column[place]) for name, column in self.path.items()}


def _least_ridge(system: Eigensystem) -> float:
    """An input's error is a worst case that it comes nowhere near, so it needs less margin."""
    error = system.errors[0]
    return float(max(_SAFE_RIDGE * (error - system.input_error), 10 * error, 1e-100))


def held_out_errors(
    values: Array, vectors: Array, target: Array, units: Units, intercept: bool, ridges: Array
) -> Array:
    """For each ridge and unit: the unit's share of the error, under the fit to the other units.

    A unit's residuals are divided by its block of 1 − H, which is summed from the part that is
    removed so that it doesn't cancel.
    """
    roots, removed = np.sqrt(units.shares), ridges / (values[:, None] + ridges)
    weights = vectors.T @ _weighted(target, units, intercept)
    residuals = vectors @ (removed * weights[:, None])
    if intercept:
        vectors = vectors - np.outer(roots, roots @ vectors)
    if units.sizes is None:
        return np.asarray((residuals / (vectors**2 @ removed)).T ** 2)

    def errors(rows: Array, k: int) -> Array:
        block = vectors[rows]
        block *= np.sqrt(removed[:, k])
        solved = np.linalg.solve(block @ block.mT, residuals[rows, k][..., None])
        return np.asarray(np.sum(solved**2, axis=(1, 2)))

    # The groups of one size are solved together.
    return np.hstack([[errors(rows, k) for k in range(len(ridges))] for rows in units.stacks()])


def _weighted(target: Array, units: Units, intercept: bool) -> Array:
    return np.asarray(np.sqrt(units.shares) * (target - units.mean(target) * intercept))


def ridge_fit(system: Eigensystem) -> RidgeFit:
    """From all the eigenvalues and eigenvectors. A centred matrix goes with a free intercept."""
    sample, values, vectors = system.sample, system.values, system.vectors
    target, units, intercept = sample.chunk.target, sample.units, sample.center
    assert vectors is not None and target is not None
    n, least = len(values), _least_ridge(system)
    weighted = _weighted(target, units, intercept)
    weights = vectors.T @ weighted
    shares = weights**2 / (weighted @ weighted or 1.0)
    highest = np.ceil(np.log10(max(values[0], least))) + 1
    ridges = 10 ** np.arange(max(highest - 10, np.ceil(np.log10(least))), highest + 0.1, 0.25)
    errors = held_out_errors(values, vectors, target, units, intercept, ridges).sum(axis=1)

    def fit_at(ridge: float, leave_one_out: float) -> dict[str, float]:
        residuals = ridge / (values + ridge) * weights
        norm = np.sqrt(max(np.sum(values * (weights / (values + ridge)) ** 2), 0))
        return {
            "ridge": ridge,
            "effective_dimension": filter_weights(values, ridge).sum(),
            "training_error": residuals @ residuals,
            "leave_one_out": leave_one_out,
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
    fits = list(map(fit_at, ridges, errors))
    return RidgeFit(by_vector, {name: np.array([fit[name] for fit in fits]) for name in fits[0]})


def predictions(system: Eigensystem, rows: Array, ridge: float) -> Array:
    """Of rows as the kernel sees them."""
    sample, target = system.sample, system.sample.chunk.target
    assert system.vectors is not None and target is not None
    centred, units = sample.center, sample.units
    level, roots = units.mean(target) * centred, np.sqrt(units.n * units.shares)
    weighted = roots * (target - level)
    alpha = roots * spectral_coefficients(system.values, system.vectors, weighted, ridge)
    alpha -= units.shares * alpha.sum() * centred
    fit = replace(system.projection, coefficients=alpha, offset=np.zeros(1))
    if centred:
        fit = replace(fit, offset=units.mean(fit(sample.rows)) - level)
    return fit(rows)


def path_warnings(fit: RidgeFit, rows: Array) -> list[str]:
    errors = fit.path["leave_one_out"]
    spreads = np.ptp(rows, axis=0)
    uneven = spreads.max() > 1e4 * spreads.min(where=spreads > 0, initial=np.inf)
    still_falling = errors[0] < 0.99 * errors[1:].min()
    message = (
        f"The ridge path ends at {fit.path['ridge'][0]:.2g}, and a smaller ridge may be better. "
        "If the columns differ in scale, try standardize."
    )
    return [message] if uneven or still_falling else []
