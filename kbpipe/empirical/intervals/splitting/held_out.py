"""The weighted second moments of the rows outside the pilot, in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.intervals.splitting.design import LOWER, Design, row_weights
from kbpipe.empirical.intervals.splitting.directions import Directions
from kbpipe.empirical.solvers.decomposition import Problem
from kbpipe.empirical.solvers.envelope import Envelope
from kbpipe.empirical.units import Batch, Positions


@dataclass
class Sums:
    """Over the held-out units. Those of several batches add up."""

    #: For each design and band, the weighted sum of zzᵀ. For a lower end z is the pilot's scores
    #: and a constant; for an upper one it is those of `HeldOut.columns`.
    weighted: list[Array]
    #: For an upper end: the plain sum, and the largest weight in each band.
    plain: Array
    heaviest: Array

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            [own + more for own, more in zip(self.weighted, other.weighted, strict=True)],
            self.plain + other.plain,
            np.maximum(self.heaviest, other.heaviest),
        )


@dataclass(frozen=True)
class HeldOut:
    problem: Problem
    #: As a decomposition's `training_scores`, of which the first `rank` are used.
    solver_scores: Callable[[Positions], tuple[Array, Array]]
    rank: int
    directions: Directions
    #: The size of a feature, which keeps the columns alike in size.
    unit: float

    def columns(self, batch: Batch, scores: Array, shifts: Array) -> Array:
        """The pilot's scores G, the solver's S, and two columns that move S to the centre c."""
        solved, own = self.solver_scores(batch.rows)
        moves = (self.problem.diagonal[batch.rows] - own) / 2 - shifts
        last = np.full(len(moves), self.unit), moves / self.unit
        return np.column_stack([scores, solved[:, : self.rank], *last])

    def sums(self, batch: Batch, designs: Sequence[Design]) -> Sums:
        scores, shifts = self.directions.scores(self.problem, batch.rows)
        squares = batch.means(scores * scores)
        lengths = batch.means(self.problem.diagonal[batch.rows] - 2 * shifts)
        found = Sums([], np.zeros(0), np.zeros(0))
        for design in designs:
            if design.side == LOWER:
                final = np.full(len(squares), float(self.problem.center))
                columns = np.column_stack([np.ones(len(scores)), scores])
                widths = np.count_nonzero(design.inverses, axis=1)
            else:
                final = np.maximum(lengths - squares.sum(axis=1), 0)
                columns = self.columns(batch, scores, shifts)
                widths = np.full(len(design.windows), columns.shape[1])
            q = squares @ design.inverses[:, :-1].T + np.outer(final, design.inverses[:, -1])
            weights = row_weights(q, design.side)
            found.weighted.append(_weighted_sums(columns, batch.shared_out(weights), widths))
            if design.side != LOWER:
                ones = batch.shared_out(np.ones((len(q), 1)))
                found.plain = _weighted_sums(columns, ones, widths[:1])[0]
                found.heaviest = weights.max(axis=0)
        return found


def bounded(
    sums: Sums, m: int, units: int, envelope: Envelope, known: int
) -> tuple[Array, Array, Array]:
    """For an upper end, with f the features and r the part of φ − c that has none.

    m of the `units` were held out, and the pilot gave `known` directions.

    Gives for each band the mean of w·ffᵀ, a bound on CCᵀ where C is the mean of w·frᵀ, and a
    bound on the norm of the mean of w·rrᵀ.
    """
    (rank, tail, error, ceilings), weighted = envelope, sums.weighted[-1] / m
    features, dropped = _remainder(sums.plain / m, envelope, known)
    features = np.column_stack([np.eye(len(features), known), features[:, ::-1]])
    matrices = features.T @ weighted @ features
    tails = sums.heaviest * ((tail + error) * units / m + dropped)
    # The later eigenvalues can't couple to the part of w·f that lies along the scores.
    along = features.T @ weighted[:, :, known : known + rank] * np.sqrt(tail / (ceilings + 1e-300))
    return matrices, tails[:, None, None] * matrices - along @ along.transpose(0, 2, 1), tails


def _remainder(plain: Array, envelope: Envelope, known: int) -> tuple[Array, float]:
    """Features for what the pilot's directions leave, as combinations of the columns.

    But for the envelope's two parts, the Gram matrix of that remainder is at most SSᵀ − GGᵀ,
    moved to the centre c. The features give its positive part, less one of the returned norm.
    """
    signs = np.diag(np.r_[-np.ones(known), np.ones(envelope.rank), 0, 0])
    signs[-2:, -2:] = [[0, 1], [1, 0]]
    sizes, axes = np.linalg.eigh(plain)
    root = axes * np.sqrt(np.maximum(sizes, 0))
    values, vectors = np.linalg.eigh(root.T @ signs @ root)
    kept = values > max(envelope.tail / 30, 1e-12 * sizes[-1])
    dropped = float(values[~kept].max(initial=0.0)) + 1e-13 * sizes[-1]
    return signs @ root @ (vectors[:, kept] / np.sqrt(values[kept])), dropped


def _weighted_sums(columns: Array, weights: Array, widths: Array) -> Array:
    """For each column of weights, Σ w·zzᵀ over the first so many columns."""
    sums = np.zeros((len(widths), columns.shape[1], columns.shape[1]))
    across = np.ascontiguousarray(columns.T)
    for own, roots, width in zip(sums, np.sqrt(weights.T, order="C"), widths, strict=True):
        scaled = across[:width] * roots
        own[:width, :width] = scaled @ scaled.T
    return sums
