"""Coverage of the approximate interval at ties, with heavy tails, and for dependent rows."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from benchmarks.measure import Row, figures
from kbpipe.studies.data import scenarios
from kbpipe.studies.data.scenarios import trial, with_and_without_key

_SAMPLES = 400


def rows() -> Iterator[Row]:
    ties = [scenarios.equal(), scenarios.sphere(), scenarios.coin()]
    tails = [make(n) for make in (scenarios.lognormal, scenarios.student) for n in (200, 1000)]
    normal = [replace(scenarios.equal(n, count=1, top=1), name="normal") for n in (200, 1000)]
    for scenario in ties + normal + tails:
        yield _summary(trial(scenario, _SAMPLES, seed=0))
    for scenario in (scenarios.groups(), scenarios.autoregressive()):
        both = with_and_without_key(scenario, _SAMPLES, seed=0)
        for keyed, cases in both.groupby("keyed", sort=False):
            yield _summary(cases) | {"keyed": keyed}


def _summary(cases: pd.DataFrame) -> Row:
    coverage = 1 - cases.misses / _SAMPLES
    return {
        "scenario": cases.scenario.iloc[0],
        "n": cases.n.iloc[0],
        "indices": len(cases),
        "mean_coverage": figures(coverage.mean()),
        "least_coverage": figures(coverage.min()),
        "flagged": figures(cases.flagged.mean() / _SAMPLES),
    }
