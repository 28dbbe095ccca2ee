"""The spectrum of a user's data: the table of intervals, and the answers that follow from it."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.optimise import smallest_size
from kbpipe.config.data import FileOptions
from kbpipe.empirical.answers.decay import Decay, fit_decay
from kbpipe.empirical.answers.filter import checked_ridge
from kbpipe.empirical.answers.totals import dimension_limits, rank_limits
from kbpipe.empirical.fit import Fit
from kbpipe.empirical.intervals.approximate import Approximation, normal_quantile
from kbpipe.empirical.intervals.chernoff import guaranteed_interval
from kbpipe.empirical.statement import statement


class Estimate(float):
    """A number with the limits `lower` and `upper`. It unpacks as (value, lower, upper)."""

    lower: float
    upper: float

    def __new__(cls, value: float, lower: float = math.nan, upper: float = math.nan) -> Self:
        estimate = super().__new__(cls, value)
        estimate.lower, estimate.upper = float(lower), float(upper)
        return estimate

    @property
    def value(self) -> float:
        return float(self)

    def __iter__(self) -> Iterator[float]:
        return iter((self.value, self.lower, self.upper))

    def __repr__(self) -> str:
        return f"{self.value:.4g} [{self.lower:.4g}, {self.upper:.4g}]"


class Spectrum:
    """What `estimate_spectrum` returns.

    `table` has the columns of spectrum.parquet, and `info` says what was computed and assumed.
    With a target, `target_weights` and `ridge_path` are tables too.
    """

    def __init__(self, fit: Fit, delta: float, simultaneous: bool, reading: FileOptions) -> None:
        self._fit, self._moments, self._reading = fit, fit.moments, reading
        self._approximation = Approximation(fit.moments)
        self.info = statement(fit.facts, delta, simultaneous)
        self.target_weights = fit.tables.get("weights")
        self.ridge_path = fit.tables.get("ridge")
        top = fit.moments.top
        self._delta, self._shares = delta, top if simultaneous else 1

        i = np.arange(1, top + 1)
        values, errors = fit.moments.values[:top], fit.moments.errors[:top]
        lower = upper = np.full(top, np.nan)
        if self.info["guarantee"] != "none":
            lower, upper = self._guaranteed(values, errors, i, fit.moments.n)
        below, above = self._approximation.interval(delta / self._shares)
        self.table = pd.DataFrame(
            {
                "i": i,
                "eigenvalue": values,
                "numerical_error": errors,
                "lower": lower,
                "upper": upper,
                "approx_lower": below[:top],
                "approx_upper": above[:top],
                # Of the eigenvalue after the last row's, nothing is known.
                "resolved": (below > np.append(above[1:], np.inf))[:top],
                "flag": self._approximation.flags()[:top],
                "guarantee": self.info["guarantee"],
            }
        )

    def _guaranteed(self, values: Array, errors: Any, i: Array, n: float) -> tuple[Array, Array]:
        facts = self._fit.facts
        delta = (self._delta - facts["certificate_failure"]) / self._shares
        kind = facts["diagonal_bound"], facts["center"], facts["non_negative"]
        return guaranteed_interval(values, errors, i, n, delta, *kind)

    def _index(self, name: str, value: int) -> int:
        if not isinstance(value, int | np.integer) or not 1 <= value <= self._moments.top:
            raise InputError(f"{name}: must be from 1 to top = {self._moments.top}, not {value!r}")
        return int(value)

    def _trace(self) -> float:
        if self._approximation.noise[0]:
            raise InputError("the matrix is 0 within its numerical error, so it has no variance")
        return self._moments.trace

    def __repr__(self) -> str:
        return f"Spectrum of {self.info['n']:,} rows, {self.info['formula']}\n{self.table}"

    @property
    def resolved_components(self) -> int:
        """How many eigenvalues are resolved before the first that is not, or rests on few rows."""
        trusted = self.table.resolved & ~self.table.flag.str.contains("few_rows")
        return int(trusted.cummin().sum())

    def variance_share(self, q: int) -> Estimate:
        """The share of the trace in the top q, with an approximate interval by the delta method."""
        moments, q, trace = self._moments, self._index("q", q), self._trace()
        share = moments.values[:q].sum() / trace
        variance = (
            moments.products[:q, :q].sum()
            - 2 * share * moments.with_diagonal[:q].sum()
            + share**2 * moments.diagonal_square
        )
        spread = normal_quantile(self._delta) * np.sqrt(max(variance, 0) / moments.n)
        reach = (spread + moments.errors[:q].sum()) / trace
        middle = share - self._approximation.biases[:q].sum() / trace
        return Estimate(min(share, 1), *np.clip([middle - reach, middle + reach], 0, 1))

    def rank_limits(self, leftover: float) -> tuple[int, int]:
        """Limits on `rank_leaving`. They differ where the solver's error leaves it open."""
        if not 0 < leftover < 1:
            raise InputError(f"leftover: must lie strictly between 0 and 1, not {leftover!r}")
        self._trace()
        least, enough = rank_limits(self._moments, leftover)
        if enough is None:
            raise InputError(f"the rank is at least {least}, past what was computed; raise top")
        return least, enough

    def rank_leaving(self, leftover: float) -> int:
        """The least rank that is known to leave at most this share of the matrix's trace."""
        least, enough = self.rank_limits(leftover)
        if least < enough:
            message = f"A rank of {enough} is enough, but {least} may be; lower tol or raise top."
            warnings.warn(message, KbpipeWarning, stacklevel=2)
        return enough

    def effective_dimension(self, ridge: float) -> Estimate:
        """Σ l_i/(l_i + ridge) over the whole matrix. Its limits cover the numerical error only."""
        estimate = Estimate(*dimension_limits(self._moments, checked_ridge(ridge)))
        if estimate.upper > 1.1 * estimate.lower + 1e-3:
            remedy = "lower tol, raise top, or rescale the columns"
            message = f"The effective dimension is known only as {estimate!r}; {remedy}."
            warnings.warn(message, KbpipeWarning, stacklevel=2)
        return estimate

    def rows_needed(self, i: int, precision: float = 0.1, guaranteed: bool = False) -> float:
        """About how many rows would narrow λ_i's interval to within this share of it."""
        k = self._index("i", i) - 1
        if not 0 < precision < 1:
            raise InputError(f"precision: must lie strictly between 0 and 1, not {precision!r}")
        if self._approximation.noise[k]:
            return math.inf
        if not guaranteed:
            spread = (
                normal_quantile(self._delta / self._shares) * self._approximation.relative_errors[k]
            )
            return max(math.ceil(self._moments.n * (spread / math.log1p(precision)) ** 2), i + 1)
        if self.info["guarantee"] == "none":
            raise InputError(self.info["reasons"][0])
        value = self._moments.values[k : k + 1]

        def enough(n: int) -> bool:
            ends = self._guaranteed(value, 0.0, np.array([i]), n)
            return bool(np.all(abs(np.array(ends) / value - 1) <= precision))

        return smallest_size(enough, least=i, slack=0.01)

    def decay(self) -> Decay:
        """The law that the resolved eigenvalues follow; at least four are needed."""
        table = self.table
        # An eigenvalue is apart from the others only if the one before it is resolved too.
        usable = table.resolved & table.resolved.shift(fill_value=True)
        k = np.flatnonzero(usable & ~table.flag.str.contains("few_rows|noise"))
        approximation = self._approximation
        values = approximation.values[k]
        spread = approximation.relative_errors[k] + approximation.errors[k] / values
        corrected = values * np.exp(-approximation.biases[k] / values)
        return fit_decay(k + 1, corrected, spread, normal_quantile(self._delta))

    def _rows(self, data: Any) -> Array:
        assert self._fit.prepared is not None
        prepared = self._fit.prepared
        return prepared.rows if data is None else prepared.new_rows(data, self._reading)

    @property
    def row_numbers(self) -> Array:
        """The position, from 1, of each fitted row among the rows of the data."""
        assert self._fit.prepared is not None
        return self._fit.prepared.row_numbers

    def transform(self, data: Any = None) -> Array:
        """Kernel PCA scores with shape (rows, top): of new rows, or of those that were fitted.

        A component that is rounding noise has the score 0.
        """
        assert self._fit.projection is not None
        return self._fit.projection(self._rows(data))

    def predict(self, data: Any = None, ridge: float | None = None) -> Array:
        """Kernel ridge predictions of the target; by default at the least leave-one-out error."""
        fit = self._fit
        if self.ridge_path is None:
            raise InputError("predict needs a target")
        if ridge is None:
            ridge = self.ridge_path.ridge[self.ridge_path.leave_one_out.idxmin()]
        if checked_ridge(ridge) < (least := 10 * fit.moments.rounding):
            raise InputError(f"ridge: below {least:.2g} the fit is rounding; try standardize")
        return fit.predictor(ridge)(self._rows(data))
