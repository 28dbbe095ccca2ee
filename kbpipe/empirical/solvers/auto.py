"""The choice of solver for a user's rows."""

import numpy as np

from kbpipe.base import limits
from kbpipe.base.errors import InputError
from kbpipe.base.matrices import semidefinite_defect
from kbpipe.empirical.solvers.cholesky import TooSlow, cholesky_decomposition
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem
from kbpipe.empirical.solvers.dense import exact_decomposition
from kbpipe.empirical.solvers.krylov import krylov_decomposition

_ROWS_CHECKED = 1000


def decompose(problem: Problem, solver: str, max_rank: int, max_passes: int) -> Decomposition:
    if solver == "dense" or (solver == "auto" and problem.n <= limits.EXACT_ROWS):
        return exact_decomposition(problem)
    if not problem.kernel.trusted:
        rows = problem.rows[:: problem.n // _ROWS_CHECKED + 1]
        semidefinite_defect(problem.kernel(rows, rows) / len(rows))
    found = _approximate(problem, solver, max_rank, max_passes)
    reason = found.details.pop("limited_by", None)
    loose = (found.errors > problem.tol * found.values)[: problem.top]
    if reason and loose.any():
        cause = "they are at the level of rounding" if reason == "rounding" else f"raise {reason}"
        found.warnings.append(
            f"tol = {problem.tol:g} was not reached for {loose.sum()} eigenvalues, from "
            f"i = {np.argmax(loose) + 1}; {cause}. numerical_error shows what was reached."
        )
    return found


def _approximate(problem: Problem, solver: str, max_rank: int, max_passes: int) -> Decomposition:
    passes_fit = problem.n * problem.components <= limits.KRYLOV_ENTRIES
    if solver == "krylov":
        if not passes_fit:
            raise InputError(
                f"solver: krylov needs rows × (top + {limits.NEIGHBOURS}) "
                f"≤ {limits.KRYLOV_ENTRIES:,}"
            )
        return krylov_decomposition(problem, max_passes)
    try:
        return cholesky_decomposition(
            problem, max_rank, may_give_up=solver == "auto" and passes_fit
        )
    except TooSlow:
        pass  # leaving the handler frees the factor
    if problem.n <= 2 * limits.EXACT_ROWS:
        return exact_decomposition(problem)
    return krylov_decomposition(problem, max_passes)
