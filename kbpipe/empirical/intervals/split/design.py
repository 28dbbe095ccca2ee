"""The choice of the scales D and the window k, from the pilot alone. Any choice is valid.

Each candidate is tried on the pilot's own scores, as if its directions were the true ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.units import pilot_size

LOWER, UPPER = 1, -1
#: How many directions past the last index a lower end's window may use.
EXTRA_DIRECTIONS = 8
_WINDOWS = {LOWER: np.array([1, 2, 3, 5, 8]), UPPER: np.array([1, 2, 3, 4, 6, 9, 13, 20, 100])}
_MULTIPLES = {LOWER: np.array([0.7, 1.2, 2.0, 3.5]), UPPER: np.array([1.01, 1.2, 1.6, 2.3, 3.5])}
#: A direction outside the window gets a larger scale, which uses up this share of its gap.
_GAP_SHARE = 0.3
#: The share of its distance from the eigenvalue by which a floor may move an upper end.
_WIDENING = 0.06


@dataclass(frozen=True)
class PilotScores:
    """Units of the pilot: their mean squared scores, and what those leave of ‖φ − c‖²."""

    squares: Array
    rest: Array
    centred: bool


@dataclass(frozen=True)
class Design:
    """For one side. The indices are cut into bands, each with a window and scales of its own."""

    side: int
    #: Band b holds the indices above edges[b], up to edges[b + 1].
    edges: Array
    windows: Array
    #: The diagonal of D⁻¹ for each band, with 0 for a direction that is left out. Its last entry
    #: is that of the constant for a lower end, and of all further directions for an upper one.
    inverses: Array
    #: The end to expect at each index.
    expected: Array
    #: For an upper end: the least weight that a unit gets in each band.
    floors: Array | None = None


def row_weights(q: Array, side: int) -> Array:
    """log(1 + q)/q for a lower end, and −log(1 − q)/q for an upper one."""
    signed = side * np.maximum(q, 1e-300)
    return np.log1p(signed) / signed


def choose_design(
    pilot_scores: PilotScores, edges: Array, side: int, price: float, reach: float = 0.0
) -> Design:
    """`price` is p = log(1/risk)/m. An upper end's scales must lie above `reach`, which is R."""
    units, known = pilot_scores.squares.shape
    width = max(known, edges[-1] + EXTRA_DIRECTIONS)
    squares = np.pad(pilot_scores.squares, ((0, 0), (0, width - known)))
    values, j = squares.mean(axis=0), np.arange(1, width + 1)
    # The axes are band (or index), window, multiple, and direction (or unit).
    first, last = (ends[:, None, None, None] for ends in (edges[:-1] + 1, edges[1:]))
    k, middle = _WINDOWS[side][:, None, None], (first + last) // 2

    def window(i: Array) -> Array:
        return (side * (j - i) >= 0) & (side * (j - i) < k)

    def along(weights: Array) -> Array:
        return (weights.reshape(-1, width) @ squares.T).reshape(*weights.shape[:-1], units)

    # Within the window, the scale balances the cost of the risk against that of the variance.
    sums = along(window(middle))
    mean = sums.mean(axis=3, keepdims=True)
    in_window = sums.std(axis=3, keepdims=True) / np.sqrt(2 * price) + 1.5 * mean
    in_window = np.maximum(in_window, max(reach, 1e-200)) * _MULTIPLES[side][:, None]
    growth = side * mean / in_window
    slope = _GAP_SHARE * np.minimum(k, width if side == LOWER else first)
    slope = slope / (price + np.log1p(growth) - growth / (1 + growth))
    # A pilot spreads its eigenvalues apart, so one standard error of each gap is distrusted.
    near = values[(first if side == LOWER else last) - 1]
    doubt = squares.std(axis=0)[middle - 1] / np.sqrt(units)
    scales = in_window + slope * np.maximum(side * (values - near) - doubt, 0)
    if side == LOWER:
        used, beyond = (j < last + k) & (j <= known), 1 / slope
        final = np.full(units, float(pilot_scores.centred))
    else:
        used, beyond, final = (
            j > first - k,
            1 / scales[..., max(known - 1, 0), None],
            pilot_scores.rest,
        )
        scales = np.where(j > known, 1 / beyond, scales)
    inverses = used / scales
    q = np.minimum(along(inverses) + beyond * final, np.inf if side == LOWER else 0.999)
    weighted = (row_weights(q, side).reshape(-1, units) @ squares).reshape(inverses.shape) / units

    i = np.arange(edges[0], edges[-1]) + 1
    band = np.searchsorted(edges, i) - 1
    slopes = window(i[:, None, None, None]) / scales[band]
    intercepts = np.sum(slopes * weighted[band], axis=3)
    ends = side * np.expm1(side * intercepts - price) / slopes.sum(axis=3)
    # A lower end counts by its share of the eigenvalue, since it may be 0.
    gains = ends / np.maximum(values[i - 1, None, None], 1e-200) if side == LOWER else -np.log(ends)
    gains = np.add.reduceat(gains, edges[:-1] - edges[0], axis=0)
    k_best, multiple = np.unravel_index(gains.reshape(len(gains), -1).argmax(1), gains.shape[1:])
    best = np.arange(len(gains)), k_best, multiple
    chosen = np.column_stack([inverses[best][:, :known], beyond[best]])
    expected = ends[np.arange(len(i)), k_best[band], multiple[band]]
    return Design(side, edges, _WINDOWS[side][k_best], chosen, expected)


_LEVELS = np.linspace(0, 0.95, 20)


def with_floors(design: Design, pilot_scores: PilotScores, price: float, pilot: int) -> Design:
    """For each band, the highest floor that the pilot expects to cost little.

    A larger weight only raises M, so any floor is valid, and the units at a floor share one plain
    sum. `price` is the design's p, and `pilot` counts the pilot's units.
    """
    squares, inverses = pilot_scores.squares, design.inverses
    q = squares @ inverses[:, :-1].T + np.outer(pilot_scores.rest, inverses[:, -1])
    weights, values = row_weights(np.minimum(q, 0.999), UPPER), squares.mean(axis=0)
    count = min(len(values), len(design.expected))
    least = squares.std(axis=0) * np.sqrt(2 * price)
    distances = np.maximum(design.expected[:count] - values[:count], least[:count])
    distances += np.tril(leanings(squares, values, pilot), -1).sum(axis=1)[:count]
    floors = np.ones(len(inverses))
    for band, in_band in enumerate(weights.T):
        served = slice(*np.minimum(design.edges[band : band + 2], count))
        levels = np.quantile(in_band, _LEVELS)
        rises = np.maximum(levels[:, None] - in_band, 0) @ squares[:, served] / len(in_band)
        cheap = rises < _WIDENING * distances[served]
        floors[band] = levels.max(where=cheap.all(axis=1) & cheap.any(axis=1), initial=1.0)
    return replace(design, floors=floors)


def leanings(squares: Array, values: Array, pilot: int) -> Array:
    """A pilot's directions lean towards their neighbours. Each pair costs an end this much."""
    noise, gaps = squares.T @ squares / (len(squares) * pilot), values[:, None] - values
    return np.asarray(noise / np.maximum(np.sqrt(gaps**2 + noise), 1e-300))


def expected_ends(
    pilot_scores: PilotScores,
    values: Array,
    i: Array,
    units: float,
    side: int,
    level: float,
    reach: float = 0,
) -> Array:
    """The end to expect from a sample of this many units. It guarantees nothing.

    The pilot's scores stand for the population's, at the eigenvalues of all the rows.
    """
    pilot, known = pilot_size(units), pilot_scores.squares.shape[1]
    price, values = level / max(units - pilot, 1), np.maximum(values[:known], 0)
    squares = pilot_scores.squares * values / np.maximum(pilot_scores.squares.mean(axis=0), 1e-300)
    typical = PilotScores(squares, pilot_scores.rest, pilot_scores.centred)
    leaning = leanings(squares, values, pilot)
    outside = pilot_scores.rest @ squares / (len(squares) * pilot * np.maximum(values, 1e-300))
    later, earlier = np.triu(leaning, 1).sum(axis=1), np.tril(leaning, -1).sum(axis=1)
    losses = np.append(later + outside if side == LOWER else earlier, 0)[np.minimum(i - 1, known)]
    designs = (
        choose_design(typical, np.array([index - 1, index]), side, price, reach) for index in i
    )
    return np.maximum([design.expected[0] for design in designs] - side * losses, 0)
