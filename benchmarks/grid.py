"""Coverage of every approximate answer, in few and many dimensions, with clusters and outliers.

`python -m benchmarks grid` prints the published tables. `python -m benchmarks.grid` prints those
of the populations on which the flags' thresholds were chosen, or with a number, the published
tables from that many samples.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom
from sklearn.datasets import load_breast_cancer, load_digits
from threadpoolctl import threadpool_limits

from benchmarks import datasets, embeddings
from benchmarks.measure import Row
from benchmarks.populations import Population, Truth, categories, clusters, finite, normal, student
from kbpipe.api.estimate import estimate_spectrum
from kbpipe.api.spectrum import Spectrum
from kbpipe.base.arrays import Array
from kbpipe.render.tables import markdown

TOP, NOISE, REPLICATES = 20, 0.1, 200
KERNELS = ("linear", "cosine", "rbf")
#: The coverage that an unflagged 95% answer must have in every cell.
REQUIRED = 0.9
#: A true eigenvalue stands apart if it differs from both neighbours by this factor.
APART = 1.5


class Cell(NamedTuple):
    family: str
    name: str
    population: Callable[[], Population]
    n: int = 300


def spiked(columns: int, spikes: list[float]) -> Array:
    return np.append(spikes, np.ones(columns - len(spikes)))


def power_law(columns: int, rate: float) -> Array:
    return np.arange(1.0, columns + 1) ** -rate


def _normal_cells(n: int, ratios: list[float], spikes: list[float], rate: float) -> Iterator[Cell]:
    for columns, kernel in product((round(n * ratio) for ratio in ratios), KERNELS):
        shapes = {
            "flat": np.ones(columns),
            "spiked": spiked(columns, spikes),
            "power law": power_law(columns, rate),
        }
        for family, variances in shapes.items():
            yield Cell(
                family, f"{columns} columns, {kernel}", partial(normal, variances, kernel), n
            )


def published_cells() -> Iterator[Cell]:
    yield from _normal_cells(300, [0.1, 0.5, 1, 4], [25, 8, 3], 1)
    for columns in (18, 45):
        yield Cell("flat", f"{columns} columns, rbf", partial(normal, np.ones(columns), "rbf"))
    for count, spread in ((10, 0.3), (30, 0.05)):
        yield Cell("clusters", f"{count}", partial(clusters, count, spread, seed=1))
    yield Cell("outliers", "30 clusters, 1%", partial(clusters, 30, 0.01, 0.01, seed=1), 500)
    yield Cell("outliers", "10 clusters, 3%", partial(clusters, 10, 0.05, 0.03, seed=1))
    for count in (8, 30, 70, 100, 140):
        yield Cell("categories", f"{count}", partial(categories, np.ones(count)))
    for columns in (30, 300):
        yield Cell("heavy tails", f"{columns} columns", partial(student, power_law(columns, 1), 5))
    cancer = datasets.standardised(load_breast_cancer().data)
    for kernel in ("linear", "rbf"):
        yield Cell("real", f"breast cancer, {kernel}", partial(finite, cancer, kernel))
    if embeddings.available(8000):
        sentences = embeddings.sentence_embeddings(8000)[:4000]
        for kernel in ("cosine", "rbf"):
            yield Cell("real", f"sentences, {kernel}", partial(finite, sentences, kernel))


def tuning_cells() -> Iterator[Cell]:
    yield from _normal_cells(200, [0.05, 0.3, 3], [12, 5], 0.7)
    yield Cell("power law", "steep", partial(normal, power_law(100, 2), "linear"), 400)
    yield Cell("power law", "plane", partial(normal, np.array([2.0, 1]), "rbf"), 400)
    for count, spread in ((6, 0.5), (20, 0.1), (50, 0.02)):
        yield Cell("clusters", f"{count}", partial(clusters, count, spread), 400)
    for count, spread, share in ((20, 0.02, 0.015), (5, 0.1, 0.02), (40, 0.05, 0.05)):
        own = partial(clusters, count, spread, share)
        yield Cell("outliers", f"{count} clusters, {share:.1%}", own, 400)
    for count in (5, 15, 50):
        yield Cell("categories", f"{count}", partial(categories, np.ones(count)), 200)
    yield Cell("categories", "Zipf", partial(categories, power_law(200, 1)), 400)
    for columns, freedom in ((10, 6), (150, 4.5), (100, 9)):
        own = partial(student, power_law(columns, 0.7), freedom)
        yield Cell("heavy tails", f"{columns} columns", own, 200)
    for kernel in ("linear", "rbf"):
        yield Cell("real", f"digits, {kernel}", partial(finite, load_digits().data / 16, kernel))
    yield Cell("real", "diamonds", partial(finite, datasets.diamonds(3000), "rbf", 1 / 7), 400)


def ridge_of(truth: Truth) -> float:
    """A hundredth of the trace, so that it means the same under every kernel."""
    return float(truth.masses.sum() / 100)


def outcomes(found: Spectrum, truth: Truth) -> pd.DataFrame:
    """For each answer: whether its ends miss, and whether a flag warns of that."""
    table = found.table.rename(columns={"i": "index"})
    rows: list[tuple[Any, ...]] = [
        ("eigenvalue", own.index, truth.leading[k], own.approx_lower, own.approx_upper, own.flag)
        for k, own in enumerate(table.itertuples(index=False))
    ]
    for q in (1, 5, TOP):
        share = found.variance_share(q)
        rows.append(("variance_share", q, truth.share(q), share.lower, share.upper, share.flag))
    sums = found.summary().drop_duplicates("quantity").set_index("quantity")
    for name, value in truth.sums(ridge_of(truth), NOISE, found.info["n"], TOP).items():
        rows.append((name, 0, value, *sums.loc[name, ["lower", "upper", "flag"]]))
    for order in found.summary().query("quantity == 'vendi_order'").itertuples():
        name, value = f"vendi_order {order.parameter:g}", truth.vendi(order.parameter)
        rows.append((name, 0, value, order.lower, order.upper, order.flag))
    frame = pd.DataFrame(rows, columns=["answer", "index", "truth", "lower", "upper", "flag"])
    slack, values = 1e-9 * frame.truth, truth.leading[: TOP + 1]
    clear = (values[:-1] > 0) & (values[:-1] >= APART * values[1:])
    return frame.assign(
        tie=frame.flag.str.contains("tie"),
        apart=pd.Series(clear & np.append(True, clear[:-1])).reindex(frame.index, fill_value=False),
        missed=~frame.truth.between(frame.lower - slack, frame.upper + slack),
        # These two describe the answer, and excuse no miss.
        flagged=frame.flag.str.replace("tie|saturated|, ", "", regex=True) != "",
    )


def simulated(cell: Cell, replicates: int = REPLICATES) -> pd.DataFrame:
    population, generator, frames = cell.population(), np.random.default_rng(1), []
    for center in (False, True):
        truth = population.truth(center)
        keys: dict[str, Any] = {"center": center, "ridge": ridge_of(truth), "noise": NOISE}
        keys["vendi_order"] = [0.5, 4, np.inf]
        for seed in range(replicates):
            with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
                rows = population.draw(generator, cell.n)
                found = estimate_spectrum(rows, population.kernel, top=TOP, seed=seed, **keys)
                frames.append(outcomes(found, truth).assign(center=center))
    return pd.concat(frames).assign(family=cell.family, cell=cell.name)


def counted(trials: pd.DataFrame) -> pd.DataFrame:
    """For each cell, centring, answer and index: the unflagged answers and their misses."""
    keys = ["family", "cell", "center", "answer", "index"]
    marked = trials.assign(plain=~trials.flagged, wrong=trials.missed & ~trials.flagged, trials=1)
    counts = marked.groupby(keys, sort=False)[["trials", "plain", "wrong"]].sum().reset_index()
    # So many misses would be a chance of 1 in 1,000 at the required coverage.
    return counts.assign(short=binom.sf(counts.wrong - 1, counts.plain, 1 - REQUIRED) < 1e-3)


def table_rows(counts: pd.DataFrame) -> Iterator[Row]:
    for answer, own in counts[counts.answer != "entropy"].groupby("answer", sort=False):
        totals = own.groupby("family", sort=False)[["trials", "plain", "wrong"]].sum()
        row = {"answer": answer}
        for family, trials, plain, wrong in totals.itertuples():
            coverage = f"{100 * (1 - wrong / plain):.0f}" if plain else "–"
            row[family] = f"{coverage} ({100 * (1 - plain / trials):.0f})"
        measured = own[own.plain >= own.trials / 2]
        row["least"] = f"{100 * (1 - measured.wrong / measured.plain).min():.0f}"
        yield row | {"short": f"{own.short.sum()} of {len(own)}"}


def rows(
    cells: Callable[[], Iterator[Cell]] = published_cells, replicates: int = REPLICATES
) -> Iterator[Row]:
    with ProcessPoolExecutor() as pool:
        trials = pd.concat(pool.map(partial(simulated, replicates=replicates), cells()))
    counts, single = counted(trials), trials[trials.answer == "eigenvalue"]
    if counts.short.any():
        print(counts[counts.short].to_string(index=False))
    yield from table_rows(counts)
    for name, own in (("tie, all", single), ("tie, truly apart", single[single.apart])):
        shares = own.groupby("family", sort=False).tie.mean()
        yield {"answer": name} | {family: f"({100 * x:.0f})" for family, x in shares.items()}


if __name__ == "__main__":
    chosen = (published_cells, int(sys.argv[1])) if sys.argv[1:] else (tuning_cells, REPLICATES)
    print(markdown(pd.DataFrame(rows(*chosen))))
