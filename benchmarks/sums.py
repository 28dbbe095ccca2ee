"""Coverage of the sums over the spectrum, with three real data sets as populations."""

import warnings
from collections.abc import Iterator
from importlib.resources import files
from itertools import product

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.datasets import diamonds, standardised
from benchmarks.measure import Row
from kbpipe import estimate_spectrum
from kbpipe.base.arrays import Array
from kbpipe.base.matrices import centre
from kbpipe.studies.data.analyses.data_coverage import PENGUINS

RIDGE, NOISE, TOP = 1e-3, 0.1, 20
#: For each sample size, the samples of each population, centred and not.
REPLICATES = {300: 100, 1000: 30}


def populations() -> dict[str, Array]:
    penguins = pd.read_csv(str(files("kbpipe") / "data/penguins.csv"))[PENGUINS["columns"]]
    return {
        "penguins": standardised(penguins.dropna().to_numpy()),
        "digits": load_digits().data / 16,
        "diamonds": diamonds(3000),
    }


def truths(values: Array, n: int) -> dict[str, float]:
    """In the order of `summary`, then the shares."""
    shares = values / values.sum()
    truncated = shares[:TOP] + shares[TOP:].sum() / TOP
    return {
        "trace": values.sum(),
        "dimension at 0.001": np.sum(values / (values + RIDGE)),
        "dimension at 0.1/n": np.sum(values / (values + NOISE / n)),
        "information gain": np.log1p(n * values / NOISE).sum() / 2,
        "entropy": -shares @ np.log(shares),
        "vendi": np.exp(-shares @ np.log(shares)),
        "truncated vendi": np.exp(-truncated @ np.log(truncated)),
        "participation ratio": 1 / (shares @ shares),
    } | {f"share of top {q}": shares[:q].sum() for q in (1, 5, TOP)}


def cases(rows: Array, center: bool, replicates: dict[int, int]) -> Iterator[pd.DataFrame]:
    """For each sample: whether each interval holds the truth, and whether it has both ends."""
    gram = rbf_kernel(rows)
    if center:
        centre(gram)
    values, generator = np.linalg.eigvalsh(gram / len(rows))[::-1], np.random.default_rng(0)
    for n, count in replicates.items():
        truth = pd.Series(truths(values[values > 1e-14], n))
        for _ in range(count):
            with warnings.catch_warnings(action="ignore"):
                sample = rows[generator.integers(len(rows), size=n)]
                found = estimate_spectrum(
                    sample, center=center, top=TOP, ridge=RIDGE, noise=NOISE, interval="chernoff"
                )
            shares = [found.variance_share(q) for q in (1, 5, TOP)]
            ends = found.summary()[["lower", "upper"]].to_numpy()
            lower, upper = np.vstack([ends, [(own.lower, own.upper) for own in shares]]).T
            missed = (truth < lower - 1e-9) | (truth > upper + 1e-9)
            yield pd.DataFrame({"n": n, "covered": ~missed, "unsettled": np.isnan(upper)})


def rows() -> Iterator[Row]:
    frames = [
        frame.assign(data=name)
        for (name, population), center in product(populations().items(), (False, True))
        for frame in cases(population, center, REPLICATES)
    ]
    for quantity, own in pd.concat(frames).groupby(level=0, sort=False):
        means = own.groupby(["data", "n"], sort=False).mean()
        yield {"quantity": quantity} | {
            f"{data} {n}": f"{covered:.0%}" + (f" ({unsettled:.0%})" if unsettled else "")
            for (data, n), covered, unsettled in means.itertuples()
        }
