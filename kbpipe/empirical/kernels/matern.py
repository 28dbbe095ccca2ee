import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.radial import Radial
from kbpipe.empirical.kernels.stationary import Stationary, column_weights, distances


@dataclass(frozen=True, repr=False)
class Matern(Stationary):
    name = "matern"
    formula = "variance · 2^(1−nu)/Γ(nu) · t^nu · K_nu(t), t = √(2·nu)·‖(x − y)/length_scale‖"
    nu: float = 1.5
    length_scale: tuple[float, ...] = (1.0,)
    variance: float = 1.0

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        column_weights(self.length_scale, rows.shape[1])
        return self

    def roundings(self, columns: int) -> float:
        needs_bessel = self.nu not in (0.5, 1.5, 2.5, math.inf)
        return super().roundings(columns) + 2000 * needs_bessel

    def radial(self, columns: int) -> Radial | None:
        nu, weights = float(self.nu), column_weights(self.length_scale, columns)
        if nu == math.inf:
            return Radial(weights / 2, np.exp, 1)
        if nu not in (1.5, 2.5):
            return None  # at 0.5 the slope has no bound, and the others need a Bessel function

        def profile(negated: Array) -> Array:
            squares = abs(negated)
            t = np.sqrt(squares)
            return (1 + t + squares / 3 if nu > 2 else 1 + t) * np.exp(-t)

        return Radial(2 * nu * weights, profile, 1 / (4 * (nu - 1)))

    def entries(self, x: Array, y: Array) -> Array:
        nu, weights = self.nu, column_weights(self.length_scale, x.shape[1])
        squares = np.minimum(distances(x, y, "sqeuclidean", weights), 1e12)
        if nu == math.inf:
            return self.variance * np.exp(-squares / 2)
        t = np.sqrt(2 * nu * squares)
        if nu in (0.5, 1.5, 2.5):
            factor = 1 + (nu > 1) * t + (nu > 2) * t * t / 3
            return self.variance * factor * np.exp(-t)
        from scipy.special import kve

        with np.errstate(all="ignore"):
            logs = (
                (1 - nu) * math.log(2) - math.lgamma(nu) + nu * np.log(t) + np.log(kve(nu, t)) - t
            )
        # The Bessel function overflows only where the series' first two terms are exact.
        near = 1 - t * t / (4 * (nu - 1)) if nu > 2 else 1.0
        return self.variance * np.where(np.isfinite(logs), np.exp(np.minimum(logs, 0)), near)
