"""Eigenvalues with relative accuracy, from the factor A = Ψ·diag(√λ). See docs/solvers.md."""

import numpy as np
from scipy.linalg import qr, svdvals

from kbpipe.base.arrays import EPS, TINY, Array
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.solvers.factor import Factor
from kbpipe.known.solvers.result import Eigenvalues


def graded_eigenvalues(kernel: Kernel, factor: Factor, n: int, top: int) -> Eigenvalues:
    spectrum = kernel.spectrum
    j = np.arange(1, factor.rows.shape[1] + 1)
    log_values = spectrum.log_values(j)
    scales = np.exp((log_values - log_values[0]) / 2)
    q, r, _ = qr((factor.rows * scales).T, mode="economic", pivoting=True, check_finite=False)
    singular = svdvals(r.T, check_finite=False)

    # Column j of Ψ carries the rounding of its recurrence or phase, and of the reductions.
    roundings = 16 + kernel.basis_roundings(j) + np.log2(n) + abs(log_values)
    column_sizes = np.maximum(np.linalg.norm(factor.rows, axis=0), 1.0)
    noise = EPS * factor.magnification * roundings * column_sizes * scales
    shift = _singular_shifts(q, singular, noise) + EPS * (16 + len(singular)) * singular

    first = float(spectrum.values(j[:1])[0])
    root = np.sqrt(first)
    singular, shift = root * singular, root * shift
    # TINY stands for whatever underflowed; it is not needed where the rank is exactly lower.
    rest = factor.dropped + (TINY if len(j) != spectrum.terms else 0.0)
    errors = shift * (2 * singular + shift) + factor.dropped + TINY
    return Eigenvalues(singular**2, errors, "graded", "estimated").resized(top, rest)


def _singular_shifts(q: Array, singular: Array, noise: Array) -> Array:
    """First-order movement of each singular value when column j of A moves by noise[j].

    It is ‖diag(noise)·v_i‖ for the right singular vector v_i = Q·y_i. The small entries of a
    computed y_i are noise, so its size is taken from the grading instead: a pivoted triangle has
    |y_ki| of at most about the ratio of the smaller of σ_i and σ_k to the larger.
    """
    spread = abs(q) * noise[:, None]
    largest = np.maximum(spread.max(axis=0), TINY)
    by_column = largest * np.linalg.norm(spread / largest, axis=0)
    sizes = np.maximum(singular, TINY)
    shares = np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes) * by_column
    largest = np.maximum(shares.max(axis=1), TINY)
    return largest * np.linalg.norm(shares / largest[:, None], axis=1)
