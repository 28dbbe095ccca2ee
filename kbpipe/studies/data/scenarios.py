"""Populations whose spectrum is known and which strain an interval, and the trials on them."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbpipe.api.estimate import estimate_spectrum
from kbpipe.base.arrays import Array
from kbpipe.base.errors import KbpipeWarning

#: The variances of the columns in the scenarios of dependent rows.
_VARIANCES = 0.5 ** np.arange(6)
_DELTA = 0.05


# Populations that are hard for the approximate interval


@dataclass(frozen=True)
class Scenario:
    name: str
    draw: Callable[[np.random.Generator], Array]
    #: For `estimate_spectrum`, apart from `top`, which is the length of `truth`.
    settings: dict[str, Any]
    truth: Array

    @property
    def keywords(self) -> dict[str, Any]:
        return self.settings | {"top": len(self.truth)}


def equal(n: int = 500, count: int = 25, top: int = 25, center: bool = False) -> Scenario:
    """Standard normal columns under the linear kernel."""
    return Scenario(
        f"{count} equal eigenvalues",
        lambda generator: generator.standard_normal((n, count)),
        {"kernel": "linear", "center": center},
        np.ones(top),
    )


def sphere(n: int = 300, center: bool = False) -> Scenario:
    """RBF on the unit sphere in three dimensions: degree d has 2d + 1 equal eigenvalues."""
    from scipy.special import spherical_in

    def draw(generator: np.random.Generator) -> Array:
        points = generator.standard_normal((n, 3))
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    degrees = np.arange(int(center), 4)
    truth = np.repeat(math.exp(-2) * spherical_in(degrees, 2.0), 2 * degrees + 1)
    return Scenario("sphere", draw, {"kernel": "rbf", "gamma": 1.0, "center": center}, truth)


def coin(n: int = 300, center: bool = False) -> Scenario:
    """Zeros and ones under RBF. The error has no term of first order."""
    return Scenario(
        "fair coin",
        lambda generator: generator.integers(2, size=n).astype(float),
        {"kernel": "rbf", "gamma": 1.0, "center": center},
        (1 + np.array([1, -1])[int(center) :] / math.e) / 2,
    )


def student(n: int = 200) -> Scenario:
    """One column of Student's t₃, whose square has no variance."""
    return Scenario(
        "Student's t₃",
        lambda generator: generator.standard_t(3, n),
        {"kernel": "linear"},
        np.array([3.0]),
    )


def lognormal(n: int = 200) -> Scenario:
    return Scenario(
        "lognormal",
        lambda generator: generator.lognormal(size=n),
        {"kernel": "linear"},
        np.array([math.e**2]),
    )


def groups(
    count: int = 100, size: int = 10, correlation: float = 0.8, center: bool = False
) -> Scenario:
    """Normal columns, each with this correlation between any two rows of a group."""
    labels = np.repeat(np.arange(count), size)

    def draw(generator: np.random.Generator) -> Array:
        shared, separate = (
            generator.standard_normal((m, len(_VARIANCES))) for m in (count, len(labels))
        )
        mixed = correlation**0.5 * shared[labels] + (1 - correlation) ** 0.5 * separate
        return mixed * np.sqrt(_VARIANCES)

    settings = {"kernel": "linear", "center": center, "groups": labels}
    return Scenario(f"{count} groups of {size}", draw, settings, _VARIANCES[:5])


def autoregressive(n: int = 5000, coefficient: float = 0.9, center: bool = False) -> Scenario:
    """Normal columns, each a stationary AR(1) series."""

    def draw(generator: np.random.Generator) -> Array:
        rows = generator.standard_normal((n, len(_VARIANCES)))
        rows[1:] *= math.sqrt(1 - coefficient**2)
        # The recursion x_t = coefficient·x_(t−1) + shock, with its reach doubled at each step.
        for lag in 2 ** np.arange(n.bit_length()):
            rows[lag:] += coefficient**lag * rows[:-lag]
        return rows * np.sqrt(_VARIANCES)

    settings = {"kernel": "linear", "center": center, "series": True}
    return Scenario(f"AR(1), coefficient {coefficient:g}", draw, settings, _VARIANCES[:5])


def trial(scenario: Scenario, replicates: int, seed: int) -> pd.DataFrame:
    """Counts for each index. `flagged` counts the flags that put the interval in doubt."""
    generator, truth = np.random.default_rng(seed), scenario.truth
    # These are the quickest way to the approximate interval, which depends on neither.
    keys: dict[str, Any] = {"interval": "chernoff", "solver": "cholesky", "delta": _DELTA}
    counts = np.zeros((2, len(truth)), dtype=int)
    for _ in range(replicates):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", KbpipeWarning)  # such rows are odd on purpose
            spectrum = estimate_spectrum(scenario.draw(generator), **scenario.keywords, **keys)
        table = spectrum.table
        missed = ~((table.approx_lower <= truth) & (truth <= table.approx_upper))
        doubted = table.flag.str.contains("few_rows|few_units|heavy_tails", na=False)
        counts += [missed, doubted]
    return pd.DataFrame(counts.T, columns=["misses", "flagged"]).assign(
        scenario=scenario.name,
        n=spectrum.info["n"],
        i=np.arange(1, len(truth) + 1),
        replicates=replicates,
        delta=_DELTA,
    )


def with_and_without_key(scenario: Scenario, replicates: int, seed: int) -> pd.DataFrame:
    """The same samples, with their `groups` or `series` and as if the rows were independent."""
    plain = replace(scenario, settings=scenario.settings | {"groups": None, "series": False})
    return pd.concat(
        trial(variant, replicates, seed).assign(keyed=keyed)
        for keyed, variant in ((True, scenario), (False, plain))
    )


# Populations that are hard for the guaranteed interval

#: How many of the leading eigenvalues are checked.
_ATTACKED = 4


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
        return np.append(np.where(values > 1e-12, values, 0), np.zeros(_ATTACKED))[:_ATTACKED]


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
    counts = np.zeros((2, _ATTACKED), dtype=int)
    for replicate in range(replicates):
        drawn = generator.choice(len(attack.points), attack.n, p=attack.chances)
        drawn = np.sort(drawn) if attack.is_sorted else drawn
        # A group's size tells its value, so a wrong weighting would show.
        groups = np.repeat(np.arange(attack.n), 1 + drawn % attack.copies)
        given: dict[str, Any] = {"top": _ATTACKED, "delta": delta, "seed": replicate}
        given |= attack.keys | keys | ({"groups": groups} if attack.copies > 1 else {})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", KbpipeWarning)  # such rows are odd on purpose
            table = estimate_spectrum(attack.points[drawn[groups]], **given).table
        counts += [truth < table.lower, truth > table.upper]
    return counts
