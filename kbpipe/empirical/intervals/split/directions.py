"""The pilot's leading directions in feature space, and its centre. No other row plays a part."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.matrices import centre
from kbpipe.base.workers import Workers, row_blocks
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.certificate import second_moments
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS, Pivots, Pool
from kbpipe.empirical.solvers.subspace import improved_pairs
from kbpipe.empirical.units import Positions

#: Up to this many rows, the pilot's whole matrix is solved. More get pivots.
_WHOLE_ROWS = 450
_PROPOSALS, _MOST_PIVOTS = 128, 900
#: Pivots are added until the last direction wanted gains less than this share.
_SETTLED = 0.03
#: Past this many pivots for each direction, refining the last directions beats a full solve.
_REFINED_FROM = 5
#: A direction is dropped once rounding could stretch the leading ones by this much.
_WORST_STRETCH = 0.1
#: Past this, pivots are cheaper than the covariance's eigenvectors.
_MOST_COLUMNS = 2048


@dataclass(frozen=True)
class Directions:
    """Orthonormal directions v_j, about a centre c that is 0 unless the sample is centred."""

    #: The pilot's mean square along each.
    values: Array
    #: The rows whose features they combine; of a given matrix, those rows' positions.
    anchors: Array
    coefficients: Array
    offsets: Array
    #: The pilot's mean row, where subtracting it centres the features.
    middle: Array | None
    #: A bound on ‖c‖², if it is known, and on c's distance from the pilot's exact mean.
    centre_square: float | None
    centre_miss: float
    #: The error of one kernel value.
    noise: float
    #: For each j: how far rounding may take the first j directions from being orthonormal.
    stretch: Array

    def scores(self, sample: Sample, positions: Positions) -> tuple[Array, Array]:
        """For these rows: their scores v_j·(φ − c), and φ·c − ‖c‖²/2."""
        kernel, rows, middle = sample.kernel, sample.rows[positions], self.middle
        rows = rows if middle is None else rows - middle
        if kernel.features_are_rows and len(self.anchors):  # one product does for two
            products = kernel.along(rows, kernel.features(self.anchors).T @ self.coefficients)
        else:
            products = _against(kernel, rows, self.anchors) @ self.coefficients
        products -= self.offsets
        if middle is None:
            return products[:, :-1], products[:, -1]
        return products[:, :-1], products[:, -1] + rows @ middle + middle @ middle / 2


def _against(kernel: DataKernel, rows: Array, anchors: Array) -> Array:
    if kernel.is_matrix:
        return kernel.entries(rows[:, anchors], rows[:1])
    return kernel.fast_entries(rows, anchors) if len(anchors) else np.empty((len(rows), 0))


class _Span(NamedTuple):
    """Each column of `coefficients` combines the anchors' features. The last one gives c."""

    values: Array
    coefficients: Array
    anchors: Array
    #: Their kernel matrix.
    gram: Array
    miss: float = 0.0


def pilot_directions(
    sample: Sample, pilot: Array, shares: Array, count: int, team: Workers
) -> Directions:
    """`pilot` holds positions of rows, and `shares` their weights."""
    kernel, rows = sample.kernel, sample.rows
    # These rows were moved to the mean of them all, of which the pilot must know nothing.
    seen, middle = rows[pilot], None
    if sample.center and kernel.centres_by_shift:
        seen -= (middle := shares @ seen)
    if kernel.is_matrix or len(pilot) <= _WHOLE_ROWS:
        span = _whole(sample, seen, shares, pilot if kernel.is_matrix else seen)
    elif suits_covariance(kernel, seen):
        span = principal_rows(sample, seen, shares, count, team)
    else:
        span = _by_pivots(sample, seen, shares, count, team)

    roundings = sample.fast_roundings + 2 * len(span.gram) + 32
    noise = EPS * roundings * abs(span.gram).max(initial=0.0) + sample.input_rounding.entry
    coefficients = span.coefficients[:, [*range(min(count, len(span.values))), -1]]
    products = coefficients.T @ span.gram @ coefficients
    defects = (products[:-1, :-1] - np.eye(len(products) - 1)) ** 2
    stretch = np.sqrt(np.cumsum(2 * np.tril(defects).sum(axis=1)))
    stretch += noise * np.cumsum(abs(coefficients[:, :-1]).sum(axis=0) ** 2)
    kept = int(np.sum(stretch < _WORST_STRETCH))
    columns = [*range(kept), -1]
    coefficients, offsets = coefficients[:, columns], products[-1, columns]
    offsets[-1] /= 2

    has_origin = middle is None and not kernel.always_centred
    square = float(products[-1, -1]) + noise if has_origin else None
    mapping = span.anchors, coefficients, offsets, middle
    return Directions(span.values[:kept], *mapping, square, span.miss, noise, stretch[:kept])


def _whole(sample: Sample, rows: Array, shares: Array, anchors: Array) -> _Span:
    gram, roots = _against(sample.kernel, rows, anchors), np.sqrt(shares)
    matrix = gram.copy()
    if sample.center:
        centre(matrix, shares)
    values, vectors = _leading(matrix * roots * roots[:, None])
    coefficients = vectors * roots[:, None] / np.sqrt(values)
    mean = shares * sample.center
    coefficients -= np.outer(mean, coefficients.sum(axis=0))
    return _Span(values, np.column_stack([coefficients, mean]), anchors, gram)


def _by_pivots(sample: Sample, rows: Array, shares: Array, count: int, team: Workers) -> _Span:
    kernel = sample.kernel
    pivots, generator = Pivots(kernel, rows.shape[1]), np.random.default_rng(sample.request.seed)
    pool = Pool(pivots, rows, kernel.diagonal(rows), shares, _MOST_PIVOTS + _PROPOSALS, team)
    centred = sample.center and not kernel.centres_by_shift

    def moments() -> tuple[Array, Array]:
        gram, mean = pool.moments()
        return second_moments(gram, mean, centred), mean * centred

    def solved(gram: Array, guess: Array, steps: int) -> tuple[Array, Array]:
        """Any orthonormal vectors are valid, so these need not have converged."""
        if len(gram) <= _REFINED_FROM * count or not len(guess):
            values, vectors = np.linalg.eigh(gram)
            return values[::-1], vectors[:, ::-1]
        padded = np.pad(guess[:, : count + 6], ((0, len(gram) - len(guess)), (0, 0)))
        return improved_pairs(gram.dot, padded, steps, team)[:2]

    last, checked, vectors = 0.0, count, np.empty((0, 0))
    while pivots.rank < _MOST_PIVOTS and pool.add_pivots(_PROPOSALS, generator):
        if pivots.rank >= 1.3 * checked:
            values, vectors = solved(moments()[0], vectors, 2)
            before, last, checked = last, values[count - 1], pivots.rank
            if last < (1 + _SETTLED) * before:
                break
    gram, mean = moments()
    values, vectors = _clear_of_zero(*solved(gram, vectors, 3))
    anchors = pivots.rows
    return _Span(
        values,
        pivots.coefficients(np.column_stack([vectors[:, :count], mean])),
        anchors,
        kernel.fast_entries(anchors, anchors) if len(anchors) else gram,
        float(np.sqrt(np.maximum(pool.residual, 0) @ shares)) * centred,
    )


def _leading(matrix: Array) -> tuple[Array, Array]:
    """The eigenpairs that are clear of 0, decreasing."""
    values, vectors = np.linalg.eigh(matrix)
    return _clear_of_zero(values[::-1], vectors[:, ::-1])


def _clear_of_zero(values: Array, vectors: Array) -> tuple[Array, Array]:
    positive = values > max(EPS * values.max(initial=0.0), 1e-200)
    return values[positive], vectors[:, positive]


def suits_covariance(kernel: DataKernel, rows: Array) -> bool:
    return kernel.features_are_rows and rows.shape[1] <= min(len(rows), _MOST_COLUMNS)


def principal_rows(sample: Sample, rows: Array, shares: Array, count: int, team: Workers) -> _Span:
    """From the pilot's covariance, where each direction is itself a row's feature.

    A score then takes one kernel value, rather than one for each pivot.
    """
    kernel = sample.kernel
    features, squares = kernel.features(rows), kernel.diagonal(rows)
    mean = shares @ features * (sample.center and not kernel.centres_by_shift)

    def covariance(block: slice) -> Array:
        weighted = (features[block] - mean) * np.sqrt(shares[block, None])
        return np.asarray(weighted.T @ weighted)

    values, vectors = np.linalg.eigh(sum(team.map(covariance, row_blocks(len(rows), BLOCK_ROWS))))
    count = min(count, int(np.sum(values > max(EPS * sample.roundings * squares @ shares, 1e-200))))
    wanted = np.vstack([vectors.T[::-1][:count], mean])
    # The allowance for rounding is read from the anchors, so they are as long as the longest row.
    anchors = wanted * np.sqrt(squares.max())
    gram = kernel.entries(anchors, anchors)
    lengths = np.sqrt(np.diag(gram))
    scales = np.linalg.norm(wanted, axis=1) / np.where(lengths > 0, lengths, 1)
    return _Span(values[::-1][:count], np.diag(scales), anchors, gram)
