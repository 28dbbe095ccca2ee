"""The dense solver for a user's rows."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.limits import EXACT_ROWS
from kbpipe.base.matrices import (
    centre,
    refuse_past_dense_limit,
    rounding_error,
    semidefinite_defect,
)
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, Solver, from_vectors


def dense_decomposition(problem: Problem, may_give_up: bool = False) -> Decomposition:
    n = problem.n
    rows, owner, shares = _distinct_rows(problem)
    matrix = problem.kernel.entries(rows, rows)
    row_means = matrix @ shares
    defect = 0.0 if problem.kernel.trusted else semidefinite_defect(matrix, n)
    if problem.center:
        centre(matrix, shares)
    matrix *= np.sqrt(shares)
    matrix *= np.sqrt(shares)[:, None]
    values, vectors = _eigenpairs(matrix, problem)
    if len(rows) < n:
        # Each repeat of a row adds an eigenvalue that is exactly 0.
        vectors = (vectors / np.sqrt(n * shares)[:, None])[owner]
        vectors = np.pad(vectors, ((0, 0), (0, max(problem.components - len(values), 0))))
        if len(values) == len(rows):  # the zeros go before any noise below 0, which has no scores
            values = np.sort(np.pad(values, (0, n - len(rows))))[::-1]
    rounding = rounding_error(n, abs(values).max(), problem.diagonal.mean(), problem.roundings)
    errors = np.full(len(values), rounding + defect)
    found = from_vectors(
        problem, values, errors, rounding + defect, vectors, row_means[owner], "proved"
    )
    if defect > 10 * rounding:
        found.warnings.append(
            f"The matrix is symmetric and positive semidefinite only to within {defect:.2g}, as if "
            "it had been rounded; that is added to numerical_error."
        )
    return found


def _distinct_rows(problem: Problem) -> tuple[Array, Array, Array]:
    """Equal rows as one with a larger share, and for each row its place among those."""
    rows, n = problem.rows, problem.n
    if problem.kernel.trusted and not problem.every_vector and len(np.unique(rows[:, 0])) < 0.9 * n:
        records = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
        _, first, owner = np.unique(records, return_index=True, return_inverse=True)
        if len(first) < 0.9 * n:
            return rows[first], owner, np.bincount(owner) / n
    return rows, np.arange(n), np.full(n, 1 / n)


def _eigenpairs(matrix: Array, problem: Problem) -> tuple[Array, Array]:
    """Decreasing. Of a large matrix, only those that are needed."""
    size = len(matrix)
    if problem.every_vector or size <= max(EXACT_ROWS, problem.components):
        values, vectors = np.linalg.eigh(matrix)
    else:
        from scipy.linalg import eigh

        wanted = (size - problem.components, size - 1)
        values, vectors = eigh(
            matrix.T, subset_by_index=wanted, overwrite_a=True, check_finite=False
        )
    return values[::-1], vectors[:, ::-1]


def _turn(problem: Problem) -> float:
    """First for few rows, and before passes over the matrix for up to twice as many."""
    if problem.n <= EXACT_ROWS:
        return 0
    return 2 if problem.n <= 2 * EXACT_ROWS else np.inf


SOLVER = Solver(dense_decomposition, _turn, lambda problem: refuse_past_dense_limit(problem.n))
