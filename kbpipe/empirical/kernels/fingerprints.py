"""What a fitted kernel remembers of its rows, so that it knows them when it meets them again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array

#: This many columns tell rows apart. Rows that agree in them only lose the label `proved`.
_COLUMNS = 64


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
    chosen = columns[:: -(-len(columns) // _COLUMNS)]
    bits = (rows[:, chosen] + 0.0).view(np.uint64)  # −0 becomes 0
    bits ^= bits >> 32  # a small whole number has only high bits, which a product would lose
    odd = np.random.default_rng(0).integers(2**64, size=len(chosen), dtype=np.uint64) | 1
    return np.asarray(bits @ odd)
