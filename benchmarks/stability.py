"""How often the true top q space lies within the angle, at the cuts that are called safe."""

import warnings
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from benchmarks.datasets import diamonds, standardised
from benchmarks.measure import Row, figures
from kbpipe.api.estimate import data_kernel, estimate_spectrum
from kbpipe.base.arrays import Array
from kbpipe.base.errors import KbpipeWarning
from kbpipe.studies.data.analyses import PENGUINS

TOP = 12
PENGUIN_FILE = files("kbpipe") / "data" / "penguins.csv"


def populations() -> Iterator[tuple[str, Array, dict[str, Any]]]:
    penguins = pd.read_csv(PENGUIN_FILE, usecols=PENGUINS["columns"]).dropna().to_numpy()
    digits = load_digits().data / 16
    yield "digits, linear", digits, {"name": "linear"}
    yield "digits, rbf", digits, {"name": "rbf", "gamma": 0.1}
    yield "penguins, rbf", standardised(penguins), {"name": "rbf"}
    yield "diamonds, rbf", diamonds(2000), {"name": "rbf"}


def true_angles(features: Array, chosen: Array, scores: Array) -> Array:
    """`features` are the population's principal coordinates, so its top q space is q axes."""
    sample = features[chosen] - features[chosen].mean(axis=0)
    directions = sample.T @ scores
    directions /= np.linalg.norm(directions, axis=0)
    cosines = [np.linalg.svd(directions[:q, :q])[1][-1] for q in range(1, TOP + 1)]
    return np.degrees(np.arccos(np.minimum(cosines, 1)))


def rows(samples: int = 50, sizes: tuple[int, ...] = (300, 1000)) -> Iterator[Row]:
    generator = np.random.default_rng(0)
    for name, population, kernel in populations():
        matrix = data_kernel(kernel)(population)
        matrix -= matrix.mean(axis=0)
        values, vectors = np.linalg.eigh(matrix - matrix.mean(axis=1)[:, None])
        features = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
        for n in sizes:
            tables = []
            for seed in range(samples):
                chosen = generator.integers(len(population), size=n)
                with warnings.catch_warnings(action="ignore", category=KbpipeWarning):
                    spectrum = estimate_spectrum(
                        population[chosen],
                        kernel,
                        top=TOP,
                        center=True,
                        interval="chernoff",
                        seed=seed,
                    )
                truth = true_angles(features, chosen, spectrum.transform())
                tables.append(spectrum.stability().assign(truth=truth))
            safe = pd.concat(tables).query("stable")
            yield {
                "data": name,
                "n": n,
                "safe_cuts": len(safe),
                "coverage": figures((safe.truth <= safe.angle).mean()),
                "over_true_angle": figures((safe.angle / safe.truth).median(), 2),
            }
