"""Populations that are hard for a guaranteed interval. Their truth is exact."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from kbpipe.api.estimate import estimate_spectrum
from kbpipe.base.arrays import Array
from kbpipe.base.errors import KbpipeWarning

_TOP = 4


class Attack(NamedTuple):
    name: str
    #: Each point is its own feature vector.
    points: Array
    chances: Array
    keys: dict[str, Any]
    n: int = 200
    is_sorted: bool = False
    #: Up to this many copies of a draw form one group.
    copies: int = 1

    def truth(self) -> Array:
        moved = self.points - self.keys.get("center", False) * (self.chances @ self.points)
        values = np.linalg.eigvalsh((moved.T * self.chances) @ moved)[::-1]
        return np.append(np.where(values > 1e-12, values, 0), np.zeros(_TOP))[:_TOP]


_UNIT = {"kernel": "cosine"}
_CENTRED = _UNIT | {"center": True}
_FALLING = np.array([8, 4, 2, 1]) / 15
_PLANE = np.array([[1.0, 0, 0], [0, 1, 0], [0.6, 0.8, 0]])
ATTACKS = [
    Attack("a flat spectrum", np.eye(12), np.full(12, 1 / 12), _UNIT),
    Attack("a flat spectrum, centred", np.eye(12), np.full(12, 1 / 12), _CENTRED),
    Attack("a rare cluster", np.eye(2), np.array([0.998, 0.002]), _UNIT),
    Attack("a rare opposite", np.array([[1.0], [-1]]), np.array([0.998, 0.002]), _CENTRED),
    Attack("a sorted file", np.eye(4), _FALLING, _CENTRED, is_sorted=True),
    Attack("a rank of two", _PLANE, np.array([0.5, 0.3, 0.2]), _UNIT),
    Attack("groups of copies", np.eye(4), _FALLING, _UNIT, n=80, copies=5),
    Attack(
        "a rare large value",
        np.array([[1.0], [60]]),
        np.array([0.998, 0.002]),
        {"kernel": "linear"},
    ),
]


def misses(attack: Attack, delta: float, replicates: int, seed: int, **keys: Any) -> Array:
    """For each index: how often the truth was below the lower end, and above the upper."""
    generator, truth = np.random.default_rng(seed), attack.truth()
    counts = np.zeros((2, _TOP), dtype=int)
    for replicate in range(replicates):
        drawn = generator.choice(len(attack.points), attack.n, p=attack.chances)
        drawn = np.sort(drawn) if attack.is_sorted else drawn
        # A group's size tells its value, so a wrong weighting would show.
        groups = np.repeat(np.arange(attack.n), 1 + drawn % attack.copies)
        own: dict[str, Any] = attack.keys | keys | ({"groups": groups} if attack.copies > 1 else {})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", KbpipeWarning)  # such rows are odd on purpose
            rows = attack.points[drawn[groups]]
            table = estimate_spectrum(rows, top=_TOP, delta=delta, seed=replicate, **own).table
        counts += [truth < table.lower, truth > table.upper]
    return counts
