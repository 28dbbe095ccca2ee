"""Forecasts from 300 or 500 rows, beside samples that really have ten times as many.

The constants were chosen on other populations. The true sums come from NumPy's eigenvalues alone.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from copy import copy
from functools import cache, partial
from importlib.util import find_spec
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pairwise_kernels
from threadpoolctl import threadpool_limits

from benchmarks import datasets, embeddings
from benchmarks.grid import power_law, spiked
from benchmarks.measure import Row, figures, timed
from benchmarks.populations import normal, student
from kbpipe.api.estimate import estimate_spectrum
from kbpipe.base.arrays import Array
from kbpipe.render.tables import markdown

SAMPLES, TOP, FIRST, MULTIPLE = 8, 100, 10, 10
Draw = Callable[[np.random.Generator, int], Array]


class Case(NamedTuple):
    name: str
    draw: Draw
    kernel: str
    n: int
    center: bool = False
    #: γ, in multiples of one over the median distance.
    narrowness: float = 1
    #: The population's leading eigenvalues, where they are known.
    leading: Array | None = None
    #: The rows of one group, or True for a series in blocks of 20.
    dependence: int | bool = False


def from_pool(pool: Callable[[], Array]) -> Draw:
    return lambda generator, n: pool()[generator.choice(len(pool()), n, replace=False)]


@cache
def sentences() -> Array:
    """Those that the tuning did not use."""
    used, texts = set(embeddings.sentences(8000)[:4000]), embeddings.sentences(10_000)
    return embeddings.sentence_embeddings(10_000)[[text not in used for text in texts]]


@cache
def word_counts() -> Array:
    weights = TfidfVectorizer(max_features=1500).fit_transform(embeddings.sentences(8000))
    return np.asarray(weights[weights.getnnz(axis=1) > 0].toarray())


@cache
def patches() -> Array:
    """Of the two photographs that come with scikit-learn, each less its own mean."""
    each = (
        extract_patches_2d(image, (14, 14), max_patches=10_000, random_state=0)
        for image in load_sample_images().images
    )
    rows = np.vstack([some.reshape(len(some), -1) for some in each]) / 255
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def topics(generator: np.random.Generator, n: int) -> Array:
    """600 centres, of which the k-th has a share that falls as k^−1.2."""
    shares = power_law(600, 1.2)
    centres = np.random.default_rng(5).standard_normal((600, 640))
    chosen = generator.choice(600, n, p=shares / shares.sum())
    return np.asarray(centres[chosen] + 0.5 * generator.standard_normal((n, 640)))


def activations(generator: np.random.Generator, n: int) -> Array:
    """Of a random layer of 900 units, a sixth of which fire."""
    weights = np.random.default_rng(6).standard_normal((48, 900)) / 48**0.5
    return np.maximum(generator.standard_normal((n, 48)) @ weights - 1, 0)


def in_groups(generator: np.random.Generator, n: int) -> Array:
    draw = normal(power_law(600, 0.7), "linear").draw
    return np.repeat(draw(generator, n // 5), 5, axis=0) + 0.7 * draw(generator, n)


def in_series(generator: np.random.Generator, n: int) -> Array:
    noise = normal(power_law(600, 0.7), "linear").draw(generator, n + 50)
    return np.asarray(lfilter([0.8], [1, -0.6], noise, axis=0)[50:])


@cache
def cases() -> list[Case]:
    def normal_case(name: str, variances: Array, n: int, center: bool) -> Case:
        draw = normal(variances, "linear").draw
        return Case(name, draw, "linear", n, center, leading=variances[:TOP])

    heavy, flights = power_law(768, 0.8), from_pool(cache(datasets.flights))
    every = [
        normal_case("normal, 1/i, 2,000 columns", power_law(2000, 1), 300, True),
        normal_case("normal, i^−0.6, 1,500 columns", power_law(1500, 0.6), 300, False),
        normal_case("normal, i^−1.3, 400 columns", power_law(400, 1.3), 500, True),
        normal_case("3 spikes, 512 columns", spiked(512, [40, 15, 6]), 500, True),
        Case(
            "Student's t₆, 768 columns", student(heavy, 6).draw, "linear", 300, leading=heavy[:TOP]
        ),
        Case("rare topics", topics, "cosine", 300),
        Case("sparse activations", activations, "cosine", 500, True),
        Case("word counts", from_pool(word_counts), "cosine", 500),
        Case("image patches", from_pool(patches), "linear", 300, True),
        Case("groups of 5 rows", in_groups, "linear", 500, True, dependence=5),
        Case("a series", in_series, "linear", 500, dependence=True),
        Case(
            "normal, 14 columns", normal(power_law(14, 0.3), "linear").draw, "rbf", 300, False, 2.5
        ),
        Case("rare topics", topics, "rbf", 300, True, 1.5),
        Case("image patches", from_pool(patches), "rbf", 300),
        Case("image patches", from_pool(patches), "laplacian", 300, True),
        Case("flights, narrow", flights, "rbf", 500, False, 15),
    ]
    if embeddings.available(10_000):
        every.insert(9, Case("sentence embeddings", from_pool(sentences), "linear", 500, True))
        every.append(Case("sentence embeddings", from_pool(sentences), "rbf", 300, False, 1.5))
    return every


def with_repeats(draw: Draw, generator: np.random.Generator, n: int) -> Array:
    """One row in 15 is a copy of another. Half the copies have a little noise."""
    rows, count = draw(generator, n), n // 15
    originals = rows[generator.choice(np.arange(count, n), count)]
    noise = 0.02 * rows.std(axis=0) * generator.standard_normal(originals.shape)
    rows[:count] = originals + noise * (np.arange(count) % 2)[:, None]
    return generator.permutation(rows)


def kernel_of(case: Case) -> dict[str, Any]:
    if case.kernel in ("linear", "cosine"):
        return {"name": case.kernel}
    metric = "sqeuclidean" if case.kernel == "rbf" else "cityblock"
    distances = pdist(case.draw(np.random.default_rng(0), 500), metric)
    return {"name": case.kernel, "gamma": case.narrowness / np.median(distances)}


def matrix_of(rows: Array, kernel: dict[str, Any], center: bool) -> Array:
    parameters = {key: value for key, value in kernel.items() if key != "name"}
    matrix = pairwise_kernels(rows, metric=kernel["name"], **parameters)
    if center:
        matrix -= matrix.mean(axis=0)
        matrix -= matrix.mean(axis=1, keepdims=True)
    return np.asarray(matrix)


def solved(rows: Array, kernel: dict[str, Any], center: bool) -> Array:
    """The positive eigenvalues."""
    if "gamma" in kernel:
        values = np.linalg.eigvalsh(matrix_of(rows, kernel, center))[::-1]
    else:
        if kernel["name"] == "cosine":
            rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        rows = rows - rows.mean(axis=0) * center
        values = np.linalg.eigvalsh(rows.T @ rows)[::-1]
    return np.asarray(values[values > 1e-13 * values[0]] / len(rows))


def sums_of(values: Array, ridge: float) -> dict[str, float]:
    shares, roots = values / values.sum(), np.sqrt(values) / np.sqrt(values).sum()
    return {
        "vendi": np.exp(-shares @ np.log(shares)),
        "rankme": np.exp(-roots @ np.log(roots)),
        "participation_ratio": 1 / (shares @ shares),
        "effective_dimension": np.sum(values / (values + ridge)),
        "rank_leaving": 1 + np.sum(np.cumsum(shares) < 0.95),
    }


def peers(matrix: Array, rows: int) -> dict[str, float]:
    """The Vendi scores of the other packages that are installed."""
    scores = {}
    if find_spec("vendi_score"):
        from vendi_score.vendi import score_K

        scores["vendi-score"] = score_K(matrix / np.diag(matrix).mean())
    if find_spec("freealg"):
        import freealg

        vars(np)["trapz"] = np.trapezoid  # it needs this name, which NumPy has dropped
        try:
            values = freealg.eigvalsh(matrix, size=rows, psd=True, seed=0)
            scores["freealg"] = sums_of(values[values > 0], 1)["vendi"]
        except (ValueError, RuntimeError, IndexError):
            scores["freealg"] = np.nan
    return scores


def exponent_of(values: Array) -> float:
    return -np.polyfit(np.log(np.arange(FIRST, TOP + 1)), np.log(values[FIRST - 1 : TOP]), 1)[0]


def trials(place: int, repeats: bool) -> list[Row]:
    case, generator = cases()[place], np.random.default_rng([place, repeats, 1])
    draw, kernel = partial(with_repeats, case.draw) if repeats else case.draw, kernel_of(case)
    keys: dict[str, Any] = {"center": case.center, "top": TOP, "interval": "chernoff"}
    if case.dependence is True:
        keys["series"] = 20
    elif case.dependence:
        keys["groups"] = np.arange(case.n) // case.dependence
    shared = {"case": case.name, "kernel": case.kernel, "n": case.n, "repeats": repeats}
    results, more = [], MULTIPLE * case.n
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        larger = [solved(draw(generator, more), kernel, case.center) for _ in range(2)]
        for seed in range(SAMPLES):
            rows, truth = draw(generator, case.n), larger[seed % 2]
            ridge, leading = (
                truth.sum() / 1000,
                truth[:TOP] if case.leading is None else case.leading,
            )
            spectrum = estimate_spectrum(rows, kernel, ridge=ridge, seed=seed, **keys)
            forecast, table = spectrum.forecast(more).set_index("quantity"), spectrum.table
            decay: Any = spectrum.decay(FIRST, TOP)
            own = sums_of(solved(rows, kernel, case.center), ridge)
            result = shared | {
                "bare": np.sqrt(np.mean(np.log(table.eigenvalue / leading) ** 2)),
                "estimate": np.sqrt(np.mean(np.log(table.estimate / leading) ** 2)),
                "bare_exponent": abs(exponent_of(table.eigenvalue) - exponent_of(leading)),
                "exponent": abs(decay.rate - exponent_of(leading)),
                "exponent_held": decay.lower <= exponent_of(leading) <= decay.upper,
            }
            for name, value in sums_of(truth, ridge).items():
                estimate, lower, upper = forecast.loc[name, ["estimate", "lower", "upper"]]
                result |= {
                    name: abs(estimate / value - 1),
                    f"{name}_own": abs(own[name] / value - 1),
                }
                result |= {f"{name}_held": lower <= value <= upper, f"{name}_width": upper / lower}
            others = peers(matrix_of(rows, kernel, case.center), more) if seed < 2 else {}
            vendi = sums_of(truth, ridge)["vendi"]
            results.append(result | {name: abs(x / vendi - 1) for name, x in others.items()})
    return results


def sum_tables(results: pd.DataFrame) -> Iterator[pd.DataFrame]:
    def of_sum(rows: pd.DataFrame, name: str) -> Row:
        given = rows[name].notna()
        return {
            "given, %": round(100 * given.mean()),
            "own, %": round(100 * rows[f"{name}_own"].median()),
            "forecast, %": figures(100 * rows[name].fillna(np.inf).median(), 2),
            "held, %": round(100 * rows[f"{name}_held"][given].mean()),
            "upper/lower": round(rows[f"{name}_width"].median(), 2),
        }

    results = results.assign(
        family=np.where(results.kernel.isin(["linear", "cosine"]), "linear", "rbf")
    )
    others = [name for name in ("vendi-score", "freealg") if name in results]
    for keys in (["family", "repeats"], ["case", "kernel", "n"]):
        yield pd.DataFrame(
            dict(zip(keys, values, strict=True))
            | of_sum(rows, "vendi")
            | {f"{name}, %": round(100 * rows[name].median(), 0) for name in others}
            for values, rows in results.groupby(keys, sort=False)
        )
    names = ["rankme", "participation_ratio", "effective_dimension", "rank_leaving"]
    yield pd.DataFrame(
        {"sum": name, "family": family} | of_sum(rows, name)
        for name, (family, rows) in product(names, list(results.groupby("family")))
    )
    columns = ["bare", "estimate", "bare_exponent", "exponent", "exponent_held"]
    by_case = results.groupby(["case", "kernel"], sort=False)
    means = results.groupby(["case", "kernel", "repeats"], sort=False)[columns].mean()
    worst = (means.estimate / means.bare).groupby(level=[0, 1]).max()
    yield by_case[columns].mean().assign(worst_ratio=worst).round(2).reset_index()


# More labels.


def _linear_task(generator: np.random.Generator, n: int, columns: int, noise: float) -> Array:
    rows = normal(power_law(columns, 0.8), "linear").draw(generator, n)
    signal = rows @ np.random.default_rng(7).standard_normal(columns)
    signal /= power_law(columns, 0.8).sum() ** 0.5
    return np.column_stack([rows, signal + noise * generator.standard_normal(n)])


def _friedman(generator: np.random.Generator, n: int) -> Array:
    x = generator.random((n, 10))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    return np.column_stack([x, y + generator.standard_normal(n)])


def _weak_signal(generator: np.random.Generator, n: int) -> Array:
    x = generator.standard_normal((n, 3))
    return np.column_stack([x, np.tanh(x[:, 0]) + generator.standard_normal(n)])


@cache
def _delays() -> Array:
    return datasets.flights()[:, [0, 1, 3, 4, 2]]


@cache
def _middle_pixel() -> Array:
    return np.column_stack([patches()[:, :250], patches()[:, 315]])


@cache
def _noisy_digits() -> Array:
    """Whether a digit is above 4, from copies with much noise."""
    digits = load_digits()
    rows = np.tile(np.column_stack([digits.data / 16, digits.target > 4]), (5, 1))
    rows[:, :-1] += 0.3 * np.random.default_rng(8).standard_normal((len(rows), 64))
    return rows


#: Each draws rows whose last column is the target, and has a γ for rbf or None for linear.
TASKS: dict[str, tuple[Draw, float | None]] = {
    "linear, 150 columns": (partial(_linear_task, columns=150, noise=0.7), None),
    "linear, 700 columns": (partial(_linear_task, columns=700, noise=0.4), None),
    "Friedman's function": (_friedman, 0.3),
    "a weak signal": (_weak_signal, 0.2),
    "flights' delays": (from_pool(_delays), 0.05),
    "a patch's middle pixel": (from_pool(_middle_pixel), 0.02),
    "noisy digits above 4": (from_pool(_noisy_digits), 0.05),
}


def best_error(draw: Draw, gamma: float | None, n: int, generator: np.random.Generator) -> float:
    """On 4,000 new rows, at the best of many ridges."""
    rows = draw(generator, n + 4000)
    x, y = rows[:, :-1], rows[:, -1] - rows[:n, -1].mean()
    kernel: dict[str, Any] = {"metric": "rbf", "gamma": gamma} if gamma else {"metric": "linear"}
    matrix = pairwise_kernels(x, x[:n], **kernel)
    matrix -= matrix[:n].mean(axis=0)
    matrix -= matrix.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(matrix[:n])
    weights = (vectors.T @ y[:n])[:, None] / (values[:, None] + values[-1] * np.logspace(-9, 1, 41))
    return float(np.mean((matrix[n:] @ (vectors @ weights) - y[n:, None]) ** 2, axis=0).min())


def label_trials(name: str) -> Row:
    (draw, gamma), generator, lines = TASKS[name], np.random.default_rng(2), []
    kernel = {"name": "rbf", "gamma": gamma} if gamma else {"name": "linear"}
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        truth = np.mean([best_error(draw, gamma, 2400, generator) for _ in range(2)])
        for seed in range(20):
            rows = draw(generator, 300)
            keys: dict[str, Any] = {"center": True, "top": 2, "interval": "chernoff", "seed": seed}
            fit: Any = estimate_spectrum(rows[:, :-1], kernel, target=rows[:, -1], **keys)
            line = fit.forecast(2400).set_index("quantity").loc["prediction_error"]
            lines.append(
                [fit.ridge_path.leave_one_out.min(), line.estimate, line.lower, line.upper]
            )
    today, estimate, lower, upper = np.transpose(lines) / truth
    medians = {"today": today, "estimate": estimate, "lower": lower, "upper": upper}
    return {"task": name, **{key: round(np.median(x), 2) for key, x in medians.items()}} | {
        "held, %": round(100 * np.mean((lower <= 1) & (upper >= 1))),
        "upper below today, %": round(100 * np.mean(upper < today)),
    }


def times() -> Iterator[Row]:
    """Of the first forecast on a `Spectrum`, beside NumPy's eigenpairs of the same matrix."""
    rows = topics(np.random.default_rng(0), 2000)
    copied = with_repeats(topics, np.random.default_rng(0), 2000)
    rbf: Any = {"name": "rbf", "gamma": 1e-3}
    for name, data, kernel, target in [
        ("cosine", rows, {"name": "cosine"}, None),
        ("rbf", rows, rbf, None),
        ("rbf, with repeats", copied, rbf, None),
        ("rbf, with a target", rows, rbf, rows[:, 0]),
    ]:
        dense = timed(lambda x, k: np.linalg.eigh(matrix_of(x, k, False)), data, kernel).seconds
        spectrum = estimate_spectrum(data, dict(kernel), target=target)
        own = timed(lambda s: copy(s).forecast(20_000), spectrum).seconds
        yield {
            "2,000 rows": name,
            "seconds": figures(own, 2),
            "over dense": figures(own / dense, 2),
        }


def rows() -> Iterator[Row]:
    """It prints its other tables first."""
    if not embeddings.available(10_000):
        print("The embeddings are left out: install the extra `embeddings`.", file=sys.stderr)
    else:
        sentences()
    jobs = [
        (k, r) for k, case in enumerate(cases()) for r in (False, True)[: 2 - bool(case.dependence)]
    ]
    with ProcessPoolExecutor() as pool:
        results = pd.DataFrame(
            [row for some in pool.map(trials, *zip(*jobs, strict=True)) for row in some]
        )
        for table in (*sum_tables(results), pd.DataFrame(pool.map(label_trials, TASKS))):
            print(markdown(table), flush=True)
    yield from times()
