"""The leading eigenpairs of a matrix in memory, with a proof. See docs/solvers.md."""

from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array

#: Steps between two looks at the residuals.
_STRIDE = 16
#: Past this share of the rows as steps, LAPACK would have been as quick.
_MOST_STEPS = 0.35


class Eigenpairs(NamedTuple):
    #: Decreasing.
    values: Array
    vectors: Array
    #: What the method adds to the rounding of a dense solver.
    error: float = 0.0


def leading_pairs(matrix: Array, count: int, seed: int) -> Eigenpairs | None:
    """None if they can't be proved. Only the strict lower triangle is left as it was."""
    from scipy.linalg.blas import dsymm

    # LAPACK's lower triangle of this view is the matrix's upper one.
    view = np.asfortranarray(matrix.T)
    found = _lanczos(view, count + 1, np.random.default_rng(seed))
    if found is None:
        return None
    values, vectors, following = found.values[:-1], found.vectors[:, :-1], found.values[-1]
    norm = abs(values).max()
    residual = np.linalg.norm(dsymm(1.0, view, vectors, lower=True) - vectors * values)
    skew = np.linalg.norm(vectors.T @ vectors - np.eye(count))
    # What the test's own rounding may hide. A gap below the last value takes that up for free.
    slack, last = EPS * len(view) * norm, values[-1]
    ceiling = max(last - slack, max(following, 0) + slack)
    if not _rest_is_below(view, values, vectors, ceiling):
        return None
    return Eigenpairs(values, vectors, float(residual + 2 * skew * norm + ceiling + slack - last))


def _rest_is_below(view: Array, values: Array, vectors: Array, ceiling: float) -> bool:
    """Whether ceiling·I − (A − VΘVᵀ) has a Cholesky factor, so that no eigenvalue was missed."""
    from scipy.linalg.blas import dsyrk
    from scipy.linalg.lapack import dpotrf

    factor = vectors * np.sqrt(np.maximum(values, 0))
    rest = dsyrk(1.0, factor, beta=-1.0, c=view, lower=True, overwrite_c=True)
    rest[np.diag_indices_from(rest)] += ceiling
    return bool(dpotrf(rest, lower=True, clean=False, overwrite_a=True)[1] == 0)


def _lanczos(view: Array, count: int, generator: np.random.Generator) -> Eigenpairs | None:
    """Until the residuals are rounding. Each new vector is made orthogonal to all the others."""
    from scipy.linalg import eigh_tridiagonal
    from scipy.linalg.blas import dsymv

    size, most = len(view), int(_MOST_STEPS * len(view))
    basis, diagonal, beside = np.empty((most, size)), np.zeros(most), np.zeros(most)
    vector, norm, look = generator.standard_normal(size), 0.0, 3 * count // 2
    for step in range(most):
        basis[step] = vector / np.linalg.norm(vector)
        known = basis[: step + 1]
        vector = dsymv(1.0, view, known[-1], lower=True)
        diagonal[step], norm = vector @ known[-1], max(norm, float(np.linalg.norm(vector)))
        vector = _outside(_outside(vector, known[-2:]), known)
        beside[step] = np.linalg.norm(vector)
        if beside[step] <= 8 * EPS * norm:  # the space is invariant, so start afresh beside it
            beside[step], vector = 0.0, _outside(generator.standard_normal(size), known)
        if beside[step] <= 1e-8 * norm:
            vector = _outside(vector, known)
        if step == look:
            values, axes = eigh_tridiagonal(diagonal[: step + 1], beside[:step])
            values, axes = values[::-1][:count], axes[:, ::-1][:, :count]
            if beside[step] * abs(axes[-1]).max() <= 16 * EPS * norm:
                return Eigenpairs(values, known.T @ axes)
            look += max(_STRIDE, step // 6)
    return None


def _outside(vector: Array, basis: Array) -> Array:
    """By SciPy's BLAS too: its threads and NumPy's would wait for each other at every step."""
    from scipy.linalg.blas import dgemv

    along = dgemv(1.0, basis.T, vector, trans=True)
    return np.asarray(dgemv(-1.0, basis.T, along, beta=1.0, y=vector))
