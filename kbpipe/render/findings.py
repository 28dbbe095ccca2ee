"""The few numbers and claims that the report opens with."""

from typing import Any, NamedTuple

import pandas as pd

from kbpipe.base.outcomes import Outcome
from kbpipe.results.tables import Results

#: Theorem 1 is measured on the sample itself, and the yardstick bounds another quantity.
_NOT_ERROR_BOUNDS = ["theorem1", "hoeffding"]


class JudgedClaim(NamedTuple):
    study: str
    id: str
    source: str
    claim: str
    measured: str
    criterion: str
    verdict: str
    outcome: Outcome


class Headline(NamedTuple):
    """An experiment's leading eigenvalue at its largest size. None where nothing was computed."""

    n: int
    i: int
    truth: float
    #: The 95% quantile over the samples.
    error: float | None
    bound: str | None = None
    error_bound: float | None = None
    miss_rate: float | None = None


def judged_claims(results: Results, study: dict[str, Any]) -> list[JudgedClaim]:
    judged = []
    for row in results.parts(study["name"], "claims")["claims"].to_dict("records"):
        outcome = Outcome.of(row["verdict"], row["id"], study["source"], study["own_claims"])
        judged.append(JudgedClaim._make([*row.values(), outcome]))
    return judged


def headline(curves: pd.DataFrame) -> Headline | None:
    if curves.empty:
        return None
    rows = curves[curves.n == curves.n.max()]
    rows = rows[rows.i == rows.i.min()]
    first = rows.iloc[0]
    error = _known(rows.observed_error.max())
    top = Headline(int(first.n), int(first.i), first.true_eigenvalue, error)
    bounds = rows[~rows.bound.isin(_NOT_ERROR_BOUNDS) & (rows.error_bound < float("inf"))]
    if bounds.empty:
        return top
    least = bounds.sort_values("error_bound", kind="stable").iloc[0]
    return top._replace(
        bound=least.bound, error_bound=least.error_bound, miss_rate=_known(least.miss_rate)
    )


def _known(value: float) -> float | None:
    return None if pd.isna(value) else float(value)
