import math
from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.composite import Combination


@dataclass(frozen=True, repr=False)
class Product(Combination):
    name = "product"
    operation = np.multiply

    def features(self, x: Array) -> Array:
        """Every product of one feature from each part."""
        found = np.ones((len(x), 1))
        for part in self.parts:
            pairs = found[:, :, None] * part.features(x)[:, None]
            found = pairs.reshape(len(x), math.prod(pairs.shape[1:]))
        return found

    def __repr__(self) -> str:
        return " * ".join(map(repr, self.parts))
