"""The claims for the intervals from data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from kbpipe.results.tables import Results
from kbpipe.studies.verdicts import FALSE_ALARM, Claim, at_most, coverage_claim, covers, within

_GUARANTEED, _APPROXIMATE = "docs/guaranteed.md", "docs/approximate.md"
_DEPENDENCE = "docs/dependence.md"
#: The indices over which the width is compared with the real spread.
_SCORED = (1, 2, 3, 5, 10, 20)
#: The miss rate allowed to an approximate 95% interval in the hard cases.
_ALLOWED = 0.1
_TOO_OFTEN = f"miss rate significantly above {_ALLOWED:.0%} (binomial test, {FALSE_ALARM:.1%})"


def claims(results: Results) -> Iterator[Claim]:
    for centred, rows in results.parts("data_coverage")["cases"].groupby("centred"):
        yield from _penguins("centred" if centred else "uncentred", rows)
    attacks = results.parts("data_attacks")["cases"]
    delta = attacks.delta.iloc[0]
    yield at_most(
        "attacks",
        _GUARANTEED,
        f"At δ = {delta:g} the guaranteed interval covers flat spectra, rare clusters, a sorted "
        "file, a low rank and groups",
        f"largest miss rate in {len(attacks)} cases of {attacks.replicates.min()} samples",
        (attacks.misses / attacks.replicates).max(),
        delta,
    )
    yield from _scenarios(results.parts("data_scenarios"))


def _penguins(kind: str, rows: pd.DataFrame) -> Iterator[Claim]:
    claim = f"The guaranteed interval covers the {kind} spectrum of the penguins"
    is_near = rows.interval == "approximate"
    yield coverage_claim(f"guaranteed_{kind}", "Section 9", claim, rows[~is_near])
    near = rows[is_near]
    delta, replicates = near.delta.iloc[0], near.replicates.iloc[0]
    # The binomial allowance of one index, since all of them may miss together.
    allowance = -ndtri(FALSE_ALARM) * (delta * (1 - delta) / replicates) ** 0.5
    yield within(
        f"approximate_{kind}",
        "Section 9",
        f"The approximate interval covers the {kind} spectrum at about its nominal level",
        "mean coverage of the top 20",
        1 - (near.misses / near.replicates).mean(),
        max(round(0.97 - delta - allowance, 2), 0),
        min(round(1.03 - delta + allowance, 2), 1),
    )
    ratios = over_spread(rows)
    yield at_most(
        f"sharper_{kind}",
        _GUARANTEED,
        f"The default interval is narrower than chernoff's for the {kind} penguins",
        f"{ratios.guaranteed:.2g} and {ratios.chernoff:.2g} times the real 95% spread; their ratio",
        ratios.guaranteed / ratios.chernoff,
        0.8,
    )


def over_spread(cases: pd.DataFrame) -> pd.Series:
    """For each interval, the geometric mean of its width over the real spread."""
    rows = cases[cases.i.isin(_SCORED)]
    return (rows.width / rows.spread).map(np.log).groupby(rows.interval).mean().map(np.exp)


def _scenarios(parts: dict[str, pd.DataFrame]) -> Iterator[Claim]:
    claim = "The approximate 95% interval covers at least 90% at ties and for a fair coin"
    yield _coverage("ties", _APPROXIMATE, claim, parts["ties"])
    tails = parts["tails"]
    yield within(
        "heavy_tails",
        _APPROXIMATE,
        "Heavy tails, where the approximate interval covers too little, are flagged",
        f"coverage from {1 - (tails.misses / tails.replicates).max():.0%}; least share flagged",
        (tails.flagged / tails.replicates).min(),
        0.8,
        1,
    )
    dependent = parts["dependent"]
    claim = "With groups or series, the approximate 95% interval covers at least 90%"
    keyed, plain = dependent[dependent.keyed], dependent[~dependent.keyed]
    yield _coverage("dependent_rows", _DEPENDENCE, claim, keyed)
    claim = "Without those keys, it covers dependent rows less than 90% of the time"
    yield _coverage("dependence_ignored", _DEPENDENCE, claim, plain)._replace(
        criterion=f"in each scenario, a {_TOO_OFTEN}",
        holds=not any(covers(rows.assign(delta=_ALLOWED)) for _, rows in plain.groupby("scenario")),
    )


def _coverage(id: str, source: str, claim: str, cases: pd.DataFrame) -> Claim:
    coverage = 1 - cases.misses / cases.replicates
    measured = (
        f"coverage from {coverage.min():.0%} to {coverage.max():.0%}, "
        f"in {len(cases)} cases of {cases.replicates.min()} samples"
    )
    holds = covers(cases.assign(delta=_ALLOWED))
    return Claim(id, source, claim, measured, f"no {_TOO_OFTEN}", holds)
