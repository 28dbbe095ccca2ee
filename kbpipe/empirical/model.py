"""What holds the fitted rows: scores and predictions for any rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.filter import spectral_coefficients
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.scaling import Scaling
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, Projection
from kbpipe.readers.rows import ColumnChoice


@dataclass(frozen=True)
class Regression:
    """A target, with every eigenvalue and eigenvector."""

    target: Array
    values: Array
    vectors: Array


@dataclass(frozen=True)
class Model:
    problem: Problem
    found: Decomposition
    #: The kernel as fitted, for rows as they are read.
    kernel: DataKernel
    choice: ColumnChoice
    #: From rows as they are read to those of `problem`.
    scaling: Scaling
    row_numbers: Array
    projection: Projection
    regression: Regression | None

    def _rows(self, data: Any) -> Array:
        return self.problem.rows if data is None else self.scaling(self.choice.rows_of(data))

    def scores(self, data: Any = None) -> Array:
        return self.projection(self._rows(data))

    def predictions(self, data: Any, ridge: float) -> Array:
        """The ridge fit of the target; with centring, it has a free intercept."""
        assert self.regression is not None
        known, centred, units = self.regression, self.problem.center, self.problem.units
        level, roots = units.mean(known.target) * centred, np.sqrt(units.n * units.shares)
        target = roots * (known.target - level)
        alpha = roots * spectral_coefficients(known.values, known.vectors, target, ridge)
        alpha -= units.shares * alpha.sum() * centred
        fit = replace(self.projection, coefficients=alpha, offset=np.zeros(1))
        if centred:
            fit = replace(fit, offset=units.mean(fit(self.problem.rows)) - level)
        return fit(self._rows(data))
