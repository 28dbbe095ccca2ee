"""The guaranteed interval: both tails of the `chernoff` bound, inverted. See docs/data.md."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.tail_inequalities import largest_plausible, smallest_plausible


def guaranteed_interval(
    values: Array,
    errors: Array | float,
    i: Array,
    n: float,
    delta: float,
    diagonal_bound: float,
    centred: bool = False,
    non_negative: bool = False,
) -> tuple[Array, Array]:
    """Limits on λ_i that hold with probability 1 − δ, for each i by itself."""
    scale, level, lost = diagonal_bound, delta / 2, 0.0
    if centred:
        # Features centred at their true mean are longer, and the sample's mean hides `lost`.
        scale, level = diagonal_bound * (2 if non_negative else 4), delta / 3
        lost = diagonal_bound * (1 + np.sqrt(-2 * np.log(level))) ** 2 / n
    lower = smallest_plausible((values - errors) / scale, n, level)
    upper = largest_plausible((values + errors + lost) / scale, i, n, level)
    return scale * lower, scale * upper
