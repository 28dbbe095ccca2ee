"""One-dimensional searches, run for many problems at once."""

import math
from collections.abc import Callable

import numpy as np

from kbpipe.base.arrays import Array

_LARGEST_SIZE = 10**18
_GOLDEN = (5**0.5 - 1) / 2


def minimise_each(
    loss: Callable[[Array], Array],
    low: Array | float,
    high: Array | float,
    count: int,
    steps: int = 20,
) -> Array:
    """The least value that a golden-section search meets, for each of `count` problems."""
    low, high = np.broadcast_to(low, count).astype(float), np.broadcast_to(high, count)
    kept = low + _GOLDEN * (high - low)
    least = loss(kept)
    for _ in range(steps):
        trial = low + high - kept
        value = loss(trial)
        better = value < least
        kept, loser = np.where(better, trial, kept), np.where(better, kept, trial)
        least = np.where(better, value, least)
        low, high = np.where(loser < kept, loser, low), np.where(loser < kept, high, loser)
    return least


def last_valid(
    valid: Callable[[Array], Array], safe: Array, unsafe: Array, steps: int = 64
) -> Array:
    """Bisect from `safe` towards `unsafe`. The result is `safe` or a point that passed `valid`."""
    for _ in range(steps):
        middle = (safe + unsafe) / 2
        passed = valid(middle)
        safe, unsafe = np.where(passed, middle, safe), np.where(passed, unsafe, middle)
    return safe


def smallest_size(enough: Callable[[int], bool], least: int = 1, slack: float = 1e-3) -> float:
    """A size that is enough, within the share `slack` of the smallest; infinity past 10^18."""
    low, high = least - 1, least
    while not enough(high):
        if high >= _LARGEST_SIZE:
            return math.inf
        low, high = high, min(64 * high, _LARGEST_SIZE)
    while high - low > max(1, slack * low):
        middle = max(math.isqrt(low * high), low + 1)
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
