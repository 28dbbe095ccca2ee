"""From one weighted matrix to one end of the interval.

T(t) is the sum of the k eigenvalues of D^−½(M − t)D^−½ that lie at that end. With the side σ = ±1,
σ·T(t) ≥ p + s + expm1(−s), for an s of that sign, puts λ_i beyond t·e^s. That holds for every t at
once, so the search below only decides how sharp the end is.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.empirical.intervals.split.design import LOWER, UPPER

_MOST_STEPS = 10
#: The search stops once T is within this share of p of its aim.
_CLOSE = 0.02
_STEPS = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Pencil:
    """T(t) is a sum of k eigenvalues of matrix − t·diag(inverses), or of the `spare` ones."""

    side: int
    k: int
    matrix: Array
    inverses: Array
    #: An eigenvalue spare[0] − t·spare[1] that occurs any number of times.
    spare: tuple[float, float] | None = None

    def total(self, t: float, values: Array, norm: float) -> float:
        """From the rising eigenvalues at t, and the norm that their error follows."""
        extreme = (self.side * values[:: self.side][: self.k]).tolist()
        if self.spare:
            extreme = sorted(extreme + [self.side * (self.spare[0] - t * self.spare[1])] * self.k)
        return self.side * (math.fsum(extreme[: self.k]) - EPS * len(values) * self.k * norm)


class Guess(NamedTuple):
    t: float
    #: σ·T(t) − p, the slope of −T, and the k-th eigenvalue.
    margin: float
    slope: float
    edge: float


def guesses(pencils: list[Pencil], price: float) -> list[Guess]:
    """From the diagonals alone, for pencils of one side."""
    side, k = pencils[0].side, np.array([pencil.k for pencil in pencils])
    width = max(len(pencil.matrix) for pencil in pencils) + k.max()
    # With the side's sign, the k least count. What fills a line up is never among them.
    diagonals, slopes = np.full((len(k), width), np.inf), np.zeros((len(k), width))
    for diagonal, slope, pencil in zip(diagonals, slopes, pencils, strict=True):
        size = len(pencil.matrix)
        diagonal[:size], slope[:size] = side * pencil.matrix.diagonal(), side * pencil.inverses
        if pencil.spare:
            diagonal[size:], slope[size:] = side * pencil.spare[0], side * pencil.spare[1]
    lines, counts = np.arange(len(k)), np.arange(k.max()) < k[:, None]
    # Newton's steps reach the t with σ·T = p from one side. The best t lies a little past it.
    root = np.zeros(len(k))
    if side == LOWER:
        root = np.min(diagonals / np.maximum(slopes, 1e-200), axis=1)
    for _ in range(4):
        chosen = lines[:, None], np.argsort(diagonals - root[:, None] * slopes)[:, : k.max()]
        slope = np.maximum(side * slopes[chosen].sum(axis=1, where=counts), 1e-200)
        root = np.maximum(side * (diagonals[chosen].sum(axis=1, where=counts) - price) / slope, 0)
    furthest = -side * np.expm1(-side * np.minimum(root * slope, 30)) / slope
    t = root + _STEPS[:, None] * (furthest - root)
    values = np.sort(diagonals - t[:, :, None] * slopes)[:, :, : k.max()]
    margins = np.maximum(values.sum(axis=2, where=counts) - price, 0)
    growth = np.minimum(side * np.sqrt(2 * margins) + margins / 3, 300)
    best = np.argmax(side * t * np.exp(growth), axis=0), lines
    found = t[best], margins[best], slope, side * values[(*best, k - 1)]
    return [Guess(*line) for line in np.transpose(found).tolist()]


def _growth(margin: float, side: int) -> float:
    """The s of this sign with s + expm1(−s) = margin, or a little nearer to 0."""
    root = math.sqrt(2 * margin)
    s = root + margin if side == LOWER else -math.log1p(margin + root)
    for _ in range(8):
        s += (s + math.expm1(-s) - margin) / math.expm1(-s)
    return s * (1 - 1e-6)


def _spectra(pencils: list[Pencil], trials: list[float]) -> list[tuple[Array, float]]:
    """Each one's eigenvalues at its t, and the norm of what was solved.

    They go in one call, since NumPy lets other threads run only during a large one. Smaller
    matrices are filled up with eigenvalues below their own.
    """
    sizes = [len(pencil.matrix) for pencil in pencils]
    most = max(sizes)
    stack = np.zeros((len(pencils), most, most))
    for room, size, pencil, t in zip(stack, sizes, pencils, trials, strict=True):
        room[:size, :size], diagonal = pencil.matrix, room.ravel()[:: most + 1]
        diagonal[:size] -= t * pencil.inverses
        if size < most:
            diagonal[size:] = -2 * math.sqrt(np.vdot(room, room))
    solved = np.linalg.eigvalsh(stack)
    norms = abs(solved).max(axis=1, initial=0.0).tolist()
    return [(solved[k, most - size :], norms[k]) for k, size in enumerate(sizes)]


def solve(pencils: list[Pencil], price: float) -> list[float]:
    """The end for each pencil. 0 or infinity where none is found."""
    if not pencils:
        return []
    starts = zip(pencils, guesses(pencils, price), strict=True)
    searches = [_search(pencil.side, guess, price) for pencil, guess in starts]
    trials = {place: next(search) for place, search in enumerate(searches)}
    ends = [math.nan] * len(pencils)
    while trials:
        spectra = _spectra([pencils[place] for place in trials], list(trials.values()))
        for (place, t), spectrum in zip(list(trials.items()), spectra, strict=True):
            try:
                trials[place] = searches[place].send(pencils[place].total(t, *spectrum))
            except StopIteration as done:
                ends[place] = done.value
                del trials[place]
    return ends


def _search(side: int, guess: Guess, price: float) -> Generator[float, float, float]:
    """Secant steps towards the guessed margin. It yields each t, and is sent T(t)."""
    best, (t, wanted, slope, _) = 0.0 if side == LOWER else math.inf, guess
    tolerance = wanted / 3 + _CLOSE * price
    wanted = max(0.8 * wanted, _CLOSE * price)
    #: The nearest points with too little margin and with too much, and the last of all.
    known: dict[bool, tuple[float, float]] = {}
    last: tuple[float, float] | None = None
    for _ in range(_MOST_STEPS):
        margin = side * (yield t) - price
        if margin > 1e-18:
            best = side * max(side * best, side * t * math.exp(_growth(min(margin, 30), side)))
            if abs(margin - wanted) <= tolerance:
                break
        known[margin > wanted] = t, margin
        if last and side * (last[1] - margin) * (t - last[0]) > 0:
            slope = side * (last[1] - margin) / (t - last[0])
        last, t = (t, margin), max(t + side * (margin - wanted) / slope, 0.0)
        if len(known) == 2 and (t - known[True][0]) * (t - known[False][0]) >= 0:
            t = (known[True][0] + known[False][0]) / 2
        if t == last[0]:
            break
    return best


def lower_pencil(matrix: Array, inverses: Array, count: int, k: int, centred: bool) -> Pencil:
    """Of the first `count` directions. In `matrix` the constant is first, in `inverses` last."""
    used = slice(not centred, count + 1)
    roots = np.sqrt(np.concatenate([inverses[-1:], inverses[:-1]])[used])
    slopes = roots**2
    slopes[: int(centred)] = 0  # a variance is the least mean square about any constant
    return Pencil(LOWER, k, matrix[used, used] * roots * roots[:, None], slopes)


class UpperParts(NamedTuple):
    """A band's M, coupling, tail and D⁻¹; how many directions are left out, and the window."""

    matrix: Array
    coupling: Array
    tail: float
    inverses: Array
    skipped: int
    k: int


def upper_pencils(each: list[UpperParts], price: float) -> list[Pencil]:
    """For any level above `tail`, M is at most matrix + coupling/(level − tail) beside level·I."""
    plain, scales = [], []
    for matrix, _, tail, inverses, skipped, k in each:
        beyond = float(inverses[-1])
        slopes = np.full(len(matrix), beyond)
        slopes[: len(inverses) - 1] = inverses[:-1]
        roots = np.sqrt(slopes[skipped:])
        scales.append(roots * roots[:, None])
        scaled = matrix[skipped:, skipped:] * scales[-1]
        plain.append(Pencil(UPPER, k, scaled, slopes[skipped:], (tail * beyond, beyond)))
    pencils = []
    for parts, pencil, scale, guess in zip(each, plain, scales, guesses(plain, price), strict=True):
        tail, beyond = parts.tail, float(parts.inverses[-1])
        coupling = parts.coupling[parts.skipped :, parts.skipped :]
        push = math.sqrt(coupling.diagonal().max(initial=0.0))
        # The level may rise to the window's edge for free.
        room = max(guess.t + guess.edge / beyond - tail, push / 2, 0.01 * tail, 1e-300)
        matrix, spare = pencil.matrix + coupling * scale / room, ((tail + room) * beyond, beyond)
        pencils.append(Pencil(UPPER, pencil.k, matrix, pencil.inverses, spare))
    return pencils
