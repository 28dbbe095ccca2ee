"""Kernel ridge regression, as a filter on the spectrum.

The loss is the mean squared error plus ridge·‖f‖². scikit-learn sums the errors, so its `alpha`
is n·ridge.
"""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.filter import checked_ridge, filter_weights


def checked_gram(gram: Array, target: Array | None = None) -> Array:
    gram = np.asarray(gram, dtype=float)
    if gram.ndim != 2 or gram.shape[0] != gram.shape[1] or not gram.size:
        raise InputError(f"gram: must be a square matrix, not of shape {gram.shape}")
    if not np.isfinite(gram).all() or abs(gram - gram.T).max() > 1e-6 * abs(gram).max():
        raise InputError("gram: must be finite and symmetric")
    if target is not None and (np.shape(target) != (len(gram),) or not np.isfinite(target).all()):
        raise InputError(f"target: must be {len(gram)} finite numbers")
    return gram


def checked_features(features: Array, target: Array) -> tuple[Array, Array]:
    features, target = np.asarray(features, dtype=float), np.asarray(target, dtype=float)
    if features.ndim != 2 or not features.size or target.shape != (len(features),):
        raise InputError(
            f"features and target must have the shapes (n, dim) and (n,), not {features.shape} "
            f"and {target.shape}"
        )
    if not (np.isfinite(features).all() and np.isfinite(target).all()):
        raise InputError("features and target must be finite")
    return features, target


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
    gram = checked_gram(gram, target)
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
    features, target = checked_features(features, target)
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
    gram = checked_gram(gram, target)
    values, vectors = np.linalg.eigh(gram / len(gram))
    return vectors @ (filter_weights(values, ridge) * (vectors.T @ target))
