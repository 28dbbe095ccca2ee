"""The split interval to expect from a sample of another size. It guarantees nothing."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.intervals.splitting.design import LOWER, PilotSample, choose_design
from kbpipe.empirical.pilot import pilot_size


def leanings(squares: Array, values: Array, pilot: int) -> Array:
    """A pilot's directions lean towards their neighbours. Each pair costs an end this much."""
    noise, gaps = squares.T @ squares / (len(squares) * pilot), values[:, None] - values
    return np.asarray(noise / np.maximum(np.sqrt(gaps**2 + noise), 1e-300))


def forecast(
    sample: PilotSample,
    values: Array,
    i: Array,
    units: float,
    side: int,
    level: float,
    reach: float = 0,
) -> Array:
    """The pilot's scores stand for the population's, at the eigenvalues of all the rows."""
    pilot, known = pilot_size(units), sample.squares.shape[1]
    price, values = level / max(units - pilot, 1), np.maximum(values[:known], 0)
    squares = sample.squares * values / np.maximum(sample.squares.mean(axis=0), 1e-300)
    typical = PilotSample(squares, sample.rest, sample.centred)
    leaning = leanings(squares, values, pilot)
    outside = sample.rest @ squares / (len(squares) * pilot * np.maximum(values, 1e-300))
    later, earlier = np.triu(leaning, 1).sum(axis=1), np.tril(leaning, -1).sum(axis=1)
    losses = np.append(later + outside if side == LOWER else earlier, 0)[np.minimum(i - 1, known)]
    designs = (choose_design(typical, np.array([own - 1, own]), side, price, reach) for own in i)
    return np.maximum([design.expected[0] for design in designs] - side * losses, 0)
