"""Warnings about rows that depend on their neighbours."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import row_blocks
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS

OPTIMISTIC_IN_SERIES = (
    "In a series, leave_one_out is optimistic, since a row's neighbours stay in the fit. The ridge "
    "that it picks is likely too small; test on a later stretch of the series."
)
_COMPONENTS = 4
#: A correlation counts if it is this large, and this many standard errors from that of chance.
_STRONG, _STANDARD_ERRORS = 0.3, 5


def neighbour_warnings(problem: Problem, found: Decomposition) -> list[str]:
    """From the leading scores and their squares, on a run of rows at the start and the middle."""
    # Within a tie, a solver's choice of vectors may itself follow the order of the rows.
    apart = -np.diff(found.values, prepend=np.inf, append=-np.inf) > 1e-7 * abs(found.values[0])
    leading = np.flatnonzero((apart[:-1] & apart[1:])[: problem.components])[:_COMPONENTS]
    blocks, generator = row_blocks(problem.n, BLOCK_ROWS), np.random.default_rng(problem.seed)
    strongest = 0.0
    for position in sorted({0, (len(blocks) - 1) // 2}):
        scores = found.training_scores(blocks[position])[0][:, leading]
        correlations = _rank_correlations(np.vstack([scores.T, abs(scores.T)]), generator)
        least = max(_STRONG, _STANDARD_ERRORS / len(scores) ** 0.5)
        strongest = correlations.max(where=correlations > least, initial=strongest)
    if not strongest:
        return []
    return [
        f"Neighbouring rows are alike: a leading score has a rank correlation of {strongest:.2f} "
        "with the next row's. That is harmless if independent rows were merely sorted. Otherwise "
        "the intervals are too narrow: set groups for repeated measurements, or series for a time "
        "series."
    ]


def _rank_correlations(runs: Array, generator: np.random.Generator) -> Array:
    """Of each run with itself, one step later.

    Ties, up to rounding, are broken at random. So the ranks of shuffled rows are a uniform
    permutation, whatever outliers or rare values they have.
    """
    largest = abs(runs).max(axis=1, keepdims=True)
    steps = np.rint(1e6 * runs / np.where(largest > 0, largest, 1))
    order = np.argsort(steps + generator.random(runs.shape) / 2)
    ranks = np.argsort(order) - (runs.shape[1] - 1) / 2
    return np.asarray(np.vecdot(ranks[:, 1:], ranks[:, :-1]) / np.vecdot(ranks, ranks))
