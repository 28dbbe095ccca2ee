"""What a few calls show of a user's function: its precision, and whether it is a kernel at all."""

from collections.abc import Callable

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.matrices import SAVED_ROUNDING
from kbpipe.empirical.precision import fits_bits, is_plain

_ROWS = 96
#: A change of more than this share of the largest entry is a jump, and no rounding.
_JUMP = 1e-2

Entries = Callable[[Array, Array], Array]


def measured_roundings(entries: Entries, rows: Array, label: str) -> float:
    """The units of rounding that an entry loses, beyond those of plain double precision."""
    rows = rows[:: len(rows) // _ROWS + 1]
    whole = entries(rows, rows)
    scale = abs(whole).max() or 1.0
    noise = 0.0
    if unit := _short_unit(entries, rows, whole):
        # A step of the type's own size shows how much the function magnifies its rounding.
        moved = abs(_nudged(entries, rows, 2 * unit, whole) - whole).max() / scale
        noise = max(unit * (rows.shape[1] + 4), moved * (moved < _JUMP))
    drift = _drift(entries, rows, whole) / scale
    if drift > SAVED_ROUNDING + 8 * noise:
        raise InputError(
            f"kernel {label}: its value for a pair of rows depends on the other rows in the call, "
            "or on chance. Compute any median, scale or random draw once, outside the function, "
            "and pass it as a parameter"
        )
    return float(max(noise, drift) / EPS)


def _nudged(entries: Entries, rows: Array, step: float, whole: Array) -> Array:
    """The matrix of slightly larger rows. Whole numbers may be codes, so they stay."""
    moved = np.where(rows == np.rint(rows), rows, rows * (1 + step))
    try:
        return entries(moved, moved)
    except InputError:  # it takes only the values that occur
        return whole


def _short_unit(entries: Entries, rows: Array, whole: Array) -> float:
    """The rounding unit of float16 or float32, if the function works in one of them; else 0."""
    if is_plain(whole).all() and abs(whole).max() < 2**24:
        return 0.0
    nudged = _nudged(entries, rows, 2.0**-36, whole)
    for bits in (11, 24):
        if fits_bits(nudged, bits):
            return 2.0 ** (1 - bits)
    # Its result is in double precision, but it is blind to the rows' later digits.
    varied = np.ptp(rows % 1, axis=0).all() and len(np.unique(whole)) > 4 * len(rows)
    telling = abs(whole) > SAVED_ROUNDING * abs(whole).max()
    np.fill_diagonal(telling, False)
    blind = varied and telling.any() and np.mean((nudged == whole)[telling]) > 0.99
    return 2.0**-23 if blind else 0.0


def _drift(entries: Entries, rows: Array, whole: Array) -> float:
    """How far the entries move when the same pairs are asked for in other blocks."""
    half, every = slice(len(rows) // 2 + 1), slice(None)
    blocks = [(half, every), (every, half), (slice(3), slice(3)), (slice(-3, None), slice(1, 6))]
    drift = 0.0
    for left, right in blocks:
        try:
            drift = max(drift, abs(entries(rows[left], rows[right]) - whole[left, right]).max())
        except InputError:  # if a solver needs such a block, it reports the fault
            continue
    return float(drift)
