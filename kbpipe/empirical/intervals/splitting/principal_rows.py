"""The pilot's directions from its covariance, where each direction is itself a row's feature.

A score then takes one kernel value, rather than one for each pivot.
"""

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.solvers.decomposition import Problem

#: Past this, pivots are cheaper than the covariance's eigenvectors.
_MOST_COLUMNS = 2048


def suits_covariance(kernel: DataKernel, rows: Array) -> bool:
    return kernel.features_are_rows and rows.shape[1] <= min(len(rows), _MOST_COLUMNS)


def principal_rows(
    problem: Problem, rows: Array, shares: Array, count: int
) -> tuple[Array, Array, Array, Array]:
    """The values, the anchors' coefficients with the centre's last, the anchors, their matrix."""
    kernel = problem.kernel
    features, squares = kernel.features(rows), kernel.diagonal(rows)
    mean = shares @ features * (problem.center and not kernel.centres_by_shift)
    weighted = (features - mean) * np.sqrt(shares)[:, None]
    values, vectors = np.linalg.eigh(weighted.T @ weighted)
    count = min(
        count, int(np.sum(values > max(EPS * problem.roundings * squares @ shares, 1e-200)))
    )
    wanted = np.vstack([vectors.T[::-1][:count], mean])
    # The allowance for rounding is read from the anchors, so they are as long as the longest row.
    anchors = wanted * np.sqrt(squares.max())
    gram = kernel.entries(anchors, anchors)
    lengths = np.sqrt(np.diag(gram))
    scales = np.linalg.norm(wanted, axis=1) / np.where(lengths > 0, lengths, 1)
    return values[::-1][:count], np.diag(scales), anchors, gram
