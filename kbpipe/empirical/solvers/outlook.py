"""Whether a low rank can reach `tol`. A wrong forecast costs time or a proof, never accuracy."""

import numpy as np

from kbpipe.empirical.solvers.certificate import share_bound
from kbpipe.empirical.solvers.decomposition import Problem

_ROWS, _WINDOW = 448, 64
#: So that the sample's matrix has a factor even where its rank is low. It enters no result.
_SHIFT = 1e-5


def falls_too_slowly(power: float, rank: float, max_rank: int, shortfall: float) -> bool:
    """Whether a trace that goes as rank^−power is still too large well past `max_rank`."""
    return bool(shortfall > 1 and power * np.log(4 * max_rank / rank) < np.log(shortfall))


def plainly_hopeless(problem: Problem) -> bool:
    """From a few rows, at a small part of the cost of trying. Every doubt counts in favour.

    The diagonal of their Cholesky factor gives the residual of a new row at each rank.
    """
    if problem.n < 4 * _ROWS or not problem.kernel.trusted:
        return False
    generator = np.random.default_rng([problem.seed, *b"outlook"])
    rows = problem.rows[generator.choice(problem.n, _ROWS, replace=False, p=problem.units.weights)]
    block = problem.kernel.fast_entries(rows, rows)
    shift = _SHIFT * np.trace(block) / _ROWS
    try:
        residuals = np.diag(np.linalg.cholesky(block + shift * np.eye(_ROWS))) ** 2
    except np.linalg.LinAlgError:
        return False
    # Medians, since pivots that are drawn by their residual soon remove the outliers.
    halfway, trace = (np.median(residuals[end - _WINDOW : end]) for end in (_ROWS // 2, _ROWS))
    if trace < 100 * shift:
        return False
    power = 1.25 * max(np.log2(halfway / trace), 0.0)
    expected = trace * share_bound(0.005, 2500, 1)
    last_value = np.linalg.eigvalsh(block / _ROWS)[-min(problem.top, _ROWS // 4)]
    shortfall = expected / (problem.tol * (last_value + expected))
    return falls_too_slowly(power, _ROWS, max(problem.max_rank, _ROWS), shortfall)
