"""The approximate interval at ties, with heavy tails, and for dependent rows."""

from typing import Any

import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.data import scenarios
from kbpipe.studies.data.trials import trial, with_and_without_key

_SAMPLES = 40


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    seed = settings["seed"]
    ties = [scenarios.equal(200, count=10, top=10), scenarios.sphere(150), scenarios.coin(100)]
    tails = [scenarios.lognormal(), scenarios.student()]
    dependent = [scenarios.groups(), scenarios.autoregressive()]
    parts = {
        "ties": [trial(scenario, _SAMPLES, seed) for scenario in ties],
        "tails": [trial(scenario, _SAMPLES, seed) for scenario in tails],
        "dependent": [with_and_without_key(scenario, _SAMPLES, seed) for scenario in dependent],
    }
    return {name: pd.concat(cases, ignore_index=True) for name, cases in parts.items()}
