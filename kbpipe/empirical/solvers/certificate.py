"""The proof of a Cholesky factor: λ_i(FFᵀ) ≤ l_i ≤ λ_i(FFᵀ) + ‖E‖. See docs/solvers.md.

A pass over rows gives `FactorSums`, which add. `certify` turns their total into eigenvalues and a
bound on ‖E‖, for one job's blocks and for many jobs' shards alike.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.matrices import SAVED_ROUNDING
from kbpipe.base.tail_inequalities import largest_plausible
from kbpipe.base.workers import Workers
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import (
    Anchors,
    ComputedScores,
    Eigensystem,
    HeldScores,
    Projection,
    TrainingScores,
    centred_scores,
)
from kbpipe.empirical.solvers.pivots import Pivots

#: The probability that any test of one search is wrong, however many there are.
FAILURE = 2e-10


@dataclass(frozen=True)
class FactorSums:
    """Weighted sums over some rows, whose features under the pivots are f."""

    weight: float
    #: Of ffᵀ and of f.
    gram: Array
    total: Array
    #: Of k(x,x), and of the parts above and below 0 of the residual k(x,x) − ‖f‖².
    diagonal: float
    residual: float
    overshoot: float
    least_residual: float
    least_diagonal: float
    largest_diagonal: float

    @classmethod
    def of(
        cls, gram: Array, total: Array, diagonal: Array, residual: Array, weights: Array
    ) -> Self:
        return cls(
            float(weights.sum()),
            gram,
            total,
            float(weights @ diagonal),
            float(weights @ np.maximum(residual, 0)),
            float(weights @ np.maximum(-residual, 0)),
            float(residual.min(initial=np.inf)),
            float(diagonal.min(initial=np.inf)),
            float(diagonal.max(initial=-np.inf)),
        )

    def __add__(self, other: "FactorSums") -> "FactorSums":
        return FactorSums(
            self.weight + other.weight,
            self.gram + other.gram,
            self.total + other.total,
            self.diagonal + other.diagonal,
            self.residual + other.residual,
            self.overshoot + other.overshoot,
            min(self.least_residual, other.least_residual),
            min(self.least_diagonal, other.least_diagonal),
            max(self.largest_diagonal, other.largest_diagonal),
        )


def factor_sums(
    features: Array, diagonal: Array, weights: Array | None = None
) -> tuple[FactorSums, Array]:
    """Of a block of rows, with a column of features for each. Also the rows' residuals."""
    residual = diagonal - np.einsum("ij,ij->j", features, features)
    if weights is None:
        weights, total = np.ones(len(diagonal)), features.sum(axis=1)
    else:
        features, total = features * np.sqrt(weights), features @ weights
    return FactorSums.of(features @ features.T, total, diagonal, residual, weights), residual


def second_moments(gram: Array, mean: Array, center: bool) -> Array:
    """From the means of ffᵀ and of f."""
    return gram - np.outer(mean, mean) if center else gram


class TestedRows(NamedTuple):
    """Independent draws, duplicates kept, in proportion to weight times residual."""

    rows: Array
    features: Array
    residual: Array


@dataclass(frozen=True)
class Factor:
    pivots: Pivots
    #: Of the features' second moments, centred if the sample is; decreasing.
    values: Array
    vectors: Array
    mean: Array
    #: How far an exact eigenvalue may lie above its value, and the part of that which is rounding.
    error: float
    allowance: float
    #: Whether the residual is within rounding, so that no further pivot can help.
    only_rounding: bool
    #: The top eigenvalue of the tested block, if a test was made.
    concentration: float | None

    def last_value(self, top: int) -> float:
        return float(self.values[top - 1]) if len(self.values) >= top else 0.0

    def suffices(self, top: int, tol: float) -> bool:
        return self.only_rounding or self.error <= tol * self.last_value(top)

    def directions(self, sample: Sample, count: int | None = None) -> Array:
        """Those of the scores. One more column gives each row's product with the mean feature."""
        count = sample.components if count is None else count
        kept = self.vectors[:, :count] * (self.values[:count] > self.allowance)
        padded = np.pad(kept, ((0, 0), (0, count - kept.shape[1])))
        return np.column_stack([padded, self.mean * sample.center])

    def scores(self, sample: Sample, count: int) -> ComputedScores:
        directions = self.directions(sample, count)
        anchors = Anchors(sample.kernel, self.pivots.rows, fast=True)
        coefficients, offset = self.pivots.coefficients(directions), directions[:, -1] @ directions
        return ComputedScores(sample, Projection(anchors, coefficients, offset))

    def eigensystem(self, sample: Sample, products: Array | None = None) -> Eigensystem:
        """`products` are those of the rows' features with `directions`, where they are at hand."""
        values = np.pad(self.values, (0, max(sample.components - len(self.values), 0)))
        projection = (computed := self.scores(sample, sample.components)).projection
        scores: TrainingScores = computed
        if products is not None:
            scores = HeldScores(*centred_scores(products, projection.offset, sample.diagonal))
        real = int(np.sum(self.values > self.allowance))
        return Eigensystem(
            sample,
            values,
            np.full(len(values), self.error),
            self.allowance,
            "proved",
            scores,
            projection.signed(np.ones(sample.top)),
            solver="cholesky",
            failure=FAILURE,
            details={"rank": self.pivots.rank},
            limited_by="rounding" if self.only_rounding else "max_rank",
            all_scores=self.scores(sample, real) if sample.has_target else None,
            # Centring by the features' mean leaves 1ᵀE1/n² in the trace, which is at most ‖E‖.
            trace_excess=self.error * sample.center,
        )


def certify(
    sample: Sample,
    pivots: Pivots,
    sums: FactorSums,
    draw: Callable[[], TestedRows] | None,
    test: int,
    generator: np.random.Generator,
    team: Workers,
) -> Factor:
    """`sums` are over all the dataset's rows, of which `sample` may hold only some.

    ‖E‖ is at most tr E. With `draw`, a test of fresh rows lowers that; `test` is its number.
    """
    slack = 100 * (SAVED_ROUNDING + EPS * sample.roundings)
    if not sample.kernel.trusted and -sums.least_residual > slack * (sums.largest_diagonal or 1.0):
        raise InputError("the kernel is not positive semidefinite: a residual is negative")
    mean, trace = sums.total / sums.weight, sums.residual / sums.weight
    rounding = factor_rounding(sample, pivots.rank, sums.diagonal / sums.weight)
    allowance = rounding + 4 * sums.overshoot / sums.weight

    def tested() -> tuple[float | None, float]:
        if draw is None or trace <= allowance:
            return None, 1.0
        drawn = draw()
        concentration = block_top_eigenvalue(sample.kernel, drawn, generator)
        return concentration, share_bound(concentration, len(drawn.rows), test)

    (values, vectors), (concentration, share) = team.both(
        lambda: np.linalg.eigh(second_moments(sums.gram / sums.weight, mean, sample.center)), tested
    )
    error, only_rounding = trace * share + allowance, trace * share <= allowance
    return Factor(
        pivots, values[::-1], vectors[:, ::-1], mean, error, allowance, only_rounding, concentration
    )


def factor_rounding(sample: Sample, rank: int, mean_diagonal: float) -> float:
    return float(EPS * (8 * rank + sample.fast_roundings + 64) * mean_diagonal)


def scheduled_risk(test: int) -> float:
    """The risk of the test with this number, from 1. They sum to FAILURE."""
    return FAILURE / (test * (test + 1))


def share_bound(top_eigenvalue: float, size: int, test: int) -> float:
    """The upper bound on ‖E‖/tr E, given the top eigenvalue of a sampled block of this size."""
    risk = scheduled_risk(test)
    return float(largest_plausible(np.array([top_eigenvalue]), np.array([1]), size, risk)[0])


def likely_share(top_eigenvalue: float, size: int, test: int) -> float:
    """The first terms of `share_bound`'s series. It only plans a search, and is far quicker."""
    price = -math.log(scheduled_risk(test)) / size
    return min(top_eigenvalue + math.sqrt(2 * top_eigenvalue * price) + 2 * price / 3, 1.0)


def block_top_eigenvalue(
    kernel: DataKernel, drawn: TestedRows, generator: np.random.Generator
) -> float:
    """An upper bound on the top eigenvalue of the drawn block of E, scaled to unit trace.

    The rows are an independent sample for the kernel E(x,y)/√(E(x,x)E(y,y)), which has K = 1 and
    the top eigenvalue ‖E‖/tr E.
    """
    rows, features, residual = drawn
    block = kernel.fast_entries(rows, rows)
    block -= features.T @ features
    scales = 1 / np.sqrt(residual * len(rows))
    block *= scales
    block *= -scales[:, None]
    return _largest_eigenvalue_bound(block, generator)


def _largest_eigenvalue_bound(negated: Array, generator: np.random.Generator) -> float:
    """A Krylov space gives a guess, and a Cholesky factor of guess·I − A proves it from above."""
    size = len(negated)
    basis = np.empty((min(16, size), size))
    vector = generator.standard_normal(size)
    for k in range(len(basis)):
        basis[k] = vector / (np.linalg.norm(vector) or 1.0)
        vector = negated @ basis[k]
    space = np.linalg.qr(basis.T)[0]
    guess = max(-1.03 * np.linalg.eigvalsh(space.T @ negated @ space)[0], 1 / size)
    diagonal = np.diag(negated).copy()
    while guess < 1:
        np.fill_diagonal(negated, diagonal + guess)
        try:
            np.linalg.cholesky(negated)
        except np.linalg.LinAlgError:
            guess *= 1.3
        else:
            return float(guess * (1 + 1e-6))
    return 1.0
