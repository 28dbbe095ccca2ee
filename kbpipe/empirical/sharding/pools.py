"""Pools for the stability of the cuts, from a weighted sample that stands for all the rows."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.stability import POOLS, Pools
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem


def weighted_pools(
    shares: Array,
    moments: Moments,
    sample: Problem,
    found: Decomposition,
    kept: int,
    generator: np.random.Generator,
) -> Pools:
    """They sum to the exact operator, and vary about it as pools of all the n rows would.

    A row that stands for the share p of them enters with a random sign and the weight √(p/n).
    """
    weights = np.sqrt(shares / moments.n) * generator.choice([-1.0, 1.0], len(shares))
    operator = np.diag(moments.values[:kept])
    sums, products = [], []
    for rows in np.array_split(generator.permutation(len(shares)), min(POOLS, len(shares))):
        scores = found.training_scores(rows)[0][:, :kept]
        sums.append(weights[rows] @ scores)
        products.append((scores.T * weights[rows]) @ scores - weights[rows].sum() * operator)
    count = len(sums)
    spread = products - np.mean(products, axis=0)
    return Pools(np.full(count, 1 / count), sums - np.mean(sums, axis=0), operator / count + spread)
