"""A target column seen through the spectrum: its weights, and the ridge path."""

import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array, Columns
from kbpipe.empirical.answers.filter import spectral_coefficients, trace_bound
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.units import Units

#: Ridges below this many times the eigenvalues' numerical error would fit rounding noise.
_SAFE_RIDGE = 1e3


@dataclass(frozen=True)
class RidgeFit:
    #: A row for each eigenvector, and a row for each ridge.
    weights: Columns
    path: Columns
    #: Each independent unit's share of the leave-one-out error at the best ridge.
    unit_errors: Array
    #: Fits with equal checksums have the same target and units, so their errors can be paired.
    checksum: int

    def best(self) -> dict[str, float]:
        """The row of the path with the least leave-one-out error."""
        place = np.nanargmin(self.path["leave_one_out"])
        return {name: float(column[place]) for name, column in self.path.items()}


def least_ridge(system: Eigensystem) -> float:
    """An input's error is a worst case that it comes nowhere near, so it needs less margin."""
    error = system.errors[0]
    return float(max(_SAFE_RIDGE * (error - system.input_error), 10 * error, 1e-100))


class LeaveOneOut:
    """What ridge fits leave of each row's target, where they are fitted to the other units.

    The target is a column of numbers, or has a column for each class. `vectors` are all the n.
    """

    def __init__(
        self, values: Array, vectors: Array, target: Array, units: Units, intercept: bool
    ) -> None:
        self.values, self.units = values, units
        self.target, self._roots = target.reshape(units.n, -1), np.sqrt(units.shares)
        centred = self.target - units.mean(self.target) * intercept
        #: The target along each eigenvector.
        self.weights = vectors.T @ (centred * self._roots[:, None])
        if intercept:
            vectors = vectors - np.outer(self._roots, self._roots @ vectors)
        self._vectors = vectors
        self._squares = vectors**2 if units.sizes is None else None

    @classmethod
    def of(cls, system: Eigensystem) -> Self:
        sample, target = system.sample, system.sample.chunk.target
        assert system.vectors is not None and target is not None
        return cls(system.values, system.vectors, target, sample.units, sample.center)

    def residuals(self, ridges: Array) -> Array:
        """By row, ridge and column of the target. A ridge may be complex.

        A unit's residuals are divided by its block of 1 − H, which is summed from the part that is
        removed so that it doesn't cancel.
        """
        removed = ridges / (self.values[:, None] + ridges)
        residuals = _product(self._vectors, removed[:, :, None] * self.weights[:, None])
        if self._squares is not None:
            residuals /= _product(self._squares, removed)[:, :, None]
        else:
            for rows in self.units.stacks():  # the groups of one size are solved together
                block = self._vectors[rows]
                for k, factors in enumerate(removed.T):
                    rest = block * factors.real @ block.mT
                    if np.iscomplexobj(factors):
                        rest = rest + 1j * (block * factors.imag @ block.mT)
                    residuals[rows, k] = np.linalg.solve(rest, residuals[rows, k])
        return np.asarray(residuals / self._roots[:, None, None])

    def unit_errors(self, residuals: Array, independent: Units | None = None) -> Array:
        """Each unit's share of the mean squared error, in a line for each fit."""
        errors = np.vecdot(residuals, residuals).T * self.units.shares
        labels = (independent or self.units).labels
        return errors if labels is None else np.array([np.bincount(labels, e) for e in errors])

    def misclassified(self, residuals: Array) -> Columns:
        """The share of the rows that each fit puts in a wrong class. Nothing for numbers."""
        if self.target.shape[1] == 1:
            return {}
        guesses = (self.target[:, None] - residuals).argmax(axis=2)
        return {"misclassified": self.units.mean(guesses != self.target.argmax(axis=1)[:, None])}


def _product(matrix: Array, other: Array) -> Array:
    """Over the first axis of `other`. NumPy would make a complex copy of the real matrix."""
    flat = np.ascontiguousarray(other).reshape(len(other), -1)
    return np.asarray(matrix @ flat.view(float)).view(flat.dtype).reshape(-1, *other.shape[1:])


def standard_error(unit_errors: Array) -> Array:
    """Of their sum along the last axis, as if they were independent."""
    return np.asarray(unit_errors.std(axis=-1, ddof=1) * unit_errors.shape[-1] ** 0.5)


def ridge_fit(system: Eigensystem, independent: Units) -> RidgeFit:
    """From all the eigenvalues and eigenvectors. A centred matrix goes with a free intercept."""
    values, held_out, least = system.values, LeaveOneOut.of(system), least_ridge(system)
    squares = np.vecdot(held_out.weights, held_out.weights)
    shares = squares / (squares.sum() or 1.0)
    highest = np.ceil(np.log10(max(values[0], least))) + 1
    ridges = 10 ** np.arange(max(highest - 10, np.ceil(np.log10(least))), highest + 0.1, 0.25)
    residuals = held_out.residuals(ridges)
    errors, inverses = held_out.unit_errors(residuals, independent), 1 / (values + ridges[:, None])
    norms = np.sqrt(np.maximum(inverses**2 @ (values * squares), 0))
    by_vector = {
        "i": np.arange(1, len(values) + 1),
        "eigenvalue": values,
        "weight": np.sqrt(squares),
        "share": shares,
        "cumulative_share": np.cumsum(shares),
    }
    path = {
        "ridge": ridges,
        "effective_dimension": inverses @ values,
        "training_error": (ridges[:, None] * inverses) ** 2 @ squares,
        "leave_one_out": errors.sum(axis=1),
        "norm": norms,
        "rademacher_bound": trace_bound(values.sum(), held_out.units.count, norms),
        "standard_error": standard_error(errors),
    } | held_out.misclassified(residuals)
    known_by = system.sample.chunk.row_numbers, held_out.target, independent.labels
    checksum = zlib.crc32(b"".join(part.tobytes() for part in known_by if part is not None))
    return RidgeFit(by_vector, path, errors[np.nanargmin(errors.sum(axis=1))], checksum)


def predictions(system: Eigensystem, rows: Array, ridge: float) -> Array:
    """Of rows as the kernel sees them: numbers, or the classes that score highest."""
    sample, target = system.sample, system.sample.chunk.target
    assert system.vectors is not None and target is not None
    centred, units, target = sample.center, sample.units, target.reshape(sample.n, -1)
    level, roots = units.mean(target) * centred, np.sqrt(units.n * units.shares)[:, None]
    weighted = roots * (target - level)
    alpha = roots * spectral_coefficients(system.values[:, None], system.vectors, weighted, ridge)
    alpha -= np.outer(units.shares, alpha.sum(axis=0)) * centred
    fit = replace(system.projection, coefficients=alpha, offset=np.zeros(1))
    if centred:
        fit = replace(fit, offset=units.mean(fit(sample.rows)) - level)
    if classes := sample.chunk.classes:
        return np.array(classes)[fit(rows).argmax(axis=1)]
    return fit(rows)[:, 0]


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
