"""How well ridge regression learns a target, and whether that target lies in the space."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.filter import spectral_coefficients
from kbpipe.known.kernels.base import Kernel, known_only
from kbpipe.known.solvers.dense import weighted_matrix
from kbpipe.rkhs.operator import quadrature_rule

_MOST_TERMS = 200


def squared_norm_sums(kernel: Kernel, f: Callable[[Array], Array], terms: int) -> Array:
    """See whether a function lies in the kernel's space, from the partial sums of its norm.

    The squared norm is ‖f‖² = Σ ⟨f,ψ_j⟩²/λ_j, with the kernel's eigenvalues λ_j and
    eigenfunctions ψ_j. For f outside the space the sum diverges.

    Parameters
    ----------
    kernel
        From `make_kernel`.
    f
        Takes an array of points, and returns one value for each.
    terms
        How many terms to sum, at most 200.

    Returns
    -------
    ndarray
        The sums of the first 1, 2, … `terms` terms.

    Examples
    --------
    For Brownian motion ‖f‖² = ∫ f′², which is 1 for f(x) = x:

    >>> from kbpipe import make_kernel
    >>> sums = squared_norm_sums(make_kernel("brownian"), lambda x: x, 100)
    >>> sums[[0, 9, 99]].round(3).tolist()
    [0.811, 0.98, 0.998]
    """
    known_only(kernel)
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
    """How the error of ridge regression falls as the sample grows.

    At each size the ridge is the one with the least mean error, which only someone who knows the
    target could choose.

    Parameters
    ----------
    kernel
        From `make_kernel`. The points are drawn from its measure μ.
    f
        The target. Takes an array of points, and returns one value for each.
    sizes
        The sample sizes n.
    noise
        The standard deviation of the normal noise that is added to f.
    replicates
        How many samples of each size.
    seed
        Fixes the points and the noise.

    Returns
    -------
    DataFrame
        The columns n, replicate, ridge and error, which is ∫(fit − f)² dμ.

    Examples
    --------
    >>> from kbpipe import make_kernel
    >>> curve = learning_curve(make_kernel("brownian"), np.sin, sizes=[10, 100], noise=0.3)
    >>> curve.groupby("n").error.mean().round(3).to_dict()
    {10: 0.014, 100: 0.002}
    """
    known_only(kernel)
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
