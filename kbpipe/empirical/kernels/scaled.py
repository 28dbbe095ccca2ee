"""Column scales as a value, and a kernel that applies them first."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.composite import Transformed
from kbpipe.empirical.kernels.fingerprints import Fingerprints
from kbpipe.empirical.precision import fits_bits, reads_as

_SINGLE_EPS = 2.0**-23


def constant_columns(rows: Array) -> Array:
    """Which columns vary by no more than rounding. Their unit plays no part in that."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    sizes, spreads = np.maximum(abs(low), abs(high)), high - low
    constant = spreads == 0
    for k in np.flatnonzero(~constant & ((spreads <= 8 * _SINGLE_EPS * sizes) | (sizes < 1e-13))):
        constant[k] = _only_rounding(np.unique(rows[:, k]), sizes[k], spreads[k])
    return constant


def _only_rounding(values: Array, size: float, spread: float) -> bool:
    if size < 2**53 and not (values % 1).any():
        return False  # whole numbers are exact
    if spread <= 64 * EPS * size:
        return True
    if size <= 64 * EPS and not (values / (EPS / 16) % 1).any():
        return True  # what is left of a difference, such as a sum of shares minus 1
    if spread > 8 * _SINGLE_EPS * size:
        return False
    # As text, float32 can be told from true decimals only for a total of shares.
    shares = values[0] <= 1 <= values[-1] or values[0] <= 100 <= values[-1]
    return fits_bits(values, 24) or (shares and reads_as(values, np.float32))


@dataclass(frozen=True)
class Scaling:
    """(x − shift)/scale for each column. Without values, it leaves the rows as they are."""

    shift: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    @classmethod
    def standardising(cls, rows: Array, names: Sequence[str]) -> Self:
        """To mean 0 and variance 1 on these rows, with the divisor n."""
        constant = constant_columns(rows) | ((scale := rows.std(axis=0)) == 0)
        if constant.any():
            name = names[constant.argmax()]
            how = " up to rounding" * bool(np.ptp(rows[:, constant.argmax()]))
            raise InputError(f"standardize: column {name!r} is constant{how}; choose other columns")
        return cls(tuple(rows.mean(axis=0).tolist()), tuple(scale.tolist()))

    def applied_in(
        self, asked: DataKernel, bound: DataKernel, rows: Array, names: Sequence[str]
    ) -> DataKernel:
        """The kernel for rows as they are read. `rows` gave these scales, and made it `bound`."""
        if not (self.shift or asked.width_from_data):
            return bound
        kernel = Scaled(bound, self, tuple(names)) if self.shift else bound
        return replace(kernel, fitted_to=Fingerprints.of(rows, names))

    def then_shifted(self, middle: Array) -> "Scaling":
        """This scaling, followed by subtracting `middle`."""
        scale = np.array(self.scale or np.ones(len(middle)))
        shift = np.array(self.shift or 0.0) + middle * scale
        return Scaling(tuple(shift.tolist()), tuple(scale.tolist()))

    def __call__(self, rows: Array) -> Array:
        if not self.shift:
            return rows
        if rows.shape[1] != len(self.shift):
            raise InputError(
                f"kernel: it was fitted to {len(self.shift)} columns, not {rows.shape[1]}"
            )
        scaled = rows - self.shift
        scaled /= self.scale
        return scaled


@dataclass(frozen=True, repr=False)
class Scaled(Transformed):
    scaling: Scaling
    #: The columns that the scales belong to.
    names: tuple[str, ...]
    positions: tuple[int, ...] = field(default=(), compare=False)

    @property
    def own_columns(self) -> tuple[str, ...] | None:
        return self.names if self.kernel.own_columns else None

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        """Columns are matched by name where the names are the fitted ones, else by position."""
        by_name = set(self.names) <= set(names) and (
            self.own_columns or len(names) == len(self.names)
        )
        positions = map(list(names).index, self.names) if by_name else range(len(names))
        placed = replace(self, positions=tuple(positions))
        return replace(placed, kernel=self.kernel.bound_to(placed.seen(rows), self.names))

    @property
    def seen_names(self) -> tuple[str, ...]:
        return self.names

    def seen(self, rows: Array) -> Array:
        return self.scaling(rows[:, self.positions] if self.positions else rows)

    def __repr__(self) -> str:
        return f"{self.kernel!r} on columns with fixed scales"
