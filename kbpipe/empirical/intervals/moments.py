"""All that the intervals need from the rows. None of it depends on δ."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.base.errors import InputError
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Batch, Units

#: How many of the last bands stand in for the components that have no scores.
_STAND_INS = 10
#: A relative variance below this is rounding.
_CONSTANT = 1e-12
#: The most by which two eigenvalues of one band differ.
_RATIO = 1.15
#: About how many numbers a temporary array holds.
_ROOM = 2**20
#: How many multiplications in a matrix product cost as much as one pass over a number.
_PRODUCT_SPEED = 16
#: How many of the leading components are examined.
_EXAMINED = 10
#: The share of a variance that the blocks may miss.
_MISSED = 0.1
#: A series too short for its memory still gets this many blocks, and a flag.
_LEAST_BLOCKS = 4


@dataclass(frozen=True)
class Moments:
    """s_j are the scores, and t_B is a unit's mean of Σ s_j² over the band B.

    The first `singles` bands hold one score each. After the last band comes the rest, which is
    k(x,x) − Σ s_j², so the t_B sum to k(x,x). Means are over the units.
    """

    n: int
    top: int
    values: Array
    errors: Array
    #: How far an exact eigenvalue may lie below its value.
    rounding: float
    #: Band B holds the scores from edges[B] up to edges[B + 1].
    edges: Array
    singles: int
    #: The mean of t_B, and of t_B·t_C.
    means: Array
    products: Array
    #: Σ over j in B and k in C of the mean of (a unit's mean of s_j·s_k)². None for single rows,
    #: where it is `products`; read `cross`. The rest's entries are extrapolated.
    unit_cross: Array | None
    #: Σ over B of the mean of (a unit's mean of s_j)², if centred, or 0. Over `units`, it is what
    #: centring on the sample's own mean takes from the band.
    centring: Array
    #: Of t_i, for i up to top + 1.
    skewness: Array
    kurtosis: Array
    #: Whether k(x,x), which bounds every s_j², is the same for all the rows before centring.
    constant_diagonal: bool
    trace: float
    #: Beyond `rounding`, how far `trace` may lie above and below the exact one.
    trace_excess: float = 0.0
    trace_shortfall: float = 0.0
    #: The part of `rounding` that a given matrix brought with it.
    input_error: float = 0.0
    #: What is independent, "rows", "groups" or blocks of a "series", and how many there are.
    unit: str = "rows"
    units: int = 0

    @property
    def cross(self) -> Array:
        return self.products if self.unit_cross is None else self.unit_cross

    @property
    def indefinite(self) -> bool:
        """Whether an eigenvalue is truly below 0, as only distances that are not Euclidean give."""
        return bool(self.values[-1] < -self.errors[-1])

    @property
    def block_length(self) -> int | None:
        return self.n // self.units if self.unit == "series" else None

    def units_of(self, sample: Sample) -> Units:
        """Those that the means are over. The sample does not know a series' blocks."""
        if self.unit != "series":
            return sample.units
        return Units(sample.n, "series", np.arange(sample.n) * self.units // sample.n)

    @property
    def band_values(self) -> Array:
        """Each band's mean eigenvalue. The rest's lie between 0 and the last that has scores."""
        scored = self.values[: self.edges[-1]]
        return np.append(band_sums(scored, self.edges) / np.diff(self.edges), scored[-1] / 2)

    def checked_index(self, name: str, value: int) -> int:
        if not isinstance(value, int | np.integer) or not 1 <= value <= self.top:
            raise InputError(f"{name}: must be from 1 to top = {self.top}, not {value!r}")
        return int(value)

    def checked_trace(self) -> float:
        if self.values[0] <= self.errors[0]:
            raise InputError("the matrix is 0 within its numerical error, so it has no variance")
        return self.trace

    def standard_error(self, weights: Array) -> float:
        """Of the mean of Σ weights_B·t_B."""
        variance = weights @ self.products @ weights - (weights @ self.means) ** 2
        return float(np.sqrt(max(variance, 0) / max(self.units - 1, 1)))


class _Sums(NamedTuple):
    """Over some of the units."""

    means: Any = 0.0
    products: Any = 0.0
    #: The third and fourth powers of t_i/l_i − 1.
    powers: Any = 0.0
    #: Of k(x,x), over the rows.
    diagonal: Any = 0.0
    cross: Any = 0.0
    centring: Any = 0.0


def score_moments(system: Eigensystem, emphasis: Array | None = None) -> tuple[Moments, Array]:
    """Also the signs that make each component's largest score positive.

    `emphasis` weights single rows that stand for unequally many others. Its mean is 1.
    """
    sample = system.sample
    units = independent_units(system)
    scored = system.training_scores(slice(0, 1))[0].shape[1]
    singles, leading = min(sample.components, scored), min(sample.top + 1, scored)
    edges = band_edges(system.values[:scored], singles, system.rounding)
    inverses = ratio(np.ones(leading), system.values[:leading])

    def reduce(batch: Batch) -> tuple[_Sums, Array]:
        weights = None if emphasis is None else emphasis[batch.rows]
        return _batch_sums(batch, *_scores(system, batch), edges, inverses, weights)

    sums, largest = _Sums(), np.zeros(leading)
    with workers() as team:
        for part, extremes in team.map(reduce, units.batches(BLOCK_ROWS), "scores"):
            sums = _Sums(*(total + more for total, more in zip(sums, part, strict=True)))
            largest = np.where(abs(extremes) > abs(largest), extremes, largest)
    means, products, powers, diagonal, cross, centring = (total / units.count for total in sums)
    single_rows = units.sizes is None
    centring = means if single_rows else _with_rest_centring(centring, means)
    moments = Moments(
        sample.n,
        sample.top,
        system.values,
        system.errors,
        system.rounding,
        edges,
        singles,
        means,
        products,
        None if single_rows else _with_rest_cross(cross, products),
        centring * sample.center,
        *_shape(
            means[:leading] * inverses, np.diag(products)[:leading] * inverses, inverses, powers
        ),
        _has_constant_diagonal(sample),
        # Groups count equally. The blocks of a series, which may differ by a row, do not.
        float(means.sum() if units.weights is not None else diagonal * (units.count / sample.n)),
        system.trace_excess,
        system.trace_shortfall,
        system.input_error,
        units.kind,
        units.count,
    )
    return moments, np.where(largest < 0, -1.0, 1.0)[: sample.top]


def _has_constant_diagonal(sample: Sample) -> bool:
    diagonal = sample.diagonal
    if (middle := sample.moved_by) is not None:
        unmoved = sample.kernel.diagonal(sample.unmoved(slice(0, BLOCK_ROWS)))
        diagonal = diagonal if np.ptp(unmoved) > 1e-12 * middle @ middle else unmoved
    return is_constant(diagonal)


def is_constant(diagonal: Array) -> bool:
    return bool(np.ptp(diagonal) <= 1e-6 * abs(diagonal).max())


def _scores(system: Eigensystem, batch: Batch) -> tuple[Array, Array]:
    """A long unit in pieces, since a solver may need far more room than the scores take."""
    rows = batch.rows
    if isinstance(rows, slice):
        return system.training_scores(rows)
    pieces = [system.training_scores(rows[some]) for some in row_blocks(len(rows), 2 * BLOCK_ROWS)]
    scores, diagonals = zip(*pieces, strict=True)
    return np.concatenate(scores), np.concatenate(diagonals)


def _batch_sums(
    batch: Batch,
    scores: Array,
    diagonal: Array,
    edges: Array,
    inverses: Array,
    weights: Array | None,
) -> tuple[_Sums, Array]:
    """Also each leading component's score that is furthest from 0."""
    leading = len(inverses)
    # A band to a row, so that each pass below runs along memory.
    totals = np.empty((len(edges), len(scores)))
    totals[:-1] = band_sums(scores * scores, edges).T
    totals[-1] = diagonal - np.ones(len(edges) - 1) @ totals[:-1]
    extremes = scores[totals[:leading].argmax(axis=1), np.arange(leading)]
    totals = batch.means(totals.T).T
    weighted = totals if weights is None else totals * weights
    means, products = weighted @ np.ones(totals.shape[1]), weighted @ totals.T
    excess = totals[:leading]
    excess *= inverses[:, None]
    excess -= 1
    second = (excess * excess)[:, None]
    first = second if weights is None else second * weights
    powers = np.array([(first @ other[..., None]).ravel() for other in (excess, second[:, 0])])
    sums = _Sums(means, products, powers, diagonal.sum() if weights is None else diagonal @ weights)
    if batch.sizes is not None:
        centring = band_sums((batch.means(scores) ** 2).sum(axis=0), edges)
        sums = sums._replace(cross=cross_sums(scores, batch.sizes, edges), centring=centring)
    return sums, extremes


def _shape(first: Array, second: Array, inverses: Array, powers: Array) -> tuple[Array, Array]:
    """Skewness and kurtosis, from the means of t/l and t²/l. The mean of t/l is 1, or nearly."""
    variances = second * inverses - 2 * first + 1
    variances = np.where((first > 0) & (variances > _CONSTANT), variances, 0)
    return ratio(powers[0], variances**1.5), ratio(powers[1], variances**2)


def _with_rest_cross(cross: Array, products: Array) -> Array:
    """The rest has no scores. Its share of `products` is taken to be that of the last bands."""
    last = slice(-_STAND_INS, None)
    apart = (1 - np.eye(len(cross)))[:, last]
    measured, bound = ((m[:, last] * apart).sum(axis=1) for m in (cross, products[:-1, :-1]))
    shares = np.append(ratio(measured, bound), ratio(measured[last].sum(), bound[last].sum()))
    whole = np.pad(cross, (0, 1))
    whole[-1] = whole[:, -1] = shares * products[-1]
    return whole


def _with_rest_centring(centring: Array, means: Array) -> Array:
    share = ratio(centring[-_STAND_INS:].sum(), means[:-1][-_STAND_INS:].sum())
    return np.append(centring, share * means[-1])


def band_edges(values: Array, singles: int, rounding: float) -> Array:
    """Bands keep the moments small however many scores there are.

    The first few scores are alone, then those of nearly equal size together, then all the noise.
    """
    later = values[singles:]
    real = later > rounding
    steps = np.full(len(later), -1.0)
    steps[real] = np.log(later[:1] / later[real]) // np.log(_RATIO) if real.any() else []
    starts = singles + np.flatnonzero(np.diff(steps, prepend=np.inf))
    return np.concatenate([np.arange(singles), starts, [len(values)]])


def band_sums(values: Array, edges: Array) -> Array:
    """Along the last axis."""
    if len(edges) - 1 == values.shape[-1]:
        return values
    return np.add.reduceat(values, edges[:-1], axis=-1)


def cross_sums(scores: Array, sizes: Array, edges: Array) -> Array:
    """For two bands: the sum, over the units and their j and k, of (a unit's mean of s_j·s_k)²."""
    starts, count, bands = np.cumsum(sizes) - sizes, scores.shape[1], len(edges) - 1
    total = np.zeros((bands, bands))
    for size in np.unique(sizes):
        units = scores[starts[sizes == size, None] + np.arange(size)]
        by_pairs = size * (size + 1) / 2 * (4 * count + bands**2 / (2 * _PRODUCT_SPEED))
        by_units = count**2 * (2 + size / _PRODUCT_SPEED)
        total += (_by_pairs if by_pairs < by_units else _by_units)(units, edges) / size**2
    return total


def _by_units(units: Array, edges: Array) -> Array:
    """From each unit's SᵀS, which suits large units. `units` is (units, rows, scores)."""
    count = units.shape[2]
    total, step = np.zeros((count, count)), max(_ROOM // count**2, 1)
    for start in range(0, len(units), step):
        some = units[start : start + step]
        sums = some.transpose(0, 2, 1) @ some
        total += np.einsum("ujk,ujk->jk", sums, sums)
    return band_sums(band_sums(total, edges).T, edges)


def _by_pairs(units: Array, edges: Array) -> Array:
    """The same from the pairs of rows within a unit, which suits small ones."""
    total = np.zeros((len(edges) - 1,) * 2)
    size = units.shape[1]
    for lag in range(size):
        pairs = (units[:, lag:] * units[:, : size - lag]).reshape(-1, units.shape[2])
        pairs = band_sums(pairs, edges)
        total += (2 if lag else 1) * (pairs.T @ pairs)
    return total


def independent_units(system: Eigensystem) -> Units:
    """Of a series, blocks that are long enough for their means to be nearly independent."""
    sample = system.sample
    if not (series := sample.request.series):
        return sample.units
    if series is not True:
        return Units.of_series(sample.n, series)
    count = min(sample.top + 1, _EXAMINED)

    def leading(block: slice) -> Array:
        return system.training_scores(block)[0][:, :count].copy()

    with workers() as team:
        scores = np.vstack(list(team.map(leading, row_blocks(sample.n, BLOCK_ROWS), "memory")))
    return Units.of_series(sample.n, block_length(scores))


def block_length(scores: Array) -> int:
    """From the longest memory among the scores' squares and the products of neighbours."""
    n, count = scores.shape
    pairs = [(j, k) for j in range(count) for k in range(j, min(j + 2, count))]
    longest = max(memory(scores[:, j] * scores[:, k]) for j, k in pairs)
    # The second length gives the variance its least mean squared error, and grows with n.
    length = max(longest / _MISSED, (n * longest**2) ** (1 / 3))
    return max(min(math.ceil(length), n // _LEAST_BLOCKS), 1)


def memory(values: Array) -> float:
    """Σ|h|·ρ_h / Σρ_h over the lags h. Blocks of L rows miss memory/L of the mean's variance."""
    n, largest = len(values), abs(values).max()
    if np.ptp(values) <= 1e-6 * largest:
        return 0.0
    size = 1 << (3 * n // 2).bit_length()
    power = abs(np.fft.rfft((values - values.mean()) / largest, size)) ** 2
    covariances = np.fft.irfft(power, size)[: n // 2 + 1]
    # Once two neighbouring lags no longer sum to more than 0, the rest is taken for noise.
    ended = np.append(covariances[1:-1] + covariances[2:] <= 0, True)
    correlations = np.maximum(covariances[1 : ended.argmax() + 1] / covariances[0], 0)
    lags = np.arange(1, len(correlations) + 1)
    return float(2 * lags @ correlations / (1 + 2 * correlations.sum()))
