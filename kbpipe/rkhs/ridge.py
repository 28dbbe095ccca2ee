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
    """α = (G + n·ridge·I)^−1 y for the unnormalised Gram matrix; the fit is Σ α_a k(x_a, ·)."""
    gram = checked_gram(gram, target)
    return np.linalg.solve(gram + len(gram) * checked_ridge(ridge) * np.eye(len(gram)), target)


def ridge_in_features(features: Array, target: Array, ridge: float) -> Array:
    """The primal solution w = (XᵀX + n·ridge·I)^−1 Xᵀy."""
    features, target = checked_features(features, target)
    penalty = len(features) * checked_ridge(ridge) * np.eye(features.shape[1])
    return np.linalg.solve(features.T @ features + penalty, features.T @ target)


def filtered_fit(gram: Array, target: Array, ridge: float) -> Array:
    """The fit at the points, as Σ l_i/(l_i + ridge)·⟨y,u_i⟩·u_i."""
    gram = checked_gram(gram, target)
    values, vectors = np.linalg.eigh(gram / len(gram))
    return vectors @ (filter_weights(values, ridge) * (vectors.T @ target))
