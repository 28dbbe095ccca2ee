"""The registries of solvers and of guaranteed intervals for a user's rows.

Each name is a module that is loaded only when it is used, so that the config needs no NumPy.
"""

from typing import NamedTuple


class SolverEntry(NamedTuple):
    """The module empirical/solvers/<name>.py defines SOLVER."""

    #: Whether it works on the whole n×n matrix, as a target or a given matrix needs.
    whole_matrix: bool = False


class IntervalEntry(NamedTuple):
    """The module empirical/intervals/<name>.py defines METHOD."""

    #: Under `auto`, the methods that apply share δ in proportion to this.
    weight: float = 1.0


DATA_SOLVERS = {
    "dense": SolverEntry(whole_matrix=True),
    "features": SolverEntry(),
    "cholesky": SolverEntry(),
    "krylov": SolverEntry(),
}
INTERVALS = {
    "split": IntervalEntry(weight=9),
    "chernoff": IntervalEntry(),
}


def solver_module(name: str) -> str:
    return f"kbpipe.empirical.solvers.{name}"


def interval_module(name: str) -> str:
    return f"kbpipe.empirical.intervals.{name}"
