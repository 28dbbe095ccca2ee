"""A search space for a symmetric matrix's leading eigenvectors, and the best ones within it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.workers import Workers, row_blocks

_BLOCK_ROWS = 2048


class Ritz(NamedTuple):
    #: Decreasing.
    values: Array
    vectors: Array
    #: A·v − value·v for each vector.
    residuals: Array


class Subspace:
    """An orthonormal basis of at most `room` vectors, and its image under the matrix."""

    def __init__(self, n: int, room: int, team: Workers) -> None:
        self._basis, self._images = np.empty((2, n, room))
        self._team, self._blocks = team, row_blocks(n, _BLOCK_ROWS)
        self._projected = np.empty((0, 0))

    @property
    def size(self) -> int:
        return len(self._projected)

    def _inner(self, left: Array, right: Array) -> Array:
        return np.sum([*self._team.map(lambda b: left[b].T @ right[b], self._blocks)], axis=0)

    def _combined(self, columns: Array, weights: Array) -> Array:
        out = np.empty((len(columns), weights.shape[1]))
        list(self._team.map(lambda b: np.matmul(columns[b], weights, out=out[b]), self._blocks))
        return out

    def new_directions(self, block: Array, slack: float) -> Array:
        """What `block` adds, orthonormal within `slack`. What is lost in rounding is left out."""
        basis = self._basis[:, : self.size]
        for _ in range(2):
            block = block / np.maximum(column_lengths(block), 1e-300)
            if self.size:
                block -= self._combined(basis, self._inner(basis, block))
            sizes, rotation = np.linalg.eigh(self._inner(block, block))
            kept = sizes > 1e-12
            block = self._combined(block, rotation[:, kept] / np.sqrt(sizes[kept]))
            if EPS * len(block) < slack * sizes[kept].min(initial=1.0):
                break
        return block

    def extend(self, block: Array, image: Array) -> None:
        old, size = self.size, self.size + block.shape[1]
        self._basis[:, old:size], self._images[:, old:size] = block, image
        self._projected = np.pad(self._projected, (0, size - old))
        self._projected[old:] = self._inner(block, self._images[:, :size])  # eigh reads no more

    def _leading(self, count: int) -> tuple[Array, Array]:
        values, rotation = np.linalg.eigh(self._projected)
        return values[::-1][:count], np.ascontiguousarray(rotation[:, ::-1][:, :count])

    def best(self, count: int) -> Ritz:
        values, rotation = self._leading(count)
        vectors = self._combined(self._basis[:, : self.size], rotation)
        residuals = self._combined(self._images[:, : self.size], rotation)
        residuals -= vectors * values
        return Ritz(values, vectors, residuals)

    def cut_to(self, count: int) -> None:
        values, rotation = self._leading(count)
        for part in (self._basis, self._images):
            part[:, : len(values)] = self._combined(part[:, : self.size], rotation)
        self._projected = np.diag(values)


def improved_pairs(
    times: Callable[[Array], Array], guess: Array, steps: int, team: Workers
) -> Ritz:
    """As many Ritz pairs as `guess` has independent columns, after this many products."""
    space, block = Subspace(len(guess), steps * guess.shape[1], team), guess
    for _ in range(steps):
        block = space.new_directions(block, slack=0)
        space.extend(block, times(block))
        best = space.best(guess.shape[1])
        block = best.residuals
    return best


def column_lengths(block: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", block, block))
