from dataclasses import dataclass

import numpy as np

from kbpipe.empirical.kernels.composite import Combination


@dataclass(frozen=True, repr=False)
class Sum(Combination):
    name = "sum"
    operation = np.add

    def __repr__(self) -> str:
        return f"({' + '.join(map(repr, self.parts))})"
