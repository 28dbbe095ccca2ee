"""The pilot: units set aside at random, from which anything may be chosen for the others."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.units import Batch, Units

_SHARE = 0.2
#: Past this many, a larger pilot gains little, so it grows only by a hundredth of the units.
_AMPLE, _MOST = 2000, 20_000
#: The rows that stand for a pilot of large groups, in general and for a given matrix.
_MOST_ROWS, _MOST_MATRIX_ROWS = 20_000, 2_200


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
