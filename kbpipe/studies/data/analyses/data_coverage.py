"""Coverage and width of the intervals from data, on populations whose spectrum is exact."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.errors import KbpipeWarning
from kbpipe.base.matrices import centre
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.chernoff import guaranteed_interval
from kbpipe.empirical.intervals.moments import Moments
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


def _moments(population: Population, points: np.ndarray, center: bool) -> Moments:
    """What `estimate_spectrum` finds for these rows, from the matrix of the distinct ones."""
    distinct, counts = np.unique(points, return_counts=True)
    shares = counts / len(points)
    matrix = population.gram(distinct, distinct)
    if center:
        centre(matrix, shares)
    values, vectors = np.linalg.eigh(matrix * np.sqrt(np.outer(shares, shares)))
    values, vectors, diagonal = values[::-1], vectors[:, ::-1], np.diag(matrix)
    squares = vectors**2 * np.maximum(values, 0) / shares[:, None]
    leading = squares[:, : _TOP + 1].T * shares
    sums = leading @ squares, leading @ diagonal, shares @ diagonal, shares @ diagonal**2
    return Moments(len(points), _TOP, values, np.full(len(values), 1e-12), 1e-12, *sums)


def measure(
    name: str, keys: dict[str, Any], center: bool, replicates: int, delta: float, seed: int
) -> pd.DataFrame:
    """For each index of an RBF population: the misses and the mean widths of both intervals."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", KbpipeWarning)  # only the top of the spectrum is used
        population = Population(kernel="rbf", center=center, **keys)
    truth, i = population.true_eigenvalues(_TOP), np.arange(1, _TOP + 1)
    samples = [
        _moments(population, population.sample(_ROWS, seed, k), center) for k in range(replicates)
    ]
    values = np.concatenate([moments.values[:_TOP] for moments in samples])
    sure = guaranteed_interval(
        values, 1e-12, np.tile(i, replicates), _ROWS, delta, 1.0, center, True
    )
    near = np.array([Approximation(moments).interval(delta) for moments in samples])
    intervals = {
        "guaranteed": np.reshape(sure, (2, replicates, _TOP)),
        "approximate": near.transpose(1, 0, 2)[:, :, :_TOP],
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
