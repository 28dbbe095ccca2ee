"""The independent units of a sample, and the pilot: units set aside at random.

A unit is a single row, a group of rows, or a block of a series. Anything may be chosen from the
pilot for the other units, without spoiling a guarantee on those.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import row_blocks

#: Some of the rows: a range, or their positions.
Positions = slice | Array
_SHARE = 0.2
#: Past this many, a larger pilot gains little, so it grows only by a hundredth of the units.
_AMPLE, _MOST = 2000, 20_000
#: The rows that stand for a pilot of large groups, in general and for a given matrix.
_MOST_ROWS, _MOST_MATRIX_ROWS = 20_000, 2_200


class Batch(NamedTuple):
    """Whole units, with the rows of each next to each other."""

    rows: Positions
    #: The rows in each unit; None where each row is a unit.
    sizes: Array | None = None

    @property
    def count(self) -> int:  # type: ignore[override]
        if self.sizes is not None:
            return len(self.sizes)
        return self.rows.stop - self.rows.start if isinstance(self.rows, slice) else len(self.rows)

    def means(self, values: Array) -> Array:
        """From one value, or one row of values, for each row to one for each unit."""
        if self.sizes is None:
            return values
        sums = np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=0)
        return (sums.T / self.sizes).T

    def shared_out(self, weights: Array) -> Array:
        """Each unit's weight, divided evenly among its rows."""
        if self.sizes is None:
            return weights
        return np.repeat((weights.T / self.sizes).T, self.sizes, axis=0)

    def thinned(self, most: int) -> "Batch":
        """At most this many of the units, spread evenly. The rows must be positions."""
        rows, count = np.asarray(self.rows), self.count
        kept = np.diff(np.arange(count + 1) * min(most, count) // count) > 0
        if self.sizes is None:
            return Batch(rows[kept])
        return Batch(rows[np.repeat(kept, self.sizes)], self.sizes[kept])


@dataclass(frozen=True)
class Units:
    n: int
    #: "rows", "groups" or "series".
    kind: str = "rows"
    #: The unit of each row, numbered from 0 without gaps; None for single rows.
    labels: Array | None = None

    @classmethod
    def of(cls, n: int, groups: Array | None) -> Self:
        return cls(n) if groups is None else cls.of_groups(groups)

    @classmethod
    def of_groups(cls, labels: Array) -> Self:
        """Numbered by their first rows, so that the groups' names decide nothing."""
        _, first, numbers = np.unique(labels, return_index=True, return_inverse=True)
        return cls(len(labels), "groups", np.argsort(np.argsort(first))[numbers])

    @classmethod
    def of_series(cls, n: int, length: int) -> Self:
        """Consecutive blocks of at least this length, as equal as they can be."""
        return cls(n, "series", np.arange(n) * max(n // length, 1) // n)

    @cached_property
    def sizes(self) -> Array | None:
        return None if self.labels is None else np.bincount(self.labels)

    @property
    def count(self) -> int:
        return self.n if self.sizes is None else len(self.sizes)

    @cached_property
    def weights(self) -> Array | None:
        """Each row's share of the sample, where they differ: every group counts equally."""
        if self.kind != "groups" or self.sizes is None or np.ptp(self.sizes) == 0:
            return None
        return 1 / (self.count * self.sizes[self.labels])

    @cached_property
    def shares(self) -> Array:
        """The weights, also where they are equal."""
        return np.full(self.n, 1 / self.n) if self.weights is None else self.weights

    def mean(self, values: Array) -> Array:
        """Over the rows, under their weights."""
        return np.asarray(values.mean(axis=0) if self.weights is None else self.weights @ values)

    def batch(self, chosen: Array) -> Batch:
        """The units with these numbers, which must rise."""
        if self.sizes is None:
            return Batch(chosen)
        sizes = self.sizes[chosen]
        moves = np.cumsum(self.sizes)[chosen] - np.cumsum(sizes)
        return Batch(self._order[np.arange(sizes.sum()) + np.repeat(moves, sizes)], sizes)

    def batches(self, size: int, chosen: Array | None = None) -> list[Batch]:
        """The chosen units, or all, in batches of about this many rows."""
        if self.sizes is None:
            blocks = row_blocks(self.n if chosen is None else len(chosen), size)
            return [Batch(block if chosen is None else chosen[block]) for block in blocks]
        whole = self.batch(np.arange(self.count) if chosen is None else chosen)
        assert whole.sizes is not None
        ends = np.cumsum(whole.sizes)
        cuts = np.flatnonzero(np.diff((ends - whole.sizes) // size)) + 1
        rows, sizes = np.split(np.asarray(whole.rows), ends[cuts - 1]), np.split(whole.sizes, cuts)
        return [Batch(*piece) for piece in zip(rows, sizes, strict=True)]

    def stacks(self) -> list[Array]:
        """The rows of the units of each size, as an array with a line for each unit."""
        assert self.sizes is not None
        return [
            np.asarray(self.batch(np.flatnonzero(self.sizes == size)).rows).reshape(-1, size)
            for size in np.unique(self.sizes)
        ]

    @cached_property
    def _order(self) -> Array:
        assert self.labels is not None
        return np.argsort(self.labels, kind="stable")


def pilot_size(units: float) -> int:
    return max(int(min(_SHARE * units, _AMPLE + units / 100, _MOST)), 1)


def pilot_units(units: int, seed: int) -> Array:
    """Their numbers, rising. They depend on no value in the rows."""
    generator = np.random.default_rng([seed, *b"pilot"])
    return np.sort(generator.choice(units, pilot_size(units), replace=False))


def pilot_batch(units: Units, seed: int, is_matrix: bool = False) -> Batch:
    """The pilot's rows, with large groups cut to a few rows each."""
    return within_rows(units.batch(pilot_units(units.count, seed)), fitted_rows(is_matrix))


def fitted_rows(is_matrix: bool) -> int:
    """The most rows from which directions are found."""
    return _MOST_MATRIX_ROWS if is_matrix else _MOST_ROWS


def within_rows(batch: Batch, rows: int) -> Batch:
    """The same units, with large ones cut so that all have about this many rows."""
    if batch.sizes is None:
        return batch
    most = max(rows // len(batch.sizes), 1)
    kept, starts = np.minimum(batch.sizes, most), np.cumsum(batch.sizes) - batch.sizes
    spread = [
        start + np.arange(k) * size // k
        for start, size, k in zip(starts, batch.sizes, kept, strict=True)
    ]
    return Batch(np.asarray(batch.rows)[np.concatenate(spread)], kept)


def held_out_batches(units: Units, seed: int, size: int) -> tuple[list[Batch], int]:
    """The units outside the pilot, in batches of about this many rows, and their count."""
    outside = np.ones(units.count, dtype=bool)
    outside[pilot_units(units.count, seed)] = False
    return units.batches(size, np.flatnonzero(outside)), int(outside.sum())
