"""Block Krylov passes over tiles of the kernel matrix, for spectra that fall slowly.

The Ritz values are lower bounds. Their errors come from residuals, and are only estimates.
"""

from contextlib import suppress

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.workers import Workers, workers
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem, Solver, from_vectors
from kbpipe.empirical.solvers.subspace import Subspace, column_lengths, improved_pairs
from kbpipe.empirical.solvers.tiles import TILE, SingleTiles, Tiles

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
    vectors, own = generator.standard_normal((n, width)) / np.sqrt(n), roots[:sampled]
    if n <= 2 * width:
        return np.linalg.qr(vectors)[0]  # two passes span everything

    def corner(block: Array) -> Array:
        return own * tiles.times(own * block, team, rows=sampled)

    best = improved_pairs(corner, vectors[:sampled, :count], _SAMPLE_STEPS, team)
    # The sample's rounding and its eigenvalues fall short of the whole's by about the same factor.
    _check_precision(tiles, best.values[top - 1] + column_lengths(best.residuals)[top - 1])
    leading = roots * tiles.times(own * best.vectors, team)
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
