"""The interval from a normal approximation. docs/approximate.md derives it."""

from statistics import NormalDist

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.config.data import DEFAULT_DELTA
from kbpipe.empirical.intervals.moments import Moments

#: The flags under which a component is not counted or fitted, as a pattern.
TOO_FEW = "few_rows|few_units"
#: And those under which an interval may miss too often.
IN_DOUBT = f"{TOO_FEW}|heavy_tails"

#: If fewer rows than this carry an eigenfunction, the normal approximation fails. Within a tie,
#: the run's wider interval holds with fewer.
_FEW_ROWS, _FEW_TIED_ROWS, _FEW_MIDDLE_ROWS = 10, 4, 5.5
_FEW_UNITS = 20
#: The leverage at which each row holds a direction alone.
_LONE = 0.9
#: A score's tails are heavy past this variance of s²/l, which is 2 for normal scores, ...
_HEAVY = 2.8
#: ... unless the units are enough to know that variance within this share of itself.
_SETTLED = 0.15
#: A run counts as tied unless a test at this level, or at δ if that is lower, says otherwise.
_TIE_LEVEL = 0.05


def normal_quantile(delta: float) -> float:
    return -NormalDist().inv_cdf(delta / 2)


class Approximation:
    """Standard errors and biases of the first top + 1 eigenvalues, and the δ that is asked for."""

    def __init__(
        self, moments: Moments, delta: float = DEFAULT_DELTA, simultaneous: bool = False
    ) -> None:
        self.moments, self.delta = moments, delta
        #: Among how many indices δ is shared.
        self.indices = moments.top if simultaneous else 1
        count, singles, units = len(moments.skewness), moments.singles, moments.units
        self.values, self.errors = moments.values[:count], moments.errors[:count]
        self.noise = self.values <= self.errors
        #: Truly below 0, as only distances that are not Euclidean give.
        self.negative = self.values < -self.errors
        variances = np.diag(moments.products)[:count] - moments.means[:count] ** 2
        self.standard_errors = np.sqrt(np.maximum(variances, 0) / max(units - 1, 1))

        pushes, centring = _pushes(moments), moments.centring[:singles] / units
        biases = pushes.sum(axis=1) - centring
        self.biases = biases[:count]
        # Each push is a multiple of a χ²₁, but a band's and the rest's are sums of many.
        terms = np.column_stack([pushes[:, :singles], centring])
        self._second_order = np.sqrt(2 * (terms[:count] ** 2).sum(axis=1))
        self._runs = Runs(moments, terms, biases)

    def crowding(self) -> Array:
        """By what share those tied with each eigenvalue may move it. No estimate undoes that."""
        moments, (before, after) = self.moments, self.ties()
        k, bands = np.arange(len(self.values))[:, None], np.arange(len(moments.means))
        last = k + after[:, None]
        # A run that reaches the last score may go on.
        tied = (bands >= k - before[:, None]) & ((bands <= last) | (last + 1 >= moments.singles))
        noise = np.sum(moments.cross[: len(k)] * (tied & (bands != k)), axis=1) / moments.units
        return ratio(np.sqrt(np.maximum(noise, 0)), self.values)

    @property
    def relative_errors(self) -> Array:
        """The first-order error, or the second-order one where that is larger."""
        return ratio(np.maximum(self.standard_errors, self._second_order), self.values)

    @property
    def estimates(self) -> Array:
        """The eigenvalues without their bias of second order."""
        return np.where(self.negative, np.nan, np.maximum(self.values, 0) * self._factor(0.0))

    def ties(self, delta: float = _TIE_LEVEL) -> Array:
        """Two rows: how many before each eigenvalue, and how many after it, are tied with it."""
        return self._runs.extents(_tie_deviate(delta))[:, : len(self.values)]

    @property
    def few_units(self) -> bool:
        return self.moments.unit != "rows" and self.moments.units < _FEW_UNITS

    def quantile(self, delta: float) -> float:
        """How many standard errors a two-sided interval reaches: Student's, on the units."""
        freedom, z = max(self.moments.units - 1, 1), normal_quantile(delta)
        if freedom > 20 * (1 + z * z):
            # Fisher's expansion is good to five digits here, and saves a slow import.
            second = (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
            return z + (z**3 + z) / (4 * freedom) + second
        from scipy.special import stdtrit

        return float(-stdtrit(freedom, delta / 2))

    def quantiles_below(self, delta: float) -> Array:
        """The first of many tied values is the luckiest, so its lower end gets less of δ."""
        before, after = self.ties(delta)
        return np.sqrt(self.quantile(delta) ** 2 + 2 * np.log1p(after / (1 + before)))

    def interval(self, delta: float) -> tuple[Array, Array]:
        """On the scale of log l_i, widened by the numerical error and to hold any tie's mean."""
        quantile, count = self.quantile(delta), len(self.values)
        least = quantile * ratio(self._second_order, self.values)
        luck = (self.quantiles_below(delta) - quantile) * ratio(self.standard_errors, self.values)
        down = self._factor(np.minimum(self._reach(-quantile) - luck, -least))
        down = np.minimum(down, self._luckiest_count(delta))
        up = self._factor(np.maximum(self._reach(quantile), least))
        # An error of second order alone may well be 0, so then the interval holds l_i too.
        flat = self._second_order > self.standard_errors
        down, up = np.where(flat, np.minimum(down, 1), down), np.where(flat, np.maximum(up, 1), up)
        below, above = self._runs.ends(_tie_deviate(delta), quantile)
        lower = np.minimum(np.maximum(self.values - self.errors, 0) * down, below[:count])
        upper = np.maximum(np.maximum(self.values + self.errors, 0) * up, above[:count])
        unknown = self.negative | (self.few_units and self.moments.units == 1)
        return np.where(unknown, np.nan, lower), np.where(unknown, np.nan, upper)

    def flags(self) -> list[str]:
        count = len(self.values)
        raised = {
            "tie": self.ties().sum(axis=0) > 0,
            "few_rows": self._few_rows(),
            "few_units": np.full(count, self.few_units),
            "heavy_tails": self._heavy_tails(),
        }
        listed = [", ".join(name for name in raised if raised[name][k]) for k in range(count)]
        return np.where(self.negative, "negative", np.where(self.noise, "noise", listed)).tolist()

    def _luckiest_count(self, delta: float) -> Array:
        """From l_i to its lower end within a tie whose components are counts, as of categories.

        Equal counts mix, which hides their variance from each component but not from their sum.
        """
        moments, count = self.moments, len(self.values)
        if_normal = 3 * np.outer(self.values, moments.values[: moments.singles])
        excess = np.maximum(moments.cross[:count, : moments.singles] - if_normal, 0)
        before, after = self.ties(delta)
        steps = np.arange(moments.singles) - np.arange(count)[:, None]
        tied = (steps >= -before[:, None]) & (steps <= after[:, None])
        errors = ratio(np.sqrt((excess * tied).sum(axis=1) / moments.units), self.values)
        roots = np.maximum(1 - self.quantiles_below(delta) * errors / 2, 0)
        return np.where((after > 0) & (errors > 0), roots**2, np.inf)

    def _factor(self, reach: Array | float) -> Array:
        """From l_i to the point that lies this far from the estimate, on the log scale."""
        exponent = np.clip(reach - log_bias(self.biases, self.values), -50, 50)
        return np.exp(np.where(self.noise, 0, exponent))

    def _reach(self, deviate: float) -> Array:
        """The first-order error at a normal deviate, corrected for skewness."""
        errors = ratio(self.standard_errors, self.values)
        skew = self.moments.skewness / np.sqrt(self.moments.units)
        # The logarithm has already removed a part of the bend.
        bend, moved = skew / 3 - errors / 2, deviate + skew / 6
        # To second order this is moved + bend·moved², and it rises with the deviate.
        return errors * moved * np.exp(np.arctan(bend * moved))

    def leverages(self) -> Array:
        """At [i, j]: the mean leverage, within the first j components, of the rows that carry i."""
        moments, count, real = self.moments, len(self.values), self._real
        cross = moments.cross[:count, : moments.singles]
        return np.cumsum(ratio(cross, moments.units * np.outer(real[:count], real)), axis=1)

    @property
    def _real(self) -> Array:
        moments = self.moments
        return np.asarray(moments.values * (moments.values > moments.errors))[: moments.singles]

    def _few_rows(self) -> Array:
        # Once single rows hold a direction, later eigenfunctions live where the sample has none.
        moments, real, leverages = self.moments, self._real, self.leverages()
        k, (before, after) = np.arange(len(self.values)), self.ties()
        needed = np.where(before + after > 0, _FEW_TIED_ROWS, _FEW_ROWS)
        # Tied components are any mix of each other, so only their whole run shows lone rows.
        lone = leverages[k, k + after] > _LONE
        # The first of a run may have many rows by luck, which its middle does not.
        middle = k + after // 2
        carried = ratio(moments.units * real**2, np.diag(moments.cross)[: len(real)])[middle]
        lone |= (after > 0) & (carried < _FEW_MIDDLE_ROWS)
        return np.logical_or.accumulate((needed * leverages[k, k] > 1) | lone)

    def _heavy_tails(self) -> Array:
        moments = self.moments
        variances = moments.units * ratio(self.standard_errors, self.values) ** 2
        # Long rows show in all the components together, also where one has missed its large scores.
        real = moments.means > moments.rounding + moments.trace_excess
        apart = np.outer(real, real) & ~np.eye(len(real), dtype=bool)
        products = moments.products, np.outer(moments.means, moments.means)
        together = ratio(*(np.array(matrix[apart].sum()) for matrix in products))
        variances = np.maximum(variances, 3 * together - 1)
        unsettled = moments.kurtosis - 1 > _SETTLED**2 * moments.units
        return (variances > _HEAVY) & unsettled & (not moments.constant_diagonal)


def _tie_deviate(delta: float) -> float:
    return normal_quantile(2 * min(delta, _TIE_LEVEL))


def _pushes(moments: Moments) -> Array:
    """How far each band moves each single eigenvalue on average, damped within their noise."""
    cross = np.maximum(moments.cross[: moments.singles], 0) / moments.units
    gaps = moments.values[: moments.singles, None] - moments.band_values
    pushes = ratio(
        cross[:, :-1] * gaps[:, :-1], gaps[:, :-1] ** 2 + cross[:, :-1] / np.diff(moments.edges)
    )
    rest = ratio(cross[:, -1], gaps[:, -1]) * (moments.edges[-1] < moments.n)
    return np.column_stack([pushes, rest])


class Runs:
    """Runs of eigenvalues that could be one repeated eigenvalue, whose mean is nearly normal.

    Every array of runs has the run from a to b at [a, b]. Its sums never subtract one running
    total from another, which would lose the small eigenvalues. `pushes[i, j]` is how far
    eigenvalue j pushes eigenvalue i, and `biases` is all that does.
    """

    def __init__(self, moments: Moments, pushes: Array, biases: Array) -> None:
        real = moments.values[: moments.singles] > moments.errors[: moments.singles]
        self._count = count = int(np.cumprod(real).sum())
        self._total, units = moments.singles, moments.units
        values, errors = moments.values[:count], moments.errors[:count]
        cross = moments.cross[:count, :count]
        lengths = np.maximum(_along(np.ones(count)), 1)
        self._means = _along(values) / lengths
        drops = np.triu(values[:, None] - values)
        scatter = np.cumsum(drops**2, axis=1) - np.cumsum(drops, axis=1) ** 2 / lengths

        # Where a run is tied, its scatter is about a multiple of a χ².
        noise = np.maximum(cross - np.diag(moments.means[:count] ** 2), 0)
        covariances = moments.products[:count, :count] - np.outer(*[moments.means[:count]] * 2)
        whole, of_total = _within(noise), np.maximum(_within(covariances), 0)
        expected = np.maximum(whole - of_total / lengths, 0) / max(units - 1, 1)
        scale = noise.max(initial=1e-300)
        squares = _within((noise / scale) ** 2 * (2 - np.eye(count)))
        freedom = np.maximum(ratio((whole / scale) ** 2, squares) - 1, 1)
        allowance = errors * np.sqrt(lengths) / 2
        excess = np.maximum(np.sqrt(np.maximum(scatter, 0)) - allowance, 0) ** 2
        quotient = np.where(excess < 1e6 * expected, ratio(excess, expected), 1e6 * (excess > 0))
        # Wilson and Hilferty's cube root turns that into a normal deviate.
        spread = 2 / (9 * freedom)
        deviates = (np.cbrt(quotient) - 1 + spread) / np.sqrt(spread)
        # One noisy eigenvalue must not tie itself to far smaller ones that are known well.
        reach = np.sqrt(_upwards(cross) / units) + errors
        deviates = np.maximum(deviates, ratio(self._means - values, reach) - 2)
        # A run is tied only if every run within it is.
        deviates = np.maximum.accumulate(np.where(lengths > 1, deviates, -np.inf), axis=1)
        deviates = np.maximum.accumulate(deviates[::-1], axis=0)[::-1]
        self._deviates = np.where(lengths > 1, deviates, np.inf)

        second = pushes[:count] ** 2
        outside = _along(second.sum(axis=1)) - _within(second[:, :count])
        variances = np.maximum(of_total / max(units - 1, 1), 2 * outside)
        self._relative_errors = ratio(np.sqrt(variances) / lengths, self._means)
        self._shifts = log_bias(_along(biases[:count]) / lengths, self._means)
        self._errors = _along(errors) / lengths

        # A run that reaches the last score may be the top of a larger cluster. By Marchenko and
        # Pastur's law, that cluster's value is then no lower than its first times this.
        self._open = count == moments.singles and count < moments.n
        later = np.triu(moments.cross[:count]).sum(axis=1)
        edge = 1 - np.minimum(np.sqrt(np.maximum(later, 0) / units) / values, 1)
        self._floors = (values - errors) * edge**2

    def extents(self, level: float) -> Array:
        """For each eigenvalue, how many before it and how many after it are tied with it."""
        tied, missing = self._deviates <= level, (0, self._total - self._count)
        return np.array([np.pad(tied.sum(axis=axis), missing) for axis in (0, 1)])

    def ends(self, level: float, quantile: float) -> tuple[Array, Array]:
        """For each eigenvalue, the hull of its runs' intervals; from ∞ to −∞ if it is in none."""
        spread, tied = quantile * self._relative_errors, self._deviates <= level
        # A long run's mean is so steady that the next term of its bias counts.
        spread += np.minimum(self._shifts**2, abs(self._shifts) / 10)
        down, up = (np.exp(np.clip(s - self._shifts, -50, 50)) for s in (-spread, spread))
        lower, upper = (self._means - self._errors) * down, (self._means + self._errors) * up
        if self._open:
            lower[:, -1] = np.minimum(lower[:, -1], self._floors * np.exp(-spread[:, -1]))
        return (
            -self._over_runs(np.where(tied, -lower, -np.inf), -np.inf),
            self._over_runs(np.where(tied, upper, -np.inf), -np.inf),
        )

    def _over_runs(self, values: Array, otherwise: float) -> Array:
        """For each i, the largest among the runs with a ≤ i ≤ b."""
        started = np.maximum.accumulate(values, axis=0)
        holding = np.where(np.tri(self._count, k=-1, dtype=bool), otherwise, started)
        largest = holding.max(axis=1, initial=otherwise)
        return np.append(largest, np.full(self._total - self._count, otherwise))


def log_bias(biases: Array, values: Array) -> Array:
    """log(l/λ). For a push upwards this inverts the spiked model, however large the push."""
    relative = ratio(biases, values)
    return np.where(relative > 0, np.log1p(np.maximum(relative, 0)), relative)


def _along(values: Array) -> Array:
    """The sum of the values from a to b."""
    return np.cumsum(np.triu(np.broadcast_to(values, (len(values),) * 2)), axis=1)


def _upwards(matrix: Array) -> Array:
    """The sum of column b from row a to the diagonal."""
    return np.cumsum(np.triu(matrix)[::-1], axis=0)[::-1]


def _within(matrix: Array) -> Array:
    """The sum of a symmetric matrix's block from a to b."""
    return np.cumsum(_upwards(2 * matrix - np.diag(np.diag(matrix))), axis=1)
