"""A guaranteed interval from both tails of the `chernoff` bound. See docs/guaranteed.md."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.tail_inequalities import largest_plausible, smallest_plausible
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.certificate import second_moments
from kbpipe.empirical.solvers.eigensystem import Eigensystem, envelope
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import held_out_batches

NO_BOUND = (
    "No bound K on k(x,x) is known for this kernel; give diagonal_bound if one holds for the whole "
    "population."
)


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

    @classmethod
    def of(cls, matrix: Array, m: int, units: int, top: int, rounding: float, error: float) -> Self:
        """From the second moments of their scores. The two errors are those of all the `units`."""
        values, scale = np.pad(np.linalg.eigvalsh(matrix)[::-1], (0, top)), units / m
        return cls(m, values - scale * rounding, scale * (error + 2 * rounding))


@dataclass(frozen=True)
class ChernoffEvidence:
    diagonal_bound: float
    centred: bool
    non_negative: bool
    #: A kernel that was tuned on the pilot is fixed only for the other units.
    held_out: HeldOutValues | None

    def ends(
        self, moments: Moments, delta: float, i: Array, rows: float | None
    ) -> tuple[Array, Array]:
        held = self.held_out
        values, errors, units = moments.values[i - 1], moments.errors[i - 1], float(moments.units)
        if rows is not None:
            errors, units = 0 * errors, max(rows * (held.m if held else units) / moments.n, 1)
        elif held:
            values, errors = held.values[i - 1] + held.error / 2, np.full(len(i), held.error / 2)
            units = held.m
        return chernoff_interval(
            values, errors, i, units, delta, self.diagonal_bound, self.centred, self.non_negative
        )


def chernoff_evidence(
    sample: Sample, held_out: Callable[[], HeldOutValues]
) -> ChernoffEvidence | str:
    if (bound := sample.diagonal_bound) is None:
        return NO_BOUND
    held = held_out() if sample.tuned_on_pilot else None
    return ChernoffEvidence(bound, sample.center, sample.kernel.non_negative, held)


def gather(system: Eigensystem) -> ChernoffEvidence | str:
    return chernoff_evidence(system.sample, partial(_held_out_values, system))


def _held_out_values(system: Eigensystem) -> HeldOutValues:
    sample = system.sample
    batches, m = held_out_batches(sample.units, sample.request.seed, BLOCK_ROWS)
    count, tail, error, _ = envelope(system, 4 * sample.components)
    gram, mean = np.zeros((count, count)), np.zeros(count)
    for batch in batches:
        scores = system.training_scores(batch.rows)[0][:, :count]
        shares = batch.shared_out(np.full(batch.count, 1 / m))
        gram += (scores.T * shares) @ scores
        mean += shares @ scores
    matrix = second_moments(gram, mean, sample.center)
    return HeldOutValues.of(
        matrix, m, sample.units.count, sample.top, system.rounding, tail + error
    )
