"""How often the approximate interval misses in a scenario, and how often it is flagged."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.api.estimate import estimate_spectrum
from kbpipe.base.errors import KbpipeWarning
from kbpipe.studies.data.scenarios import Scenario

DELTA = 0.05


def trial(scenario: Scenario, replicates: int, seed: int) -> pd.DataFrame:
    """Counts for each index. `flagged` counts the flags that put the interval in doubt."""
    generator, truth = np.random.default_rng(seed), scenario.truth
    # These are the quickest way to the approximate interval, which depends on neither.
    keys: dict[str, Any] = {"interval": "chernoff", "solver": "cholesky", "delta": DELTA}
    counts = np.zeros((2, len(truth)), dtype=int)
    for _ in range(replicates):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", KbpipeWarning)  # such rows are odd on purpose
            spectrum = estimate_spectrum(scenario.draw(generator), **scenario.keywords, **keys)
        table = spectrum.table
        missed = ~((table.approx_lower <= truth) & (truth <= table.approx_upper))
        doubted = table.flag.str.contains("few_rows|few_units|heavy_tails", na=False)
        counts += [missed, doubted]
    return pd.DataFrame(counts.T, columns=["misses", "flagged"]).assign(
        scenario=scenario.name,
        n=spectrum.info["n"],
        i=np.arange(1, len(truth) + 1),
        replicates=replicates,
        delta=DELTA,
    )


def with_and_without_key(scenario: Scenario, replicates: int, seed: int) -> pd.DataFrame:
    """The same samples, with their `groups` or `series` and as if the rows were independent."""
    plain = replace(scenario, settings=scenario.settings | {"groups": None, "series": False})
    return pd.concat(
        trial(own, replicates, seed).assign(keyed=keyed)
        for keyed, own in ((True, scenario), (False, plain))
    )
