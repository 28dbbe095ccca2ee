from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.radial import Radial
from kbpipe.empirical.kernels.stationary import Stationary, column_weights, distances


@dataclass(frozen=True, repr=False)
class RationalQuadratic(Stationary):
    name = "rational_quadratic"
    formula = "variance · (1 + ‖(x − y)/length_scale‖²/(2·alpha))^−alpha"
    alpha: float = 1.0
    length_scale: tuple[float, ...] = (1.0,)
    variance: float = 1.0

    def entries(self, x: Array, y: Array) -> Array:
        weights = column_weights(self.length_scale, x.shape[1]) / (2 * self.alpha)
        return self.variance * np.exp(
            -self.alpha * np.log1p(distances(x, y, "sqeuclidean", weights))
        )

    def radial(self, columns: int) -> Radial | None:
        alpha = float(self.alpha)
        if not 1e-3 <= alpha <= 1e6:
            return None  # s/alpha could leave the range of single precision
        weights = column_weights(self.length_scale, columns) / 2
        return Radial(weights, lambda negated: np.exp(-alpha * np.log1p(abs(negated) / alpha)), 1)
