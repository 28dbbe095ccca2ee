"""How often the intervals of the loadings and of the alignment hold the population's value.

Each population is finite and is drawn from with replacement, so its own values are exact.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import pairwise_kernels
from sklearn.preprocessing import KernelCenterer

from benchmarks.datasets import diamonds, standardised
from benchmarks.measure import Row
from benchmarks.stability import PENGUIN_FILE
from kbpipe import contrast, estimate_spectrum
from kbpipe.base.arrays import Array

TOP, SAMPLES, SIZES = 5, 100, (100, 500)
LINEAR: dict[str, Any] = {"kernel": "linear"}


def _matrix(rows: Array, kernel: dict[str, Any]) -> Array:
    parameters = {key: value for key, value in kernel.items() if key != "kernel"}
    return KernelCenterer().fit_transform(
        pairwise_kernels(rows, metric=kernel["kernel"], **parameters)
    )


def populations() -> Iterator[tuple[str, Array, dict[str, Any]]]:
    generator = np.random.default_rng(5)
    penguins = pd.read_csv(PENGUIN_FILE).dropna()
    coded = pd.get_dummies(penguins[["island", "sex"]])
    rows = np.hstack([standardised(penguins.iloc[:, 2:6].to_numpy()), coded])
    yield "Penguins, with labels", rows, {"kernel": "rbf", "gamma": 0.1}
    yield "Diamonds", diamonds(2000), {"kernel": "rbf", "gamma": 0.1}
    yield "Digits", datasets.load_digits().data / 16, {"kernel": "rbf", "gamma": 0.1}
    yield "Tumours", standardised(datasets.load_breast_cancer().data), LINEAR
    wide = generator.standard_normal((2000, 300)) * np.arange(1, 301) ** -0.5
    yield "Power law in 300 columns", wide @ np.linalg.qr(wide[:300])[0], LINEAR
    tails = generator.standard_t(3, (2000, 1)) * generator.standard_normal((2000, 10))
    yield "Heavy tails", tails @ generator.standard_normal((10, 10)), LINEAR
    centres = 3 * generator.standard_normal((4, 8))
    clusters = np.repeat(centres, 500, axis=0) + generator.standard_normal((2000, 8))
    yield "Four equal clusters", clusters, {"kernel": "rbf", "gamma": 0.05}


def loadings(rows: Array, kernel: dict[str, Any], n: int, samples: int = SAMPLES) -> pd.DataFrame:
    """The tables of many samples, with `held`. A true component takes the sign of its sample's."""
    scores = np.linalg.eigh(_matrix(rows, kernel))[1][:, : -TOP - 1 : -1]
    with np.errstate(invalid="ignore"):
        truth = scores.T @ standardised(rows) / np.sqrt(len(rows))
    tables = []
    for seed in range(samples):
        drawn = np.random.default_rng(seed).choice(len(rows), n)
        spectrum = estimate_spectrum(
            rows[drawn], center=True, top=TOP, interval="chernoff", **kernel
        )
        signs = np.sign(np.sum(spectrum.transform(rows) * scores, axis=0))
        table, true = spectrum.loadings(), (truth * signs[:, None]).ravel()
        tables.append(table.assign(held=(table.lower <= true) & (true <= table.upper)).dropna())
    return pd.concat(tables)


def alignments(rows: Array, kernel: dict[str, Any], n: int, samples: int = SAMPLES) -> pd.DataFrame:
    """Of the odd columns with the even ones."""
    sides = rows[:, ::2], rows[:, 1::2]
    first, second = (_matrix(side, kernel).ravel() for side in sides)
    true = first @ second / np.sqrt((first @ first) * (second @ second))
    found = []
    for seed in range(samples):
        drawn = np.random.default_rng(seed).choice(len(rows), n)
        # With unlike columns there is no test, which would take most of the time.
        a, b = (
            pd.DataFrame(side[drawn]).add_prefix(k) for k, side in zip("ab", sides, strict=True)
        )
        found.append(contrast(a, b, paired=True, top=1, interval="chernoff", **kernel).alignment)
    table = pd.DataFrame(map(tuple, found), columns=["estimate", "lower", "upper"])
    held = (table.lower <= true) & (true <= table.upper)
    return table.assign(held=held, flag=[one.flag for one in found], true=true)


def _percent(flags: pd.Series) -> float:
    return round(100 * flags.mean(), 0) if len(flags) else np.nan


def compared(name: str, rows: Array, kernel: dict[str, Any], n: int, samples: int = SAMPLES) -> Row:
    with warnings.catch_warnings(action="ignore"):
        table, aligned = loadings(rows, kernel, n, samples), alignments(rows, kernel, n, samples)
    plain = table[table.flag == ""]
    return {
        "population": name,
        "rows": n,
        "loadings_held": _percent(table.held),
        "without_flag": _percent(table.flag == ""),
        "of_those_held": _percent(plain.held),
        "their_width": round((plain.upper - plain.lower).median(), 2),
        "alignment": round(aligned.true[0], 2),
        "held": _percent(aligned.held),
        "flagged": _percent(aligned.flag != ""),
    }


def rows() -> Iterator[Row]:
    for population in populations():
        yield from (compared(*population, n) for n in SIZES)
