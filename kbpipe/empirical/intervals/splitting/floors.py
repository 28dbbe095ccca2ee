"""Floors under an upper end's weights, which spare most rows their own product in each band.

A larger weight only raises M, so any floor is valid. All the units at a floor share one plain sum.
"""

from dataclasses import replace

import numpy as np

from kbpipe.empirical.intervals.splitting.design import UPPER, Design, PilotSample, row_weights
from kbpipe.empirical.intervals.splitting.forecast import leanings

#: The share of its distance from the eigenvalue by which a floor may move an upper end.
_WIDENING = 0.06
_LEVELS = np.linspace(0, 0.95, 20)


def with_floors(design: Design, sample: PilotSample, price: float, pilot: int) -> Design:
    """For each band, the highest floor that the pilot expects to cost little.

    `price` is the design's p, and `pilot` counts the pilot's units.
    """
    squares, inverses = sample.squares, design.inverses
    q = squares @ inverses[:, :-1].T + np.outer(sample.rest, inverses[:, -1])
    weights, values = row_weights(np.minimum(q, 0.999), UPPER), squares.mean(axis=0)
    count = min(len(values), len(design.expected))
    least = squares.std(axis=0) * np.sqrt(2 * price)
    distances = np.maximum(design.expected[:count] - values[:count], least[:count])
    distances += np.tril(leanings(squares, values, pilot), -1).sum(axis=1)[:count]
    floors = np.ones(len(inverses))
    for band, own in enumerate(weights.T):
        served = slice(*np.minimum(design.edges[band : band + 2], count))
        levels = np.quantile(own, _LEVELS)
        rises = np.maximum(levels[:, None] - own, 0) @ squares[:, served] / len(own)
        cheap = rises < _WIDENING * distances[served]
        floors[band] = levels.max(where=cheap.all(axis=1) & cheap.any(axis=1), initial=1.0)
    return replace(design, floors=floors)
