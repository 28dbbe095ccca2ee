from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.stationary import Stationary


@dataclass(frozen=True, repr=False)
class Constant(Stationary):
    name = "constant"
    formula = "variance"
    own_columns = ()
    variance: float = 1.0

    def entries(self, x: Array, y: Array) -> Array:
        return np.full((len(x), len(y)), self.variance)

    def feature_count(self, columns: int) -> int:
        return 1

    def features(self, x: Array) -> Array:
        return np.full((len(x), 1), self.variance**0.5)

    def roundings(self, columns: int) -> float:
        return 0

    def __repr__(self) -> str:
        return repr(self.variance)

    def width_remedy(self, rows: Array, wider: bool) -> None:
        return None
