"""Coverage and width of the intervals from data, with the penguins as the population."""

from typing import Any

import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.data.sampling import ROWS, Resampler

PENGUINS = {
    "path": "kbpipe:penguins.csv",
    "columns": ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"],
    "drop_missing": True,
    "standardize": True,
}
#: For each n, the samples of the default interval and of `chernoff`. A width needs only a few.
_SAMPLES = {250: (2, 2), ROWS: (10, 30), 4000: (2, 2)}


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    samplers = [
        Resampler("penguins", PENGUINS, center, settings["delta"], settings["seed"])
        for center in (False, True)
    ]
    sizes = pd.concat(
        sampler.compared(default, chernoff, sampler.spread(300, n, features=50), n)
        for sampler in samplers
        for n, (default, chernoff) in _SAMPLES.items()
    ).reset_index(drop=True)
    cases = sizes[sizes.n == ROWS]
    return {"sizes": sizes, "cases": cases, "interval_coverage": summarise(cases)}


def summarise(cases: pd.DataFrame) -> pd.DataFrame:
    grouped = cases.assign(coverage=1 - cases.misses / cases.replicates).groupby(
        ["data", "centred", "interval", "replicates"], sort=False, as_index=False
    )
    return grouped.agg(coverage=("coverage", "mean"), width=("width", "median"))
