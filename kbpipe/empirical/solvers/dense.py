"""The dense solver: the whole matrix in memory, and all its eigenpairs or the leading ones."""

from contextlib import nullcontext, suppress
from importlib import import_module
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import ALL_PAIRS_ROWS, EXACT_ROWS
from kbpipe.base.matrices import refuse_past_dense_limit, rounding_error
from kbpipe.base.workers import workers
from kbpipe.empirical.matrix import WholeMatrix, whole_matrix
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem, Solver, from_vectors

#: Up to this many rows for each pair wanted, LAPACK finds all pairs as quickly.
_ROWS_PER_PAIR = 12
#: Lanczos takes about as many steps for a few pairs as for this many more.
_SPARE_PAIRS = 12
#: Lanczos steps between two looks at the residuals.
_STRIDE = 16
#: Past this share of the rows as steps, LAPACK would have been as quick.
_MOST_STEPS = 0.35


class Eigenpairs(NamedTuple):
    #: Decreasing.
    values: Array
    vectors: Array
    #: What the method adds to the rounding of a dense solver.
    error: float = 0.0


def dense_eigensystem(sample: Sample, may_give_up: bool = False) -> Eigensystem:
    n, given, weights = sample.n, sample.input_rounding, sample.units.shares
    rows, owner, shares = _distinct_rows(sample)
    whole = whole_matrix(sample.kernel, rows, sample.center, given, shares)
    if whole.indefinite and sample.has_target:
        raise InputError("target: a ridge fit needs Euclidean distances, and these are not")
    matrix = _weighted(whole, shares)
    values, vectors, added = _eigenpairs(matrix, sample, sample.has_target or whole.indefinite)
    if len(rows) < n:
        # Each repeat of a row adds an eigenvalue that is exactly 0.
        vectors = vectors[owner] * np.sqrt(weights / shares[owner])[:, None]
        if len(values) == len(rows):  # the zeros go before any noise below 0, which has no scores
            vectors = np.pad(vectors, ((0, 0), (0, max(sample.components - len(values), 0))))
            values = np.sort(np.pad(values, (0, n - len(rows))))[::-1]
    rounding = _rounding(sample, whole, values) + added
    error = rounding + whole.defect + given.norm
    # With a negative part, the sums over the spectrum are those of the positive part.
    diagonal = vectors**2 @ np.maximum(values, 0) / weights if whole.indefinite else None
    errors, row_means = np.full(len(values), error), whole.row_means[owner]
    system = from_vectors(sample, values, errors, error, vectors, row_means, "proved", diagonal)
    system.input_error = given.norm
    # The positive part's trace moves by at most the sum of Δ's singular values.
    system.trace_excess = system.trace_shortfall = (
        given.norm * n**0.5 if whole.indefinite else given.trace
    )
    _remark_on_rounding(whole, system, rounding)
    _remark_on_definiteness(whole, system)
    return system


def every_eigenvalue(sample: Sample) -> tuple[Array, float]:
    """All n, decreasing, and their error. Without vectors, they take far less time and room."""
    from scipy.linalg import eigvalsh

    rows, _, shares = _distinct_rows(sample)
    whole = whole_matrix(sample.kernel, rows, sample.center, sample.input_rounding, shares)
    values = eigvalsh(_weighted(whole, shares).T, overwrite_a=True, check_finite=False)
    error = _rounding(sample, whole, values) + whole.defect + sample.input_rounding.norm
    return np.sort(np.pad(values, (0, sample.n - len(rows))))[::-1], error


def _weighted(whole: WholeMatrix, shares: Array) -> Array:
    """In place."""
    matrix = whole.entries
    matrix *= np.sqrt(shares)
    matrix *= np.sqrt(shares)[:, None]
    return matrix


def _rounding(sample: Sample, whole: WholeMatrix, values: Array) -> float:
    return dense_rounding(sample, abs(values).max(), None if sample.kernel.trusted else whole.scale)


def dense_rounding(sample: Sample, norm: float, scale: float | None = None) -> float:
    """For a matrix of this norm. The scale of its entries is by default the mean of k(x,x)."""
    scale = sample.mean_diagonal if scale is None else scale
    return rounding_error(sample.n, norm, scale, sample.roundings)


def _remark_on_rounding(whole: WholeMatrix, system: Eigensystem, arithmetic: float) -> None:
    sample, given = system.sample, system.sample.input_rounding
    if whole.defect > 10 * arithmetic + given.norm:
        system.warnings.append(
            f"The matrix is symmetric and positive semidefinite only to within {whole.defect:.2g}, "
            "as if it had been rounded; that is added to numerical_error."
        )
    if given.norm:
        felt = given.norm > sample.request.tol * abs(system.values[: sample.top]).min()
        (system.warnings if felt else system.notes).append(
            f"Going by {given.source}, the matrix was rounded, which adds {given.norm:.2g} to "
            "numerical_error. Set rounding to 0 if it is exact."
        )


def _remark_on_definiteness(whole: WholeMatrix, system: Eigensystem) -> None:
    if whole.indefinite:
        values = system.values
        negative = -float(values[values < 0].sum())
        system.details |= {"negative_part": negative, "least_eigenvalue": float(values[-1])}
        system.no_guarantee = "The distances are not Euclidean, so no guarantee holds."
        system.warnings.append(
            f"The distances are not Euclidean: the negative eigenvalues sum to {-negative:.4g}, "
            f"{negative / (values[values > 0].sum() or np.inf):.1%} of the positive ones, and the "
            f"least is {values[-1]:.4g}. No guarantee holds, and shares, ranks and dimensions are "
            "those of the positive part."
        )
    elif whole.needs_centring and not system.sample.kernel.always_centred:
        system.no_guarantee = (
            "The matrix is positive semidefinite only after centring, so its diagonal bounds "
            "nothing. For a guarantee, give the distances to the kernel distances, with "
            "diagonal_bound."
        )


def _distinct_rows(sample: Sample) -> tuple[Array, Array, Array]:
    """Equal rows as one with a larger share, and for each row its place among those."""
    rows, n = sample.rows, sample.n
    if sample.kernel.trusted and not sample.has_target and len(np.unique(rows[:, 0])) < 0.9 * n:
        records = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
        _, first, owner = np.unique(records, return_index=True, return_inverse=True)
        if len(first) < 0.9 * n:
            sums = np.bincount(owner, sample.units.weights)  # counts are exact
            return rows[first], owner, sums / sums.sum()
    return rows, np.arange(n), sample.units.shares


def _eigenpairs(matrix: Array, sample: Sample, every: bool) -> Eigenpairs:
    """Of a large matrix, only those that are needed. Each attempt spares the lower triangle."""
    size, count, diagonal = len(matrix), sample.components, np.diag(matrix).copy()
    # Where all could be had, the upper end keeps the further scores that it would use.
    ample = count + sample.top * (size <= EXACT_ROWS)
    least = max(ALL_PAIRS_ROWS, _ROWS_PER_PAIR * ample)
    if not sample.for_intervals:
        count = ample = sample.top
        least = _ROWS_PER_PAIR * (count + _SPARE_PAIRS)
    if not every and size > least:
        import_module("scipy.linalg")  # so that `workers` finds its BLAS

        # Each step of a small one is over before a second thread has woken up.
        with workers() if size <= ALL_PAIRS_ROWS else nullcontext():
            if pairs := leading_pairs(matrix, ample, sample.request.seed):
                return pairs
        np.fill_diagonal(matrix, diagonal)
    partial = not every and size > max(EXACT_ROWS if sample.for_intervals else 4 * count, count)
    if partial:
        from scipy.linalg import eigh

        for row in range(size):
            matrix[row, row:] = matrix[row:, row]
        wanted = (size - count, size - 1)
        with suppress(np.linalg.LinAlgError):
            values, vectors = eigh(
                matrix.T, subset_by_index=wanted, overwrite_a=True, check_finite=False
            )
            if len(values) == count:
                return Eigenpairs(values[::-1], vectors[:, ::-1])
        np.fill_diagonal(matrix, diagonal)  # LAPACK can't cut through a cluster of ties
    values, vectors = np.linalg.eigh(matrix, UPLO="L")
    if partial:
        return Eigenpairs(values[::-1][:count], vectors[:, ::-1][:, :count].copy())
    return Eigenpairs(values[::-1], vectors[:, ::-1])


def leading_pairs(matrix: Array, count: int, seed: int) -> Eigenpairs | None:
    """With a proof, or None. Only the strict lower triangle is left as it was."""
    from scipy.linalg.blas import dsymm

    # LAPACK's lower triangle of this view is the matrix's upper one.
    view = np.asfortranarray(matrix.T)
    pairs = _lanczos(view, count + 1, np.random.default_rng(seed))
    if pairs is None:
        return None
    values, vectors, following = pairs.values[:-1], pairs.vectors[:, :-1], pairs.values[-1]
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


def _turn(sample: Sample) -> float:
    """First for few rows, and before passes over the matrix for up to twice as many."""
    if sample.n <= EXACT_ROWS:
        return 0
    return 2 if sample.n <= 2 * EXACT_ROWS or sample.has_target else np.inf


SOLVER = Solver(dense_eigensystem, _turn, lambda sample: refuse_past_dense_limit(sample.n))
