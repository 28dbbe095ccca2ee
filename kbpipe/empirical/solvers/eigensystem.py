"""What every solver for a user's rows returns: eigenvalues, their errors, and scores."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import row_blocks
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.units import Positions

#: For the rows at some positions: their scores, whose mean squares under the rows' weights are the
#: eigenvalues, and their k(x,x). Both are centred if the sample is. A solver's must pickle.
TrainingScores = Callable[[Positions], tuple[Array, Array]]


class Basis(Protocol):
    """Functions of a row, of which each score is a combination."""

    def __call__(self, rows: Array) -> Array: ...

    def along(self, rows: Array, coefficients: Array) -> Array: ...

    def squares(self, rows: Array, diagonal: Array) -> Array:
        """The rows' k(x,x), which is `diagonal`, about the origin that the functions take."""


@dataclass(frozen=True)
class Anchors:
    """The basis k(·, a), for some rows a."""

    kernel: DataKernel
    rows: Array
    fast: bool = False

    def __call__(self, rows: Array) -> Array:
        entries = self.kernel.fast_entries if self.fast else self.kernel.entries
        return entries(rows, self.rows) if len(self.rows) else np.empty((len(rows), 0))

    def along(self, rows: Array, coefficients: Array) -> Array:
        return self(rows) @ coefficients

    def squares(self, rows: Array, diagonal: Array) -> Array:
        return diagonal


@dataclass(frozen=True)
class Projection:
    """The scores of any rows, as basis·coefficients − offset."""

    basis: Basis
    coefficients: Array
    offset: Array

    def __call__(self, rows: Array) -> Array:
        step = max(2**21 // max(len(self.coefficients), 1), 1)
        blocks = (rows[block] for block in row_blocks(max(len(rows), 1), step))
        scores = [self.basis.along(block, self.coefficients) for block in blocks]
        return np.concatenate(scores) - self.offset

    def signed(self, signs: Array) -> "Projection":
        """Of as many of the leading components as there are signs."""
        kept = slice(len(signs))
        return replace(
            self, coefficients=self.coefficients[:, kept] * signs, offset=self.offset[kept] * signs
        )


@dataclass(frozen=True)
class HeldScores:
    """Training scores that are in memory."""

    scores: Array
    diagonal: Array

    def __post_init__(self) -> None:
        self.scores.flags.writeable = self.diagonal.flags.writeable = False

    def __call__(self, positions: Positions) -> tuple[Array, Array]:
        return self.scores[positions], self.diagonal[positions]


@dataclass(frozen=True)
class ComputedScores:
    """Training scores that are computed when they are asked for."""

    sample: Sample
    #: Its last column is no component, but the mean feature, or 0 if the sample is not centred.
    projection: Projection

    def __call__(self, positions: Positions) -> tuple[Array, Array]:
        rows, projection = self.sample.rows[positions], self.projection
        products = projection.basis.along(rows, projection.coefficients)
        squares = projection.basis.squares(rows, self.sample.diagonal[positions])
        return centred_scores(products, projection.offset, squares)


def centred_scores(products: Array, offset: Array, diagonal: Array) -> tuple[Array, Array]:
    """In place, from products that are laid out as those of `ComputedScores`."""
    diagonal = diagonal - 2 * products[:, -1] + offset[-1]
    products -= offset
    return products[:, :-1], diagonal


@dataclass(frozen=True)
class _ScaledVectors:
    """Training scores from eigenvectors, which may be too large to hold twice."""

    vectors: Array
    lengths: Array
    #: Of the rows' shares, as a column.
    roots: Array
    diagonal: Array

    def __call__(self, rows: Positions) -> tuple[Array, Array]:
        return self.vectors[rows] * self.lengths / self.roots[rows], self.diagonal[rows]


@dataclass
class Eigensystem:
    sample: Sample
    #: All that were computed, decreasing; at least `Sample.components`.
    values: Array
    errors: Array
    #: The part of the error that is rounding; only by this much can a value be too high.
    rounding: float
    #: "proved" or "estimated".
    error_kind: str
    training_scores: TrainingScores
    #: Onto the `top` components.
    projection: Projection
    #: They make each component's largest score positive, so they are known only after a pass.
    signs: Array | None = None
    solver: str = ""
    #: The probability that a randomised certificate is wrong.
    failure: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)
    #: What kept the errors from falling further: "rounding", or the key of a budget.
    limited_by: str | None = None
    warnings: list[str] = field(default_factory=list)
    #: The orthonormal eigenvectors of W^½KW^½, for the rows' shares W, if the solver holds them.
    vectors: Array | None = None
    #: With a target, a solver that holds no vectors gives these: the scores of all the components
    #: above `rounding`. Their matrix is the kernel matrix, within that and the values' error.
    all_scores: ComputedScores | None = None
    notes: list[str] = field(default_factory=list)
    #: The part of `rounding` that a given matrix brought with it.
    input_error: float = 0.0
    #: Beyond `rounding`, how far the mean of the k(x,x) may lie above and below the exact trace.
    trace_excess: float = 0.0
    trace_shortfall: float = 0.0
    #: Why no guarantee can hold for this matrix.
    no_guarantee: str | None = None

    def scores(self, rows: Array) -> Array:
        """Of rows as the kernel sees them."""
        return (self.projection if self.signs is None else self.projection.signed(self.signs))(rows)


class TooSlow(Exception):
    """The solver sees that it won't reach `tol`, and hands over to the next."""


@dataclass(frozen=True)
class Solver:
    #: The flag says whether another solver waits, so that it may raise TooSlow.
    decompose: Callable[[Sample, bool], Eigensystem]
    #: `auto` tries the lowest first, and infinity only where nothing else applies.
    turn: Callable[[Sample], float]
    #: Raises NotApplicable where the sample lacks what the solver needs.
    check: Callable[[Sample], None] = lambda sample: None
    #: The total risk of its randomised tests. It is charged once the solver has been tried.
    failure: Callable[[Sample, bool], float] = lambda sample, may_give_up: 0.0


def from_vectors(
    sample: Sample,
    values: Array,
    errors: Array,
    rounding: float,
    vectors: Array,
    row_means: Array,
    error_kind: str,
    diagonal: Array | None = None,
) -> Eigensystem:
    """`row_means` are those of the uncentred kernel matrix. A value that is noise has no scores.

    The vectors and the means are under the rows' weights. A given `diagonal` takes the place of the
    sample's own, centred or not.
    """
    scored = values[: vectors.shape[1]]
    kept = scored > rounding
    lengths = np.sqrt(np.where(kept, scored, 0))
    top, shares = sample.top, sample.units.shares[:, None]
    roots = np.sqrt(shares)
    coefficients = vectors[:, :top] * roots * (kept / np.where(kept, lengths, 1))[:top]
    squares, offset = sample.diagonal, np.zeros(top)
    if sample.center:
        coefficients -= shares * coefficients.sum(axis=0)
        squares = squares - 2 * row_means + sample.units.mean(row_means)
        offset = row_means @ coefficients
    return Eigensystem(
        sample,
        values,
        errors,
        rounding,
        error_kind,
        _ScaledVectors(vectors, lengths, roots, squares if diagonal is None else diagonal),
        Projection(Anchors(sample.kernel, sample.rows), coefficients, offset),
        vectors=vectors,
    )


class Envelope(NamedTuple):
    """The matrix is at most that of the first `rank` scores, plus two parts of these norms."""

    rank: int
    #: The later eigenvalues, whose vectors are orthogonal to the scores.
    tail: float
    #: The solver's error, of which only the size is known.
    error: float
    #: Upper bounds on the mean squares of those scores.
    ceilings: Array


def envelope(system: Eigensystem, most: int) -> Envelope:
    scored = min(system.training_scores(slice(0, 1))[0].shape[1], most)
    ceilings = np.maximum(system.values, 0) + system.errors
    tails = np.append(ceilings[1:], ceilings[-1] * (len(ceilings) < system.sample.n))[:scored]
    errors = np.maximum.accumulate(system.errors[:scored])
    last = int(np.argmin(tails + 2 * errors))
    tail = max(float(tails[last]), system.rounding)
    return Envelope(last + 1, tail, float(errors[last]), ceilings[: last + 1])
