"""Fitting in a kernel's space: ridge regression, the representer theorem, Rademacher complexity.

The loss is the mean squared error plus ridge·‖f‖². scikit-learn sums the errors, so its `alpha`
is n·ridge.
"""

from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.filter import checked_ridge, filter_weights, trace_bound
from kbpipe.known.kernels.base import Kernel, known_only


def ridge_coefficients(gram: Array, target: Array, ridge: float) -> Array:
    """Solve kernel ridge regression. The fitted function is f = Σ α_a k(x_a, ·).

    Parameters
    ----------
    gram
        The matrix G of k(x_a, x_b) for n points, not divided by n.
    target
        The n values y to fit.
    ridge
        The weight of ‖f‖² beside the mean squared error. scikit-learn's `alpha` is n·ridge.

    Returns
    -------
    ndarray
        The coefficients α = (G + n·ridge·I)^−1 y.

    Examples
    --------
    >>> ridge_coefficients([[2, 1], [1, 2]], [1, 0], ridge=0.5).round(4).tolist()
    [0.375, -0.125]
    """
    gram = _checked_gram(gram, target)
    return np.linalg.solve(gram + len(gram) * checked_ridge(ridge) * np.eye(len(gram)), target)


def ridge_in_features(features: Array, target: Array, ridge: float) -> Array:
    """Solve ridge regression on explicit features. The fit is that of the kernel matrix XXᵀ.

    Parameters
    ----------
    features
        The matrix X, with shape (n, dim).
    target
        The n values y to fit.
    ridge
        The weight of ‖w‖² beside the mean squared error.

    Returns
    -------
    ndarray
        The weights w = (XᵀX + n·ridge·I)^−1 Xᵀy, one for each feature.

    Examples
    --------
    >>> ridge_in_features([[1, 0], [0, 2]], [1, 1], ridge=0.5).round(4).tolist()
    [0.5, 0.4]
    """
    features, target = _checked_features(features, target)
    penalty = len(features) * checked_ridge(ridge) * np.eye(features.shape[1])
    return np.linalg.solve(features.T @ features + penalty, features.T @ target)


def filtered_fit(gram: Array, target: Array, ridge: float) -> Array:
    """The ridge fit at the points, built by shrinking the target along each eigenvector.

    Parameters
    ----------
    gram
        The matrix G of k(x_a, x_b) for n points, not divided by n.
    target
        The n values y to fit.
    ridge
        The weight of ‖f‖² beside the mean squared error.

    Returns
    -------
    ndarray
        Σ l_i/(l_i + ridge)·⟨y,u_i⟩·u_i, with the eigenvalues l_i and eigenvectors u_i of G/n.

    Examples
    --------
    >>> filtered_fit([[2, 1], [1, 2]], [1, 0], ridge=0.5).round(4).tolist()
    [0.625, 0.125]
    """
    gram = _checked_gram(gram, target)
    values, vectors = np.linalg.eigh(gram / len(gram))
    return vectors @ (filter_weights(values, ridge) * (vectors.T @ target))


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
    >>> descent = free_minimiser([[1.0, 2.0]], [3.0], ridge=1)
    >>> descent.weights.round(4).tolist(), round(float(descent.outside[-1]), 4)
    ([0.5, 1.0], 0.0)
    """
    from scipy.linalg import orth  # SciPy is slow to import
    from scipy.optimize import minimize
    from scipy.special import expit

    features, target = _checked_features(features, target)
    ridge = checked_ridge(ridge)
    if loss not in ("squared", "logistic"):
        raise InputError(f"loss: must be squared or logistic, not {loss!r}")
    if loss == "logistic" and not np.all(abs(target) == 1):
        raise InputError("target: the logistic loss takes the labels −1 and 1")

    def objective(weights: Array) -> tuple[float, Array]:
        fit = features @ weights
        if loss == "squared":
            losses, slopes = (fit - target) ** 2, 2 * (fit - target)
        else:
            losses, slopes = np.logaddexp(0, -target * fit), -target * expit(-target * fit)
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


class Rademacher(NamedTuple):
    value: float
    standard_error: float
    #: The exact value lies between these: the trace bound over √2, and the trace bound.
    lower: float
    upper: float


def rademacher_complexity(
    gram: Array, radius: float = 1.0, draws: int = 2000, seed: int = 0
) -> Rademacher:
    """How well functions of bounded norm in the kernel's space can fit random signs.

    For a ball of radius B that is (B/n)·E √(σᵀGσ), where σ holds n random signs. It is estimated
    by Monte Carlo.

    Parameters
    ----------
    gram
        The matrix G of k(x_a, x_b), not divided by n.
    radius
        The largest norm B.
    draws
        How many σ to average over.
    seed
        Fixes the signs.

    Returns
    -------
    Rademacher
        A named tuple of the estimate `value`, its `standard_error`, and bounds on the exact value:
        `upper` is the trace bound (B/n)·√tr G, and `lower` is that over √2.

    Examples
    --------
    >>> complexity = rademacher_complexity(np.eye(4))
    >>> round(complexity.value, 4), round(complexity.lower, 4), round(complexity.upper, 4)
    (0.5, 0.3536, 0.5)
    """
    gram = _checked_gram(gram)
    if draws < 2 or not radius > 0:
        raise InputError("draws must be at least 2, and radius positive")
    n = len(gram)
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (draws, n))
    squares = np.einsum("ij,ij->i", signs @ gram, signs)
    if squares.min() < -1e-9 * n * abs(gram).max():
        raise InputError("gram: is not positive semidefinite")
    suprema = radius / n * np.sqrt(np.maximum(squares, 0))
    upper = float(trace_bound(np.trace(gram) / n, n, radius))
    error = float(suprema.std(ddof=1) / np.sqrt(draws))
    return Rademacher(float(suprema.mean()), error, upper / 2**0.5, upper)


def _checked_gram(gram: Array, target: Array | None = None) -> Array:
    gram = np.asarray(gram, dtype=float)
    if gram.ndim != 2 or gram.shape[0] != gram.shape[1] or not gram.size:
        raise InputError(f"gram: must be a square matrix, not of shape {gram.shape}")
    if not np.isfinite(gram).all() or abs(gram - gram.T).max() > 1e-6 * abs(gram).max():
        raise InputError("gram: must be finite and symmetric")
    if target is not None and (np.shape(target) != (len(gram),) or not np.isfinite(target).all()):
        raise InputError(f"target: must be {len(gram)} finite numbers")
    return gram


def _checked_features(features: Array, target: Array) -> tuple[Array, Array]:
    features, target = np.asarray(features, dtype=float), np.asarray(target, dtype=float)
    if features.ndim != 2 or not features.size or target.shape != (len(features),):
        raise InputError(
            f"features and target must have the shapes (n, dim) and (n,), not {features.shape} "
            f"and {target.shape}"
        )
    if not (np.isfinite(features).all() and np.isfinite(target).all()):
        raise InputError("features and target must be finite")
    return features, target
