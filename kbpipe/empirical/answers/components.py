"""Answers about the leading components: how many to trust, and how many rows they need."""

import math

import numpy as np

from kbpipe.base.errors import InputError
from kbpipe.base.optimise import smallest_size
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.intervals.approximate import TOO_FEW


def resolved_components(inference: Inference) -> int:
    table = inference.table
    return int((table.resolved & ~table.flag.str.contains(TOO_FEW)).cummin().sum())


def rows_needed(inference: Inference, i: int, precision: float, guaranteed: bool = False) -> float:
    k, approximation = inference.checked_index("i", i) - 1, inference.approximation
    if not 0 < precision < 1:
        raise InputError(f"precision: must lie strictly between 0 and 1, not {precision!r}")
    if approximation.noise[k]:
        return math.inf
    if not guaranteed:
        return max(_rows_for_approximate(inference, k, precision), i + 1)
    if inference.statement.guarantee == "none":
        raise InputError(inference.statement.reasons[0])

    def enough(n: int) -> bool:
        ends = np.array(inference.guaranteed(np.array([i]), n))
        return bool(np.all(abs(ends / inference.moments.values[k] - 1) <= precision))

    return smallest_size(enough, least=i, slack=0.01)


def _rows_for_approximate(inference: Inference, k: int, precision: float) -> float:
    """The interval says how far l may be from λ now, and that distance shrinks with the rows.

    It is taken between the square roots, where a tie's spread falls exactly as 1/√n by the
    Marchenko–Pastur law, as the sampling error does. A bias outside a tie falls as 1/n.
    """
    approximation, n = inference.approximation, inference.moments.n
    value, ends = (
        approximation.values[k],
        approximation.interval(inference.delta / inference.shares),
    )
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
