"""The statements of the lecture notes, tried on numbers."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.filter import filter_weights
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.kernels.markov import Brownian
from kbpipe.known.kernels.smooth import Gaussian, Periodic
from kbpipe.known.samples import choose_points
from kbpipe.results.tables import Results
from kbpipe.rkhs.learning import effective_dimension_limits, learning_curve, squared_norm_sums
from kbpipe.rkhs.operator import (
    apply_operator,
    extend_eigenfunctions,
    fourier_angles,
    fourier_coefficients,
    quadrature_rule,
)
from kbpipe.rkhs.ridge import (
    feature_map,
    filtered_fit,
    free_minimiser,
    rademacher_complexity,
    ridge_coefficients,
    ridge_in_features,
)
from kbpipe.rkhs.sobolev import greens_function, sobolev_diagonal, sobolev_kernel, sobolev_product

Parts = dict[str, pd.DataFrame]

_SIZES = [25, 50, 100, 200, 400]
_NORM_TERMS = 128


def rkhs_spaces(results: Results, settings: dict[str, Any]) -> Parts:
    """The space itself: reproduction, Green's functions, the representer."""
    seed = settings["seed"]
    return _reproduction(seed) | _green() | _smoothness() | _representer(seed)


def _function(z: Array) -> Array:
    """It starts flat, so it lies in both spaces."""
    return z * np.sin(2 * z) * np.exp(-z)


def _reproduction(seed: int) -> Parts:
    rows, grams = [], []
    points = np.random.default_rng(seed).random(100)
    for order in (1, 2):
        norm = sobolev_product(_function, _function, order) ** 0.5
        for x in np.linspace(0.04, 1, 25):
            k_x = partial(sobolev_kernel, x, order=order)
            inner = sobolev_product(_function, k_x, order, [x])
            bound = norm * sobolev_product(k_x, k_x, order, [x]) ** 0.5
            rows.append((order, x, _function(x), inner, bound))
        values = np.linalg.eigvalsh(sobolev_kernel(points[:, None], points, order))
        grams.append((order, values[0] / values[-1]))
    return {
        "reproduction": pd.DataFrame(rows, columns=["order", "x", "value", "inner", "bound"]),
        "grams": pd.DataFrame(grams, columns=["order", "least_over_largest"]),
    }


def _green() -> Parts:
    errors, curves = [], []
    for order, cells in product((1, 2), (20, 200)):
        z, solved = greens_function(order, cells)
        exact = sobolev_kernel(z[:, None], z, order)
        errors.append((order, cells, abs(solved - exact).max() / exact.max()))
        for k in (4, 9, 14) if cells == 20 else ():
            row = {"order": order, "x": z[k], "z": z, "solved": solved[k], "exact": exact[k]}
            curves.append(pd.DataFrame(row))
    return {
        "green_errors": pd.DataFrame(errors, columns=["order", "cells", "error"]),
        "green": pd.concat(curves),
    }


def _smoothness() -> Parts:
    cutoffs, curves, rows = 2 ** np.arange(9), [], []
    for m, d in [(0, 1), *product((1, 2), range(1, 5))]:
        diagonal = sobolev_diagonal(m, d, cutoffs)
        curves.append(pd.DataFrame({"m": m, "d": d, "cutoff": cutoffs, "diagonal": diagonal}))
        # If each doubling of the cutoff adds a fixed factor less, the sum is finite.
        earlier, later = np.diff(diagonal[-3:])
        growth = np.log2(later / earlier)
        rows.append((m, d, diagonal[-1], round(growth, 2) + 0.0, d - 2 * m, growth < -0.5))
    names = ["m", "d", "diagonal_at_256", "measured_exponent", "theory", "bounded"]
    return {"diagonals": pd.concat(curves), "smoothness": pd.DataFrame(rows, columns=names)}


def _distance(tried: Array | float, right: Array) -> float:
    return float(np.linalg.norm(tried - right) / np.linalg.norm(right))


def _representer(seed: int) -> Parts:
    kernel, n, ridge = Brownian(), 15, 1e-3
    points, grid = kernel.sample(n, seed), np.linspace(0, 1, 200)
    features, everywhere = feature_map(kernel, points, 300), feature_map(kernel, grid, 300)
    target = np.sin(2 * np.pi * points) + 0.2 * np.random.default_rng(seed).standard_normal(n)
    gram, across = features @ features.T, everywhere @ features.T
    weights = ridge_in_features(features, target, ridge)
    primal, dual = everywhere @ weights, across @ ridge_coefficients(gram, target, ridge)
    descents = {
        "squared": free_minimiser(features, target, ridge, "squared", seed),
        "logistic": free_minimiser(features, np.sign(target), ridge, "logistic", seed),
    }

    # The printed Xᵀ fits only a square X.
    square = features[:, :n]
    right = ridge_in_features(square, target, ridge)
    printed, corrected = (
        square.T @ ridge_coefficients(square @ square.T, y, ridge)
        for y in (square.T @ target, target)
    )
    values, vectors = np.linalg.eigh(gram / n)
    without_vectors = filter_weights(values, ridge) @ (vectors.T @ target)
    distances = {
        "dual": _distance(dual, primal),
        "without_alpha": _distance(across.sum(axis=1), primal),
        "with_transpose": _distance(printed, right),
        "without_transpose": _distance(corrected, right),
        "filter": _distance(filtered_fit(gram, target, ridge), features @ weights),
        "without_vectors": _distance(without_vectors, features @ weights),
    }
    return {
        "observed": pd.DataFrame({"x": points, "y": target}),
        "fits": pd.DataFrame({"x": grid, "primal": primal, "dual": dual}),
        "descents": pd.concat(
            pd.DataFrame({"loss": loss, "step": range(len(path.outside)), "share": path.outside})
            for loss, path in descents.items()
        ),
        "distances": pd.DataFrame([distances]),
    }


def rkhs_spectra(results: Results, settings: dict[str, Any]) -> Parts:
    """The spectrum: complexity, Fourier modes, the filter and the operator."""
    seed = settings["seed"]
    return _rademacher(seed) | _circle(results, seed) | _filter(seed) | _operator(seed)


def _rademacher(seed: int) -> Parts:
    kernels = {"brownian": Brownian(), "gaussian": Gaussian(0.05), "periodic": Periodic(0.3)}
    rows = []
    for (name, kernel), n in product(kernels.items(), _SIZES):
        points = kernel.sample(n, seed)
        gram = kernel.gram(points, points)
        complexity = rademacher_complexity(gram, seed=seed)._asdict()
        traces = {"trace": np.trace(gram) / n, "true_trace": kernel.spectrum.trace}
        rows.append({"kernel": name, "n": n, **complexity, **traces})
    return {"rademacher": pd.DataFrame(rows)}


def _circle(results: Results, seed: int) -> Parts:
    kernel = load_kernel(results.metadata("rkhs.circle", "eigenvalues")["parameters"]["kernel"])
    table = results.table("rkhs.circle", "eigenvalues")
    frequency = table.i // 2
    coefficients = fourier_coefficients(kernel, frequency.max() + 1)[frequency]
    angles = []
    for scheme, n in (("grid", 64), ("iid", 100), ("iid", 800)):
        by_mode = fourier_angles(kernel, choose_points(kernel, scheme, n, seed)[0], 6)
        angles.append(pd.DataFrame({"points": scheme, "n": n, "m": range(6), "angle": by_mode}))
    return {
        "circle": table.assign(m=frequency, coefficient=coefficients),
        "angles": pd.concat(angles),
    }


def _wave(x: Array) -> Array:
    return np.sin(2 * np.pi * x)


def _step(x: Array) -> Array:
    return 1.0 * (x > 0.5)


def _filter(seed: int) -> Parts:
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


def _operator(seed: int) -> Parts:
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


def rkhs_dimension(results: Results, settings: dict[str, Any]) -> Parts:
    """The bounds on the effective dimension, beside the samples' own."""
    curves, cases, delta = [], [], settings["delta"]
    ridges = np.logspace(-4, 0, 13)
    for entry in results.entries("eigenvalues"):
        spec = results.metadata(entry, "eigenvalues")["parameters"]["kernel"]
        for n, rows in results.table(entry, "eigenvalues").groupby("n"):
            values = rows.eigenvalue.to_numpy().reshape(rows.replicate.nunique(), -1)
            observed = np.array([filter_weights(values, ridge).sum(axis=1) for ridge in ridges]).T
            ends = effective_dimension_limits(load_kernel(spec), n, ridges, delta)
            lower, upper = ends.lower.to_numpy(), ends.upper.to_numpy()
            low, high = np.quantile(observed, [0.025, 0.975], axis=0)
            curves.append(ends.assign(kernel=spec["name"], n=n, low=low, high=high))
            misses = ((observed < lower) | (observed > upper)).any(axis=1).sum()
            width = np.median((upper - lower) / np.median(observed, axis=0))
            cases.append((spec["name"], n, len(values), delta, misses, width))
    names = ["kernel", "n", "replicates", "delta", "misses", "width"]
    return {"curves": pd.concat(curves), "dimension_coverage": pd.DataFrame(cases, columns=names)}
