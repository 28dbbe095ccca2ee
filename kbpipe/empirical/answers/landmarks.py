"""The rows to use as inducing points, chosen greedily. See docs/approximate.md."""

import math
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from kbpipe.base.arrays import EPS, TINY, Array
from kbpipe.base.errors import InputError
from kbpipe.base.workers import Workers, row_blocks, workers
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS, Pivots, Pool, draw, thinned_cholesky

#: The rows on which candidates are compared. More rows are sampled.
_POOL_ROWS = 4096
_CANDIDATES = 192
#: A sample must show this fraction of the share wanted before all the rows are read.
_MARGIN = 0.95
_FORECAST_FROM, _GENEROSITY = 256, 1.5
#: Uniform draws vary most where few landmarks are needed, and there they are cheap.
_MANY_DRAWS, _FEW_DRAWS, _FEW_LANDMARKS = 9, 3, 100


@dataclass(frozen=True)
class Landmarks:
    #: From 0, among the fitted rows, in the order in which they were chosen.
    positions: Array
    #: The same rows by their numbers in the data, from 1.
    row_numbers: Array
    #: The share of the trace that their Nyström approximation leaves, on all the rows.
    left: float
    #: How many random rows leave at most the share asked for; None if past `max_rank`.
    uniform: int | None
    #: The share that the first 1, 2, ... leave, and the median for as many random rows.
    curve: Array
    uniform_curve: Array


@dataclass(frozen=True, repr=False)
class _ByPosition(DataKernel):
    """The sample's kernel, uncentred, on rows that hold only a position.

    A given matrix is read in this way as any other kernel is.
    """

    name = formula = "by position"
    sample: Sample
    #: The means of the matrix's rows, where only the centred matrix has a meaning.
    means: Array | None = field(default=None, compare=False)

    def entries(self, x: Array, y: Array) -> Array:
        sample, a, b = self.sample, x[:, 0].astype(int), y[:, 0].astype(int)
        if not sample.kernel.is_matrix:
            return sample.kernel.fast_entries(sample.unmoved(a), sample.unmoved(b))
        given = sample.rows[np.ix_(a, b)]
        block = sample.kernel.entries(given, sample.rows[:1])
        if self.means is not None:
            block -= self.means[a, None] + self.means[b] - sample.units.mean(self.means)
        return block


def _kernel_and_diagonal(sample: Sample) -> tuple[_ByPosition, Array]:
    kernel, rows, blocks = sample.kernel, sample.rows, row_blocks(sample.n, BLOCK_ROWS)
    if kernel.always_centred or (kernel.is_matrix and not sample.diagonal.any()):
        means = np.concatenate(
            [kernel.entries(rows[b], rows[:1]) @ sample.units.shares for b in blocks]
        )
        return _ByPosition(sample, means), sample.diagonal - 2 * means + sample.units.mean(means)
    if sample.moved_by is None:
        return _ByPosition(sample), sample.diagonal
    return _ByPosition(sample), np.concatenate([kernel.diagonal(sample.unmoved(b)) for b in blocks])


class _Selection:
    def __init__(self, sample: Sample, leftover: float, team: Workers) -> None:
        self.sample, self.leftover, self.team = sample, leftover, team
        self.kernel, self.diagonal = _kernel_and_diagonal(sample)
        self.trace = float(sample.units.mean(self.diagonal))
        if self.trace <= 0:
            raise InputError("landmarks: the matrix is 0, so there is nothing to approximate")
        self.most, self.sampled = min(sample.request.max_rank, sample.n), sample.n > _POOL_ROWS
        self.generator = np.random.default_rng(sample.request.seed)
        #: A row with a smaller residual adds only rounding.
        self.floor = max(1e-11, 64 * EPS * sample.fast_roundings) * abs(self.diagonal)
        self.floor += 30 * sample.input_rounding.entry

    def pool(self, pivots: Pivots, mass: Array) -> Pool:
        """All the rows, or a sample in proportion to `mass` that stands for them."""
        chosen, weights = np.arange(self.sample.n), self.sample.units.shares
        if self.sampled:
            mass = np.maximum(mass, 0)
            drawn = draw(mass * weights, _POOL_ROWS, self.generator)
            chosen, counts = np.unique(drawn, return_counts=True)
            weights = counts * (weights @ mass) / (_POOL_ROWS * mass[chosen])
        return Pool(pivots, chosen[:, None], self.diagonal[chosen], weights, self.most, self.team)

    def left_in(self, pool: Pool) -> float:
        return float(np.maximum(pool.residual, 0) @ pool.weights) / self.trace

    def greedy(self) -> tuple[Array, Array]:
        """The landmarks, and the share that the first 1, 2, ... of them leave."""
        pivots, mass = Pivots(self.kernel, 1), self.diagonal
        goal = self.leftover * (_MARGIN if self.sampled else 1)
        while True:
            # Landmarks fit their own pool better than other rows, so a new pool has the last word.
            pool, before = self.pool(pivots, mass), pivots.rank
            spent = not self.grow(pool, goal * (_MARGIN if self.sampled else 1), goal)
            if self.sampled and not spent and pivots.rank > before:
                continue
            if self.sampled and self.left_in(pool) > 1.5 * self.leftover:
                # No pass over all the rows is needed to see that this is not enough.
                fresh = self.left_in(self.pool(pivots, mass))
                raise self.refusal(pivots.rank, min(1.1 * fresh, 0.2 + 0.8 * fresh))
            curve, mass = self.measured(pivots)
            if len(reached := np.flatnonzero(curve <= self.leftover)):
                return pivots.rows[: reached[0] + 1, 0].astype(int), curve[: reached[0] + 1]
            if spent or not self.sampled:
                raise self.refusal(pivots.rank, curve[-1] if pivots.rank else 1.0)

    def grow(self, pool: Pool, aim: float, enough: float) -> bool:
        """Unless the pool shows `enough`, add landmarks up to `aim`. False if that can't be."""
        pivots, left = pool.pivots, self.left_in(pool)
        if left <= enough:
            return True
        gains: dict[int, float] = {}
        # A row of a sample stands for several, but as a landmark it takes only its own residual.
        excess = (pool.weights - self.sample.units.shares[pool.rows[:, 0]]) / self.trace
        flattery = 0.0
        while self.left_in(pool) > aim:
            rank, residual = pivots.rank, pool.residual.copy()
            if rank >= self.most or not len(added := self.add_best(pool)):
                return False
            flattery += residual[added] @ excess[added]
            previous, left = left, self.left_in(pool) + flattery
            gains[pivots.rank] = max((previous - left) / (pivots.rank - rank), TINY)
            if self.most < self.sample.n and left - _hoped_gain(gains, self.most) > self.leftover:
                return False
        return True

    def add_best(self, pool: Pool) -> Array:
        """Of candidates drawn by residual, those that lower the trace most; as places in `pool`."""
        rank, floor = pool.pivots.rank, self.floor[pool.rows[:, 0]]
        mass = np.where(pool.residual > floor, pool.residual * pool.weights, 0)
        if not mass.any():
            return np.empty(0, int)
        drawn = np.unique(draw(mass, _CANDIDATES, self.generator))
        rows, earlier = pool.rows[drawn], pool.features_at(drawn)

        def overlap(block: slice) -> Array:
            residual = self.kernel.entries(rows, pool.rows[block])
            residual -= earlier.T @ pool.features(block)
            residual *= np.sqrt(pool.weights[block])
            return residual @ residual.T

        overlaps = np.sum(list(self.team.map(overlap, pool.blocks)), axis=0)
        among = self.kernel.entries(rows, rows) - earlier.T @ earlier
        count = min(int(np.clip(rank // 3, 4, _CANDIDATES // 4)), self.most - rank)
        best, lower = _greedy_cholesky(among, overlaps, floor[drawn], count)
        if best:
            pool.append(rows[best], earlier[:, best], lower)
        return drawn[best]

    def measured(self, pivots: Pivots) -> tuple[Array, Array]:
        """On all the rows: the share left after each landmark, and each row's residual."""
        shares, residual = self.sample.units.shares, self.diagonal.copy()

        def reduce(block: slice) -> Array:
            squares = pivots.features(np.arange(block.start, block.stop)[:, None]) ** 2
            residual[block] -= squares.sum(axis=0)
            return squares @ shares[block]

        gains = np.zeros(pivots.rank)
        for part in self.team.map(reduce, row_blocks(len(shares), BLOCK_ROWS), "landmarks"):
            gains += part
        overshoot = np.maximum(-residual - self.floor, 0) @ shares / self.trace
        if not self.sample.kernel.trusted and overshoot > self.leftover / 10:
            raise InputError(
                "landmarks: the matrix is not positive semidefinite to the precision of leftover, "
                "as with rounded entries or distances that are not Euclidean"
            )
        # Summed from the end, so that a small share keeps its digits.
        later = np.cumsum(gains[::-1])[::-1] - gains
        return (later + abs(residual) @ shares) / self.trace, residual

    def refusal(self, count: int, left: float) -> InputError:
        sample, remedies = self.sample, []
        step = 10.0 ** (math.floor(math.log10(left)) - 1)
        if (reachable := math.ceil(left / step) * step) < 0.995:
            remedies.append(f"set leftover to {reachable:.2g} or more")
        if self.most < sample.n and left > 1e-8:
            cause = f"max_rank = {sample.request.max_rank:,} rows look too few to leave"
            remedies.append("raise max_rank")
            # The usual remedy is the median width, which this kernel may have already.
            has_width = sample.kernel.width_remedy(sample.rows[:100], wider=True)
            remedies += ["make the kernel wider"] * bool(has_width)
        else:
            cause = "rounding keeps any rows from leaving"
        return InputError(
            f"landmarks: {cause} only {self.leftover:g} of the trace, and the best {count:,} leave "
            f"up to {left:.2g}; {', or '.join(remedies) or 'give the matrix with more digits'}"
        )

    def uniform(self, least: int) -> Array:
        """The share left by the first 1, 2, ... of rows in a random order; at least `least`."""
        order = self.generator.choice(self.sample.n, self.most, replace=False)
        pivots = Pivots(self.kernel, 1)
        pool, curve = self.pool(pivots, self.diagonal), np.ones(1)
        while len(curve) <= self.most and (len(curve) <= least or curve[-1] > self.leftover):
            done, rank = len(curve) - 1, pivots.rank
            drawn = order[done : done + int(np.clip(done // 2, 32, 128))]
            rows, gains = drawn[:, None], np.zeros(len(drawn))
            earlier = pivots.features(rows)
            among = self.kernel.entries(rows, rows) - earlier.T @ earlier
            # Without pivoting, a row that all but repeats earlier ones would spoil the rest.
            needed = np.maximum(self.floor[drawn], 1e-6 * curve[-1] * self.diagonal[drawn])
            accepted, lower = thinned_cholesky(among, needed)
            if accepted:
                pool.append(rows[accepted], earlier[:, accepted], lower)
                for block in pool.blocks:
                    gains[accepted] += pool.features(block)[rank:] ** 2 @ pool.weights[block]
            curve = np.append(curve, curve[-1] - np.cumsum(gains) / self.trace)
        return np.maximum(curve[1:], 0)


def _hoped_gain(gains: dict[int, float], most: int) -> float:
    """A generous forecast of the share that the landmarks up to `most` will take.

    `gains` holds what one landmark took at each count so far. Later ones take less, and from
    `_FORECAST_FROM` on they are expected to follow the power law of the last doubling.
    """
    count = max(gains)
    later = np.arange(count + 1, most + 1) / count
    earlier = max((rank for rank in gains if rank <= count / 2), default=0)
    if count < _FORECAST_FROM or not earlier:
        return gains[count] * len(later)
    power = max(math.log(gains[earlier] / gains[count]) / math.log(count / earlier), 0)
    return gains[count] * float(np.minimum(_GENEROSITY * later**-power, 1).sum())


def _greedy_cholesky(
    among: Array, overlaps: Array, floor: Array, count: int
) -> tuple[list[int], Array]:
    """Eliminate, one by one, the candidates that take most from the trace.

    With the residual matrix R and the rows' weights W, `among` is R and `overlaps` is RWR, both
    on the candidates. A candidate takes the ratio of their diagonals. Both are overwritten.
    """
    best: list[int] = []
    columns = np.zeros((count, len(among)))
    # The updates lose digits, so a candidate whose residual has all but gone waits for a new round.
    floor = np.maximum(floor, 1e-5 * np.diag(among))
    while len(best) < count and (usable := np.diag(among) > floor).any():
        gains = np.diag(overlaps) / np.where(usable, np.diag(among), 1)
        j = int(np.where(usable, gains, -np.inf).argmax())
        columns[len(best)] = column = among[j] / np.sqrt(among[j, j])
        multiples = among[j] / among[j, j]
        among -= np.outer(column, column)
        overlaps -= np.outer(multiples, overlaps[j])
        overlaps -= np.outer(overlaps[:, j], multiples)
        best.append(j)
    return best, np.tril(columns[: len(best), best].T)


def choose_landmarks(sample: Sample, leftover: float) -> Landmarks:
    if not (isinstance(leftover, Real) and 0 < leftover < 1):
        raise InputError(f"leftover: must lie strictly between 0 and 1, not {leftover!r}")
    with workers() as team:
        selection = _Selection(sample, float(leftover), team)
        positions, curve = selection.greedy()
        count = len(positions)
        draws = _MANY_DRAWS if count <= _FEW_LANDMARKS else _FEW_DRAWS
        curves: list[Array] = []
        # Once most of the draws have failed, the median is known.
        while len(curves) < draws and sum(drawn[-1] > leftover for drawn in curves) <= draws // 2:
            curves.append(selection.uniform(count))
    needed = np.median([np.append(np.flatnonzero(c <= leftover) + 1, np.inf)[0] for c in curves])
    return Landmarks(
        positions,
        sample.chunk.row_numbers[positions],
        float(curve[-1]),
        int(needed) if np.isfinite(needed) else None,
        curve,
        np.median([drawn[:count] for drawn in curves], axis=0),
    )


def landmarks_or_reason(sample: Sample) -> Landmarks | str:
    """The other answers stand without them."""
    try:
        return choose_landmarks(sample, sample.request.leftover)
    except InputError as reason:
        return str(reason)


def landmark_table(landmarks: Landmarks | str) -> pd.DataFrame:
    if isinstance(landmarks, str):
        landmarks = Landmarks(np.empty(0), np.empty(0), 1.0, None, np.empty(0), np.empty(0))
    return pd.DataFrame(
        {
            "count": np.arange(1, len(landmarks.positions) + 1),
            "row": landmarks.row_numbers,
            "left": landmarks.curve,
            "uniform_left": landmarks.uniform_curve,
        }
    )
