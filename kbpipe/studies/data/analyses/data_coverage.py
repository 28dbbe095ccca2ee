"""Coverage and width of the intervals from data, on populations whose spectrum is exact."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.api.estimate import estimate_spectrum
from kbpipe.base.errors import KbpipeWarning
from kbpipe.io.results import Results
from kbpipe.known.kernels.population import Population

PENGUINS = {
    "path": "kbpipe:penguins.csv",
    "columns": ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"],
    "drop_missing": True,
    "standardize": True,
}
_ROWS, _TOP = 1000, 20


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    cases = pd.concat(
        measure("penguins", PENGUINS, center, 60, settings["delta"], settings["seed"])
        for center in (False, True)
    )
    return {"cases": cases, "interval_coverage": summarise(cases)}


def measure(
    name: str, keys: dict[str, Any], center: bool, replicates: int, delta: float, seed: int
) -> pd.DataFrame:
    """For each index of an RBF population: the misses and the mean widths of both intervals."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", KbpipeWarning)  # only the top of the spectrum is used
        population = Population(kernel="rbf", center=center, **keys)
    truth, i = population.true_eigenvalues(_TOP), np.arange(1, _TOP + 1)
    samples = (
        population.rows[population.sample(_ROWS, seed, k).astype(int)] for k in range(replicates)
    )
    tables = [
        estimate_spectrum(rows, top=_TOP, center=center, delta=delta).table for rows in samples
    ]
    intervals = {
        kind: [np.array([table[prefix + side] for table in tables]) for side in ("lower", "upper")]
        for kind, prefix in (("guaranteed", ""), ("approximate", "approx_"))
    }
    shared = {"data": name, "centred": center, "i": i, "replicates": replicates, "delta": delta}
    return pd.concat(
        pd.DataFrame(shared).assign(
            interval=kind,
            misses=((truth < lower) | (truth > upper)).sum(axis=0),
            width=(upper - lower).mean(axis=0) / truth,
        )
        for kind, (lower, upper) in intervals.items()
    )


def summarise(cases: pd.DataFrame) -> pd.DataFrame:
    grouped = cases.assign(coverage=1 - cases.misses / cases.replicates).groupby(
        ["data", "centred", "interval", "replicates"], sort=False, as_index=False
    )
    return grouped.agg(coverage=("coverage", "mean"), width=("width", "median"))
