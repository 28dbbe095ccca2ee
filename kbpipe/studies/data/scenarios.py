"""Populations that strain the approximate interval, each with its spectrum in closed form."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array

#: The variances of the columns in the scenarios of dependent rows.
_VARIANCES = 0.5 ** np.arange(6)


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
        shared, own = (
            generator.standard_normal((m, len(_VARIANCES))) for m in (count, len(labels))
        )
        mixed = correlation**0.5 * shared[labels] + (1 - correlation) ** 0.5 * own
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
