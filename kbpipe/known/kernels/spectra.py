"""True spectra λ_1 ≥ λ_2 ≥ …, kept as logarithms because e^−i underflows at i = 746."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from kbpipe.base.arrays import Array, quiet_log
from kbpipe.base.errors import InputError

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_DIRECT_TERMS = 24


class TrueSpectrum(ABC):
    """Indices start at 1, and may be floats, since r can pass 2^63 in the rate studies."""

    #: How many eigenvalues are nonzero; None for infinitely many.
    terms: int | None = None
    #: Past this index, values and tails are only upper bounds.
    known: float = math.inf
    #: ("polynomial", α) or ("exponential", β), where the spectrum follows such a law.
    law: tuple[str, float] | None = None
    #: Whether the values are estimates, with `errors`.
    estimated = False

    @property
    def reach(self) -> str:
        """Why there is no value past `known`."""
        return f"this spectrum is tabulated up to {self.known:.0f}"

    @property
    def above(self) -> "TrueSpectrum":
        """A spectrum whose values and tails are at least the true ones."""
        return self

    @property
    def below(self) -> "TrueSpectrum":
        """A spectrum whose values are at most the true ones."""
        return self

    def errors(self, i: Array) -> Array:
        """How far each value may be from the true λ_i."""
        return np.zeros(np.shape(i))

    @abstractmethod
    def log_values(self, i: Array) -> Array:
        """log λ_i."""

    @abstractmethod
    def log_tail(self, r: Array) -> Array:
        """log Λ_{>r}, never by subtraction from the trace."""

    def values(self, i: Array) -> Array:
        return np.exp(self.log_values(i))

    def tail(self, r: Array | int) -> Array:
        return np.exp(self.log_tail(np.asarray(r)))

    @property
    def trace(self) -> float:
        return float(self.tail(0))


class PowerLaw(TrueSpectrum):
    """λ_i = scale · (i + shift)^−rate."""

    def __init__(self, rate: float, scale: float = 1.0, shift: float = 0.0) -> None:
        self.rate, self.scale, self.shift = rate, scale, shift
        self.law = ("polynomial", rate)

    def values(self, i: Array) -> Array:
        return self.scale * (i + self.shift) ** -float(self.rate)

    def log_values(self, i: Array) -> Array:
        return math.log(self.scale) - self.rate * np.log(i + self.shift)

    def log_tail(self, r: Array) -> Array:
        # Hurwitz zeta by Euler–Maclaurin, relative to its first term so that it can't underflow.
        first = r + 1.0 + self.shift

        def relative(offset: int) -> Array:
            return np.exp(-self.rate * np.log1p(offset / first))

        x = first + _DIRECT_TERMS
        remainder = x / (self.rate - 1) + 0.5
        derivative = self.rate / x
        for k, bernoulli in enumerate(_BERNOULLI, start=1):
            remainder = remainder + bernoulli / math.factorial(2 * k) * derivative
            derivative = derivative * (self.rate + 2 * k - 1) * (self.rate + 2 * k) / x**2
        total = sum(map(relative, range(_DIRECT_TERMS)), relative(_DIRECT_TERMS) * remainder)
        return self.log_values(r + 1.0) + np.log(total)


class Geometric(TrueSpectrum):
    """λ_i = exp(log_scale − rate · i)."""

    def __init__(self, rate: float, log_scale: float = 0.0) -> None:
        self.rate, self.log_scale = rate, log_scale
        self.law = ("exponential", rate)

    def log_values(self, i: Array) -> Array:
        return self.log_scale - float(self.rate) * i

    def log_tail(self, r: Array) -> Array:
        return self.log_values(r + 1.0) - math.log(-math.expm1(-self.rate))


class TabulatedSpectrum(TrueSpectrum):
    """A table of decreasing eigenvalues, each repeated `counts` times.

    `log_rest` bounds the sum of all that follow the table; without it the spectrum ends there.
    `values`, where given, are returned as they are, since exp(log λ) rounds.
    """

    def __init__(
        self,
        log_values: Array,
        counts: Array | None = None,
        log_rest: float = -math.inf,
        values: Array | None = None,
    ) -> None:
        counts = np.ones(len(log_values)) if counts is None else counts
        self._ends = np.append(np.cumsum(counts, dtype=float), math.inf)
        self._logs = np.append(log_values, min(log_rest, log_values[-1]))
        self._values = np.exp(self._logs) if values is None else np.append(values, 0.0)
        masses = np.append(log_values + np.log(counts), log_rest)
        self._log_after = np.logaddexp.accumulate(masses[::-1])[::-1][1:]
        if log_rest == -math.inf:
            self.terms = int(self._ends[-2])
        else:
            self.known = self._ends[-2]

    def values(self, i: Array) -> Array:
        return self._values[np.searchsorted(self._ends, i)]

    def log_values(self, i: Array) -> Array:
        return self._logs[np.searchsorted(self._ends, i)]

    def log_tail(self, r: Array) -> Array:
        row = np.minimum(np.searchsorted(self._ends, r), len(self._log_after) - 1)
        left_in_row = np.maximum(self._ends[row] - r, 0)
        return np.logaddexp(self._log_after[row], self._logs[row] + quiet_log(left_in_row))


class EstimatedSpectrum(TabulatedSpectrum):
    """The leading eigenvalues, each within its error. The trace gives the sum of the rest."""

    estimated = True

    def __init__(
        self, values: Array, errors: Array, trace: float, trace_error: float, reach: str
    ) -> None:
        rest = max(trace - values.sum(), trace_error / 2)
        super().__init__(np.log(values), log_rest=math.log(rest))
        self._values[:-1] = values
        self._errors, self._reach = np.append(errors, 0.0), reach
        highest = np.maximum.accumulate((values + errors)[::-1])[::-1]
        self._above = TabulatedSpectrum(
            np.log(highest), log_rest=math.log(rest + errors.sum() + trace_error)
        )
        self._below = TabulatedSpectrum(np.log(np.minimum.accumulate(values - errors)))

    @property
    def reach(self) -> str:
        return self._reach

    @property
    def above(self) -> TrueSpectrum:
        return self._above

    @property
    def below(self) -> TrueSpectrum:
        return self._below

    def errors(self, i: Array) -> Array:
        return self._errors[np.searchsorted(self._ends, i)]


def stored_errors(spectrum: TrueSpectrum, i: Array) -> Array:
    """The column true_error, which is null for a spectrum in closed form."""
    return spectrum.errors(i) if spectrum.estimated else np.full(len(i), np.nan)


def listed(values: Sequence[float] | Array) -> TabulatedSpectrum:
    """The finite spectrum with these eigenvalues. Zeros at the end are not terms."""
    given = np.asarray(values, dtype=float)
    ordered = given.ndim == 1 and given.size and np.all(np.diff(given) <= 0)
    if not (ordered and np.isfinite(given).all() and given[0] > 0 and given[-1] >= 0):
        raise InputError("eigenvalues must be finite, non-negative and in decreasing order")
    return TabulatedSpectrum(np.log(given[given > 0]), values=given[given > 0])


def decay_spectrum(
    decay: str | None = None,
    rate: float | None = None,
    values: Sequence[float] | None = None,
    first: float | None = None,
    terms: int | None = None,
) -> TrueSpectrum:
    """True eigenvalues λ_1 ≥ λ_2 ≥ …, for the `spectrum` of a kernel of your own.

    Give either `decay` and `rate`, or `values`. The config has keys of the same names.

    Parameters
    ----------
    decay
        "polynomial" for λ_i = i^−rate, or "exponential" for λ_i = exp(−rate·i).
    rate
        Above 1 for polynomial decay and above 0 for exponential, so that the sum is finite.
    values
        The eigenvalues themselves, in decreasing order.
    first
        Scales all of them so that λ_1 has this value.
    terms
        How many to keep; the rest are 0. By default all.

    Returns
    -------
    TrueSpectrum
        Its `values(i)` gives λ_i for an array of indices from 1, `tail(r)` the sum of those past
        the r-th, and `trace` the sum of all.

    Examples
    --------
    >>> spectrum = decay_spectrum("polynomial", rate=2)
    >>> spectrum.values(np.array([1, 2, 10])).round(4).tolist()
    [1.0, 0.25, 0.01]
    >>> round(spectrum.trace, 4)  # π²/6
    1.6449
    """
    if values is not None:
        kept = np.asarray(values[:terms], dtype=float)
        return listed(kept if first is None else kept / kept[0] * first)
    assert rate is not None
    law: TrueSpectrum
    if decay == "polynomial":
        law = PowerLaw(rate, scale=first or 1.0)
    else:
        law = Geometric(rate, log_scale=math.log(first) + rate if first else 0.0)
    if terms is None:
        return law
    i = np.arange(1, terms + 1)
    cut = TabulatedSpectrum(law.log_values(i), values=law.values(i))
    cut.law = law.law
    return cut
