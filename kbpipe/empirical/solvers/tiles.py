"""The kernel matrix as square tiles that multiply blocks of vectors. See docs/solvers.md."""

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.workers import Workers, row_blocks
from kbpipe.empirical.solvers.decomposition import Problem

TILE = 512
#: The largest relative error of one operation in single precision.
_UNIT = 2.0**-24
#: An inner product's worst error grows with its length, so a longer one is summed in pieces.
_PIECE = 128
#: A tile whose entries could be off by a larger share than this is made in double precision.
_WORST_ENTRY = 1e-4
#: The roundings of a profile and of taking the level off, and those of its argument per unit of s.
_PROFILE_ROUNDINGS, _ARGUMENT_ROUNDINGS = 16, 10


class Tiles:
    """In double precision. Up to `room` bytes of them are kept from one product to the next."""

    precision: type = np.float64
    #: The matrix is scale·(tiles + level), with its rows in this order.
    scale, level = 1.0, 0.0
    order: Array | slice = slice(None)

    def __init__(self, problem: Problem, room: int = 0) -> None:
        self.problem, self.blocks = problem, row_blocks(problem.n, TILE)
        count = len(self.blocks)
        # One allocation, since the system hands out large pages far faster than small ones.
        fitting = room // (TILE * TILE * np.dtype(self.precision).itemsize)
        slots = min(count * (count + 1) // 2, fitting)
        self._kept: Array = np.empty((slots, TILE * TILE), self.precision)
        self._made = np.zeros(slots, dtype=bool)

    @property
    def rounding(self) -> float:
        """How far rounding may move an eigenvalue. It is known after the first product."""
        problem = self.problem
        return EPS * (problem.n + problem.fast_roundings) * problem.mean_diagonal

    def _make(self, a: int, b: int, out: Array | None) -> Array:
        rows = self.problem.rows
        tile = self.problem.kernel.fast_entries(rows[self.blocks[a]], rows[self.blocks[b]])
        if out is not None:
            out[:] = tile
        return tile

    def _tile(self, a: int, b: int) -> Array:
        slot = b * (b + 1) // 2 + a
        if slot >= len(self._kept):
            return self._make(a, b, None)
        height, width = (block.stop - block.start for block in (self.blocks[a], self.blocks[b]))
        tile = self._kept[slot, : height * width].reshape(height, width)
        if not self._made[slot]:
            self._make(a, b, tile)
            self._made[slot] = True
        return tile

    def times(self, vectors: Array, team: Workers, label: str) -> Array:
        """K·vectors. Each tile above the diagonal is used twice."""
        blocks, n = self.blocks, self.problem.n
        inputs: Array = np.ascontiguousarray(vectors[self.order], self.precision)

        def strip(a: int) -> tuple[Array, Array]:
            own = blocks[a]
            below = np.empty((n - own.stop, inputs.shape[1]), inputs.dtype)
            head = np.asarray(self._tile(a, a) @ inputs[own], dtype=float)
            for b in range(a + 1, len(blocks)):
                tile, other = self._tile(a, b), blocks[b]
                head += tile @ inputs[other]
                np.matmul(tile.T, inputs[own], out=below[other.start - own.stop :][:TILE])
            return head, below

        sums = np.tile(self.level * vectors.sum(axis=0), (n, 1))
        strips = team.map(strip, range(len(blocks)), label)
        for own, (head, below) in zip(blocks, strips, strict=True):
            sums[own] += head
            sums[own.stop :] += below
        result = np.empty_like(sums)
        result[self.order] = sums
        result *= self.scale
        return result


class SingleTiles(Tiles):
    """In single precision, with a bound on what that loses, summed over the tiles as they are made.

    `typical` is a typical entry. It is taken off every entry and dealt with in double precision,
    which leaves far less to round.
    """

    precision = np.float32

    def __init__(self, problem: Problem, room: int, typical: float) -> None:
        super().__init__(problem, room)
        self.scale = float(problem.diagonal.max())
        self.level = float(np.float32(typical / self.scale))
        self.order = np.arange(problem.n)
        self._radial = problem.kernel.radial(problem.rows.shape[1])
        if self._radial:
            self._place(self._radial.weights)
        shares = problem.units.shares[self.order]
        self._heaviest = np.array([shares[block].max() for block in self.blocks])
        #: For each tile, a bound on the Frobenius norm of its error.
        self._errors = np.zeros((len(self.blocks), len(self.blocks)))

    @staticmethod
    def least_rounding(sample: Array) -> float:
        """The part of `rounding` that the matrix of a few rows lets one foresee."""
        return _UNIT * TILE * float(sample.std())

    def _place(self, weights: Array) -> None:
        """Rows far from the middle lose digits, so they are sorted into tiles of their own."""
        rows = self.problem.rows
        points = rows - np.median(rows[:: len(rows) // 200 + 1], axis=0)
        with np.errstate(over="ignore"):
            points *= np.sqrt(2 * weights)
        np.clip(points, -1e12, 1e12, out=points)
        norms = np.einsum("ij,ij->i", points, points) / 2
        self.order = np.argsort(norms, kind="stable")
        norms = norms[self.order]
        self._radii = [float(norms[block.stop - 1]) ** 0.5 for block in self.blocks]
        rounded = points.astype(np.float32)[self.order]
        left = np.column_stack([-norms, np.ones(len(rows))]).astype(np.float32)
        right = left[:, ::-1].copy()
        #: Pairs of factors whose products sum to −s. The norms join a short one at no cost.
        self._pieces: list[tuple[Array, Array]]
        if rows.shape[1] + 2 <= _PIECE:
            self._pieces = [(np.hstack([rounded, left]), np.hstack([rounded, right]))]
        else:
            parts = np.array_split(rounded, -(-rows.shape[1] // _PIECE), axis=1)
            self._pieces = [*((part, part) for part in parts), (left, right)]

    @property
    def rounding(self) -> float:
        squares = self._errors**2 * np.outer(self._heaviest, self._heaviest)
        return super().rounding + self.scale * float(2 * squares.sum() - squares.trace()) ** 0.5

    def _entry_error(self, a: int, b: int) -> float:
        """The share by which an entry may be off, if s is ‖x‖² + ‖y‖² − 2x·y."""
        if not self._radial:
            return np.inf
        x, y = self._radii[a], self._radii[b]
        sums = len(self._pieces) + 3 + _ARGUMENT_ROUNDINGS
        longest = 2 * x * y if len(self._pieces) > 1 else (x + y) ** 2
        in_s = longest * self._pieces[0][0].shape[1] + sums * (x + y) ** 2
        return 1.01 * _UNIT * (self._radial.steepness * in_s + _PROFILE_ROUNDINGS)

    def _make(self, a: int, b: int, out: Array | None) -> Array:
        own, other = self.blocks[a], self.blocks[b]
        if out is None:
            out = np.empty((own.stop - own.start, other.stop - other.start), np.float32)
        share = self._entry_error(a, b)
        if self._radial and share <= _WORST_ENTRY:
            (left, right), *later = self._pieces
            np.matmul(left[own], right[other].T, out=out)
            for left, right in later:
                out += left[own] @ right[other].T
            np.subtract(self._radial.profile(out), self.level, out=out)
        else:
            assert isinstance(self.order, np.ndarray)
            x, y = (self.problem.rows[self.order[block]] for block in (own, other))
            out[:] = self.problem.kernel.fast_entries(x, y) / self.scale - self.level
            share = 0.0
        # Frobenius's norm from above: its sum is itself rounded, and the least squares are lost.
        norm = (1.02 * float(np.vdot(out, out)) + 1e-30) ** 0.5
        in_entries = share * (norm + abs(self.level) * out.size**0.5)
        # A product with a vector rounds that vector, and then once for each term.
        self._errors[a, b] = in_entries + _UNIT * (TILE + 2) * norm
        return out
