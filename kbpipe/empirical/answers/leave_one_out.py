"""What ridge fits leave of each row's target, where they are fitted to the other units.

With H the hat matrix, a unit's held-out residuals are its plain ones divided by its block of
M = 1 − H. docs/solvers.md derives the bound on what a solver's error can change.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kbpipe.base.arrays import Array, Columns
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.solvers.eigensystem import ComputedScores, Eigensystem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Batch, Positions, Units

#: About how many numbers the residuals of one batch may hold at once.
_ROOM = 2**21


class HeldOut(NamedTuple):
    """The last axis, or the only one, runs over the fits. Each entry is a share of a mean."""

    #: For each row: its squared error, and whether it was put in a wrong class.
    squares: Array
    wrong: Array
    #: For fits of one real ridge: the training error and, if asked, Σ 1/m over the units whose
    #: block of M has a least eigenvalue m below 1/2.
    training: Array
    leverage: Array


@dataclass(frozen=True)
class LeaveOneOut:
    """The target is a column of numbers, or has a column for each class."""

    values: Array
    #: The eigenvectors' entries for some rows.
    vectors: Callable[[Positions], Array]
    #: The target along each of them.
    weights: Array
    target: Array
    units: Units
    intercept: bool
    #: Whether they are all the n. If not, the other eigenvalues are 0.
    complete: bool

    @classmethod
    def of_pairs(
        cls, values: Array, vectors: Array, target: Array, units: Units, intercept: bool
    ) -> Self:
        target, roots = target.reshape(units.n, -1), np.sqrt(units.shares)
        weights = vectors.T @ (roots[:, None] * (target - units.mean(target) * intercept))
        along = roots @ vectors * intercept

        def rows_of(rows: Positions) -> Array:
            return np.asarray(vectors[rows] - np.outer(roots[rows], along))

        return cls(values, rows_of, weights, target, units, intercept, True)

    @classmethod
    def of(cls, system: Eigensystem) -> Self:
        sample, target, scores = system.sample, system.sample.chunk.target, system.all_scores
        assert target is not None
        if scores is None:
            assert system.vectors is not None
            return cls.of_pairs(system.values, system.vectors, target, sample.units, sample.center)
        units, target = sample.units, target.reshape(sample.n, -1)
        values, roots = system.values[: len(scores.projection.offset) - 1], np.sqrt(units.shares)
        centred = target - units.mean(target) * sample.center
        weights = _summed_scores(scores, centred * units.shares[:, None]) / np.sqrt(values)[:, None]

        def rows_of(rows: Positions) -> Array:
            vectors = np.empty((len(roots[rows]), len(values) + 1))
            np.multiply(scores(rows)[0], values**-0.5, out=vectors[:, :-1])
            vectors[:, -1] = sample.center  # the intercept, which no ridge shrinks
            vectors *= roots[rows, None]
            return vectors

        return cls(values, rows_of, weights, target, units, sample.center, False)

    @property
    def level(self) -> Array:
        return np.asarray(self.units.mean(self.target) * self.intercept)

    def fits(self, kinds: Sequence[Array], with_leverage: bool = False) -> HeldOut:
        """Each line of each array is one fit: the mean of the fits at those ridges.

        A ridge may be complex, and the real part then counts.
        """
        units, level = self.units, self.level
        count = sum(map(len, kinds))
        squares = np.empty((units.n, count))

        def of_batch(batch: Batch) -> Array:
            vectors, target = self.vectors(batch.rows), self.target[batch.rows]
            shares = units.shares[batch.rows]
            block = _Block(
                vectors, np.sqrt(shares)[:, None] * (target - level), batch.sizes, with_leverage
            )
            parts = [
                self._held_out(block, ridges[some], target, shares)
                for ridges in kinds
                for some in row_blocks(len(ridges), self._at_once(block, ridges))
            ]
            errors, *sums = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
            squares[batch.rows] = errors
            return np.array(sums)

        with workers() as team:
            sums = sum(team.map(of_batch, units.batches(BLOCK_ROWS), "leave-one-out"), np.zeros(1))
        return HeldOut(squares, *sums)

    def _at_once(self, block: "_Block", ridges: Array) -> int:
        each = max(block.vectors.shape) * ridges.shape[1] * self.target.shape[1]
        return int(max(_ROOM // each, 1))

    def _held_out(self, block: "_Block", ridges: Array, target: Array, shares: Array) -> HeldOut:
        flat, values = ridges.ravel(), self.values[:, None]
        if self.complete:  # M is summed from the part that is removed, so that it doesn't cancel
            factors, weights = flat / (values + flat), self.weights
        else:
            factors = np.vstack([-values / (values + flat), np.full(len(flat), -1)])
            weights = np.pad(self.weights, ((0, 1), (0, 0)))
        residuals = _product(block.vectors, factors[:, :, None] * weights[:, None])
        if not self.complete:
            residuals += block.target[:, None]
        training = np.einsum("ijk,ijk->j", residuals.real, residuals.real)
        leverage = block.divide(residuals, factors, not self.complete)
        mixed = residuals.real.reshape(len(target), *ridges.shape, -1).mean(axis=2)
        wrong = misclassified(target, mixed / np.sqrt(shares)[:, None, None], shares)
        first = slice(None, None, ridges.shape[1])
        return HeldOut(np.vecdot(mixed, mixed), wrong, training[first], leverage[first])

    def of_the_mean(self) -> HeldOut:
        """The fit with no component. An uncentred one has no intercept, but must beat one too."""
        units = self.units
        centred = own = self.target - units.mean(self.target)
        if units.labels is not None:
            batch = units.batch(np.arange(units.count))
            own = batch.means(centred[batch.rows])[units.labels]
        residuals = (centred + own / (units.count - 1))[:, None]
        squares = np.vecdot(residuals, residuals) * units.shares[:, None]
        wrong = misclassified(self.target, residuals, units.shares)
        return HeldOut(squares, wrong, *np.zeros((2, 1)))

    def columns(self, wrong: Array) -> Columns:
        """Nothing for a target of numbers."""
        return {"misclassified": wrong} if self.target.shape[1] > 1 else {}


class _Block:
    """Some whole units: their rows of the eigenvectors, and their weighted, centred target."""

    def __init__(
        self, vectors: Array, target: Array, sizes: Array | None, with_leverage: bool
    ) -> None:
        self.vectors, self.target, self._with_leverage = vectors, target, with_leverage
        self._squares = vectors**2 if sizes is None else None
        #: The units of each size, which are solved together: their rows, an orthonormal basis where
        #: they have more rows than there are vectors, and the vectors within it.
        self._stacks: list[tuple[Array, Array | None, Array]] = []
        if sizes is not None:
            for rows in Units(len(vectors), labels=np.arange(len(sizes)).repeat(sizes)).stacks():
                tall = rows.shape[1] > vectors.shape[1]
                basis, inner = np.linalg.qr(vectors[rows]) if tall else (None, vectors[rows])
                self._stacks.append((rows, basis, inner))

    def divide(self, residuals: Array, factors: Array, identity: bool) -> Array:
        """In place, by the blocks of identity + U·diag(factors)·Uᵀ. Gives `HeldOut.leverage`."""
        leverage = np.zeros(factors.shape[1])
        if self._squares is not None:
            diagonal = _product(self._squares, factors) + identity
            residuals /= diagonal[:, :, None]
            return _leverage(diagonal) if self._with_leverage else leverage
        for rows, basis, inner in self._stacks:
            for k, column in enumerate(factors.T):
                blocks = inner * column.real @ inner.mT
                if identity:
                    blocks += np.eye(inner.shape[1])
                if self._with_leverage:
                    leverage[k] += _leverage(np.linalg.eigvalsh(blocks)[:, 0])
                if np.iscomplexobj(factors):
                    blocks = blocks + 1j * (inner * column.imag @ inner.mT)
                if basis is None:
                    residuals[rows, k] = np.linalg.solve(blocks, residuals[rows, k])
                else:  # M is 1 outside the basis
                    inside = basis.mT @ residuals[rows, k]
                    residuals[rows, k] += basis @ (np.linalg.solve(blocks, inside) - inside)
        return leverage


def _leverage(least: Array) -> Array:
    return np.asarray(np.sum((least < 0.5) / np.maximum(least, 1e-100), axis=0))


def _summed_scores(scores: ComputedScores, columns: Array) -> Array:
    """Σ scores ⊗ columns over the rows. The basis is summed first, which spares a long product."""
    rows, projection = scores.sample.rows, scores.projection

    def summed(block: slice) -> Array:
        return np.asarray(projection.basis(rows[block]).T @ columns[block])

    with workers() as team:
        total = sum(team.map(summed, row_blocks(len(rows), BLOCK_ROWS), "target"))
    products = projection.coefficients.T @ total - np.outer(projection.offset, columns.sum(axis=0))
    return np.asarray(products[:-1])


def _product(matrix: Array, other: Array) -> Array:
    """Over the first axis of `other`. NumPy would make a complex copy of the real matrix."""
    flat = np.ascontiguousarray(other).reshape(len(other), -1)
    return np.asarray(matrix @ flat.view(float)).view(flat.dtype).reshape(-1, *other.shape[1:])


def misclassified(target: Array, residuals: Array, shares: Array) -> Array:
    """For each fit, the share of the rows whose highest score is not their class's."""
    if target.shape[1] == 1:
        return np.zeros(residuals.shape[1])
    guesses = (target[:, None] - residuals).argmax(axis=2)
    return np.asarray(shares @ (guesses != target.argmax(axis=1)[:, None]))


def by_unit(squares: Array, units: Units) -> Array:
    """Each unit's share of the mean squared error, in a line for each fit."""
    if units.labels is None:
        return squares.T
    return np.array([np.bincount(units.labels, errors) for errors in squares.T])


def standard_error(unit_errors: Array) -> Array:
    """Of their sum along the last axis, as if they were independent."""
    return np.asarray(unit_errors.std(axis=-1, ddof=1) * unit_errors.shape[-1] ** 0.5)
