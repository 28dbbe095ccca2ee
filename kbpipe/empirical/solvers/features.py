"""The exact solver for kernels whose features can be written out. See docs/solvers.md.

With the features as the rows of F, the kernel matrix FFᵀ has the nonzero eigenvalues of FᵀF.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.offsets import far_from_origin, spread_out
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, Projection, Solver
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Positions

_BLOCK_ROWS = 4096
#: Up to this many features are summed in runs of this many rows, which lowers the error bound.
_SHORT = 64
#: Each interval reads all the scores. They are kept up to this many, or half the size of the rows.
_HELD_SCORES = 10**7
#: Up to this many features, no low rank can save much.
_FEW_FEATURES = 500

Scores = Callable[[Positions], tuple[Array, Array]]


@dataclass(frozen=True)
class FeatureMap:
    """A kernel's features, less a point near their mean where centring would cancel digits."""

    kernel: DataKernel
    origin: Array | None = None

    def __call__(self, rows: Array, anchors: Array | None = None) -> Array:
        """It stands for the entries of a `Projection`, and needs no anchors."""
        features = self.kernel.features(rows)
        return features if self.origin is None else features - self.origin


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


def feature_map(problem: Problem) -> FeatureMap:
    sample = problem.kernel.features(spread_out(problem.rows))
    far = problem.center and far_from_origin(sample)
    return FeatureMap(problem.kernel, sample.mean(axis=0) if far else None)


def block_sums(problem: Problem, mapped: FeatureMap, block: slice) -> FeatureSums:
    """Under weights whose mean is 1."""
    features, weights = mapped(problem.rows[block]), problem.units.weights
    roots = np.ones(len(features))
    if weights is not None:
        roots = np.sqrt(problem.n * weights[block])
        features = features * roots[:, None]
    if features.shape[1] > _SHORT:
        return FeatureSums(features.T @ features, roots @ features, len(features))
    padded = np.pad(np.column_stack([features, roots]), ((0, -len(roots) % _SHORT), (0, 0)))
    runs = padded.reshape(-1, _SHORT, padded.shape[1])
    total = (runs.mT @ runs).sum(axis=0)
    return FeatureSums(total[:-1, :-1], total[-1, :-1], min(_SHORT, len(roots)) + len(runs))


def features_decomposition(problem: Problem, may_give_up: bool = False) -> Decomposition:
    n, mapped = problem.n, feature_map(problem)
    with workers() as team:
        work = partial(block_sums, problem, mapped)
        total = reduce(add, team.map(work, row_blocks(n, _BLOCK_ROWS), "covariance"))
    mean = total.sums / n * problem.center
    values, vectors = np.linalg.eigh(total.products / n - np.outer(mean, mean))
    count, rounding = len(values), _rounding(problem, total)
    # All later eigenvalues are exactly 0. The first of them is listed, to say so.
    size = min(max(count + 1, problem.components), n)
    values = np.sort(np.pad(values, (0, max(size - count, 0))))[::-1][:size]

    scored = size if n <= limits.EXACT_ROWS else problem.components
    real = min(int(np.sum(values > rounding)), scored)
    directions = np.pad(vectors[:, ::-1][:, :real], ((0, 0), (0, scored - real)))
    leading = directions[:, : problem.top].copy()
    return Decomposition(
        values,
        np.full(size, rounding),
        rounding,
        "proved",
        _training_scores(problem, mapped, directions, mean),
        Projection(mapped, np.empty((count, 0)), leading, mean @ leading),
        details={"features": count},
        # In the dense solver's place, it leaves such eigenvalues to the flag `noise` as that does.
        limited_by="rounding" if n > limits.EXACT_ROWS else None,
    )


def _rounding(problem: Problem, total: FeatureSums) -> float:
    """Of every eigenvalue and of the trace: from the sums and LAPACK, then from the features."""
    square = float(np.trace(total.products)) / problem.n
    arithmetic = EPS * (2 * (total.depth + len(total.sums)) + 32) * square
    moved = EPS * (problem.roundings + 4) * problem.mean_diagonal**0.5
    return arithmetic + moved * (2 * square**0.5 + moved)


def _training_scores(
    problem: Problem, mapped: FeatureMap, directions: Array, mean: Array
) -> Scores:
    columns = np.column_stack([directions, mean])
    offsets = mean @ columns

    def computed(positions: Positions) -> tuple[Array, Array]:
        rows = problem.rows[positions]
        if mapped.origin is None:
            products, squares = problem.kernel.along(rows, columns), problem.diagonal[positions]
        else:
            features = mapped(rows)
            products, squares = features @ columns, np.vecdot(features, features)
        squares = squares - 2 * products[:, -1] + offsets[-1]
        products -= offsets
        return products[:, :-1], squares

    if problem.n * directions.shape[1] > max(_HELD_SCORES, problem.rows.size / 2):
        return computed
    scores, diagonal = np.empty((problem.n, directions.shape[1])), np.empty(problem.n)

    def keep(block: slice) -> None:
        scores[block], diagonal[block] = computed(block)

    with workers() as team:
        list(team.map(keep, row_blocks(problem.n, BLOCK_ROWS), "scores"))
    scores.flags.writeable = diagonal.flags.writeable = False
    return lambda positions: (scores[positions], diagonal[positions])


def _check(problem: Problem) -> None:
    count = problem.kernel.feature_count(problem.rows.shape[1])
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


def _turn(problem: Problem) -> float:
    """First, unless the matrix is smaller, or a low rank may spare most of a long expansion."""
    columns = problem.rows.shape[1]
    count = problem.kernel.feature_count(columns) or 0
    if count >= problem.n:
        return np.inf
    short = count <= max(_FEW_FEATURES, 2 * columns)
    return -1 if short or (problem.n <= limits.EXACT_ROWS and 2 * count <= problem.n) else 1.5


SOLVER = Solver(features_decomposition, _turn, _check)
