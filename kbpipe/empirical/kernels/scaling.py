"""What a kernel keeps of the rows that it was fitted to: the columns' scales, and fingerprints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.precision import fits_bits, reads_as
from kbpipe.base.workers import row_blocks

_SINGLE_EPS = 2.0**-23
_BLOCK_CELLS = 2**16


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
    def standardising(cls, rows: Array, names: Sequence[str], count: int | None = None) -> Self:
        """To mean 0 and variance 1 on these rows, with the divisor n. Only the first `count`."""
        width, rows = rows.shape[1], rows[:, :count]
        constant = constant_columns(rows) | ((scale := rows.std(axis=0)) == 0)
        if constant.any():
            name = names[constant.argmax()]
            how = " up to rounding" * bool(np.ptp(rows[:, constant.argmax()]))
            raise InputError(f"standardize: column {name!r} is constant{how}; choose other columns")
        return cls.of_leading(rows.mean(axis=0), scale, width)

    @classmethod
    def of_leading(cls, shift: Array, scale: Array, width: int) -> Self:
        """The further columns, up to `width`, stay as they are."""
        others = width - len(shift)
        return cls((*shift.tolist(), *[0.0] * others), (*scale.tolist(), *[1.0] * others))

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


@dataclass(frozen=True, eq=False)
class Fingerprints:
    names: tuple[str, ...]
    hashes: Array

    @classmethod
    def of(cls, rows: Array, names: Sequence[str]) -> Self:
        return cls(tuple(names), _hashes(rows, np.arange(len(names))))

    def occur_in(self, rows: Array, names: Sequence[str]) -> bool:
        """The columns are matched by name and by position, since either may be meant."""
        orders = [np.arange(len(names))] * (len(names) == len(self.names))
        if set(self.names) <= set(names):
            place = {name: k for k, name in enumerate(names)}
            orders.append(np.array([place[name] for name in self.names]))
        return any(np.isin(_hashes(rows, order), self.hashes).any() for order in orders)


def _hashes(rows: Array, columns: Array) -> Array:
    """A row stays itself in single precision, unless too few columns would then tell rows apart."""
    number, whole = ("f4", "u4") if len(columns) > 2 else ("f8", "u8")
    odd = np.random.default_rng(0).integers(2**64, size=len(columns), dtype=np.uint64) | 1

    def hashed(block: slice) -> Array:
        with np.errstate(over="ignore"):
            values = rows[block][:, columns].astype(number) + 0  # −0 becomes 0
        bits = values.view(whole).astype(np.uint64)
        bits ^= bits >> 32  # a small whole number has only high bits, which a product would lose
        return np.asarray(bits @ odd)

    blocks = row_blocks(len(rows), _BLOCK_CELLS // len(columns) + 1)
    return np.concatenate(list(map(hashed, blocks)))
