"""The dense solver for a user's rows."""

import numpy as np

from kbpipe.base.limits import EXACT_ROWS
from kbpipe.base.matrices import (
    centre,
    refuse_past_dense_limit,
    rounding_error,
    semidefinite_defect,
)
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, from_vectors


def exact_decomposition(problem: Problem, every_vector: bool = False) -> Decomposition:
    n = problem.n
    refuse_past_dense_limit(n)
    matrix = problem.kernel(problem.rows, problem.rows)
    row_means = matrix.mean(axis=1)
    matrix /= n
    defect = 0.0 if problem.kernel.trusted else semidefinite_defect(matrix)
    if problem.center:
        centre(matrix)
    if every_vector or n <= EXACT_ROWS:
        values, vectors = np.linalg.eigh(matrix)
    else:
        from scipy.linalg import eigh

        wanted = (n - problem.components, n - 1)
        values, vectors = eigh(
            matrix.T, subset_by_index=wanted, overwrite_a=True, check_finite=False
        )
    rounding = rounding_error(
        n, abs(values).max(), problem.diagonal.mean(), problem.kernel.roundings
    )
    errors = np.full(len(values), rounding + defect)
    found = from_vectors(
        problem,
        values[::-1],
        errors,
        rounding + defect,
        vectors[:, ::-1],
        row_means,
        "dense",
        "proved",
    )
    if defect > 10 * rounding:
        found.warnings.append(
            f"The matrix is symmetric and positive semidefinite only to within {defect:.2g}, as if "
            "it had been rounded; that is added to numerical_error."
        )
    return found
