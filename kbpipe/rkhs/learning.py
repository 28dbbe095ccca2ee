"""How well ridge regression learns a target, and whether that target lies in the space."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.filter import spectral_coefficients
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.solvers.dense import weighted_matrix
from kbpipe.rkhs.operator import quadrature_rule

_MOST_TERMS = 200


def squared_norm_sums(kernel: Kernel, f: Callable[[Array], Array], terms: int) -> Array:
    """The partial sums of Σ ⟨f,ψ_j⟩²/λ_j. For f in the space they rise to ‖f‖²."""
    if not 1 <= terms <= _MOST_TERMS:
        raise InputError(f"terms: must be from 1 to {_MOST_TERMS}")
    values = kernel.true_eigenvalues(terms)
    if values[-1] < 1e-20 * values[0]:
        usable = np.sum(values >= 1e-20 * values[0])
        raise InputError(f"terms: past {usable}, dividing by λ_j would only magnify rounding")
    nodes, weights = quadrature_rule(kernel)
    return np.cumsum(((weights * f(nodes)) @ kernel.basis(nodes, terms)) ** 2 / values)


def learning_curve(
    kernel: Kernel,
    f: Callable[[Array], Array],
    sizes: Sequence[int],
    noise: float = 0.1,
    replicates: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """The error ∫(fit − f)² dμ of ridge regression on f plus normal noise of this deviation.

    The columns are n, replicate, ridge and error. At each n the ridge is the one with the least
    mean error, which only someone who knows f could choose.
    """
    if replicates < 1 or not len(sizes) or not 0 <= noise < np.inf:
        raise InputError("give at least one size and one replicate, and a noise of 0 or more")
    nodes, weights = quadrature_rule(kernel)
    truth, ridges = f(nodes), kernel.spectrum.trace * np.logspace(-8, 0, 25)

    def errors(n: int, replicate: int) -> Array:
        points = kernel.sample(n, seed, replicate)
        values, vectors = np.linalg.eigh(weighted_matrix(kernel, points, None))
        target = f(points) + noise * np.random.default_rng([seed, n, replicate]).standard_normal(n)
        alphas = np.array([spectral_coefficients(values, vectors, target, r) for r in ridges])
        return (alphas @ kernel.gram(points, nodes) - truth) ** 2 @ weights

    tables = []
    for n in sizes:
        found = np.array([errors(n, replicate) for replicate in range(replicates)])
        best = found.mean(axis=0).argmin()
        row = {"n": n, "replicate": range(replicates), "ridge": ridges[best]}
        tables.append(pd.DataFrame(row | {"error": found[:, best]}))
    return pd.concat(tables, ignore_index=True)
