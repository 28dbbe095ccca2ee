"""A bound on ‖E‖ from a sample of the residual, far below its trace. See docs/solvers.md."""

from collections.abc import Callable

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.tail_inequalities import largest_plausible
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.solvers.decomposition import Problem
from kbpipe.empirical.solvers.pivots import draw

#: The probability that any test of one search is wrong, however many there are.
FAILURE = 2e-10


def scheduled_risk(test: int) -> float:
    """The risk of the test with this number, from 1. They sum to FAILURE."""
    return FAILURE / (test * (test + 1))


def share_bound(top_eigenvalue: float, size: int, test: int) -> float:
    """The upper bound on ‖E‖/tr E, given the top eigenvalue of a sampled block of this size."""
    risk = scheduled_risk(test)
    return float(largest_plausible(np.array([top_eigenvalue]), np.array([1]), size, risk)[0])


def sampled_top_eigenvalue(
    problem: Problem,
    residual: Array,
    features_at: Callable[[Array], Array],
    size: int,
    generator: np.random.Generator,
) -> float:
    """An upper bound on the top eigenvalue of a sampled block of E, scaled to unit trace.

    Rows drawn in proportion to their weight times E's diagonal, duplicates kept, are an
    independent sample for the kernel E(x,y)/√(E(x,x)E(y,y)), which has K = 1 and the top
    eigenvalue ‖E‖/tr E.
    """
    drawn = np.sort(draw(np.maximum(residual, 0) * problem.units.shares, size, generator))
    rows = problem.rows[drawn]
    return block_top_eigenvalue(
        problem.kernel, rows, features_at(drawn), residual[drawn], generator
    )


def block_top_eigenvalue(
    kernel: DataKernel,
    rows: Array,
    features: Array,
    residual: Array,
    generator: np.random.Generator,
) -> float:
    """The same for rows that have been so drawn."""
    block = kernel.fast_entries(rows, rows)
    block -= features.T @ features
    scales = 1 / np.sqrt(residual * len(rows))
    block *= scales
    block *= -scales[:, None]
    return _largest_eigenvalue_bound(block, generator)


def _largest_eigenvalue_bound(negated: Array, generator: np.random.Generator) -> float:
    """A Krylov space gives a guess, and a Cholesky factor of guess·I − A proves it from above."""
    size = len(negated)
    basis = np.empty((min(16, size), size))
    vector = generator.standard_normal(size)
    for k in range(len(basis)):
        basis[k] = vector / (np.linalg.norm(vector) or 1.0)
        vector = negated @ basis[k]
    space = np.linalg.qr(basis.T)[0]
    guess = max(-1.03 * np.linalg.eigvalsh(space.T @ negated @ space)[0], 1 / size)
    own = np.diag(negated).copy()
    while guess < 1:
        np.fill_diagonal(negated, own + guess)
        try:
            np.linalg.cholesky(negated)
        except np.linalg.LinAlgError:
            guess *= 1.3
        else:
            return float(guess * (1 + 1e-6))
    return 1.0
