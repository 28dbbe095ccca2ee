"""From the means of a Cholesky factor's features to a decomposition."""

from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.matrices import SAVED_ROUNDING
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, Projection
from kbpipe.empirical.solvers.pivots import Pivots
from kbpipe.empirical.units import Positions


def factor_rounding(problem: Problem, rank: int, mean_diagonal: float) -> float:
    return float(EPS * (8 * rank + problem.fast_roundings + 64) * mean_diagonal)


def refuse_negative_residual(problem: Problem, least: float, largest_diagonal: float) -> None:
    slack = 100 * (SAVED_ROUNDING + EPS * problem.roundings)
    if not problem.kernel.trusted and -least > slack * (largest_diagonal or 1.0):
        raise InputError("the kernel is not positive semidefinite: a residual is negative")


class SolvedFactor(NamedTuple):
    pivots: Pivots
    #: Of the features' second moments, centred if the problem is; decreasing.
    values: Array
    vectors: Array
    mean: Array
    #: How far an exact eigenvalue may lie above its value, and the part of that which is rounding.
    error: float
    allowance: float

    def directions(self, problem: Problem) -> Array:
        """Those of the scores. One more column gives each row's product with the mean feature."""
        count = problem.components
        kept = self.vectors[:, :count] * (self.values[:count] > self.allowance)
        padded = np.pad(kept, ((0, 0), (0, count - kept.shape[1])))
        return np.column_stack([padded, self.mean * problem.center])

    def decomposition(self, problem: Problem, held: Array | None = None) -> Decomposition:
        """`held` has the rows' products with the directions, where those are at hand."""
        values = np.pad(self.values, (0, max(problem.components - len(self.values), 0)))
        directions, anchors, top = self.directions(problem), self.pivots.rows, problem.top
        coefficients, offset = self.pivots.coefficients(directions), directions[:, -1] @ directions
        entries = (
            problem.kernel.fast_entries if len(anchors) else lambda x, y: np.empty((len(x), 0))
        )

        def training_scores(block: Positions) -> tuple[Array, Array]:
            own = (
                entries(problem.rows[block], anchors) @ coefficients
                if held is None
                else held[block]
            )
            return own[:, :-1] - offset[:-1], problem.diagonal[block] - 2 * own[:, -1] + offset[-1]

        return Decomposition(
            values,
            np.full(len(values), self.error),
            self.allowance,
            "proved",
            training_scores,
            Projection(entries, anchors, coefficients[:, :top], offset[:top]),
            # Centring by the features' mean leaves 1ᵀE1/n² in the trace, which is at most ‖E‖.
            trace_excess=self.error * problem.center,
        )
