"""Answers about the leading components: how many to trust, and how many rows they need."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.optimise import smallest_size
from kbpipe.empirical.intervals.approximate import TOO_FEW, Approximation


def resolved_components(table: pd.DataFrame) -> int:
    return int((table.resolved & ~table.flag.str.contains(TOO_FEW)).cummin().sum())


def rows_needed(
    approximation: Approximation,
    i: int,
    precision: float,
    guaranteed_ends: Callable[[int], Array] | None = None,
) -> float:
    """`guaranteed_ends` gives those to expect from so many rows. Else it plans for the others."""
    k = approximation.moments.checked_index("i", i) - 1
    if not 0 < precision < 1:
        raise InputError(f"precision: must lie strictly between 0 and 1, not {precision!r}")
    if approximation.noise[k]:
        return math.inf
    if guaranteed_ends is None:
        return max(_rows_for_approximate(approximation, k, precision), i + 1)

    def enough(n: int) -> bool:
        return bool(np.all(abs(guaranteed_ends(n) / approximation.values[k] - 1) <= precision))

    return smallest_size(enough, least=i, slack=0.01)


def _rows_for_approximate(approximation: Approximation, k: int, precision: float) -> float:
    """The interval says how far l may be from λ now, and that distance shrinks with the rows.

    It is taken between the square roots, where a tie's spread falls exactly as 1/√n by the
    Marchenko–Pastur law, as the sampling error does. A bias outside a tie falls as 1/n.
    """
    n, value = approximation.moments.n, approximation.values[k]
    ends = approximation.interval(approximation.delta / approximation.indices)
    lower, upper = ends[0][k] + approximation.errors[k], ends[1][k] - approximation.errors[k]
    if not ends[0][k] > 0:
        return math.inf
    bias = math.sqrt(value / approximation.estimates[k]) - 1
    bias *= not approximation.ties()[:, k].any()
    sides = (
        (math.sqrt(value / lower) - 1, bias, math.sqrt(1 + precision) - 1),
        (1 - math.sqrt(value / max(upper, lower)), -bias, 1 - (1 + precision) ** -0.5),
    )

    def rows(distance: float, lasting: float, wanted: float) -> float:
        """Solves spread·x + lasting·x² = wanted, for x = √(n/rows)."""
        spread, lasting = max(distance - lasting, 0), max(lasting, 0)
        return n * ((spread + math.sqrt(spread**2 + 4 * lasting * wanted)) / (2 * wanted)) ** 2

    return math.ceil(max(rows(*side) for side in sides))
