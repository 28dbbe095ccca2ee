from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.composite import Combination


@dataclass(frozen=True, repr=False)
class Sum(Combination):
    name = "sum"
    operation = np.add

    def features(self, x: Array) -> Array:
        return np.hstack([part.features(x) for part in self.parts])

    def __repr__(self) -> str:
        return f"({' + '.join(map(repr, self.parts))})"
