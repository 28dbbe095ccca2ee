"""What a fitted kernel remembers of its rows, so that it knows them when it meets them again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import row_blocks

_BLOCK_CELLS = 2**16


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
