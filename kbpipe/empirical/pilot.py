"""The pilot: units set aside at random, from which anything may be chosen for the others."""

import numpy as np

from kbpipe.base.arrays import Array

_SHARE = 0.2
#: Past this many, a larger pilot gains little, so it grows only by a hundredth of the units.
_AMPLE, _MOST = 2000, 20_000


def pilot_size(units: float) -> int:
    return max(int(min(_SHARE * units, _AMPLE + units / 100, _MOST)), 1)


def pilot_units(units: int, seed: int) -> Array:
    """Their numbers, rising. They depend on no value in the rows."""
    generator = np.random.default_rng([seed, *b"pilot"])
    return np.sort(generator.choice(units, pilot_size(units), replace=False))
