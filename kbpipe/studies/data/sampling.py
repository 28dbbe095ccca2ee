"""Samples from a data set that serves as a population, so that its spectrum is exact."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.api.estimate import estimate_spectrum
from kbpipe.base.arrays import Array
from kbpipe.base.errors import KbpipeWarning
from kbpipe.known.kernels.population import Population

ROWS, TOP = 1000, 20
#: The indices over which the width is compared with the real spread.
SCORED = (1, 2, 3, 5, 10, 20)


class Resampler:
    """Draws rows with replacement, and holds their intervals against the truth under RBF."""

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
        every = population.basis(np.arange(len(population.rows)), features)
        every = every * np.sqrt(population.true_eigenvalues(features))
        values = []
        for replicate in range(replicates):
            drawn, counts = np.unique(self._drawn(n, replicate), return_counts=True)
            moved = every[drawn] - self._center * (counts @ every[drawn]) / n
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


def over_spread(cases: pd.DataFrame) -> pd.Series:
    """For each interval, the geometric mean of its width over the real spread."""
    rows = cases[cases.i.isin(SCORED)]
    return (rows.width / rows.spread).map(np.log).groupby(rows.interval).mean().map(np.exp)
