"""How often the intervals from data miss a known spectrum, and how wide they are."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.api.estimate import estimate_spectrum
from kbpipe.base.arrays import Array
from kbpipe.base.errors import KbpipeWarning
from kbpipe.known.kernels.population import Population
from kbpipe.results.tables import Results
from kbpipe.studies.data import scenarios
from kbpipe.studies.data.scenarios import ATTACKS, misses, trial, with_and_without_key

ROWS, TOP = 1000, 20
PENGUINS = {
    "path": "kbpipe:penguins.csv",
    "columns": ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"],
    "drop_missing": True,
    "standardize": True,
}
#: For each n, the samples of the default interval and of `chernoff`. A width needs only a few.
_PENGUIN_SAMPLES = {250: (2, 2), ROWS: (10, 30), 4000: (2, 2)}
_ATTACK_DELTA, _ATTACK_SAMPLES = 0.8, 20
_SCENARIO_SAMPLES = 40


class Resampler:
    """Draws rows of a data set with replacement, so that their spectrum under RBF is known."""

    def __init__(self, name: str, keys: dict[str, Any], center: bool, delta: float, seed: int):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", KbpipeWarning)  # only the top of the spectrum is used
            self._population = Population(kernel="rbf", center=center, **keys)
        self._truth = self._population.true_eigenvalues(TOP)
        self._name, self._center, self._delta, self._seed = name, center, delta, seed

    def cases(self, replicates: int, n: int = ROWS, interval: str = "auto") -> pd.DataFrame:
        """For each index: the misses of both intervals, and their mean widths over λ_i."""
        keys: dict[str, Any] = {"center": self._center, "delta": self._delta, "interval": interval}
        samples = (self._population.rows[self._drawn(n, k)] for k in range(replicates))
        tables = [estimate_spectrum(rows, top=TOP, **keys).table for rows in samples]
        ends = {
            kind: [np.array([table[start + end] for table in tables]) for end in ("lower", "upper")]
            for kind, start in (("guaranteed", ""), ("approximate", "approx_"))
        }
        shared = {"data": self._name, "centred": self._center, "n": n, "i": np.arange(1, TOP + 1)}
        return pd.concat(
            pd.DataFrame(shared).assign(
                replicates=replicates,
                delta=self._delta,
                interval=kind,
                misses=((self._truth < lower) | (self._truth > upper)).sum(axis=0),
                width=(upper - lower).mean(axis=0) / self._truth,
            )
            for kind, (lower, upper) in ends.items()
        )

    def spread(self, replicates: int, n: int, features: int) -> Array:
        """The range of the middle 95% of l_i over λ_i, from the leading explicit features."""
        population = self._population
        all_rows = population.basis(np.arange(len(population.rows)), features)
        all_rows = all_rows * np.sqrt(population.true_eigenvalues(features))
        values = []
        for replicate in range(replicates):
            drawn, counts = np.unique(self._drawn(n, replicate), return_counts=True)
            moved = all_rows[drawn] - self._center * (counts @ all_rows[drawn]) / n
            values.append(np.linalg.eigvalsh((moved.T * counts) @ moved / n)[::-1][:TOP])
        return np.ptp(np.quantile(values, [0.025, 0.975], axis=0), axis=0) / self._truth

    def compared(self, default: int, chernoff: int, spread: Array, n: int = ROWS) -> pd.DataFrame:
        """The cases of all three intervals, from these numbers of samples.

        The approximate interval comes with `chernoff`, which is the quicker to compute.
        """
        first = self.cases(default, n).query("interval == 'guaranteed'")
        second = self.cases(chernoff, n, "chernoff").replace(
            {"interval": {"guaranteed": "chernoff"}}
        )
        cases = pd.concat([first, second], ignore_index=True)
        return cases.assign(spread=spread[cases.i - 1])

    def _drawn(self, n: int, replicate: int) -> Array:
        return self._population.sample(n, self._seed, replicate).astype(int)


def data_coverage(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Coverage and width of the intervals from data, with the penguins as the population."""
    samplers = [
        Resampler("penguins", PENGUINS, center, settings["delta"], settings["seed"])
        for center in (False, True)
    ]
    sizes = pd.concat(
        sampler.compared(default, chernoff, sampler.spread(300, n, features=50), n)
        for sampler in samplers
        for n, (default, chernoff) in _PENGUIN_SAMPLES.items()
    ).reset_index(drop=True)
    cases = sizes[sizes.n == ROWS]
    return {"sizes": sizes, "cases": cases, "interval_coverage": summarise(cases)}


def summarise(cases: pd.DataFrame) -> pd.DataFrame:
    grouped = cases.assign(coverage=1 - cases.misses / cases.replicates).groupby(
        ["data", "centred", "interval", "replicates"], sort=False, as_index=False
    )
    return grouped.agg(coverage=("coverage", "mean"), width=("width", "median"))


def data_attacks(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """The guaranteed interval on hard populations, at a δ so large that it does miss."""
    cases = []
    for attack in ATTACKS:
        counts = misses(attack, _ATTACK_DELTA, _ATTACK_SAMPLES, settings["seed"]).sum(axis=0)
        case = {"attack": attack.name, "i": np.arange(1, len(counts) + 1), "misses": counts}
        cases.append(pd.DataFrame(case).assign(replicates=_ATTACK_SAMPLES, delta=_ATTACK_DELTA))
    return {"cases": pd.concat(cases, ignore_index=True)}


def data_scenarios(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """The approximate interval at ties, with heavy tails, and for dependent rows."""
    seed = settings["seed"]
    ties = [scenarios.equal(200, count=10, top=10), scenarios.sphere(150), scenarios.coin(100)]
    tails = [scenarios.lognormal(), scenarios.student()]
    dependent = [scenarios.groups(), scenarios.autoregressive()]
    parts = {
        "ties": [trial(scenario, _SCENARIO_SAMPLES, seed) for scenario in ties],
        "tails": [trial(scenario, _SCENARIO_SAMPLES, seed) for scenario in tails],
        "dependent": [
            with_and_without_key(scenario, _SCENARIO_SAMPLES, seed) for scenario in dependent
        ],
    }
    return {name: pd.concat(cases, ignore_index=True) for name, cases in parts.items()}
