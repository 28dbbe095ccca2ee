"""Probability measures, and seeded points from them."""

import re
import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable

#: Points are drawn in blocks of this size. Changing it changes every sample.
BLOCK = 65_536


class Measure(ABC):
    """The probability distribution that a kernel's points are drawn from.

    A subclass defines `draw` and `contains`. Its repr seeds the draws, or its name where it has
    no repr of its own.

    Attributes
    ----------
    dim
        The dimension. n points have shape (n,) in one dimension, and (n, dim) in more.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Exponential(Measure):
    ...     def draw(self, generator, count):
    ...         return generator.exponential(size=count)
    ...
    ...     def contains(self, points):
    ...         return points >= 0
    >>> round(float(Exponential().sample(100_000, seed=0).mean()), 1)
    1.0
    """

    dim: int = 1

    @abstractmethod
    def draw(self, generator: np.random.Generator, count: int) -> Array:
        """Draw independent points. A subclass defines this.

        Parameters
        ----------
        generator
            The only source of randomness to use.
        count
            How many.

        Returns
        -------
        ndarray
            The points, with shape (count,) or (count, dim).
        """

    @abstractmethod
    def contains(self, points: Array) -> Array:
        """Check points against the distribution's support. A subclass defines this.

        Parameters
        ----------
        points
            n points.

        Returns
        -------
        ndarray
            n booleans, true for a point in the support.
        """

    def from_unit_cube(self, unit: Array) -> Array:
        """Map the uniform distribution to this one. Override this for grid and Sobol points.

        Parameters
        ----------
        unit
            n points in the unit cube, with shape (n, dim).

        Returns
        -------
        ndarray
            Their images, with shape (n,) or (n, dim).
        """
        raise NotApplicable(f"{self} has no grid or Sobol points")

    def quadrature(self, count: int) -> tuple[Array, Array]:
        """A Gauss rule for means under this distribution. Override this for Gauss points.

        Parameters
        ----------
        count
            How many nodes along each axis.

        Returns
        -------
        tuple of ndarray
            The nodes, and their weights, which sum to 1.
        """
        raise NotApplicable(f"{self} has no Gauss points")

    def atoms(self) -> tuple[Array, Array] | None:
        """List a finite distribution. Override this to let the bound `mgf` be proved.

        Returns
        -------
        tuple of ndarray, or None
            All the points that can be drawn, and their probabilities. None for infinitely many.
        """
        return None

    def _seed_text(self) -> str:
        """The repr, without the memory addresses that differ from one process to the next."""
        if type(self).__repr__ is object.__repr__:
            return type(self).__qualname__
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(self))

    def sample(
        self, n: int, seed: int, replicate: int = 0, start: int = 0, stop: int | None = None
    ) -> Array:
        """Draw a reproducible sample, or some of its rows, which are the same either way.

        Parameters
        ----------
        n
            The size of the whole sample.
        seed, replicate
            Each pair of them gives an independent sample.
        start, stop
            The rows to return, as in a slice. By default all.

        Returns
        -------
        ndarray
            One point in each row.
        """
        stop = n if stop is None else stop
        label = zlib.crc32(self._seed_text().encode())
        blocks = []
        for block in range(start // BLOCK, -(-stop // BLOCK)):
            entropy = np.random.SeedSequence(seed, spawn_key=(label, n, replicate, block))
            blocks.append(self.draw(np.random.default_rng(entropy), min(BLOCK, n - block * BLOCK)))
        return np.concatenate(blocks)[start % BLOCK :][: stop - start]


@dataclass(frozen=True)
class Uniform(Measure):
    """The uniform distribution on an interval, as a kernel's `measure`.

    Parameters
    ----------
    low, high
        The interval's ends.

    Examples
    --------
    >>> nodes, weights = Uniform(0, 1).quadrature(2)
    >>> nodes.round(4).tolist(), weights.round(4).tolist()
    ([0.2113, 0.7887], [0.5, 0.5])
    """

    low: float
    high: float

    def draw(self, generator: np.random.Generator, count: int) -> Array:
        return generator.uniform(self.low, self.high, count)

    def contains(self, points: Array) -> Array:
        return (points >= self.low) & (points <= self.high)

    def from_unit_cube(self, unit: Array) -> Array:
        return self.low + (self.high - self.low) * unit[:, 0]

    def quadrature(self, count: int) -> tuple[Array, Array]:
        nodes, weights = _gauss_legendre(count)
        return self.from_unit_cube((nodes[:, None] + 1) / 2), weights / 2


@lru_cache(64)
def _gauss_legendre(count: int) -> tuple[Array, Array]:
    from scipy.special import roots_legendre

    return roots_legendre(count)


@dataclass(frozen=True)
class Box(Measure):
    """Uniform on a box of two or more dimensions, between two of its corners."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    dim: int = 2

    def draw(self, generator: np.random.Generator, count: int) -> Array:
        return generator.uniform(self.low, self.high, (count, self.dim))

    def contains(self, points: Array) -> Array:
        return np.asarray(((points >= self.low) & (points <= self.high)).all(axis=1))

    def from_unit_cube(self, unit: Array) -> Array:
        return self.low + np.subtract(self.high, self.low) * unit

    def quadrature(self, count: int) -> tuple[Array, Array]:
        nodes, weights = Uniform(0, 1).quadrature(count)
        product_weights = product(weights, self.dim).prod(axis=1)
        return self.from_unit_cube(product(nodes, self.dim)), product_weights


@dataclass(frozen=True)
class Normal(Measure):
    """The normal distribution with mean 0 and independent coordinates, as a kernel's `measure`.

    Parameters
    ----------
    sigma
        The standard deviation of each coordinate.
    dim
        The number of coordinates.

    Examples
    --------
    >>> Normal(sigma=2, dim=3).sample(100_000, seed=0).std(axis=0).round(1).tolist()
    [2.0, 2.0, 2.0]
    """

    sigma: float = 1.0
    dim: int = 1

    def from_scores(self, rows: Array) -> Array:
        return self.sigma * (rows[:, 0] if self.dim == 1 else rows)

    def draw(self, generator: np.random.Generator, count: int) -> Array:
        return self.from_scores(generator.standard_normal((count, self.dim)))

    def contains(self, points: Array) -> Array:
        return abs(points).reshape(len(points), -1).max(axis=1) < 1e100

    def from_unit_cube(self, unit: Array) -> Array:
        from scipy.special import ndtri

        return self.from_scores(ndtri(unit))

    def quadrature(self, count: int) -> tuple[Array, Array]:
        from scipy.special import roots_hermitenorm

        nodes, weights = roots_hermitenorm(count)
        product_weights = product(weights / weights.sum(), self.dim).prod(axis=1)
        return self.from_scores(product(nodes, self.dim)), product_weights


@dataclass(frozen=True)
class UnitSphere(Measure):
    """Uniform on the unit sphere of R^dim."""

    dim: int = 3

    def draw(self, generator: np.random.Generator, count: int) -> Array:
        return _directions(Normal(dim=self.dim).draw(generator, count))

    def contains(self, points: Array) -> Array:
        return abs(np.linalg.norm(points, axis=1) - 1) < 1e-5

    def from_unit_cube(self, unit: Array) -> Array:
        return _directions(Normal(dim=self.dim).from_unit_cube(unit))


def _directions(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def product(axis: Array, dim: int) -> Array:
    """All rows of `dim` entries from `axis`."""
    positions = np.arange(len(axis) ** dim)[:, None] // len(axis) ** np.arange(dim)
    return axis[positions % len(axis)]
