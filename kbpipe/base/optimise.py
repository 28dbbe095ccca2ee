"""One-dimensional searches, run for many problems at once."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from kbpipe.base.arrays import Array

_LARGEST_SIZE = 10**18
_GOLDEN = (5**0.5 - 1) / 2


def minimise_each(
    loss: Callable[[Array], Array],
    low: Array | float,
    high: Array | float,
    problems: int,
    steps: int = 20,
) -> Array:
    """The least value that a golden-section search meets, for each of so many problems."""
    low, high = np.broadcast_to(low, problems).astype(float), np.broadcast_to(high, problems)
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


def smallest_size(excess: Callable[[int], float], least: int = 1, slack: float = 1e-3) -> float:
    """A size whose `excess` is at most 1, within the share `slack` of the smallest such size.

    It is infinity past 10^18. An error falls nearly as a power of the size, so a secant between
    the logarithms needs few calls.
    """
    low, high, size = least - 1, _LARGEST_SIZE + 1, max(least, 1000)
    earlier = None
    for calls in count(1):
        value = excess(size)
        low, high = (low, size) if value <= 1 else (size, high)
        if low == _LARGEST_SIZE:
            return math.inf
        if high <= _LARGEST_SIZE and high - low <= max(1, slack * low):
            break
        x, y = math.log(size), math.log(min(1e30, max(value, 1e-30)))
        slope = (y - earlier[1]) / (x - earlier[0]) if earlier and x != earlier[0] else 0
        step = -y / (slope if slope < -0.05 else -0.5)
        # Aim a little past the root, so that the range closes from both sides.
        aim = math.exp(min(x + step + math.copysign(0.4 * slack, step), 50))
        earlier, size = (x, y), min(round(aim), _LARGEST_SIZE)
        if not low - 1 < size < high + 1 or (calls > 8 and calls % 2):
            size = math.isqrt(max(low, 1) * high)
        size = min(max(size, low + 1), high - 1)
    return high
