"""The exact solver for kernels whose features can be written out. See docs/solvers.md.

With the features as the rows of F, the kernel matrix FFᵀ has the nonzero eigenvalues of FᵀF.
"""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.sample import Sample, far_from_origin, spread_out
from kbpipe.empirical.solvers.eigensystem import (
    ComputedScores,
    Eigensystem,
    HeldScores,
    Projection,
    Solver,
    TrainingScores,
)
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS

_BLOCK_ROWS = 4096
#: Up to this many features are summed in runs of this many rows, which lowers the error bound.
_SHORT = 64
#: Each interval reads all the scores. They are kept up to this many, or half the size of the rows.
_HELD_SCORES = 10**7
#: Up to this many features, no low rank can save much.
_FEW_FEATURES = 500


@dataclass(frozen=True)
class FeatureMap:
    """A kernel's features, less a point near their mean where centring would cancel digits."""

    kernel: DataKernel
    origin: Array | None = None

    def __call__(self, rows: Array) -> Array:
        features = self.kernel.features(rows)
        return features if self.origin is None else features - self.origin

    def along(self, rows: Array, coefficients: Array) -> Array:
        if self.origin is None:
            return self.kernel.along(rows, coefficients)
        return self(rows) @ coefficients

    def squares(self, rows: Array, diagonal: Array) -> Array:
        if self.origin is None:
            return diagonal
        features = self(rows)
        return np.asarray(np.vecdot(features, features))


@dataclass(frozen=True)
class FeatureSums:
    """The weighted sums of ffᵀ and of f over some of the rows. Those of several blocks add up."""

    products: Array
    sums: Array
    #: The most additions that one term has passed through.
    depth: int

    def __add__(self, other: "FeatureSums") -> "FeatureSums":
        depth = max(self.depth, other.depth) + 1
        return FeatureSums(self.products + other.products, self.sums + other.sums, depth)


def feature_map(sample: Sample) -> FeatureMap:
    features = sample.kernel.features(spread_out(sample.rows))
    far = sample.center and far_from_origin(features)
    return FeatureMap(sample.kernel, features.mean(axis=0) if far else None)


def block_sums(sample: Sample, mapped: FeatureMap, block: slice) -> FeatureSums:
    """Under weights whose mean is 1."""
    features, weights = mapped(sample.rows[block]), sample.units.weights
    roots = np.ones(len(features))
    if weights is not None:
        roots = np.sqrt(sample.n * weights[block])
        features = features * roots[:, None]
    if features.shape[1] > _SHORT:
        return FeatureSums(features.T @ features, roots @ features, len(features))
    padded = np.pad(np.column_stack([features, roots]), ((0, -len(roots) % _SHORT), (0, 0)))
    runs = padded.reshape(-1, _SHORT, padded.shape[1])
    total = (runs.mT @ runs).sum(axis=0)
    return FeatureSums(total[:-1, :-1], total[-1, :-1], min(_SHORT, len(roots)) + len(runs))


def features_eigensystem(sample: Sample, may_give_up: bool = False) -> Eigensystem:
    n, mapped = sample.n, feature_map(sample)
    with workers() as team:
        work = partial(block_sums, sample, mapped)
        total = reduce(add, team.map(work, row_blocks(n, _BLOCK_ROWS), "covariance"))
    mean = total.sums / n * sample.center
    values, vectors = np.linalg.eigh(total.products / n - np.outer(mean, mean))
    count, rounding = len(values), _rounding(sample, total)
    # All later eigenvalues are exactly 0. The first of them is listed, to say so.
    size = min(max(count + 1, sample.components), n)
    values = np.sort(np.pad(values, (0, max(size - count, 0))))[::-1][:size]

    scored = size if n <= limits.EXACT_ROWS else sample.components
    every = vectors[:, ::-1][:, : np.sum(values > rounding)]
    directions = np.pad(every[:, :scored], ((0, 0), (0, max(scored - every.shape[1], 0))))
    leading = directions[:, : sample.top].copy()
    return Eigensystem(
        sample,
        values,
        np.full(size, rounding),
        rounding,
        "proved",
        _held_if_few(_scores(sample, mapped, directions, mean)),
        Projection(mapped, leading, mean @ leading),
        details={"features": count},
        all_scores=_scores(sample, mapped, every, mean) if sample.has_target else None,
        # In the dense solver's place, it leaves such eigenvalues to the flag `noise` as that does.
        limited_by="rounding" if n > limits.EXACT_ROWS else None,
    )


def _rounding(sample: Sample, total: FeatureSums) -> float:
    """Of every eigenvalue and of the trace: from the sums and LAPACK, then from the features."""
    square = float(np.trace(total.products)) / sample.n
    arithmetic = EPS * (2 * (total.depth + len(total.sums)) + 32) * square
    moved = EPS * (sample.roundings + 4) * sample.mean_diagonal**0.5
    return arithmetic + moved * (2 * square**0.5 + moved)


def _scores(sample: Sample, mapped: FeatureMap, directions: Array, mean: Array) -> ComputedScores:
    columns = np.column_stack([directions, mean])
    return ComputedScores(sample, Projection(mapped, columns, mean @ columns))


def _held_if_few(computed: ComputedScores) -> TrainingScores:
    sample, count = computed.sample, len(computed.projection.offset) - 1
    # Without a bound on k(x,x) there is no upper end, and the table reads the scores only once.
    room = max(_HELD_SCORES, sample.rows.size / 2 * (sample.diagonal_bound is not None))
    if sample.n * count > room:
        return computed
    scores, diagonal = np.empty((sample.n, count)), np.empty(sample.n)

    def keep(block: slice) -> None:
        scores[block], diagonal[block] = computed(block)

    with workers() as team:
        list(team.map(keep, row_blocks(sample.n, BLOCK_ROWS), "scores"))
    return HeldScores(scores, diagonal)


def _check(sample: Sample) -> None:
    count = sample.kernel.feature_count(sample.rows.shape[1])
    if count is None:
        raise NotApplicable(
            "solver: features needs a kernel with finitely many features: linear, cosine, poly, "
            "or a sum or product of those"
        )
    if count > limits.FEATURES:
        raise NotApplicable(
            f"solver: features takes at most {limits.FEATURES:,} features, and this kernel has "
            "more on these columns"
        )


def _turn(sample: Sample) -> float:
    """First, unless the matrix is smaller, or a low rank may spare most of a long expansion."""
    columns = sample.rows.shape[1]
    count = sample.kernel.feature_count(columns) or 0
    if count >= sample.n or (sample.has_target and sample.n <= limits.ALL_PAIRS_ROWS):
        return np.inf
    short = count <= max(_FEW_FEATURES, 2 * columns)
    return -1 if short or (sample.n <= limits.EXACT_ROWS and 2 * count <= sample.n) else 1.5


SOLVER = Solver(features_eigensystem, _turn, _check)
