"""The choice of solver for a user's rows."""

import math
from contextlib import suppress
from importlib import import_module

import numpy as np

from kbpipe.base.errors import NotApplicable
from kbpipe.config.methods import DATA_SOLVERS, solver_module
from kbpipe.empirical.matrix import whole_matrix
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, Solver, TooSlow

_ROWS_CHECKED = 1000


def decompose(problem: Problem, choice: str = "auto") -> tuple[str, Decomposition]:
    """The name of the solver that finished, and what it found."""
    waiting = _candidates(problem, choice)
    failure = 0.0
    while True:
        name, solver = waiting.pop(0)
        failure += solver.failure
        if not DATA_SOLVERS[name].whole_matrix:
            check_on_some_rows(problem)
        with suppress(TooSlow):
            found = solver.decompose(problem, bool(waiting))
            found.failure = max(found.failure, failure)
            found.warnings += missed_tolerance(problem, found)
            return name, found


def check_on_some_rows(problem: Problem) -> None:
    """Refuses a user's kernel that is not symmetric and positive semidefinite on them."""
    if not problem.kernel.trusted:
        rows = problem.rows[:: problem.n // _ROWS_CHECKED + 1]
        whole_matrix(problem.kernel, rows, False, problem.input_rounding)


def _candidates(problem: Problem, choice: str) -> list[tuple[str, Solver]]:
    whole = problem.every_vector or problem.kernel.is_matrix
    names = [name for name, entry in DATA_SOLVERS.items() if entry.whole_matrix or not whole]
    able, refusals = [], []
    for name in names if choice == "auto" else [choice]:
        solver: Solver = import_module(solver_module(name)).SOLVER
        try:
            solver.check(problem)
        except NotApplicable as reason:
            refusals.append(reason)
        else:
            able.append((name, solver))
    if not able:
        raise refusals[0]
    able.sort(key=lambda pair: pair[1].turn(problem))
    return [pair for pair in able if pair[1].turn(problem) < math.inf] or able[:1]


def missed_tolerance(problem: Problem, found: Decomposition) -> list[str]:
    loose = (found.errors > problem.tol * found.values)[: problem.top]
    if not (found.limited_by and loose.any()):
        return []
    cause = f"raise {found.limited_by}"
    if found.limited_by == "rounding":
        cause = "they are at the level of rounding"
    return [
        f"tol = {problem.tol:g} was not reached for {loose.sum()} eigenvalues, from "
        f"i = {np.argmax(loose) + 1}; {cause}. numerical_error shows what was reached."
    ]
