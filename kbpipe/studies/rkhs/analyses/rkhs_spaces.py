"""The lecture notes on the space itself: reproduction, Green's functions, the representer."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.filter import filter_weights
from kbpipe.known.kernels.brownian import Brownian
from kbpipe.results.tables import Results
from kbpipe.rkhs.representer import feature_map, free_minimiser
from kbpipe.rkhs.ridge import filtered_fit, ridge_coefficients, ridge_in_features
from kbpipe.rkhs.sobolev import greens_function, sobolev_diagonal, sobolev_kernel, sobolev_product

_RIDGE = 1e-3


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    seed = settings["seed"]
    return _reproduction(seed) | _green() | _smoothness() | _representer(seed)


def _function(z: Array) -> Array:
    """It starts flat, so it lies in both spaces."""
    return z * np.sin(2 * z) * np.exp(-z)


def _reproduction(seed: int) -> dict[str, pd.DataFrame]:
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


def _green() -> dict[str, pd.DataFrame]:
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


def _smoothness() -> dict[str, pd.DataFrame]:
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


def _distance(found: Array | float, right: Array) -> float:
    return float(np.linalg.norm(found - right) / np.linalg.norm(right))


def _representer(seed: int) -> dict[str, pd.DataFrame]:
    kernel, n = Brownian(), 15
    points, grid = kernel.sample(n, seed), np.linspace(0, 1, 200)
    features, everywhere = feature_map(kernel, points, 300), feature_map(kernel, grid, 300)
    target = np.sin(2 * np.pi * points) + 0.2 * np.random.default_rng(seed).standard_normal(n)
    gram, across = features @ features.T, everywhere @ features.T
    weights = ridge_in_features(features, target, _RIDGE)
    primal, dual = everywhere @ weights, across @ ridge_coefficients(gram, target, _RIDGE)
    descents = {
        "squared": free_minimiser(features, target, _RIDGE, "squared", seed),
        "logistic": free_minimiser(features, np.sign(target), _RIDGE, "logistic", seed),
    }

    # The printed Xᵀ fits only a square X.
    square = features[:, :n]
    right = ridge_in_features(square, target, _RIDGE)
    printed, corrected = (
        square.T @ ridge_coefficients(square @ square.T, y, _RIDGE)
        for y in (square.T @ target, target)
    )
    values, vectors = np.linalg.eigh(gram / n)
    without_vectors = filter_weights(values, _RIDGE) @ (vectors.T @ target)
    distances = {
        "dual": _distance(dual, primal),
        "without_alpha": _distance(across.sum(axis=1), primal),
        "with_transpose": _distance(printed, right),
        "without_transpose": _distance(corrected, right),
        "filter": _distance(filtered_fit(gram, target, _RIDGE), features @ weights),
        "without_vectors": _distance(without_vectors, features @ weights),
    }
    return {
        "observed": pd.DataFrame({"x": points, "y": target}),
        "fits": pd.DataFrame({"x": grid, "primal": primal, "dual": dual}),
        "descents": pd.concat(
            pd.DataFrame({"loss": loss, "step": range(len(found.outside)), "share": found.outside})
            for loss, found in descents.items()
        ),
        "distances": pd.DataFrame([distances]),
    }
