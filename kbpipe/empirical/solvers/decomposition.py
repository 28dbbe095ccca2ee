"""What every solver for a user's rows is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.limits import NEIGHBOURS
from kbpipe.base.workers import row_blocks
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.matrix import InputRounding
from kbpipe.empirical.units import Positions, Units


@dataclass(frozen=True)
class Problem:
    kernel: DataKernel
    rows: Array
    diagonal: Array
    center: bool
    top: int
    tol: float = 0.01
    seed: int = 0
    max_rank: int = 2000
    max_passes: int = 12
    #: Whether all n eigenvectors are wanted.
    every_vector: bool = False
    input_rounding: InputRounding = field(default_factory=InputRounding)
    #: The groups, if there are any. The blocks of a series are chosen later, from the scores.
    groups: Units | None = None
    #: Whether a width or the columns' scales were taken from the pilot.
    tuned_on_pilot: bool = False
    #: K, known or stated.
    diagonal_bound: float | None = None
    #: What was subtracted from the rows, where that centres the features.
    moved_by: Array | None = None

    def unmoved(self, positions: Positions) -> Array:
        """These rows as the uncentred kernel sees them."""
        rows = self.rows[positions]
        return rows if self.moved_by is None else rows + self.moved_by

    @property
    def n(self) -> int:
        return len(self.rows)

    @cached_property
    def units(self) -> Units:
        return self.groups or Units(self.n)

    @cached_property
    def mean_diagonal(self) -> float:
        return float(self.units.mean(self.diagonal))

    @property
    def roundings(self) -> float:
        return self.kernel.roundings(self.rows.shape[1])

    @property
    def fast_roundings(self) -> float:
        return self.kernel.fast_roundings(self.rows.shape[1])

    @property
    def components(self) -> int:
        return min(self.top + NEIGHBOURS, self.n)


@dataclass(frozen=True)
class Projection:
    """Scores of any rows, as k(x, anchors)·coefficients − offset."""

    entries: Callable[[Array, Array], Array]
    anchors: Array
    coefficients: Array
    offset: Array

    def __call__(self, rows: Array) -> Array:
        step = max(2**21 // max(len(self.anchors), 1), 1)
        blocks = (rows[block] for block in row_blocks(max(len(rows), 1), step))
        scores = [self.entries(block, self.anchors) @ self.coefficients for block in blocks]
        return np.concatenate(scores) - self.offset


@dataclass
class Decomposition:
    #: All that were computed, decreasing; at least `Problem.components`.
    values: Array
    errors: Array
    #: The part of the error that is rounding; only by this much can a value be too high.
    rounding: float
    #: "proved" or "estimated".
    error_kind: str
    #: For some of the rows: their scores, whose mean squares under the rows' weights are the
    #: values, and their k(x,x), both centred if the problem is.
    training_scores: Callable[[Positions], tuple[Array, Array]]
    projection: Projection
    #: The probability that a randomised certificate is wrong.
    failure: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)
    #: What kept the errors from falling further: "rounding", or the key of a budget.
    limited_by: str | None = None
    warnings: list[str] = field(default_factory=list)
    #: The orthonormal eigenvectors of W^½KW^½, for the rows' shares W, if the solver holds them.
    vectors: Array | None = None
    notes: list[str] = field(default_factory=list)
    #: The part of `rounding` that a given matrix brought with it.
    input_error: float = 0.0
    #: Beyond `rounding`, how far the mean of the k(x,x) may lie above and below the exact trace.
    trace_excess: float = 0.0
    trace_shortfall: float = 0.0
    #: Why no guarantee can hold for this matrix.
    no_guarantee: str | None = None


class TooSlow(Exception):
    """The solver sees that it won't reach `tol`, and hands over to the next."""


@dataclass(frozen=True)
class Solver:
    #: The flag says whether another solver waits, so that it may raise TooSlow.
    decompose: Callable[[Problem, bool], Decomposition]
    #: `auto` tries the lowest first, and infinity only where nothing else applies.
    turn: Callable[[Problem], float]
    #: Raises NotApplicable where the problem lacks what the solver needs.
    check: Callable[[Problem], None] = lambda problem: None
    #: The total risk of its randomised tests. It is charged once the solver has been tried.
    failure: float = 0.0


def from_vectors(
    problem: Problem,
    values: Array,
    errors: Array,
    rounding: float,
    vectors: Array,
    row_means: Array,
    error_kind: str,
    diagonal: Array | None = None,
) -> Decomposition:
    """`row_means` are those of the uncentred kernel matrix. A value that is noise has no scores.

    The vectors and the means are under the rows' weights. A given `diagonal` takes the place of the
    problem's own, centred or not.
    """
    scored = values[: vectors.shape[1]]
    kept = scored > rounding
    lengths = np.sqrt(np.where(kept, scored, 0))
    top, shares = problem.top, problem.units.shares[:, None]
    roots = np.sqrt(shares)
    coefficients = vectors[:, :top] * roots * (kept / np.where(kept, lengths, 1))[:top]
    own, offset = problem.diagonal, np.zeros(top)
    if problem.center:
        coefficients -= shares * coefficients.sum(axis=0)
        own, offset = own - 2 * row_means + problem.units.mean(row_means), row_means @ coefficients
    own = own if diagonal is None else diagonal
    return Decomposition(
        values,
        errors,
        rounding,
        error_kind,
        lambda rows: (vectors[rows] * lengths / roots[rows], own[rows]),
        Projection(problem.kernel.entries, problem.rows, coefficients, offset),
        vectors=vectors,
    )
