from dataclasses import dataclass

import numpy as np

from kbpipe.empirical.kernels.composite import Combination


@dataclass(frozen=True, repr=False)
class Product(Combination):
    name = "product"
    operation = np.multiply

    def __repr__(self) -> str:
        return " * ".join(map(repr, self.parts))
