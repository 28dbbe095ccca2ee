"""The representer theorem, tried on an optimiser that doesn't know it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize
from scipy.special import expit

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.filter import checked_ridge
from kbpipe.known.kernels.base import Kernel, known_only
from kbpipe.rkhs.ridge import checked_features

#: Each gives the losses and their derivatives in the prediction.
_LOSSES = {
    "squared": lambda f, y: ((f - y) ** 2, 2 * (f - y)),
    "logistic": lambda f, y: (np.logaddexp(0, -y * f), -y * expit(-y * f)),
}


class Descent(NamedTuple):
    weights: Array
    #: At the start and after each step: the share of ‖f‖ outside the span of the k(x_a, ·).
    outside: Array


def feature_map(kernel: Kernel, points: Array, terms: int) -> Array:
    """Turn points into vectors whose inner products give the kernel, cut after some terms.

    Parameters
    ----------
    kernel
        From `make_kernel`, with the eigenvalues λ_j and eigenfunctions ψ_j.
    points
        n points x.
    terms
        How many features. A kernel with fewer terms gives only those.

    Returns
    -------
    ndarray
        √λ_j·ψ_j(x), with a row for each point and a column for each j.

    Examples
    --------
    Brownian motion has k(x,y) = min(x,y):

    >>> from kbpipe import make_kernel
    >>> features = feature_map(make_kernel("brownian"), [0.3, 0.8], terms=500)
    >>> (features @ features.T).round(2).tolist()
    [[0.3, 0.3], [0.3, 0.8]]
    """
    known_only(kernel)
    terms = min(terms, kernel.spectrum.terms or terms)
    roots = np.sqrt(kernel.true_eigenvalues(terms))
    return kernel.basis(kernel.checked_points(points), terms) * roots


def free_minimiser(
    features: Array, target: Array, ridge: float, loss: str = "squared", seed: int = 0
) -> Descent:
    """Watch the representer theorem hold: the best weights lie in the span of the data's features.

    It minimises the mean loss plus ridge·‖w‖² over all weights w, from a random start.

    Parameters
    ----------
    features
        One row for each of n points, with shape (n, dim).
    target
        The n values to fit. The logistic loss takes the labels −1 and 1.
    ridge
        The weight of ‖w‖² beside the mean loss.
    loss
        "squared" or "logistic".
    seed
        Fixes the start.

    Returns
    -------
    Descent
        A named tuple. `weights` is the minimiser w. `outside` is the share of ‖w‖ outside the span
        of the rows, at the start and after each step.

    Examples
    --------
    >>> found = free_minimiser([[1.0, 2.0]], [3.0], ridge=1)
    >>> found.weights.round(4).tolist(), round(float(found.outside[-1]), 4)
    ([0.5, 1.0], 0.0)
    """
    features, target = checked_features(features, target)
    ridge = checked_ridge(ridge)
    if loss not in _LOSSES:
        raise InputError(f"loss: must be squared or logistic, not {loss!r}")
    if loss == "logistic" and not np.all(abs(target) == 1):
        raise InputError("target: the logistic loss takes the labels −1 and 1")

    def objective(weights: Array) -> tuple[float, Array]:
        losses, slopes = _LOSSES[loss](features @ weights, target)
        gradient = features.T @ slopes / len(target) + 2 * ridge * weights
        return losses.mean() + ridge * weights @ weights, gradient

    path = [np.random.default_rng(seed).standard_normal(features[0].shape)]
    minimize(
        objective,
        path[0],
        jac=True,
        method="L-BFGS-B",
        callback=lambda weights: path.append(weights.copy()),
        options={"ftol": 0, "gtol": 1e-14, "maxcor": 50},
    )
    steps, span = np.array(path), orth(features.T)
    outside = np.linalg.norm(steps - steps @ span @ span.T, axis=1)
    return Descent(path[-1], outside / np.maximum(np.linalg.norm(steps, axis=1), 1e-300))
