"""Whether rows lie so far from the origin that centring their products would cancel digits.

The answer steers only speed and sharpness: the error bounds hold whatever is subtracted.
"""

import numpy as np

from kbpipe.base.arrays import Array

_SAMPLE = 256
#: The share of the mean squared length that the mean row may hold.
_HARMLESS = 0.8


def spread_out(rows: Array) -> Array:
    return rows[:: len(rows) // _SAMPLE + 1]


def far_from_origin(rows: Array) -> bool:
    mean = rows.mean(axis=0)
    return bool(mean @ mean > _HARMLESS * np.vecdot(rows, rows).mean())
