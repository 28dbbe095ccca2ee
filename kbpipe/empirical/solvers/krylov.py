"""Block Krylov passes over tiles of the kernel matrix, for spectra that fall slowly.

The Ritz values are lower bounds. Their errors come from residuals, and are only estimates.
"""

from contextlib import suppress

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.workers import Workers, row_blocks, workers
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem, Solver, from_vectors
from kbpipe.empirical.solvers.subspace import Subspace, column_lengths, improved_pairs

TILE = 512
#: The largest relative error of one operation in single precision.
_UNIT = 2.0**-24
#: An inner product's worst error grows with its length, so a longer one is summed in pieces.
_PIECE = 128
#: A tile whose entries could be off by a larger share than this is made in double precision.
_WORST_ENTRY = 1e-4
#: The roundings of a profile's value, and those that act as an error in its argument.
_PROFILE_ROUNDINGS, _ARGUMENT_ROUNDINGS = 16, 10
#: The search space is cut back to its best part when it would pass this many blocks.
_MOST_BLOCKS = 4
#: The first vectors come from the matrix of a sample of this many rows, in this many products.
_SAMPLE_ROWS, _SAMPLE_STEPS = 4 * TILE, 3
#: At least this many of the first vectors are random, to find what the sampled columns miss.
_RANDOM = 12
#: The BLAS is fastest on a multiple of this many columns.
_LANES = 16
#: Single precision is given up where its rounding takes more than this share of `tol`.
_ROUNDING_SHARE = 0.5
#: Once the errors are within this factor of `tol`, passes leave out the vectors that are done.
_NEARLY = 4


class Tiles:
    """The kernel matrix as square tiles, in double precision, that multiply blocks of vectors.

    Up to `room` bytes of them are kept from one product to the next.
    The rows stand in `order`, and so do the entries of every vector. The `first_rows` lead.
    """

    precision: type = np.float64
    #: The matrix is scale·(tiles + level).
    scale, level = 1.0, 0.0

    def __init__(self, sample: Sample, room: int = 0, first_rows: Array | None = None) -> None:
        self.sample, self.blocks = sample, row_blocks(sample.n, TILE)
        self._later = np.ones(sample.n, dtype=bool)
        self._later[[] if first_rows is None else first_rows] = False
        self.order = np.argsort(self._later, kind="stable")
        count = len(self.blocks)
        # One allocation, since the system hands out large pages far faster than small ones.
        fitting = room // (TILE * TILE * np.dtype(self.precision).itemsize)
        slots = min(count * (count + 1) // 2, fitting)
        self._kept: Array = np.empty((slots, TILE * TILE), self.precision)
        self._made = np.zeros(slots, dtype=bool)

    @property
    def rounding(self) -> float:
        """How far rounding may move an eigenvalue, once every tile has been made."""
        sample = self.sample
        return EPS * (sample.n + sample.fast_roundings) * sample.mean_diagonal

    def _entries(self, a: int, b: int) -> Array:
        x, y = (self.sample.rows[self.order[self.blocks[side]]] for side in (a, b))
        return self.sample.kernel.fast_entries(x, y)

    def _make(self, a: int, b: int, out: Array | None) -> Array:
        tile = self._entries(a, b)
        if out is not None:
            out[:] = tile
        return tile

    def _tile(self, a: int, b: int) -> Array:
        slot = a * len(self.blocks) - a * (a + 1) // 2 + b
        if slot >= len(self._kept):
            return self._make(a, b, None)
        height, width = (block.stop - block.start for block in (self.blocks[a], self.blocks[b]))
        tile = self._kept[slot, : height * width].reshape(height, width)
        if not self._made[slot]:
            self._make(a, b, tile)
            self._made[slot] = True
        return tile

    def times(self, vectors: Array, team: Workers, label: str = "", rows: int = 0) -> Array:
        """K·vectors. Each tile above the diagonal is used twice.

        Shorter vectors meet only K's first columns, and `rows` asks for only the first rows of the
        product. Both must end where a tile does.
        """
        rows, (known, width) = rows or self.sample.n, vectors.shape
        blocks = row_blocks(rows, TILE)
        inputs: Array = np.ascontiguousarray(vectors, self.precision)

        def strip(a: int) -> tuple[Array, Array]:
            strip_rows = blocks[a]
            below = np.empty((rows - strip_rows.stop, width), inputs.dtype)
            head = np.asarray(self._tile(a, a) @ inputs[strip_rows], dtype=float)
            for b in range(a + 1, len(blocks)):
                tile, other = self._tile(a, b), blocks[b]
                if other.start < known:
                    head += tile @ inputs[other]
                np.matmul(
                    tile.T, inputs[strip_rows], out=below[other.start - strip_rows.stop :][:TILE]
                )
            return head, below

        sums = np.tile(self.level * vectors.sum(axis=0), (rows, 1))
        for a, (head, below) in enumerate(team.map(strip, range(-(-known // TILE)), label)):
            sums[blocks[a]] += head
            sums[blocks[a].stop :] += below
        sums *= self.scale
        return sums


class SingleTiles(Tiles):
    """In single precision, with a bound on what that loses, summed over the tiles made so far."""

    precision = np.float32

    def __init__(self, sample: Sample, room: int, first_rows: Array) -> None:
        super().__init__(sample, room, first_rows)
        some = sample.rows[first_rows[:128]]
        self.scale = float(sample.diagonal.max()) or 1.0
        # Taking a typical entry off all the others leaves far less to round.
        self.level = float(np.float32(sample.kernel.fast_entries(some, some).mean() / self.scale))
        self._radial = sample.kernel.radial(sample.rows.shape[1])
        if self._radial:
            self._place(np.median(some, axis=0), self._radial.weights)
        shares = sample.units.shares[self.order]
        self._heaviest = np.array([shares[block].max() for block in self.blocks])
        #: For each tile, a bound on the Frobenius norm of its error.
        self._errors = np.zeros((len(self.blocks), len(self.blocks)))

    def _place(self, middle: Array, weights: Array) -> None:
        """Rows far from the middle lose digits, so they are sorted into tiles of their own."""
        with np.errstate(over="ignore"):
            points = self.sample.rows - middle
            points *= np.sqrt(2 * weights)
        np.clip(points, -1e12, 1e12, out=points)
        norms = np.einsum("ij,ij->i", points, points) / 2
        self.order = np.lexsort((norms, self._later))
        norms, rounded = norms[self.order], points.astype(np.float32)[self.order]
        self._radii = [float(norms[block].max()) ** 0.5 for block in self.blocks]
        left = np.column_stack([-norms, np.ones(len(norms))]).astype(np.float32)
        right = left[:, ::-1].copy()
        #: Pairs of factors whose products sum to −s. The norms join a short one at no cost.
        self._pieces: list[tuple[Array, Array]]
        if len(weights) + 2 <= _PIECE:
            self._pieces = [(np.hstack([rounded, left]), np.hstack([rounded, right]))]
        else:
            parts = np.array_split(rounded, -(-len(weights) // _PIECE), axis=1)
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
        terms = 2 * x * y if len(self._pieces) > 1 else (x + y) ** 2
        sums = len(self._pieces) + 3 + _ARGUMENT_ROUNDINGS
        in_s = self._pieces[0][0].shape[1] * terms + sums * (x + y) ** 2
        return 1.01 * _UNIT * (self._radial.steepness * in_s + _PROFILE_ROUNDINGS)

    def _make(self, a: int, b: int, out: Array | None) -> Array:
        strip_rows, other = self.blocks[a], self.blocks[b]
        if out is None:
            out = np.empty(
                (strip_rows.stop - strip_rows.start, other.stop - other.start), np.float32
            )
        share = self._entry_error(a, b)
        if self._radial and share <= _WORST_ENTRY:
            (left, right), *later = self._pieces
            np.matmul(left[strip_rows], right[other].T, out=out)
            for left, right in later:
                out += left[strip_rows] @ right[other].T
            np.subtract(self._radial.profile(out), self.level, out=out)
        else:
            out[:], share = self._entries(a, b) / self.scale - self.level, 0.0
        # Frobenius's norm from above: its sum is itself rounded, and the least squares are lost.
        norm = (1.02 * float(np.vdot(out, out)) + 1e-30) ** 0.5
        in_entries = share * (norm + abs(self.level) * out.size**0.5)
        # A product with a vector rounds that vector, and then once for each term.
        self._errors[a, b] = in_entries + _UNIT * (TILE + 2) * norm
        return out


class _TooCoarse(Exception):
    """Single precision can't reach `tol`."""


def kernel_times(sample: Sample, vectors: Array, team: Workers, label: str) -> Array:
    """K·vectors, in double precision."""
    return Tiles(sample).times(vectors, team, label)


def krylov_eigensystem(sample: Sample, may_give_up: bool = False) -> Eigensystem:
    generator = np.random.default_rng(sample.request.seed)
    size = max(_SAMPLE_ROWS, (4 * sample.components // TILE + 1) * TILE)
    first_rows = generator.choice(sample.n, min(size, sample.n), replace=False)
    room = limits.KEPT_TILE_BYTES
    with workers() as team:
        with suppress(_TooCoarse):
            if sample.kernel.trusted and sample.n > TILE:  # one tile is quick in any precision
                return _search(
                    SingleTiles(sample, room, first_rows), len(first_rows), generator, team
                )
        return _search(Tiles(sample, room, first_rows), len(first_rows), generator, team)


def _search(
    tiles: Tiles, sampled: int, generator: np.random.Generator, team: Workers
) -> Eigensystem:
    sample, single = tiles.sample, isinstance(tiles, SingleTiles)
    top, count, shares = sample.top, sample.components, sample.units.shares[tiles.order]
    roots = np.sqrt(shares)[:, None]
    block = _start(tiles, roots, sampled, generator, team)
    width = block.shape[1]
    space = Subspace(sample.n, min(_MOST_BLOCKS * width, sample.n + width), team)
    values, residuals = np.zeros(width), np.zeros(width)

    def centred(columns: Array) -> Array:
        return columns - roots * (roots.T @ columns) if sample.center else columns

    for done in range(1, sample.request.max_passes + 1):
        block = space.new_directions(
            block, slack=tiles.rounding / (10 * sample.mean_diagonal or 1.0)
        )
        if not block.shape[1]:
            errors = residuals + tiles.rounding  # the space is invariant
            break
        image = tiles.times(np.column_stack([roots * centred(block), shares]), team, f"pass {done}")
        row_means, rounding = image[:, -1].copy(), tiles.rounding
        space.extend(block, centred(roots * image[:, :-1]))
        best, earlier = space.best(width), residuals
        changes, values = abs(best.values - values), best.values
        residuals = column_lengths(best.residuals)
        # Where a residual has just fallen steeply, little of the last change is still to come.
        steep = 4 * residuals < earlier
        changes[steep] *= 4 * residuals[steep] / earlier[steep]
        errors, wanted = np.maximum(residuals, changes) + rounding, sample.request.tol * values
        _check_precision(tiles, (values + residuals)[top - 1])
        aims = wanted if single else np.maximum(wanted, 3 * rounding)
        if np.all((errors <= aims)[:top]):
            break
        block = best.residuals
        if done > 2 and np.all((errors <= _NEARLY * aims)[:top]):
            block = block[:, :top][:, (errors - rounding > (aims - rounding) / 2)[:top]]
        if space.size + block.shape[1] > _MOST_BLOCKS * width:
            space.cut_to(2 * width)
    back = np.argsort(tiles.order)
    solved = values[:count], errors[:count], rounding, best.vectors[back, :count], row_means[back]
    system = from_vectors(sample, *solved, "estimated")
    system.details = {"passes": done}
    system.limited_by = "max_passes" if done == sample.request.max_passes else "rounding"
    return system


def _check_precision(tiles: Tiles, last_value: float) -> None:
    wanted = _ROUNDING_SHARE * tiles.sample.request.tol * last_value
    if isinstance(tiles, SingleTiles) and not tiles.rounding <= wanted:
        raise _TooCoarse


def _start(
    tiles: Tiles, roots: Array, sampled: int, generator: np.random.Generator, team: Workers
) -> Array:
    """The sample's leading eigenvectors, extended to all the rows, beside random vectors."""
    n, count, top = tiles.sample.n, tiles.sample.components, tiles.sample.top
    # One more column of each pass gives the rows' means.
    width = min((count + max(top // 4, _RANDOM)) // _LANES * _LANES + _LANES - 1, n)
    vectors, first_roots = generator.standard_normal((n, width)) / np.sqrt(n), roots[:sampled]
    if n <= 2 * width:
        return np.linalg.qr(vectors)[0]  # two passes span everything

    def corner(block: Array) -> Array:
        return first_roots * tiles.times(first_roots * block, team, rows=sampled)

    best = improved_pairs(corner, vectors[:sampled, :count], _SAMPLE_STEPS, team)
    # The sample's rounding and its eigenvalues fall short of the whole's by about the same factor.
    _check_precision(tiles, best.values[top - 1] + column_lengths(best.residuals)[top - 1])
    leading = roots * tiles.times(first_roots * best.vectors, team)
    leading /= np.maximum(column_lengths(leading), 1e-300)
    # The noise keeps the vectors independent where the rank is low.
    vectors[:, :count] = leading + 0.01 * vectors[:, :count]
    return vectors


def _check(sample: Sample) -> None:
    if sample.n * sample.components > limits.KRYLOV_ENTRIES:
        raise NotApplicable(
            f"solver: krylov needs rows × (top + {limits.NEIGHBOURS}) ≤ {limits.KRYLOV_ENTRIES:,}"
        )


SOLVER = Solver(krylov_eigensystem, turn=lambda sample: 3, check=_check)
