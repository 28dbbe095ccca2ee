"""Each bound for a known spectrum over the observed error, from enough samples to steady it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measure import Row, figures
from kbpipe import NotApplicable, error_bounds, make_kernel, matrix_eigenvalues

REPLICATES = 2000
INDICES = np.array([1, 2, 5, 10, 20, 50, 100])
BOUNDS = ("bounded_eigenfunctions", "chernoff", "relative", "variance", "mgf", "best")
SINE = {"name": "sine", "terms": 1000}
PAPER: list[tuple[dict[str, Any], int]] = [
    ({"name": "legendre", "decay": "exponential", "rate": 1, "first": 1, "terms": 20}, 1000),
    (SINE | {"decay": "exponential", "rate": 1}, 200),
    (SINE | {"decay": "polynomial", "rate": 2}, 200),
    (SINE | {"decay": "polynomial", "rate": 10}, 200),
]
MATERN = {"name": "covariance", "kernel": {"name": "matern", "nu": 2.5}}


def _compared(spec: dict[str, Any], n: int) -> pd.DataFrame:
    kernel = make_kernel(**spec)
    i = INDICES[kernel.default_top(n) >= INDICES]
    samples = (kernel.sample(n, 0, replicate) for replicate in range(REPLICATES))
    values = np.array([matrix_eigenvalues(kernel, x, top=i[-1]).eigenvalue[i - 1] for x in samples])
    observed = np.quantile(abs(values - kernel.spectrum.values(i)), 0.95, axis=0)
    tables = []
    for bound in BOUNDS:
        with suppress(NotApplicable):
            ends = error_bounds(kernel, bound, n, indices=i)
            missed = (values < ends.lower.to_numpy()) | (values > ends.upper.to_numpy())
            ratio = ends.error_bound / observed
            tables.append(ends.assign(bound=bound, ratio=ratio, missed=missed.mean(axis=0)))
    return pd.concat(tables)


def rows() -> Iterator[Row]:
    with threadpool_limits(1):
        paper = pd.concat(_compared(*case) for case in PAPER)
        matern = _compared(MATERN, 200)
    ratios = matern.set_index(["bound", "i"]).ratio
    for bound, cases in paper.groupby("bound", sort=False):
        yield {
            "bound": bound,
            "median": figures(cases.ratio.median(), 3),
            "geometric_mean": figures(np.exp(np.log(cases.ratio).mean()), 3),
            "worst": figures(cases.ratio.max(), 3),
            **{f"matern_{i}": figures(ratios.get((bound, i), np.nan), 3) for i in (5, 10, 20)},
            "largest_miss_rate": pd.concat([cases, matern[matern.bound == bound]]).missed.max(),
        }
