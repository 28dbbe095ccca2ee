"""The representer theorem, tried on an optimiser that doesn't know it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize
from scipy.special import expit

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.filter import checked_ridge
from kbpipe.known.kernels.base import Kernel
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
    """√λ_j ψ_j(x) with shape (n, terms). Its rows' inner products are the cut Mercer sum."""
    terms = min(terms, kernel.spectrum.terms or terms)
    roots = np.sqrt(kernel.true_eigenvalues(terms))
    return kernel.basis(kernel.checked_points(points), terms) * roots


def free_minimiser(
    features: Array, target: Array, ridge: float, loss: str = "squared", seed: int = 0
) -> Descent:
    """Minimise the mean loss plus ridge·‖w‖² over all of feature space, from a random start.

    `features` has shape (n, dim). The logistic loss takes the labels −1 and 1.

    >>> free_minimiser([[1.0, 0.0]], [1.0], ridge=1).outside[-1].item() < 1e-6
    True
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
