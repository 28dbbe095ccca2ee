"""The guaranteed interval: the methods that apply share δ, and each side is the best of them."""

from importlib import import_module
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.config.methods import INTERVALS, interval_module
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.method import Interval, IntervalMethod
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem


def _method(name: str) -> IntervalMethod:
    method: IntervalMethod = import_module(interval_module(name)).METHOD
    return method


def gather_evidence(choice: str, problem: Problem, found: Decomposition) -> dict[str, Any]:
    names = INTERVALS if choice == "auto" else [choice]
    if found.no_guarantee:
        return {}
    return {name: _method(name).gather(problem, found) for name in names}


class Guaranteed:
    """`methods` are those that apply, and `skipped` has the reason for each of the others."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self.methods: list[str] = []
        self.skipped: dict[str, str] = {}
        for name in findings.evidence:
            try:
                _method(name).check(findings)
            except NotApplicable as reason:
                self.skipped[name] = str(reason)
            else:
                self.methods.append(name)

    def ends(self, delta: float, i: Array, rows: float | None = None) -> Interval:
        reaches = {name: _method(name).last_index for name in self.methods}
        lower, upper = np.full((2, len(i)), np.nan)
        start = 0.0
        for stop in sorted(set(reaches.values())):
            own, serving = (i > start) & (i <= stop), [m for m in reaches if reaches[m] >= stop]
            total, start = sum(INTERVALS[name].weight for name in serving), stop
            for name in serving if own.any() else ():
                share = delta * INTERVALS[name].weight / total
                found = _method(name).ends(self._findings, share, i[own], rows)
                lower[own] = np.fmax(lower[own], found.lower)
                upper[own] = np.fmin(upper[own], found.upper)
        # Where no method serves, what is true of every spectrum still holds.
        bound = self._findings.kernel.diagonal_bound or np.nan
        return Interval(np.fmax(lower, 0), np.where(np.isnan(upper), bound / i, upper))
