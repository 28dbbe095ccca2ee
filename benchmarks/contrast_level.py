"""The level and power of a contrast's test, and the coverage of its ratios, by simulation.

Usage: python benchmarks/contrast_level.py [REPLICATES [CASE ...]]

The kernel is linear, so the true eigenvalues are the columns' variances. docs/benchmarks.md quotes
the output.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.signal import lfilter

import kbpipe
from kbpipe.base.arrays import Array

#: A, B and the keywords of `contrast`.
Draw = tuple[Array, Array, dict[str, Any]]
#: How to draw, and the true eigenvalues of A and of B.
Case = tuple[Callable[[Generator], Draw], Array, Array]

APART, TIED, FLAT = 0.4 ** np.arange(4), np.array([1, 1, 1, 0.2]), np.ones(300)
STRETCH = np.array([1.6, 1, 1, 1])


def normal(rng: Generator, n: int, variances: Array = APART) -> Array:
    return rng.standard_normal((n, len(variances))) * np.sqrt(variances)


def two(
    first: int,
    second: int,
    variances: Array = APART,
    factors: Any = 1,
    shift: float = 0,
    **keys: Any,
) -> Case:
    def draw(rng: Generator) -> Draw:
        return normal(rng, first, variances), normal(rng, second, variances * factors) + shift, keys

    return draw, variances, variances * factors


def pairs(variances: Array, factors: Any, share: float = 0.9, **keys: Any) -> Case:
    def draw(rng: Generator) -> Draw:
        a, other = normal(rng, 150, variances), normal(rng, 150, variances)
        b = (share * a + np.sqrt(1 - share**2) * other) * np.sqrt(factors)
        return a, b, {"paired": True, **keys}

    return draw, variances, variances * factors


def other_shape(rng: Generator) -> Draw:
    return rng.laplace(size=(40, 4)) * np.sqrt(APART / 2), normal(rng, 200), {}


def heavy(rng: Generator) -> Draw:
    a, b = (normal(rng, n, FLAT[:100]) * rng.lognormal(-0.16, 0.4, (n, 1)) for n in (20, 80))
    return a, b + 5, {"center": True}


def shared_groups(rng: Generator) -> Draw:
    effects, labels = (
        normal(rng, 70),
        (np.repeat(np.arange(50), 2), np.repeat(np.arange(20, 70), 5)),
    )
    a, b = ((effects[own] + normal(rng, len(own))) / np.sqrt(2) for own in labels)
    return a, b + 3, {"groups": labels, "center": True}


def series(rng: Generator) -> Draw:
    a, b = (lfilter([0.8], [1, -0.6], normal(rng, 450), axis=0)[50:] for _ in "ab")
    return a, b, {"series": True}


CASES: dict[str, Case] = {
    "equal": two(100, 100),
    "unequal": two(30, 300),
    "ties": two(30, 300, TIED),
    "means": two(30, 200, shift=5, center=True),
    "wide": two(30, 100, FLAT, shift=5, center=True),
    "wide_heavy": (heavy, FLAT[:100], FLAT[:100]),
    "shapes": (other_shape, APART, APART),
    "paired": pairs(APART, 1),
    "paired_ties": pairs(TIED, 1, center=True),
    "paired_near_ties": pairs(0.7 ** np.arange(4), np.array([0.8, 1, 1.2, 1]), 0.99),
    "groups": (shared_groups, APART, APART),
    "series": (series, APART, APART),
    "stretched": two(150, 150, factors=STRETCH),
    "stretched_means": two(150, 150, factors=STRETCH, shift=5, center=True),
    "stretched_pairs": pairs(TIED, STRETCH),
}


def sums(variances: Array) -> Array:
    shares = variances / variances.sum()
    return np.array([variances.sum(), np.exp(-shares @ np.log(shares)), 1 / (shares @ shares)])


def covered(table: pd.DataFrame, truth: Array) -> Array:
    return np.where(table.lower.isna(), np.nan, (table.lower <= truth) & (truth <= table.upper))


def main(replicates: str = "400", *names: str) -> None:
    warnings.simplefilter("ignore")
    print("case, share of p <= 0.05, coverage for i = 1 to 4, of trace, vendi, participation_ratio")
    for name in names or CASES:
        (draw, first, second), rng, rows = CASES[name], np.random.default_rng(1), []
        for seed in range(int(replicates)):
            a, b, keys = draw(rng)
            found = kbpipe.contrast(a, b, "linear", top=4, seed=seed, interval="chernoff", **keys)
            summary = found.summary().set_index("quantity")
            summary.loc[summary.rows.notna(), "lower"] = np.nan  # those are not the populations'
            rows.append(
                [
                    found.p_value <= 0.05,
                    *covered(found.table, (second / first)[:4]),
                    *covered(
                        summary.loc[["trace", "vendi", "participation_ratio"]],
                        sums(second) / sums(first),
                    ),
                ]
            )
        print(f"{name:16}", np.nanmean(rows, axis=0).round(3), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
