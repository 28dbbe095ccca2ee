"""The contract of a guaranteed interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from kbpipe.base.arrays import Array
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem

NO_BOUND = (
    "No bound K on k(x,x) is known for this kernel; give diagonal_bound if one holds for the whole "
    "population."
)


class Interval(NamedTuple):
    """NaN where a side is unknown."""

    lower: Array
    upper: Array


@dataclass(frozen=True)
class IntervalMethod:
    #: (findings, δ, i, rows) → ends for λ_i that hold with probability 1 − δ, each i by itself.
    #: With `rows`, they are instead those to expect from a sample of that size.
    ends: Callable[[Findings, float, Array, float | None], Interval]
    #: Raises NotApplicable with the reason, where the findings lack what the method needs.
    check: Callable[[Findings], None] = lambda findings: None
    #: What it needs from the rows beyond the moments, as a record that is cached before δ enters.
    gather: Callable[[Problem, Decomposition], Any] = lambda problem, found: None
    #: The last i that it serves. Past it, the other methods share all of δ.
    last_index: float = math.inf
