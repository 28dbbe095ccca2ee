"""Randomly pivoted Cholesky: K = FFᵀ + E, with the pivots chosen in blocks from a pool of rows."""

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.workers import Workers, row_blocks
from kbpipe.empirical.kernels.base import DataKernel

BLOCK_ROWS = 1024
#: Room takes no memory until it is written to, while making more of it costs a copy.
_FIRST_ROOM = 1024


class Pivots:
    """The pivot rows, and the block substitution that gives F's row for any point."""

    def __init__(self, kernel: DataKernel, columns: int) -> None:
        self.kernel = kernel
        self.rows = np.empty((0, columns))
        #: For each block of pivots: [earlier features; its kernel values] → its features.
        self.steps: list[Array] = []

    @property
    def rank(self) -> int:
        return len(self.rows)

    def features(self, rows: Array) -> Array:
        """Fᵀ, with shape (rank, len(rows))."""
        values = (
            self.kernel.fast_entries(self.rows, rows) if self.rank else np.empty((0, len(rows)))
        )
        for step in self.steps:
            end = step.shape[1]
            values[end - len(step) : end] = step @ values[:end]
        return values

    def coefficients(self, directions: Array) -> Array:
        """C with k(x, pivots)·C = F(x)·directions."""
        result = directions.copy()
        for step in reversed(self.steps):
            start, end = step.shape[1] - len(step), step.shape[1]
            spread = step.T @ result[start:end]
            result[:start] += spread[:start]
            result[start:end] = spread[start:]
        return result


class Pool:
    """Rows whose features are held in memory. `weights` make them stand for all the rows."""

    def __init__(
        self, pivots: Pivots, rows: Array, diagonal: Array, weights: Array, most: int, team: Workers
    ) -> None:
        self.pivots, self.rows, self.diagonal, self.weights = pivots, rows, diagonal, weights
        self._team, self.blocks = team, row_blocks(len(rows), BLOCK_ROWS)
        self._most = most
        self._features = [np.empty((0, block.stop - block.start)) for block in self.blocks]
        self.residual = diagonal.copy()
        self._gram = np.empty((0, 0))
        if pivots.rank:
            list(team.map(self._fill, self.blocks))

    def _fill(self, block: slice) -> None:
        features = self._with_room(block)
        features[:] = self.pivots.features(self.rows[block])
        self.residual[block] -= np.einsum("ij,ij->j", features, features)

    def _with_room(self, block: slice) -> Array:
        """The block's features, with room for the present rank. Memory grows with the rank."""
        position, rank = block.start // BLOCK_ROWS, self.pivots.rank
        held = self._features[position]
        if len(held) < rank:
            room = min(max(2 * rank, _FIRST_ROOM), self._most)
            self._features[position] = np.empty((room, held.shape[1]))
            self._features[position][: len(held)] = held
        return self.features(block)

    def features(self, block: slice) -> Array:
        return self._features[block.start // BLOCK_ROWS][: self.pivots.rank]

    def features_at(self, positions: Array) -> Array:
        gathered = np.empty((self.pivots.rank, len(positions)))
        owners = positions // BLOCK_ROWS
        for owner in np.unique(owners):
            inside = owners == owner
            gathered[:, inside] = self.features(self.blocks[owner])[
                :, positions[inside] % BLOCK_ROWS
            ]
        return gathered

    def moments(self) -> tuple[Array, Array]:
        """The weighted means of ffᵀ and of f. Only new pivots cost work."""
        known, rank = len(self._gram), self.pivots.rank
        # Equal weights are applied at the end, which spares two copies of the features.
        are_equal = np.ptp(self.weights) == 0

        def new_rows(block: slice) -> tuple[Array, Array]:
            features, weights = self.features(block), self.weights[block]
            half = new = features[known:]
            if not are_equal:
                half, new = new * np.sqrt(weights), new * weights
            product = np.empty((rank - known, rank))
            np.matmul(new, features[:known].T, out=product[:, :known])
            np.matmul(half, half.T, out=product[:, known:])
            return product, features @ weights

        products, sums = np.zeros((rank - known, rank)), np.zeros(rank)
        for product, total in self._team.map(new_rows, self.blocks):
            products += product
            sums += total
        if are_equal:
            products *= self.weights[0]
        self._gram = np.vstack([np.hstack([self._gram, products[:, :known].T]), products])
        return self._gram, sums

    def add_pivots(self, proposals: int, generator: np.random.Generator) -> int:
        """Propose rows in proportion to their residuals, and thin them by rejection.

        That gives the pivots the law that they would have if drawn one at a time (Epperly, Tropp
        and Webber). Returns how many were accepted; 0 once only rounding is left.
        """
        pivots = self.pivots
        noise = EPS * (pivots.rank + pivots.kernel.roundings(self.rows.shape[1]))
        # In single precision, the usual margin would stop the search long before the noise.
        floor = min(64 * noise, max(4 * noise, 1e-5)) * self.diagonal
        mass = np.where(self.residual > floor, self.residual * self.weights, 0)
        if not mass.any():
            return 0
        drawn = draw(mass, proposals, generator)
        earlier = self.features_at(drawn)
        block = pivots.kernel.entries(self.rows[drawn], self.rows[drawn]) - earlier.T @ earlier
        needed = np.maximum(generator.random(proposals), 1e-4) * self.residual[drawn]
        accepted, lower = thinned_cholesky(block, np.maximum(needed, floor[drawn]))
        if accepted:
            self.append(self.rows[drawn[accepted]], earlier[:, accepted], lower)
        return len(accepted)

    def append(self, new_rows: Array, earlier: Array, lower: Array) -> None:
        """New pivots, with their features so far and the Cholesky factor of their residual."""
        pivots, inverse = self.pivots, np.linalg.inv(lower)
        step, start = np.hstack([-inverse @ earlier.T, inverse]), pivots.rank
        pivots.rows = np.vstack([pivots.rows, new_rows])
        pivots.steps.append(step)

        def extend(rows: slice) -> None:
            features = self._with_room(rows)
            features[start:] = pivots.kernel.fast_entries(new_rows, self.rows[rows])
            features[start:] = new = step @ features
            self.residual[rows] -= np.einsum("ij,ij->j", new, new)

        list(self._team.map(extend, self.blocks))


def draw(mass: Array, count: int, generator: np.random.Generator) -> Array:
    """Independent positions, with replacement, in proportion to `mass`."""
    cumulative = np.cumsum(mass)
    return np.searchsorted(cumulative, generator.random(count) * cumulative[-1], side="right")


def thinned_cholesky(block: Array, needed: Array) -> tuple[list[int], Array]:
    """Eliminate, in order, each row whose residual is still above what it needs."""
    columns, left = np.zeros_like(block), np.diag(block).copy()
    accepted: list[int] = []
    for j in range(len(block)):
        if left[j] > needed[j]:
            done = len(accepted)
            columns[done] = (block[j] - columns[:done, j] @ columns[:done]) / np.sqrt(left[j])
            left -= columns[done] ** 2
            accepted.append(j)
    return accepted, np.tril(columns[: len(accepted), accepted].T)
