"""Probability measures, and seeded points from them."""

import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable

#: Points are drawn in blocks of this size. Changing it changes every sample.
BLOCK = 65_536


class Measure(ABC):
    """Points have shape (n,) in one dimension, and (n, dim) in more. The repr seeds the draws."""

    dim: int = 1

    @abstractmethod
    def draw(self, generator: np.random.Generator, count: int) -> Array:
        """Independent points."""

    @abstractmethod
    def contains(self, points: Array) -> Array:
        """Which points lie in the support."""

    def from_unit_cube(self, unit: Array) -> Array:
        """Map points of shape (n, dim) so that the uniform measure becomes this one."""
        raise NotApplicable(f"{self} has no grid or Sobol points")

    def quadrature(self, count: int) -> tuple[Array, Array]:
        """Gauss nodes, `count` along each axis, and weights that sum to 1."""
        raise NotApplicable(f"{self} has no Gauss points")

    def sample(
        self, n: int, seed: int, replicate: int = 0, start: int = 0, stop: int | None = None
    ) -> Array:
        """Rows start…stop of one replicate; they don't depend on how the work is divided."""
        stop = n if stop is None else stop
        label = zlib.crc32(repr(self).encode())
        blocks = []
        for block in range(start // BLOCK, -(-stop // BLOCK)):
            entropy = np.random.SeedSequence(seed, spawn_key=(label, n, replicate, block))
            blocks.append(self.draw(np.random.default_rng(entropy), min(BLOCK, n - block * BLOCK)))
        return np.concatenate(blocks)[start % BLOCK :][: stop - start]


@dataclass(frozen=True)
class Uniform(Measure):
    """Uniform on the interval [low, high]."""

    low: float
    high: float

    def draw(self, generator: np.random.Generator, count: int) -> Array:
        return generator.uniform(self.low, self.high, count)

    def contains(self, points: Array) -> Array:
        return (points >= self.low) & (points <= self.high)

    def from_unit_cube(self, unit: Array) -> Array:
        return self.low + (self.high - self.low) * unit[:, 0]

    def quadrature(self, count: int) -> tuple[Array, Array]:
        from scipy.special import roots_legendre

        nodes, weights = roots_legendre(count)
        return self.from_unit_cube((nodes[:, None] + 1) / 2), weights / 2


@dataclass(frozen=True)
class Normal(Measure):
    """N(0, σ²I) in `dim` dimensions."""

    sigma: float = 1.0
    dim: int = 1

    def _shaped(self, rows: Array) -> Array:
        return self.sigma * (rows[:, 0] if self.dim == 1 else rows)

    def draw(self, generator: np.random.Generator, count: int) -> Array:
        return self._shaped(generator.standard_normal((count, self.dim)))

    def contains(self, points: Array) -> Array:
        return abs(points).reshape(len(points), -1).max(axis=1) < 1e100

    def from_unit_cube(self, unit: Array) -> Array:
        from scipy.special import ndtri

        return self._shaped(ndtri(unit))

    def quadrature(self, count: int) -> tuple[Array, Array]:
        from scipy.special import roots_hermitenorm

        nodes, weights = roots_hermitenorm(count)
        product_weights = product(weights / weights.sum(), self.dim).prod(axis=1)
        return self._shaped(product(nodes, self.dim)), product_weights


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
