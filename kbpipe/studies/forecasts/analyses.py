"""Forecasts from small samples, beside larger samples and the true spectra."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbpipe.api.contrast import contrast
from kbpipe.api.estimate import estimate_spectrum
from kbpipe.api.known import make_kernel
from kbpipe.base.arrays import Array
from kbpipe.results.tables import Results

ROWS, MORE_ROWS, TOP, FIRST = 200, 2000, 50, 5
_SAMPLES = 3
#: The sizes of the other samples, and of the forecast's curve.
_SIZES = (100, ROWS, 400, 900, MORE_ROWS)


class Population(NamedTuple):
    """Normal columns. With `freedom`, a row's length is that of Student's t."""

    name: str
    variances: Array
    #: That of rbf, for columns of variance 1. Without it the kernel is linear.
    gamma: float | None = None
    freedom: float | None = None

    @property
    def kernel(self) -> dict[str, Any]:
        return {"name": "rbf", "gamma": self.gamma} if self.gamma else {"name": "linear"}

    def draw(self, generator: np.random.Generator, n: int) -> Array:
        rows = generator.standard_normal((n, len(self.variances))) * np.sqrt(self.variances)
        if self.freedom:
            rows *= np.sqrt((self.freedom - 2) / generator.chisquare(self.freedom, (n, 1)))
        return np.asarray(rows)

    def leading(self) -> Array:
        if self.gamma:
            kernel = make_kernel("gaussian", gamma=self.gamma, dim=len(self.variances))
            return kernel.true_eigenvalues(TOP)
        return self.variances[:TOP]

    def solved(self, rows: Array) -> Array:
        """All the eigenvalues, by NumPy alone."""
        if not self.gamma:
            return np.asarray(np.linalg.svd(rows, compute_uv=False) ** 2 / len(rows))
        lengths = np.vecdot(rows, rows)
        matrix = np.exp(-self.gamma * (lengths + lengths[:, None] - 2 * rows @ rows.T))
        return np.asarray(np.linalg.eigvalsh(matrix) / len(rows))


POPULATIONS = [
    Population("power law, 500 columns", np.arange(1.0, 501) ** -0.9),
    Population("300 equal columns", np.ones(300)),
    Population("heavy tails, 400 columns", np.arange(1.0, 401) ** -0.6, freedom=7),
    Population("rbf, 7 columns", np.ones(7), gamma=0.2),
]


def _scores(values: Array) -> dict[str, float]:
    def effective_number(weights: Array) -> float:
        shares = weights / weights.sum()
        return float(np.exp(-shares @ np.log(shares)))

    positive = values[values > 0]
    return {"vendi": effective_number(positive), "rankme": effective_number(np.sqrt(positive))}


def _truths(population: Population, generator: np.random.Generator) -> pd.DataFrame:
    spectra: dict[float, Array] = {
        rows: population.solved(population.draw(generator, rows)) for rows in _SIZES
    }
    if not population.gamma:
        spectra[np.inf] = population.variances
    lines = [(rows, *score) for rows in spectra for score in _scores(spectra[rows]).items()]
    return pd.DataFrame(lines, columns=["rows", "quantity", "truth"])


def _trials(population: Population, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    generator = np.random.default_rng([seed, *population.name.encode()])
    truths, leading = _truths(population, generator), population.leading()
    line = np.polyfit(np.log(np.arange(FIRST, TOP + 1)), np.log(leading[FIRST - 1 :]), 1)
    keys: dict[str, Any] = {"interval": "chernoff", "seed": seed}
    for sample in range(_SAMPLES):
        rows = population.draw(generator, ROWS)
        spectrum = estimate_spectrum(rows, population.kernel, top=TOP, **keys)
        own = spectrum.summary()[["quantity", "value"]]
        sizes = [*_SIZES, np.inf] if sample == 0 else [MORE_ROWS, np.inf]
        sums = spectrum.forecast(sizes).merge(truths).merge(own)
        yield "sums", sums.assign(sample=sample)
        values = spectrum.table[["i", "eigenvalue", "estimate"]].assign(truth=leading)
        error = float(spectrum.decay(FIRST, TOP).rate or 0) + line[0]
        yield "eigenvalues", values.assign(sample=sample, exponent_error=error)
    larger = population.draw(generator, 3 * ROWS)
    both = contrast(rows, larger, population.kernel, top=2, **keys)
    values = [side.summary().set_index("quantity").value for side in (both.first, both.second)]
    ratios = both.summary().query("quantity == 'vendi'")
    yield "contrasts", ratios.assign(of_values=values[1].vendi / values[0].vendi)


def forecast_trials(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    tables: dict[str, list[pd.DataFrame]] = {}
    for population in POPULATIONS:
        for name, table in _trials(population, settings["seed"]):
            tables.setdefault(name, []).append(table.assign(population=population.name))
    parts = {name: pd.concat(each, ignore_index=True) for name, each in tables.items()}
    ahead = parts["sums"].query(f"quantity == 'vendi' and rows == {MORE_ROWS}")
    ahead = ahead.set_index(["population", "sample"])
    values = parts["eigenvalues"].set_index(["population", "sample"])
    logs = np.log(values[["eigenvalue", "estimate"]].div(values.truth, axis=0))
    in_logs = (logs**2).groupby(level=[0, 1], sort=False).mean() ** 0.5
    errors = pd.DataFrame(
        {
            "own_score": abs(ahead.value / ahead.truth - 1),
            "forecast": abs(ahead.estimate / ahead.truth - 1),
            "eigenvalues": in_logs.eigenvalue,
            "estimates": in_logs.estimate,
        }
    )
    return parts | {"forecast_errors": errors.groupby(level=0, sort=False).median().reset_index()}
