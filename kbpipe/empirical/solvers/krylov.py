"""Block Krylov passes over tiles of the kernel matrix, for spectra that fall slowly.

The Ritz values are lower bounds. Their errors come from residuals, and are only estimates.
"""

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.workers import Workers, row_blocks, workers
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem, Solver, from_vectors

_TILE = 512
#: The search space is cut back to its best part when it would pass this many blocks.
_MOST_BLOCKS = 4


def kernel_times(problem: Problem, vectors: Array, team: Workers, label: str) -> Array:
    """K·vectors. Each tile above the diagonal is made once and used twice."""
    blocks, rows = row_blocks(problem.n, _TILE), problem.rows
    result = np.zeros_like(vectors)

    def strip(position: int) -> Array:
        own = blocks[position]
        partial = np.empty((problem.n - own.start, vectors.shape[1]))
        head = problem.kernel.fast_entries(rows[own], rows[own]) @ vectors[own]
        for other in blocks[position + 1 :]:
            tile = problem.kernel.fast_entries(rows[own], rows[other])
            head += tile @ vectors[other]
            partial[other.start - own.start : other.stop - own.start] = tile.T @ vectors[own]
        partial[: len(head)] = head
        return partial

    for partial in team.map(strip, range(len(blocks)), label):
        result[problem.n - len(partial) :] += partial
    return result


def _orthonormal(block: Array, basis: Array) -> Array:
    """The directions that `block` adds to `basis`; those lost in rounding are left out."""
    for _ in range(2):
        block = block / np.maximum(np.linalg.norm(block, axis=0), 1e-300)
        block -= basis @ (basis.T @ block)
        sizes, rotation = np.linalg.eigh(block.T @ block)
        block = block @ (rotation[:, sizes > 1e-12] / np.sqrt(sizes[sizes > 1e-12]))
    return block


def krylov_decomposition(problem: Problem, may_give_up: bool = False) -> Decomposition:
    n, top, max_passes = problem.n, problem.top, problem.max_passes
    width = min(problem.components + top // 4, n)
    generator = np.random.default_rng(problem.seed)
    rounding = EPS * (n + problem.fast_roundings) * problem.mean_diagonal
    basis, images = np.empty((n, 0)), np.empty((n, 0))
    values, changes = np.zeros(width), np.full(width, np.inf)
    shares = problem.units.shares
    roots = np.sqrt(shares)[:, None]

    def centred(columns: Array) -> Array:
        return columns - roots * (roots.T @ columns) if problem.center else columns

    with workers() as team:
        block = _start(problem, width, generator)
        for done in range(1, max_passes + 1):
            block = _orthonormal(block, basis)
            if not block.shape[1]:
                changes = np.zeros(width)  # the space is invariant
                break
            inputs = np.column_stack([roots * centred(block), shares])
            image = kernel_times(problem, inputs, team, f"pass {done}")
            image, row_means = roots * image[:, :-1], image[:, -1]
            basis = np.hstack([basis, block])
            images = np.hstack([images, centred(image)])
            ritz, rotation = np.linalg.eigh(basis.T @ images)
            ritz, rotation = ritz[::-1], rotation[:, ::-1]
            values, changes = ritz[:width], abs(ritz[:width] - values)
            vectors = basis @ rotation[:, :width]
            block = images @ rotation[:, :width] - vectors * values
            residuals = np.linalg.norm(block, axis=0)
            errors = np.maximum(residuals, changes) + rounding
            if np.all((errors <= problem.tol * values)[:top] | (errors <= 3 * rounding)[:top]):
                break
            if basis.shape[1] + width > _MOST_BLOCKS * width:
                basis, images = (part @ rotation[:, : 2 * width] for part in (basis, images))
    errors = np.maximum(residuals, changes) + rounding
    found = from_vectors(problem, values, errors, rounding, vectors, row_means, "estimated")
    found.details = {"passes": done}
    found.limited_by = "max_passes" if done == max_passes else "rounding"
    return found


def _start(problem: Problem, width: int, generator: np.random.Generator) -> Array:
    """The leading directions of some columns of K, with noise so that nothing is left out."""
    anchors = problem.rows[generator.choice(problem.n, min(8 * width, problem.n), replace=False)]
    rotation = np.linalg.eigh(problem.kernel.fast_entries(anchors, anchors))[1][:, -width:]
    blocks = row_blocks(problem.n, _TILE)
    start = np.vstack(
        [problem.kernel.fast_entries(problem.rows[b], anchors) @ rotation for b in blocks]
    )
    start *= np.sqrt(problem.units.shares)[:, None]
    start /= np.maximum(np.linalg.norm(start, axis=0), 1e-300)
    return start + 0.05 * generator.standard_normal(start.shape) / np.sqrt(problem.n)


def _check(problem: Problem) -> None:
    if problem.n * problem.components > limits.KRYLOV_ENTRIES:
        raise NotApplicable(
            f"solver: krylov needs rows × (top + {limits.NEIGHBOURS}) ≤ {limits.KRYLOV_ENTRIES:,}"
        )


SOLVER = Solver(krylov_decomposition, turn=lambda problem: 3, check=_check)
