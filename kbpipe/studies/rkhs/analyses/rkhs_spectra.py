"""The lecture notes on the spectrum: complexity, Fourier modes, the filter and the operator."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.filter import filter_weights
from kbpipe.known.kernels.brownian import Brownian
from kbpipe.known.kernels.gaussian import Gaussian
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.kernels.periodic import Periodic
from kbpipe.known.kernels.points import choose_points
from kbpipe.results.tables import Results
from kbpipe.rkhs.fourier import fourier_angles, fourier_coefficients
from kbpipe.rkhs.learning import learning_curve, squared_norm_sums
from kbpipe.rkhs.operator import apply_operator, extend_eigenfunctions, quadrature_rule
from kbpipe.rkhs.rademacher import rademacher_complexity
from kbpipe.rkhs.ridge import filtered_fit

_SIZES = [25, 50, 100, 200, 400]
_NORM_TERMS = 128


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    seed = settings["seed"]
    return _rademacher(seed) | _circle(results, seed) | _filter(seed) | _operator(seed)


def _rademacher(seed: int) -> dict[str, pd.DataFrame]:
    kernels = {"brownian": Brownian(), "gaussian": Gaussian(0.05), "periodic": Periodic(0.3)}
    rows = []
    for (name, kernel), n in product(kernels.items(), _SIZES):
        points = kernel.sample(n, seed)
        gram = kernel.gram(points, points)
        found = rademacher_complexity(gram, seed=seed)._asdict()
        traces = {"trace": np.trace(gram) / n, "true_trace": kernel.spectrum.trace}
        rows.append({"kernel": name, "n": n, **found, **traces})
    return {"rademacher": pd.DataFrame(rows)}


def _circle(results: Results, seed: int) -> dict[str, pd.DataFrame]:
    kernel = load_kernel(results.metadata("rkhs.circle", "eigenvalues")["parameters"]["kernel"])
    table = results.table("rkhs.circle", "eigenvalues")
    frequency = table.i // 2
    coefficients = fourier_coefficients(kernel, frequency.max() + 1)[frequency]
    angles = []
    for scheme, n in (("grid", 64), ("iid", 100), ("iid", 800)):
        found = fourier_angles(kernel, choose_points(kernel, scheme, n, seed)[0], 6)
        angles.append(pd.DataFrame({"points": scheme, "n": n, "m": range(6), "angle": found}))
    return {
        "circle": table.assign(m=frequency, coefficient=coefficients),
        "angles": pd.concat(angles),
    }


def _wave(x: Array) -> Array:
    return np.sin(2 * np.pi * x)


def _step(x: Array) -> Array:
    return 1.0 * (x > 0.5)


def _filter(seed: int) -> dict[str, pd.DataFrame]:
    kernel, n = Brownian(), 100
    points = np.sort(kernel.sample(n, seed))
    gram = kernel.gram(points, points)
    target = _wave(points) + 0.3 * np.random.default_rng(seed).standard_normal(n)
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(gram / n))
    weights, fits, dimensions = [], [], []
    for ridge in (1e-2, 1e-3, 1e-4):
        kept = filter_weights(values, ridge)
        hat = np.linalg.solve(gram + n * ridge * np.eye(n), gram)
        row = {"ridge": ridge, "i": range(1, n + 1), "eigenvalue": values, "weight": kept}
        weights.append(pd.DataFrame(row).assign(kept_by_fit=np.diag(vectors.T @ hat @ vectors)))
        fit = filtered_fit(gram, target, ridge)
        fits.append(pd.DataFrame({"ridge": ridge, "x": points, "y": target, "fit": fit}))
        dimensions.append((ridge, kept.sum(), np.trace(hat)))
    targets = {"inside": _wave, "outside": _step}
    return {
        "weights": pd.concat(weights),
        "filtered": pd.concat(fits),
        "dimensions": pd.DataFrame(dimensions, columns=["ridge", "dimension", "hat_trace"]),
        "learning": pd.concat(
            learning_curve(kernel, f, _SIZES, 0.3, 20, seed).assign(target=name)
            for name, f in targets.items()
        ),
        "norms": pd.DataFrame(
            {"terms": range(1, _NORM_TERMS + 1)}
            | {name: squared_norm_sums(kernel, f, _NORM_TERMS) for name, f in targets.items()}
        ),
    }


def _operator(seed: int) -> dict[str, pd.DataFrame]:
    kernel, count = Gaussian(0.5), 3
    nodes, weights = quadrature_rule(kernel, 60)
    limit, truth = apply_operator(kernel, np.cos, nodes), kernel.basis(nodes, count)
    rows = []
    for n, replicate in product(_SIZES, range(200)):
        points = kernel.sample(n, seed, replicate)
        error = (apply_operator(kernel, np.cos, nodes, points) - limit) ** 2
        rows.append(("operator", n, weights @ error))
        if replicate < 25:
            extended = extend_eigenfunctions(kernel, points, count, nodes)
            rows.append(("eigenfunctions", n, np.mean(weights @ (extended - truth) ** 2)))
    squares = pd.DataFrame(rows, columns=["of", "n", "error"]).groupby(["of", "n"]).mean()
    grid = np.linspace(-3, 3, 121)
    shown = extend_eigenfunctions(kernel, kernel.sample(200, seed), count, grid)
    return {
        "convergence": (squares**0.5).reset_index(),
        "eigenfunctions": pd.concat(
            pd.DataFrame({"j": j + 1, "x": grid, "extended": shown[:, j], "exact": exact})
            for j, exact in enumerate(kernel.basis(grid, count).T)
        ),
    }
