"""Block Krylov passes over tiles of the kernel matrix, for spectra that fall slowly.

The Ritz values are lower bounds. Their errors come from residuals, and are only estimates.
"""

from typing import NamedTuple

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.workers import Workers, row_blocks, workers
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, Solver, from_vectors
from kbpipe.empirical.solvers.subspace import Subspace, column_lengths
from kbpipe.empirical.solvers.tiles import TILE, SingleTiles, Tiles

#: The search space is cut back to its best part when it would pass this many blocks.
_MOST_BLOCKS = 4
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


class _Start(NamedTuple):
    vectors: Array
    #: From the matrix of the sampled rows: its mean entry, and whether single precision may do.
    typical: float
    suits_single: bool


def kernel_times(problem: Problem, vectors: Array, team: Workers, label: str) -> Array:
    """K·vectors, in double precision."""
    return Tiles(problem).times(vectors, team, label)


def krylov_decomposition(problem: Problem, may_give_up: bool = False) -> Decomposition:
    with workers() as team:
        start, room = _start(problem, team), limits.KEPT_TILE_BYTES
        if start.suits_single:
            try:
                return _search(SingleTiles(problem, room, start.typical), start.vectors, team)
            except _TooCoarse:
                pass
        return _search(Tiles(problem, room), start.vectors, team)


def _search(tiles: Tiles, block: Array, team: Workers) -> Decomposition:
    problem, width, single = tiles.problem, block.shape[1], isinstance(tiles, SingleTiles)
    top, count, shares = problem.top, problem.components, problem.units.shares
    roots = np.sqrt(shares)[:, None]
    space = Subspace(problem.n, min(_MOST_BLOCKS * width, problem.n + width), team)
    values, residuals = np.zeros(width), np.zeros(width)

    def centred(columns: Array) -> Array:
        return columns - roots * (roots.T @ columns) if problem.center else columns

    for done in range(1, problem.max_passes + 1):
        block = space.new_directions(block, slack=1e-7 * single)
        if not block.shape[1]:
            errors = residuals + tiles.rounding  # the space is invariant
            break
        image = tiles.times(np.column_stack([roots * centred(block), shares]), team, f"pass {done}")
        row_means, rounding = image[:, -1].copy(), tiles.rounding
        space.extend(block, centred(roots * image[:, :-1]))
        best, earlier = space.best(width), residuals
        changes, values = abs(best.values - values), best.values
        residuals = column_lengths(best.residuals)
        # Where the residuals have just fallen steeply, most of the last change is behind us.
        before, now = (float(np.linalg.norm(own[:top])) for own in (earlier, residuals))
        changes[:top] *= 4 * now / before if 4 * now < before else 1
        errors, wanted = np.maximum(residuals, changes) + rounding, problem.tol * values
        ceiling = problem.tol * (values + residuals)[top - 1]
        if single and not rounding <= _ROUNDING_SHARE * ceiling:
            raise _TooCoarse
        aims = wanted if single else np.maximum(wanted, 3 * rounding)
        if np.all((errors <= aims)[:top]):
            break
        block = best.residuals
        if done > 2 and np.all((errors <= _NEARLY * aims)[:top]):
            block = block[:, :top][:, (errors - rounding > (aims - rounding) / 2)[:top]]
        if space.size + block.shape[1] > _MOST_BLOCKS * width:
            space.cut_to(2 * width)
    solved = values[:count], errors[:count], rounding, best.vectors[:, :count].copy()
    found = from_vectors(problem, *solved, row_means, "estimated")
    found.details = {"passes": done}
    found.limited_by = "max_passes" if done == problem.max_passes else "rounding"
    return found


def _start(problem: Problem, team: Workers) -> _Start:
    """The leading directions of some columns of K, beside random ones."""
    n, count, kernel = problem.n, problem.components, problem.kernel
    spare = max(problem.top // 4, _RANDOM)
    # One more column of each pass gives the rows' means.
    width = min((count + spare) // _LANES * _LANES + _LANES - 1, n)
    generator = np.random.default_rng(problem.seed)
    anchors = problem.rows[generator.choice(n, min(6 * width, n), replace=False)]
    block = kernel.fast_entries(anchors, anchors)
    values, rotation = np.linalg.eigh(block / len(block))
    leading = np.ascontiguousarray(rotation[:, -count:])

    def columns(rows: slice) -> Array:
        return kernel.fast_entries(problem.rows[rows], anchors) @ leading

    sampled = np.vstack([*team.map(columns, row_blocks(n, TILE))])
    sampled *= np.sqrt(problem.units.shares)[:, None]
    sampled /= np.maximum(column_lengths(sampled), 1e-300)
    # The noise keeps the vectors independent where the rank is low.
    vectors = generator.standard_normal((n, width)) / np.sqrt(n)
    vectors[:, :count] = sampled + 0.01 * vectors[:, :count]
    least = SingleTiles.least_rounding(block)
    suits = kernel.trusted and 0 < least < _ROUNDING_SHARE * problem.tol * values[-problem.top]
    return _Start(vectors, float(block.mean()), bool(suits))


def _check(problem: Problem) -> None:
    if problem.n * problem.components > limits.KRYLOV_ENTRIES:
        raise NotApplicable(
            f"solver: krylov needs rows × (top + {limits.NEIGHBOURS}) ≤ {limits.KRYLOV_ENTRIES:,}"
        )


SOLVER = Solver(krylov_decomposition, turn=lambda problem: 3, check=_check)
