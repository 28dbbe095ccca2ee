from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.base import DataKernel


@dataclass(frozen=True, repr=False)
class Cosine(DataKernel):
    name = "cosine"
    formula = "x·y/(‖x‖‖y‖), and 0 for a row of zeros"
    diagonal_bound = 1.0

    def feature_count(self, columns: int) -> int:
        return columns

    def entries(self, x: Array, y: Array) -> Array:
        return _unit(x) @ _unit(y).T

    def diagonal(self, x: Array) -> Array:
        return x.any(axis=1).astype(float)

    def width_remedy(self, rows: Array, wider: bool) -> None:
        return None


def _unit(x: Array) -> Array:
    x = x / np.maximum(abs(x).max(axis=1, keepdims=True), 1e-308)
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-308)
