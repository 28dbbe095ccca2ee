"""Random samples that are drawn in one pass, and whose parts from several shards can be joined."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.solvers.pivots import draw


@dataclass
class ResidualDraws:
    """Independent draws, with replacement, of rows in proportion to their residual."""

    rows: Array
    residual: Array
    #: The sum of the residuals that they were drawn from.
    mass: float = 0.0

    @classmethod
    def empty(cls, count: int, columns: int) -> Self:
        return cls(np.zeros((count, columns)), np.zeros(count))

    def _yielded(self, mass: float, generator: np.random.Generator) -> Array:
        """Each draw passes to the new rows with their share of all the mass so far."""
        self.mass += mass
        return np.flatnonzero(generator.random(len(self.rows)) * self.mass < mass)

    def add(self, rows: Array, residual: Array, generator: np.random.Generator) -> None:
        places = self._yielded(float(residual.sum()), generator)
        drawn = draw(residual, len(places), generator)
        self.rows[places], self.residual[places] = rows[drawn], residual[drawn]

    def join(self, other: Self, generator: np.random.Generator) -> None:
        places = self._yielded(other.mass, generator)
        self.rows[places], self.residual[places] = other.rows[places], other.residual[places]


@dataclass
class PrioritySample:
    """The rows with the largest importance/u, for uniform u (Duffield, Lund and Thorup).

    With `stands_for` as weights, any sum over it is unbiased for the sum over all the rows.
    """

    size: int
    rows: Array
    importance: Array
    priority: Array
    #: The largest priority that was turned away.
    threshold: float = 0.0

    @classmethod
    def empty(cls, size: int, columns: int) -> Self:
        return cls(size, np.empty((0, columns)), np.empty(0), np.empty(0))

    def add(self, rows: Array, importance: Array, generator: np.random.Generator) -> None:
        priority = importance / (1 - generator.random(len(rows)))
        new = priority > self.threshold
        rows = np.vstack([self.rows, rows[new]])
        importance = np.append(self.importance, importance[new])
        priority = np.append(self.priority, priority[new])
        if len(priority) > self.size:
            self.threshold = float(np.partition(priority, -self.size - 1)[-self.size - 1])
        kept = priority > self.threshold
        self.rows, self.importance, self.priority = rows[kept], importance[kept], priority[kept]

    @property
    def stands_for(self) -> Array:
        return np.maximum(self.threshold / self.importance, 1)
