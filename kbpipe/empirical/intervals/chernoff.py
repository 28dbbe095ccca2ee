"""A guaranteed interval from both tails of the `chernoff` bound. See docs/guaranteed.md."""

from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.tail_inequalities import largest_plausible, smallest_plausible
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.method import NO_BOUND, Interval, IntervalMethod
from kbpipe.empirical.pilot import held_out_batches
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem
from kbpipe.empirical.solvers.envelope import envelope
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS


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
    """Ends for λ_i that hold with probability 1 − δ, for each i by itself."""
    scale, level, lost = diagonal_bound, delta / 2, 0.0
    if centred:
        # Features centred at their true mean are longer, and the sample's mean hides `lost`.
        scale, level = diagonal_bound * (2 if non_negative else 4), delta / 3
        lost = diagonal_bound * (1 + np.sqrt(-2 * np.log(level))) ** 2 / n
    lower = smallest_plausible((values - errors) / scale, n, level)
    upper = largest_plausible((values + errors + lost) / scale, i, n, level)
    return scale * lower, scale * upper


@dataclass(frozen=True)
class HeldOutValues:
    """The eigenvalues of the m units outside the pilot lie within `error` above `values`."""

    m: int
    values: Array
    error: float


def _gather(problem: Problem, found: Decomposition) -> HeldOutValues | None:
    """A kernel that was tuned on the pilot is fixed only for the other rows."""
    if not problem.tuned_on_pilot:
        return None
    batches, m = held_out_batches(problem.units, problem.seed, BLOCK_ROWS)
    count, tail, error, _ = envelope(problem, found, 4 * problem.components)
    gram, mean = np.zeros((count, count)), np.zeros(count)
    for batch in batches:
        scores = found.training_scores(batch.rows)[0][:, :count]
        shares = batch.shared_out(np.full(batch.count, 1 / m))
        gram += (scores.T * shares) @ scores
        mean += shares @ scores
    values = np.linalg.eigvalsh(gram - np.outer(mean, mean) * problem.center)[::-1]
    values, scale = np.pad(values, (0, problem.top)), problem.units.count / m
    return HeldOutValues(
        m, values - scale * found.rounding, scale * (tail + error + 2 * found.rounding)
    )


def _check(findings: Findings) -> None:
    if findings.kernel.diagonal_bound is None:
        raise NotApplicable(NO_BOUND)


def _ends(findings: Findings, delta: float, i: Array, rows: float | None) -> Interval:
    moments, kernel = findings.moments, findings.kernel
    assert kernel.diagonal_bound is not None
    own: HeldOutValues | None = findings.evidence["chernoff"]
    values, errors, units = moments.values[i - 1], moments.errors[i - 1], float(moments.units)
    if rows is not None:
        errors, units = 0 * errors, max(rows * (own.m if own else units) / moments.n, 1)
    elif own:
        values, errors, units = own.values[i - 1] + own.error / 2, 0 * errors + own.error / 2, own.m
    kind = kernel.diagonal_bound, findings.center, kernel.non_negative
    return Interval(*chernoff_interval(values, errors, i, units, delta, *kind))


METHOD = IntervalMethod(_ends, _check, _gather)
