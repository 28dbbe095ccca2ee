"""All that the intervals need from the rows. None of it depends on δ."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.intervals.bands import band_edges, band_sums, cross_sums
from kbpipe.empirical.intervals.blocks import series_units
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Batch, Units

#: How many of the last bands stand in for the components that have no scores.
_STAND_INS = 10
#: A relative variance below this is rounding.
_CONSTANT = 1e-12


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
    def block_length(self) -> int | None:
        return self.n // self.units if self.unit == "series" else None

    def units_of(self, problem: Problem) -> Units:
        """Those that the means are over. The problem does not know a series' blocks."""
        if self.unit != "series":
            return problem.units
        return Units(problem.n, "series", np.arange(problem.n) * self.units // problem.n)

    @property
    def band_values(self) -> Array:
        """Each band's mean eigenvalue. The rest's lie between 0 and the last that has scores."""
        scored = self.values[: self.edges[-1]]
        return np.append(band_sums(scored, self.edges) / np.diff(self.edges), scored[-1] / 2)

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


def score_moments(
    problem: Problem, found: Decomposition, series: bool | int, emphasis: Array | None = None
) -> tuple[Moments, Array]:
    """Also the signs that make each component's largest score positive.

    `emphasis` weights single rows that stand for unequally many others. Its mean is 1.
    """
    units = series_units(problem, found, series) if series else problem.units
    scored = found.training_scores(slice(0, 1))[0].shape[1]
    singles, leading = min(problem.components, scored), min(problem.top + 1, scored)
    edges = band_edges(found.values[:scored], singles, found.rounding)
    inverses = ratio(np.ones(leading), found.values[:leading])

    def reduce(batch: Batch) -> tuple[_Sums, Array]:
        weights = None if emphasis is None else emphasis[batch.rows]
        return _batch_sums(batch, *_scores(found, batch), edges, inverses, weights)

    sums, largest = _Sums(), np.zeros(leading)
    with workers() as team:
        for part, extremes in team.map(reduce, units.batches(BLOCK_ROWS), "scores"):
            sums = _Sums(*(total + own for total, own in zip(sums, part, strict=True)))
            largest = np.where(abs(extremes) > abs(largest), extremes, largest)
    means, products, powers, diagonal, cross, centring = (total / units.count for total in sums)
    single_rows = units.sizes is None
    centring = means if single_rows else _with_rest_centring(centring, means)
    moments = Moments(
        problem.n,
        problem.top,
        found.values,
        found.errors,
        found.rounding,
        edges,
        singles,
        means,
        products,
        None if single_rows else _with_rest_cross(cross, products),
        centring * problem.center,
        *_shape(
            means[:leading] * inverses, np.diag(products)[:leading] * inverses, inverses, powers
        ),
        _has_constant_diagonal(problem),
        # Groups count equally. The blocks of a series, which may differ by a row, do not.
        float(means.sum() if units.weights is not None else diagonal * (units.count / problem.n)),
        found.trace_excess,
        found.trace_shortfall,
        found.input_error,
        units.kind,
        units.count,
    )
    return moments, np.where(largest < 0, -1.0, 1.0)[: problem.top]


def _has_constant_diagonal(problem: Problem) -> bool:
    diagonal = problem.diagonal
    if (middle := problem.moved_by) is not None:
        unmoved = problem.kernel.diagonal(problem.unmoved(slice(0, BLOCK_ROWS)))
        diagonal = diagonal if np.ptp(unmoved) > 1e-12 * middle @ middle else unmoved
    return bool(np.ptp(diagonal) <= 1e-6 * abs(diagonal).max())


def _scores(found: Decomposition, batch: Batch) -> tuple[Array, Array]:
    """A long unit in pieces, since a solver may need far more room than the scores take."""
    rows = batch.rows
    if isinstance(rows, slice):
        return found.training_scores(rows)
    pieces = [found.training_scores(rows[some]) for some in row_blocks(len(rows), 2 * BLOCK_ROWS)]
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
    own, bound = ((m[:, last] * apart).sum(axis=1) for m in (cross, products[:-1, :-1]))
    shares = np.append(ratio(own, bound), ratio(own[last].sum(), bound[last].sum()))
    whole = np.pad(cross, (0, 1))
    whole[-1] = whole[:, -1] = shares * products[-1]
    return whole


def _with_rest_centring(centring: Array, means: Array) -> Array:
    share = ratio(centring[-_STAND_INS:].sum(), means[:-1][-_STAND_INS:].sum())
    return np.append(centring, share * means[-1])
