"""One sample of a known-spectrum kernel, in the form that its structure allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.solvers.factor import Factor, merge, reduce_basis


class HasCells(Protocol):
    diagonal_bound: float

    def cell_weights(self, points: Array, weights: Array | None) -> Array: ...


class IsString(Protocol):
    pinned: bool


@dataclass(frozen=True)
class Sample:
    """Either points, with quadrature weights or none, or what their shards were reduced to."""

    kernel: Kernel
    n: int
    points: Array | None = None
    weights: Array | None = None
    shards: Sequence[Factor] = ()

    def factor(self, count: int) -> Factor:
        if self.points is None:
            return merge(self.shards)
        weights = np.full(len(self.points), 1 / self.n) if self.weights is None else self.weights
        return reduce_basis(self.kernel, self.points, weights, count)

    def cell_weights(self) -> Array:
        if self.points is None:
            return np.sum([shard.rows[0] for shard in self.shards], axis=0)
        shares = cast(HasCells, self.kernel).cell_weights(self.points, self.weights)
        return shares if self.weights is not None else shares * (len(self.points) / self.n)

    def reduced(self, count: int) -> Factor:
        """This sample as one shard of n points; for cells, a single row of their weights."""
        if self.kernel.structure == "cells":
            return Factor(self.cell_weights()[None, :], 0.0)
        return self.factor(count)
