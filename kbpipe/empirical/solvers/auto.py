"""The choice of solver for a user's rows."""

import math
from contextlib import suppress
from importlib import import_module

from kbpipe.base.errors import NotApplicable
from kbpipe.config.methods import DATA_SOLVERS, solver_module
from kbpipe.empirical.matrix import whole_matrix
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem, Solver, TooSlow

_ROWS_CHECKED = 1000


def decompose(sample: Sample) -> Eigensystem:
    """By the first of the solvers that doesn't give up."""
    waiting = _candidates(sample, sample.request.solver)
    failure = 0.0
    while True:
        name, solver = waiting.pop(0)
        failure += solver.failure
        if not DATA_SOLVERS[name].whole_matrix:
            check_on_some_rows(sample)
        with suppress(TooSlow):
            system = solver.decompose(sample, bool(waiting))
            system.solver, system.failure = name, max(system.failure, failure)
            return system


def check_on_some_rows(sample: Sample) -> None:
    """Refuses a user's kernel that is not symmetric and positive semidefinite on them."""
    if not sample.kernel.trusted:
        rows = sample.rows[:: sample.n // _ROWS_CHECKED + 1]
        whole_matrix(sample.kernel, rows, False, sample.input_rounding)


def _candidates(sample: Sample, choice: str) -> list[tuple[str, Solver]]:
    whole = sample.has_target or sample.kernel.is_matrix
    names = [name for name, entry in DATA_SOLVERS.items() if entry.whole_matrix or not whole]
    able, refusals = [], []
    for name in names if choice == "auto" else [choice]:
        solver: Solver = import_module(solver_module(name)).SOLVER
        try:
            solver.check(sample)
        except NotApplicable as reason:
            refusals.append(reason)
        else:
            able.append((name, solver))
    if not able:
        raise refusals[0]
    able.sort(key=lambda pair: pair[1].turn(sample))
    return [pair for pair in able if pair[1].turn(sample) < math.inf] or able[:1]
