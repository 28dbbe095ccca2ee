"""A guaranteed interval from both tails of the `chernoff` bound, inverted. See docs/data.md."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.tail_inequalities import largest_plausible, smallest_plausible
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.method import Interval, IntervalMethod


def chernoff_interval(
    values: Array,
    errors: Array | float,
    i: Array,
    n: float,
    delta: float,
    diagonal_bound: float,
    centred: bool = False,
    non_negative: bool = False,
) -> tuple[Array, Array]:
    """Limits on λ_i that hold with probability 1 − δ, for each i by itself."""
    scale, level, lost = diagonal_bound, delta / 2, 0.0
    if centred:
        # Features centred at their true mean are longer, and the sample's mean hides `lost`.
        scale, level = diagonal_bound * (2 if non_negative else 4), delta / 3
        lost = diagonal_bound * (1 + np.sqrt(-2 * np.log(level))) ** 2 / n
    lower = smallest_plausible((values - errors) / scale, n, level)
    upper = largest_plausible((values + errors + lost) / scale, i, n, level)
    return scale * lower, scale * upper


def _check(findings: Findings) -> None:
    if findings.no_guarantee:
        raise NotApplicable(findings.no_guarantee)
    if findings.kernel.diagonal_bound is None:
        raise NotApplicable(
            "No bound K on k(x,x) is known for this kernel; give diagonal_bound if one holds "
            "for the whole population."
        )


def _limits(findings: Findings, delta: float, i: Array, rows: float | None) -> Interval:
    moments, kernel = findings.moments, findings.kernel
    assert kernel.diagonal_bound is not None
    values, errors = moments.values[i - 1], moments.errors[i - 1] * (rows is None)
    kind = kernel.diagonal_bound, findings.center, kernel.non_negative
    return Interval(*chernoff_interval(values, errors, i, rows or moments.n, delta, *kind))


METHOD = IntervalMethod(_limits, _check)
