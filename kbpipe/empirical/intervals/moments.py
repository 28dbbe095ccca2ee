"""All that the intervals need from the rows. None of it depends on δ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS


@dataclass(frozen=True)
class Moments:
    """s_i are the scores and d is k(x,x). Means are over the rows."""

    n: int
    top: int
    values: Array
    errors: Array
    #: How far an exact eigenvalue may lie below its value.
    rounding: float
    #: The mean of s_i²·s_j², for i up to top + 1 and every j that has scores.
    products: Array
    #: The mean of s_i²·d, of d, and of d².
    with_diagonal: Array
    trace: float
    diagonal_square: float
    #: Beyond `rounding`, how far `trace` may lie above and below the exact one.
    trace_excess: float = 0.0
    trace_shortfall: float = 0.0
    #: The part of `rounding` that a given matrix brought with it.
    input_error: float = 0.0
    #: What is independent, "rows", "groups" or blocks of a "series", and how many there are.
    unit: str = "rows"
    units: int = 0


def score_moments(
    problem: Problem, found: Decomposition, series: bool | int
) -> tuple[Moments, Array]:
    """Also the signs that make each component's largest score positive."""
    leading = min(problem.top + 1, problem.n)

    def reduce(block: slice) -> tuple[Any, ...]:
        scores, diagonal = found.training_scores(block)
        squares = scores * scores
        first = np.ascontiguousarray(squares[:, :leading].T)
        extremes = scores[first.argmax(axis=1), np.arange(leading)]
        return first @ squares, first @ diagonal, diagonal.sum(), diagonal @ diagonal, extremes

    totals: list[Any] = [0.0] * 4
    largest = np.zeros(leading)
    with workers() as team:
        for *sums, extremes in team.map(reduce, row_blocks(problem.n, BLOCK_ROWS), "scores"):
            totals = [total + part / problem.n for total, part in zip(totals, sums, strict=True)]
            largest = np.where(abs(extremes) > abs(largest), extremes, largest)
    totals += [found.trace_excess, found.trace_shortfall, found.input_error]
    totals += [problem.units.kind, problem.units.count]
    moments = Moments(problem.n, problem.top, found.values, found.errors, found.rounding, *totals)
    return moments, np.where(largest < 0, -1.0, 1.0)[: problem.top]
