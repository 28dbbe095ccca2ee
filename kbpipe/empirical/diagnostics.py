"""Warnings about a fit: an unsuitable width, rows like their neighbours, a missed tolerance."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import row_blocks
from kbpipe.empirical.kernels.scaling import Scaling, constant_columns
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS

_LEAST_ROWS, _MOST_ROWS = 10, 200
#: Thresholds for the similarity k(x,y)/√(k(x,x)k(y,y)) of two rows.
_CONSTANT_MEAN = 0.93
_IDENTITY_MEDIAN, _IDENTITY_MEAN_SQUARE = 1e-3, 0.02
OPTIMISTIC_IN_SERIES = (
    "In a series, leave_one_out is optimistic, since a row's neighbours stay in the fit. The ridge "
    "that it picks is likely too small; test on a later stretch of the series."
)
_COMPONENTS = 4
#: A correlation counts if it is this large, and this many standard errors from that of chance.
_STRONG, _STANDARD_ERRORS = 0.3, 5


def width_warnings(sample: Sample) -> list[str]:
    """Under a width that doesn't suit the rows, the spectrum says little about them."""
    kernel, rows = sample.kernel, sample.rows
    if len(rows) < _LEAST_ROWS or sample.chunk.like_matrix:
        return []
    chosen = np.random.default_rng(0).choice(len(rows), min(len(rows), _MOST_ROWS), replace=False)
    some = rows[np.ix_(chosen, chosen)] if kernel.is_matrix else sample.unmoved(chosen)
    block = kernel.entries(some, some)
    if not np.diag(block).min() > 0:
        return []
    lengths = np.sqrt(np.diag(block))
    similar = abs(block / lengths / lengths[:, None])[np.triu_indices(len(block), 1)]
    narrow = np.median(similar) < _IDENTITY_MEDIAN and np.mean(similar**2) < _IDENTITY_MEAN_SQUARE
    wide = similar.mean() > _CONSTANT_MEAN and block.min() >= 0
    if not (narrow or wide):
        return []
    numeric = len(sample.chunk.columns.features)
    uneven = not kernel.is_matrix and numeric > 1 and _uneven(some[:, :numeric])
    if uneven:
        some = Scaling.standardising(some, sample.chunk.columns.names, numeric)(some)
    remedy = kernel.width_remedy(some, bool(narrow))
    if remedy is None:
        return []
    finding = (
        "the identity on these rows: it sees almost no two of them as alike"
        if narrow
        else "constant on these rows: it sees them all as alike"
    )
    first = "The columns differ in scale, so set standardize, and " if uneven else "To mend that, "
    return [f"The kernel is nearly {finding}. {first}{remedy}."]


def _uneven(rows: Array) -> bool:
    """Whether standardising is both possible and called for."""
    spreads = rows.std(axis=0)
    return not constant_columns(rows).any() and bool(spreads.max() > 10 * spreads.min())


def neighbour_warnings(system: Eigensystem) -> list[str]:
    """From the leading scores and their squares, on a run of rows at the start and the middle."""
    sample = system.sample
    # Within a tie, a solver's choice of vectors may itself follow the order of the rows.
    apart = -np.diff(system.values, prepend=np.inf, append=-np.inf) > 1e-7 * abs(system.values[0])
    leading = np.flatnonzero((apart[:-1] & apart[1:])[: sample.components])[:_COMPONENTS]
    blocks, generator = (
        row_blocks(sample.n, BLOCK_ROWS),
        np.random.default_rng(sample.request.seed),
    )
    strongest = 0.0
    for position in sorted({0, (len(blocks) - 1) // 2}):
        scores = system.training_scores(blocks[position])[0][:, leading]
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


def tolerance_warnings(system: Eigensystem) -> list[str]:
    sample = system.sample
    loose = (system.errors > sample.request.tol * system.values)[: sample.top]
    if not (system.limited_by and loose.any()):
        return []
    cause = f"raise {system.limited_by}"
    if system.limited_by == "rounding":
        cause = "they are at the level of rounding"
    return [
        f"tol = {sample.request.tol:g} was not reached for {loose.sum()} eigenvalues, from "
        f"i = {np.argmax(loose) + 1}; {cause}. numerical_error shows what was reached."
    ]
