from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.base import DataKernel


@dataclass(frozen=True, repr=False)
class Linear(DataKernel):
    name = "linear"
    formula = "x·y"
    centres_by_shift = True
    features_are_rows = True

    def feature_count(self, columns: int) -> int:
        return columns

    def features(self, x: Array) -> Array:
        return x

    def entries(self, x: Array, y: Array) -> Array:
        return x @ y.T

    def diagonal(self, x: Array) -> Array:
        return np.asarray(np.vecdot(x, x))

    def width_remedy(self, rows: Array, wider: bool) -> None:
        return None
