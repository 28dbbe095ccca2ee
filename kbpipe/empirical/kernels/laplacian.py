from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.stationary import Stationary, distances, resolved_gamma


@dataclass(frozen=True, repr=False)
class Laplacian(Stationary):
    name = "laplacian"
    formula = "exp(−gamma·‖x − y‖₁)"
    gamma: float | str | None = None

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        return replace(self, gamma=resolved_gamma(self.gamma, rows, "cityblock"))

    def entries(self, x: Array, y: Array) -> Array:
        return np.exp(-cast(float, self.gamma) * distances(x, y, "cityblock"))
