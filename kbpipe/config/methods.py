"""The registries of solvers and of guaranteed intervals for a user's rows.

Each name is a module that is loaded only when it is used, so that the config needs no NumPy.
"""

import math
from typing import NamedTuple

from kbpipe.base.limits import SPLIT_INDEX


class SolverEntry(NamedTuple):
    """The module empirical/solvers/<name>.py defines SOLVER."""

    #: Whether it works on the whole n×n matrix, as a target or a given matrix needs.
    whole_matrix: bool = False


class IntervalEntry(NamedTuple):
    """Its module defines `gather`, whose result has `ends`. See `empirical.findings.Evidence`."""

    #: Within kbpipe.empirical.intervals.
    module: str
    #: Under `auto`, the methods that apply share δ in proportion to this.
    weight: float = 1.0
    #: The last i that it serves. Past it, the other methods share all of δ.
    last_index: float = math.inf


DATA_SOLVERS = {
    "dense": SolverEntry(whole_matrix=True),
    "features": SolverEntry(),
    "cholesky": SolverEntry(),
    "krylov": SolverEntry(),
}
INTERVALS = {
    "split": IntervalEntry("split.interval", weight=9, last_index=SPLIT_INDEX),
    "chernoff": IntervalEntry("chernoff"),
}


def solver_module(name: str) -> str:
    return f"kbpipe.empirical.solvers.{name}"


def interval_module(name: str) -> str:
    return f"kbpipe.empirical.intervals.{INTERVALS[name].module}"
