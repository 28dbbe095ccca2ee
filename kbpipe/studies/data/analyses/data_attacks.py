"""The guaranteed interval on hard populations, at a δ so large that it does miss."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.data.attacks import ATTACKS, misses

_DELTA, _SAMPLES = 0.8, 20


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    cases = []
    for attack in ATTACKS:
        counts = misses(attack, _DELTA, _SAMPLES, settings["seed"]).sum(axis=0)
        own = {"attack": attack.name, "i": np.arange(1, len(counts) + 1), "misses": counts}
        cases.append(pd.DataFrame(own).assign(replicates=_SAMPLES, delta=_DELTA))
    return {"cases": pd.concat(cases, ignore_index=True)}
