"""A search space for a symmetric matrix's leading eigenvectors, and the best ones within it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array, ratio
from kbpipe.base.workers import Workers, row_blocks

_BLOCK_ROWS = 1024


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

    def _summed(self, work: Callable[[slice], Array]) -> Array:
        return np.sum([*self._team.map(work, self._blocks)], axis=0)

    def _each(self, work: Callable[[slice], object]) -> None:
        list(self._team.map(work, self._blocks))

    def _orthonormalise(self, block: Array) -> tuple[Array, float]:
        """One round. Also the least squared length that was scaled up to 1."""
        basis, rest = self._basis[:, : self.size], np.empty(block.shape)
        along = self._summed(lambda rows: basis[rows].T @ block[rows])

        def projected(rows: slice) -> Array:
            outside = np.subtract(block[rows], basis[rows] @ along, out=rest[rows])
            return outside.T @ outside

        gram = self._summed(projected)
        lengths = np.sqrt(np.diag(gram) + np.sum(along**2, axis=0))
        scales = ratio(np.ones(len(gram)), lengths)[:, None]
        sizes, rotation = np.linalg.eigh(gram * scales * scales.T)
        kept = sizes > 1e-12
        weights = scales * rotation[:, kept] / np.sqrt(sizes[kept])
        out = np.empty((len(block), weights.shape[1]))
        self._each(lambda rows: np.matmul(rest[rows], weights, out=out[rows]))
        return out, float(sizes[kept].min(initial=1.0))

    def new_directions(self, block: Array, slack: float) -> Array:
        """What `block` adds, orthonormal within `slack`. What is lost in rounding is left out."""
        block, least = self._orthonormalise(block)
        return block if EPS * len(block) < slack * least else self._orthonormalise(block)[0]

    def extend(self, block: Array, image: Array) -> None:
        old, size = self.size, self.size + block.shape[1]

        def stored(rows: slice) -> Array:
            self._basis[rows, old:size], self._images[rows, old:size] = block[rows], image[rows]
            return block[rows].T @ self._images[rows, :size]

        self._projected = np.pad(self._projected, (0, size - old))
        self._projected[old:] = self._summed(stored)  # eigh reads only the lower triangle

    def _leading(self, count: int) -> tuple[Array, Array]:
        values, rotation = np.linalg.eigh(self._projected)
        return values[::-1][:count], np.ascontiguousarray(rotation[:, ::-1][:, :count])

    def best(self, count: int) -> Ritz:
        values, rotation = self._leading(count)
        vectors, residuals = np.empty((2, len(self._basis), len(values)))

        def combine(rows: slice) -> None:
            np.matmul(self._basis[rows, : self.size], rotation, out=vectors[rows])
            np.matmul(self._images[rows, : self.size], rotation, out=residuals[rows])
            residuals[rows] -= vectors[rows] * values

        self._each(combine)
        return Ritz(values, vectors, residuals)

    def cut_to(self, count: int) -> None:
        values, rotation = self._leading(count)

        def rotate(rows: slice) -> None:
            for part in (self._basis, self._images):
                part[rows, : len(values)] = part[rows, : self.size] @ rotation

        self._each(rotate)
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
