"""A claim with its measurement, and the verdict that follows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtrc

from kbpipe.results.storage import CLAIM_COLUMNS

#: A valid bound is wrongly called a fault with at most this probability, over all its rows.
FALSE_ALARM = 1e-3
#: Theorem 1 can hold with equality, so its two sides may differ by rounding.
ROUNDING = 1 + 1e-9
COVERAGE = f"no miss rate significantly above δ (binomial test, {FALSE_ALARM:.1%} over all cases)"


class Claim(NamedTuple):
    id: str
    source: str
    claim: str
    measured: str
    criterion: str
    #: Whether the claim meets the criterion as its source states it.
    holds: bool | np.bool_
    #: Whether it does once the correction that `claim` or `criterion` names is made.
    holds_corrected: bool | np.bool_ = False

    @property
    def verdict(self) -> str:
        if self.holds:
            return "reproduced"
        return "reproduced with correction" if self.holds_corrected else "not reproduced"


def claims_table(study: str, claims: Iterable[Claim]) -> pd.DataFrame:
    return pd.DataFrame([(study, *c[:5], c.verdict) for c in claims], columns=CLAIM_COLUMNS)


def every(cases: ArrayLike) -> bool:
    """Whether all the cases hold. No cases at all show nothing."""
    return bool(np.size(cases) and np.all(cases))


def misses_too_often(misses: pd.Series, trials: pd.Series, delta: float | pd.Series) -> bool:
    """A one-sided binomial test of each row against δ, with Bonferroni's correction."""
    chance = bdtrc(np.asarray(misses) - 1, np.asarray(trials), np.asarray(delta))
    return bool(np.any(chance * len(misses) < FALSE_ALARM))


def covers(rows: pd.DataFrame) -> bool:
    """`rows` has misses, replicates and delta for each case."""
    return len(rows) > 0 and not misses_too_often(rows.misses, rows.replicates, rows.delta)


def derived_slip(derivation: str, correction: Claim) -> Claim:
    """A printed statement that a definition rules out, so only its correction can be measured."""
    return correction._replace(
        measured=f"as printed, false by derivation: {derivation}. Corrected: {correction.measured}",
        criterion=f"corrected: {correction.criterion}",
        holds=False,
        holds_corrected=correction.holds,
    )


def coverage_claim(id: str, source: str, claim: str, rows: pd.DataFrame) -> Claim:
    rates = (rows.misses / rows.replicates).groupby(rows.delta).max()
    largest = ", ".join(f"{rate:.2%} at δ = {delta:g}" for delta, rate in rates.items())
    cases = f"{len(rows):,} cases of {rows.replicates.min():,} samples or more"
    measured = f"largest miss rate {largest}, in {cases}"
    return Claim(id, source, claim, measured, COVERAGE, covers(rows))


def at_most(id: str, source: str, claim: str, quantity: str, value: float, limit: float) -> Claim:
    return Claim(
        id, source, claim, f"{quantity}: {value:.3g}", f"at most {limit:g}", value <= limit
    )


def within(
    id: str, source: str, claim: str, quantity: str, value: float, low: float, high: float
) -> Claim:
    criterion = f"at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
    return Claim(id, source, claim, f"{quantity}: {value:.3g}", criterion, low <= value <= high)


def worst_ratio(rows: pd.DataFrame) -> float:
    return float(((rows.error - rows.numerical_error) / rows.error_bound).max())


def slope(x: ArrayLike, y: ArrayLike) -> float:
    return float(np.polyfit(np.asarray(x, dtype=float), np.asarray(y, dtype=float), 1)[0])
