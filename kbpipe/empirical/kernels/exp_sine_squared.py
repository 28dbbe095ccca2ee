"""The periodic kernel of Gaussian processes, for one column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.kernels.stationary import Stationary


@dataclass(frozen=True, repr=False)
class ExpSineSquared(Stationary):
    name = "exp_sine_squared"
    formula = "variance · exp(−2·sin²(π·(x − y)/periodicity)/length_scale²)"
    periodicity: float = 1.0
    length_scale: tuple[float, ...] = (1.0,)
    variance: float = 1.0

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        if rows.shape[1] > 1 or len(self.length_scale) > 1:
            raise InputError(
                f"kernel: exp_sine_squared is not positive semidefinite in {rows.shape[1]} "
                "columns; give it one column and one length_scale"
            )
        return self

    def roundings(self, columns: int) -> float:
        return 8 + 16 / self.length_scale[0]

    def entries(self, x: Array, y: Array) -> Array:
        # The remainder is exact, so a late time costs no digits.
        phases = (np.fmod(x, self.periodicity) - np.fmod(y, self.periodicity).T) / self.periodicity
        return self.variance * np.exp(-2 * (np.sin(np.pi * phases) / self.length_scale[0]) ** 2)
