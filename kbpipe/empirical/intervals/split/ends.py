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

    def at(self, t: float) -> Array:
        return self.matrix - np.diag(t * self.inverses)

    def total(self, t: float, values: Array, norm: float) -> float:
        """From the eigenvalues at t, and the norm that their error follows. Rounded to be safe."""
        spare = [self.spare[0] - t * self.spare[1]] * self.k if self.spare else []
        extreme = np.sort(self.side * np.append(values, spare))[: self.k]
        rounding = EPS * len(values) * self.k * norm
        return self.side * float(extreme.sum() - rounding)

    def guess(self, price: float) -> "Guess":
        """From the diagonal alone."""
        side, k = self.side, self.k
        diagonal, slopes = np.diag(self.matrix), self.inverses
        if self.spare:
            diagonal = np.append(diagonal, np.full(k, self.spare[0]))
            slopes = np.append(slopes, np.full(k, self.spare[1]))
        # Newton's steps reach the t with σ·T = p from one side. The best t lies a little past it.
        root = 0.0 if side == UPPER else float(np.min(diagonal / np.maximum(slopes, 1e-200)))
        for _ in range(4):
            chosen = np.argsort(side * (diagonal - root * slopes))[:k]
            intercept, slope = diagonal[chosen].sum(), max(float(slopes[chosen].sum()), 1e-200)
            root = max((intercept - side * price) / slope, 0.0)
        furthest = -side * math.expm1(-side * min(root * slope, 30.0)) / slope
        t = root + _STEPS * (furthest - root)
        values = np.sort(side * (diagonal - t[:, None] * slopes), axis=1)[:, :k]
        margins = np.maximum(values.sum(axis=1) - price, 0)
        growth = np.minimum(side * np.sqrt(2 * margins) + margins / 3, 300)
        best = np.argmax(side * t * np.exp(growth))
        return Guess(float(t[best]), float(margins[best]), slope, side * float(values[best, -1]))


class Guess(NamedTuple):
    t: float
    #: σ·T(t) − p, the slope of −T, and the k-th eigenvalue.
    margin: float
    slope: float
    edge: float


def _growth(margin: float, side: int) -> float:
    """The s of this sign with s + expm1(−s) = margin, or a little nearer to 0."""
    root = math.sqrt(2 * margin)
    s = root + margin if side == LOWER else -math.log1p(margin + root)
    for _ in range(8):
        s += (s + math.expm1(-s) - margin) / math.expm1(-s)
    return s * (1 - 1e-6)


def _spectra(matrices: list[Array]) -> list[tuple[Array, float]]:
    """Each one's eigenvalues, and the norm of what was solved.

    They go in one call, since NumPy lets other threads run only during a large one. Smaller
    matrices are filled up with eigenvalues below their own.
    """
    size = max(map(len, matrices))
    stack = np.zeros((len(matrices), size, size))
    for room, matrix in zip(stack, matrices, strict=True):
        np.fill_diagonal(room, -2 * abs(matrix).sum(axis=1).max(initial=0.0))
        room[: len(matrix), : len(matrix)] = matrix
    solved = zip(np.linalg.eigvalsh(stack), matrices, strict=True)
    return [
        (values[size - len(matrix) :], abs(values).max(initial=0.0)) for values, matrix in solved
    ]


def solve(pencils: list[Pencil], price: float) -> list[float]:
    """The end for each pencil. 0 or infinity where none is found."""
    searches, ends = [_search(pencil, price) for pencil in pencils], [math.nan] * len(pencils)
    trials = {place: next(search) for place, search in enumerate(searches)}
    while trials:
        spectra = _spectra([pencils[place].at(t) for place, t in trials.items()])
        for (place, t), spectrum in zip(list(trials.items()), spectra, strict=True):
            try:
                trials[place] = searches[place].send(pencils[place].total(t, *spectrum))
            except StopIteration as done:
                ends[place] = done.value
                del trials[place]
    return ends


def _search(pencil: Pencil, price: float) -> Generator[float, float, float]:
    """Secant steps towards the guessed margin. It yields each t, and is sent T(t)."""
    side, best = pencil.side, 0.0 if pencil.side == LOWER else math.inf
    t, wanted, slope, _ = pencil.guess(price)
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
    roots = np.sqrt(np.roll(inverses, 1)[used])
    slopes = roots**2
    slopes[: int(centred)] = 0  # a variance is the least mean square about any constant
    return Pencil(LOWER, k, matrix[used, used] * roots * roots[:, None], slopes)


def upper_pencil(
    matrix: Array, coupling: Array, tail: float, inverses: Array, skipped: int, k: int, price: float
) -> Pencil:
    """Without the first `skipped` directions.

    For any level above `tail`, M is at most matrix + coupling/(level − tail) beside level·I.
    """
    beyond = float(inverses[-1])
    slopes = np.append(inverses[:-1], np.full(len(matrix) - len(inverses) + 1, beyond))[skipped:]
    scales = np.outer(np.sqrt(slopes), np.sqrt(slopes))
    scaled, pushes = (part[skipped:, skipped:] * scales for part in (matrix, coupling))
    # The level may rise to the window's edge for free.
    t, _, _, edge = Pencil(UPPER, k, scaled, slopes, (tail * beyond, beyond)).guess(price)
    push = math.sqrt(np.diag(coupling)[skipped:].max(initial=0.0))
    room = max(t + edge / beyond - tail, push / 2, 0.01 * tail, 1e-300)
    return Pencil(UPPER, k, scaled + pushes / room, slopes, ((tail + room) * beyond, beyond))
