"""The weighted second moments of the rows outside the pilot, in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.intervals.split.design import LOWER, Design, row_weights
from kbpipe.empirical.intervals.split.directions import Directions
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Envelope
from kbpipe.empirical.units import Batch, Positions


@dataclass
class HeldOutSums:
    """Over the held-out units. Those of several batches add up."""

    #: For each design and band, the weighted sum of zzᵀ. For a lower end z is the pilot's scores
    #: and a constant; for an upper one it is those of `HeldOut.columns`.
    weighted: list[Array]
    #: For an upper end: the plain sum, and the largest weight in each band.
    plain: Array
    heaviest: Array

    def __add__(self, other: "HeldOutSums") -> "HeldOutSums":
        return HeldOutSums(
            [mine + more for mine, more in zip(self.weighted, other.weighted, strict=True)],
            self.plain + other.plain,
            np.maximum(self.heaviest, other.heaviest),
        )


@dataclass(frozen=True)
class HeldOut:
    sample: Sample
    #: As a decomposition's `training_scores`, of which the first `rank` are used.
    solver_scores: Callable[[Positions], tuple[Array, Array]]
    rank: int
    directions: Directions
    #: The size of a feature, which keeps the columns alike in size.
    unit: float

    def columns(self, batch: Batch, scores: Array, shifts: Array) -> Array:
        """The pilot's scores G, the solver's S, and two columns that move S to the centre c."""
        solved, lengths = self.solver_scores(batch.rows)
        moves = (self.sample.diagonal[batch.rows] - lengths) / 2 - shifts
        last = np.full(len(moves), self.unit), moves / self.unit
        return np.column_stack([scores, solved[:, : self.rank], *last])

    @cached_property
    def _folded(self) -> Directions:
        return _without_middle(self.directions, self.sample.kernel)

    def pilot_scores(self, rows: Positions) -> tuple[Array, Array]:
        """As `Directions.scores`. Where that is one product, copying the rows would cost more."""
        sample = self.sample
        if sample.kernel.features_are_rows and not isinstance(rows, slice):
            first, last = rows.min(), rows.max()
            if last - first < 1.3 * len(rows):
                scores, shifts = self._folded.scores(sample, slice(first, last + 1))
                return scores[rows - first], shifts[rows - first]
        return self._folded.scores(sample, rows)

    def sums(self, batch: Batch, designs: Sequence[Design]) -> HeldOutSums:
        scores, shifts = self.pilot_scores(batch.rows)
        squares = batch.means(scores * scores)
        # A column to a row, so that the weights run along memory.
        across = np.ones((scores.shape[1] + 1, len(scores)))
        across[1:] = scores.T
        totals = HeldOutSums([], np.zeros(0), np.zeros(0))
        for design in designs:
            q = squares @ design.inverses[:, :-1].T
            if design.side == LOWER:
                weights = row_weights(q + self.sample.center * design.inverses[:, -1], LOWER)
                widths = np.count_nonzero(design.inverses, axis=1)
                totals.weighted.append(_weighted_sums(across, batch.shared_out(weights), widths))
                continue
            lengths = batch.means(self.sample.diagonal[batch.rows] - 2 * shifts)
            rest = np.maximum(lengths - squares.sum(axis=1), 0)
            weights = row_weights(q + np.outer(rest, design.inverses[:, -1]), design.side)
            floors = np.ones(q.shape[1]) if design.floors is None else design.floors
            columns = self.columns(batch, scores, shifts)
            totals.plain = _sum_over_weighted(columns, batch.shared_out(np.ones(len(q))))
            above = batch.shared_out(np.maximum(weights - floors, 0))
            added = [_sum_over_weighted(columns, in_band) for in_band in above.T]
            totals.weighted.append(floors[:, None, None] * totals.plain + added)
            totals.heaviest = np.maximum(weights.max(axis=0), floors)
        return totals


def _without_middle(directions: Directions, kernel: DataKernel) -> Directions:
    """The same scores from rows as they are, if the pilot's mean is no longer than an anchor."""
    middle, anchors = directions.middle, directions.anchors
    if middle is None or not middle @ middle < kernel.diagonal(anchors).max(initial=0.0) / 4:
        return directions
    last = np.eye(len(directions.offsets))[-1]
    moves = kernel.entries(middle[None], anchors)[0] @ directions.coefficients
    return replace(
        directions,
        anchors=np.vstack([anchors, middle]),
        coefficients=np.vstack([directions.coefficients, last]),
        offsets=directions.offsets + moves + last * (middle @ middle / 2),
        middle=None,
    )


def bounded(
    sums: HeldOutSums, m: int, units: int, envelope: Envelope, known: int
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


def _weighted_sums(across: Array, weights: Array, widths: Array) -> Array:
    """For each column of weights, Σ w·zzᵀ over the first so many entries of the columns z."""
    sums, room = np.zeros((len(widths), len(across), len(across))), np.empty_like(across)
    for total, roots, width in zip(sums, np.sqrt(weights.T, order="C"), widths, strict=True):
        scaled = np.multiply(across[:width], roots, out=room[:width])
        total[:width, :width] = scaled @ scaled.T
    return sums


def _sum_over_weighted(rows: Array, weights: Array) -> Array:
    """Σ w·zzᵀ, from only the rows z whose weight is not 0."""
    if (weights == 1).all():
        return rows.T @ rows
    chosen = np.flatnonzero(weights)
    scaled = rows.take(chosen, axis=0)
    scaled *= np.sqrt(weights[chosen])[:, None]
    return scaled.T @ scaled
