"""What the components are: their correlations with the columns, and the rows in their plane.

docs/approximate.md derives the intervals.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kbpipe.base import limits
from kbpipe.base.arrays import Array, ratio
from kbpipe.base.workers import row_blocks
from kbpipe.config.data import GIVEN_LABELS, GIVEN_TARGET
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.kernels.scaling import constant_columns
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Batch, Positions
from kbpipe.readers.categories import level_name

#: The errors are measured on random units with about so many rows × columns × components.
_ROOM, _LEAST_ROWS, _MOST_ROWS = 5e7, 1000, 20_000
#: A column's interval is in doubt if its variance rests on fewer rows than this.
_FEW_ROWS = 10
#: A score that varies by less than this share of its size has no correlation.
_CONSTANT = 1e-6
#: A turn by the angle θ shrinks a correlation by θ²/2 of itself, which the first order misses.
_SECOND_ORDER = 0.5
#: The longest reach on Fisher's scale. Next to ±1 it would magnify a turn's error without limit.
_MOST_BEND = 0.5
_PLOTTED_ROWS = 3000


@dataclass(frozen=True)
class Loadings:
    """Each array has a row for each component, and a column for each of the data's."""

    #: Also of the neighbours past the last component that is served. NaN for what is constant.
    correlations: Array
    standard_errors: Array
    #: For each component, the mean square of the angle by which chance turns it.
    turns: Array
    #: For each column, whether few rows hold its variance.
    thin: Array


class _Standardised:
    """The columns and the scores of any of the rows, each with mean 0 and variance 1."""

    def __init__(self, system: Eigensystem, shares: Array, count: int) -> None:
        self._system, self._count, rows = system, count, system.sample.rows
        self._middle = shares @ rows
        self._score_means, self._sizes = np.zeros(count), np.ones(count)
        self._scales = np.ones(rows.shape[1])
        sums: list[Array | float] = [0.0] * 4
        for block in row_blocks(len(rows), BLOCK_ROWS):
            x, scores, _ = self(block)
            weighted = scores.T * shares[block]
            parts = weighted.sum(axis=1), weighted @ scores, weighted @ x, shares[block] @ x**2
            sums = [total + part for total, part in zip(sums, parts, strict=True)]
        means, products, cross, variances = map(np.asarray, sums)
        covariances = products - np.outer(means, means)
        varying = np.diag(covariances) > _CONSTANT**2 * np.diag(products)
        #: The scores' standard deviations, and their correlations with each other.
        self.spreads = np.sqrt(np.diag(covariances) * varying)
        self._score_means, self._sizes = means, ratio(np.ones(count), self.spreads)
        self._scales = ratio(~constant_columns(rows) * 1.0, np.sqrt(variances))
        self.between = covariances * np.outer(self._sizes, self._sizes)
        self.correlations = np.clip(cross * np.outer(self._sizes, self._scales), -1, 1)
        self.defined = np.outer(self._sizes, self._scales) > 0

    def __call__(self, rows: Positions) -> tuple[Array, Array, Array]:
        """Also the scores as they are."""
        scores = self._system.training_scores(rows)[0][:, : self._count]
        x = (self._system.sample.rows[rows] - self._middle) * self._scales
        return x, (scores - self._score_means) * self._sizes, scores


def measure_loadings(
    moments: Moments, system: Eigensystem, stands_for: Array | None = None
) -> Loadings:
    """`stands_for` weights single rows that are a sample of many more."""
    sample, columns = system.sample, system.sample.rows.shape[1]
    served = min(moments.top, limits.STABLE_CUT, max(limits.LOADINGS // columns, 3))
    count = min(served + limits.NEIGHBOURS, moments.singles)
    shares = sample.units.shares if stands_for is None else stands_for / stands_for.sum()
    standard = _Standardised(system, shares, count)
    r, values = standard.correlations, moments.values[:count]
    gaps = values[:served, None] - values
    # Past a turn of one radian the first order says nothing, and a tie takes over.
    noise = np.maximum(moments.cross[:served, :count], 0) / moments.units
    inverse_gaps = ratio(gaps, np.maximum(gaps**2, noise))

    units, generator = moments.units_of(sample), np.random.default_rng(sample.request.seed)
    rows = np.clip(_ROOM / (columns * served), _LEAST_ROWS, _MOST_ROWS)
    wanted = min(max(int(units.count * rows / sample.n), 100), units.count)
    chosen = np.sort(generator.choice(units.count, wanted, replace=False))
    variances, fourths = np.zeros((served, columns)), np.zeros(columns)
    for batch in units.batches(max(2**18 // columns, 32), chosen):
        x, z, scores = standard(batch.rows)
        fourths += shares[batch.rows] @ x**4
        for i in range(served):
            # How a unit's turning the component i towards each j moves the correlations.
            along = standard.spreads[:, None] * (r - np.outer(standard.between[i], r[i]))
            turning = scores * np.outer(scores[:, i], inverse_gaps[i]) @ along
            influence = z[:, i, None] * x - r[i] / 2 * (x * x + z[:, i, None] ** 2)
            influence += ratio(turning, standard.spreads[i])
            variances[i] += (_unit_sums(batch, influence * shares[batch.rows, None]) ** 2).sum(0)
    variances *= units.count / wanted * units.count / max(units.count - 1, 1)

    # The components without scores are taken to lie as near as they can.
    last = max(values[-1], 0) * (count < moments.n)
    beyond = np.maximum(moments.cross[:served, count:], 0).sum(axis=1) / moments.units
    far = ratio(beyond, np.maximum((values[:served] - last) ** 2, beyond))
    unexplained = np.maximum(1 - (r**2).sum(axis=0), 0)
    reach = ratio(np.full(served, last), np.maximum(values[:served] - last, last / 10))
    variances += np.outer(reach**2 / moments.units, unexplained)
    numerical = ratio(moments.errors[:served, None] * (gaps != 0), abs(gaps)).max(axis=1)
    variances += np.minimum(numerical[:, None], 1) ** 2 * (1 - r[:served] ** 2)
    signs = np.ones(count) if system.signs is None else np.append(system.signs, np.ones(count))
    return Loadings(
        np.where(standard.defined, r * signs[:count, None], np.nan),
        np.sqrt(variances),
        (noise * inverse_gaps**2).sum(axis=1) + far,
        _FEW_ROWS * fourths * units.count / wanted > moments.n,
    )


def _unit_sums(batch: Batch, values: Array) -> Array:
    return values if batch.sizes is None else batch.means(values) * batch.sizes[:, None]


def loading_table(
    approximation: Approximation, measured: Loadings, names: list[str]
) -> pd.DataFrame:
    served, columns = measured.standard_errors.shape
    every, flags = measured.correlations, approximation.flags()[:served]
    r, turns = every[:served], np.minimum(measured.turns, 1)[:, None]
    reach = approximation.quantile(approximation.delta / min(approximation.indices, served))
    # Fisher's scale suits the sampling of a correlation, and the plain one a turn of the component.
    slopes = np.maximum(1 - r**2, 1e-12)
    middle, step = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)), reach * measured.standard_errors
    bend = np.minimum(step / slopes, _MOST_BEND)
    lower = np.minimum(np.tanh(middle - bend), r - step) - _SECOND_ORDER * turns * abs(r)
    upper = np.maximum(np.tanh(middle + bend), r + step) + _SECOND_ORDER * turns * abs(r)
    for i, (before, after) in enumerate(approximation.ties()[:, :served].T):
        if before + after:  # the true component may be any mix of those that are tied
            mixed = np.sqrt(np.nansum(every[i - before : i + after + 1] ** 2, axis=0))
            error = np.maximum(1 - mixed**2, 0) / approximation.moments.units**0.5
            most = mixed + reach * error
            lower[i], upper[i] = np.minimum(lower[i], -most), np.maximum(upper[i], most)
    lost = np.isnan(r) | np.isin(flags, ["noise", "negative"])[:, None]

    def flag(of_component: str, thin: bool, is_null: bool) -> str:
        if is_null:
            return of_component if of_component in ("noise", "negative") else "constant"
        further = ["few_rows"] * (thin and "few_rows" not in of_component)
        return ", ".join(filter(None, [of_component, *further]))

    ends = {"correlation": r, "lower": np.maximum(lower, -1), "upper": np.minimum(upper, 1)}
    return pd.DataFrame(
        {
            "i": np.repeat(np.arange(1, served + 1), columns),
            "column": names * served,
            **{name: np.where(lost, np.nan, values).ravel() for name, values in ends.items()},
            "flag": [
                flag(text, *cell)
                for text, nulls in zip(flags, lost.tolist(), strict=True)
                for cell in zip(measured.thin.tolist(), nulls, strict=True)
            ],
        }
    )


@dataclass(frozen=True)
class Plane:
    """The first two scores of some of the rows, and what colours them."""

    scores: Array
    #: What the colours show. Empty where there are none.
    name: str
    #: Numbers, or the text of labels.
    colours: Array


def plane(system: Eigensystem, stands_for: Array | None = None) -> Plane:
    sample, chunk, request = system.sample, system.sample.chunk, system.sample.request
    chances = None if stands_for is None else stands_for / stands_for.sum()
    generator = np.random.default_rng([request.seed, *b"plane"])
    # In random order, so that no colour is drawn over all the others.
    rows = generator.choice(sample.n, min(sample.n, _PLOTTED_ROWS), replace=False, p=chances)
    scores = np.pad(system.training_scores(rows)[0][:, :2], ((0, 0), (0, 2)))[:, :2]
    scores = scores * np.append(() if system.signs is None else system.signs, [1, 1])[:2]
    if chunk.target is not None:
        colours = chunk.target[rows]
        if chunk.classes:
            colours = np.array(list(map(level_name, chunk.classes)))[colours.argmax(axis=1)]
        return Plane(
            scores, "target" if request.target == GIVEN_TARGET else str(request.target), colours
        )
    if chunk.labels is None:
        return Plane(scores, "", np.zeros(len(rows)))
    name = request.by or ("group" if request.groups == GIVEN_LABELS else str(request.groups))
    texts = ["no label" if pd.isna(one) is True else level_name(one) for one in chunk.labels[rows]]
    return Plane(scores, name, np.array(texts))
