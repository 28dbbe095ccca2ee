"""The dense solver for a user's rows."""

from contextlib import suppress

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import EXACT_ROWS
from kbpipe.base.matrices import refuse_past_dense_limit, rounding_error
from kbpipe.empirical.matrix import WholeMatrix, whole_matrix
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, Solver, from_vectors
from kbpipe.empirical.solvers.leading import Eigenpairs, leading_pairs

#: Up to this many rows, or this many for each pair wanted, LAPACK finds all pairs as quickly.
_ALL_PAIRS_ROWS, _ROWS_PER_PAIR = 800, 12


def dense_decomposition(problem: Problem, may_give_up: bool = False) -> Decomposition:
    n, given, weights = problem.n, problem.input_rounding, problem.units.shares
    rows, owner, shares = _distinct_rows(problem)
    whole = whole_matrix(problem.kernel, rows, problem.center, given, shares)
    if whole.indefinite and problem.every_vector:
        raise InputError("target: a ridge fit needs Euclidean distances, and these are not")
    matrix = _weighted(whole, shares)
    values, vectors, added = _eigenpairs(matrix, problem, problem.every_vector or whole.indefinite)
    if len(rows) < n:
        # Each repeat of a row adds an eigenvalue that is exactly 0.
        vectors = vectors[owner] * np.sqrt(weights / shares[owner])[:, None]
        vectors = np.pad(vectors, ((0, 0), (0, max(problem.components - len(values), 0))))
        if len(values) == len(rows):  # the zeros go before any noise below 0, which has no scores
            values = np.sort(np.pad(values, (0, n - len(rows))))[::-1]
    rounding = _rounding(problem, whole, values) + added
    error = rounding + whole.defect + given.norm
    # With a negative part, the sums over the spectrum are those of the positive part.
    diagonal = vectors**2 @ np.maximum(values, 0) / weights if whole.indefinite else None
    errors, row_means = np.full(len(values), error), whole.row_means[owner]
    found = from_vectors(problem, values, errors, error, vectors, row_means, "proved", diagonal)
    found.input_error = given.norm
    # The positive part's trace moves by at most the sum of Δ's singular values.
    found.trace_excess = found.trace_shortfall = (
        given.norm * n**0.5 if whole.indefinite else given.trace
    )
    _remark_on_rounding(problem, whole, found, rounding)
    _remark_on_definiteness(problem, whole, found)
    return found


def every_eigenvalue(problem: Problem) -> tuple[Array, float]:
    """All n, decreasing, and their error. Without vectors, they take far less time and room."""
    from scipy.linalg import eigvalsh

    rows, _, shares = _distinct_rows(problem)
    whole = whole_matrix(problem.kernel, rows, problem.center, problem.input_rounding, shares)
    values = eigvalsh(_weighted(whole, shares).T, overwrite_a=True, check_finite=False)
    error = _rounding(problem, whole, values) + whole.defect + problem.input_rounding.norm
    return np.sort(np.pad(values, (0, problem.n - len(rows))))[::-1], error


def _weighted(whole: WholeMatrix, shares: Array) -> Array:
    """In place."""
    matrix = whole.entries
    matrix *= np.sqrt(shares)
    matrix *= np.sqrt(shares)[:, None]
    return matrix


def _rounding(problem: Problem, whole: WholeMatrix, values: Array) -> float:
    scale = problem.mean_diagonal if problem.kernel.trusted else whole.scale
    return rounding_error(problem.n, abs(values).max(), scale, problem.roundings)


def _remark_on_rounding(
    problem: Problem, whole: WholeMatrix, found: Decomposition, arithmetic: float
) -> None:
    given = problem.input_rounding
    if whole.defect > 10 * arithmetic + given.norm:
        found.warnings.append(
            f"The matrix is symmetric and positive semidefinite only to within {whole.defect:.2g}, "
            "as if it had been rounded; that is added to numerical_error."
        )
    if given.norm:
        felt = given.norm > problem.tol * abs(found.values[: problem.top]).min()
        (found.warnings if felt else found.notes).append(
            f"Going by {given.source}, the matrix was rounded, which adds {given.norm:.2g} to "
            "numerical_error. Set rounding to 0 if it is exact."
        )


def _remark_on_definiteness(problem: Problem, whole: WholeMatrix, found: Decomposition) -> None:
    if whole.indefinite:
        values = found.values
        negative = -float(values[values < 0].sum())
        found.details |= {"negative_part": negative, "least_eigenvalue": float(values[-1])}
        found.no_guarantee = "The distances are not Euclidean, so no guarantee holds."
        found.warnings.append(
            f"The distances are not Euclidean: the negative eigenvalues sum to {-negative:.4g}, "
            f"{negative / (values[values > 0].sum() or np.inf):.1%} of the positive ones, and the "
            f"least is {values[-1]:.4g}. No guarantee holds, and shares, ranks and dimensions are "
            "those of the positive part."
        )
    elif whole.needs_centring and not problem.kernel.always_centred:
        found.no_guarantee = (
            "The matrix is positive semidefinite only after centring, so its diagonal bounds "
            "nothing. For a guarantee, give the distances to the kernel distances, with "
            "diagonal_bound."
        )


def _distinct_rows(problem: Problem) -> tuple[Array, Array, Array]:
    """Equal rows as one with a larger share, and for each row its place among those."""
    rows, n = problem.rows, problem.n
    if problem.kernel.trusted and not problem.every_vector and len(np.unique(rows[:, 0])) < 0.9 * n:
        records = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
        _, first, owner = np.unique(records, return_index=True, return_inverse=True)
        if len(first) < 0.9 * n:
            sums = np.bincount(owner, problem.units.weights)  # counts are exact
            return rows[first], owner, sums / sums.sum()
    return rows, np.arange(n), problem.units.shares


def _eigenpairs(matrix: Array, problem: Problem, every: bool) -> Eigenpairs:
    """Of a large matrix, only those that are needed. Each attempt spares the lower triangle."""
    size, count, diagonal = len(matrix), problem.components, np.diag(matrix).copy()
    # Where all could be had, the upper end keeps the further scores that it would use.
    ample = count + problem.top * (size <= EXACT_ROWS)
    if not every and size > max(_ALL_PAIRS_ROWS, _ROWS_PER_PAIR * ample):
        if found := leading_pairs(matrix, ample, problem.seed):
            return found
        np.fill_diagonal(matrix, diagonal)
    partial = not every and size > max(EXACT_ROWS, count)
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


def _turn(problem: Problem) -> float:
    """First for few rows, and before passes over the matrix for up to twice as many."""
    if problem.n <= EXACT_ROWS:
        return 0
    return 2 if problem.n <= 2 * EXACT_ROWS else np.inf


SOLVER = Solver(dense_decomposition, _turn, lambda problem: refuse_past_dense_limit(problem.n))
