"""The pivots of each round. A round whose certificate fails is followed by one with more."""

from dataclasses import dataclass, replace

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import KRYLOV_ENTRIES, NEIGHBOURS, SPLIT_INDEX
from kbpipe.base.workers import Workers
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.solvers.auto import check_on_some_rows
from kbpipe.empirical.solvers.cholesky import finished_search
from kbpipe.empirical.solvers.decomposition import Problem, TooSlow
from kbpipe.empirical.solvers.factor import SolvedFactor
from kbpipe.empirical.solvers.pivots import Pivots, Pool

#: Pivots fit the sample that they came from better than all the rows, and a round is dear.
_MARGIN = 2
#: A further round aims this far below the residual that would just have passed.
_FURTHER_MARGIN = 4
_PROPOSALS = 96


@dataclass(frozen=True)
class Round:
    #: From 1.
    number: int
    pivot_rows: Array
    steps: list[Array]
    #: A guess at the leading eigenpairs and the centre, in the pivots' features. The shards
    #: measure along it, since the real ones are known only after the merge.
    guide_values: Array
    guide: Array
    centre: Array

    def pivots(self, kernel: DataKernel) -> Pivots:
        pivots = Pivots(kernel, self.pivot_rows.shape[1])
        pivots.rows, pivots.steps = self.pivot_rows, list(self.steps)
        return pivots


def _round(number: int, problem: Problem, factor: SolvedFactor) -> Round:
    """The factor's pivots may have grown since it was solved. Their old features stay."""
    pivots, last = factor.pivots, factor.values[: problem.top].min(initial=np.inf)
    # What the guide leaves out counts as error in the split interval's upper end.
    count = min(
        np.sum(factor.values > problem.tol * last / 4),
        3 * min(problem.top, SPLIT_INDEX) + NEIGHBOURS,
    )
    new = pivots.rank - len(factor.mean)
    guide = np.pad(factor.vectors[:, :count], ((0, new), (0, 0)))
    centre = np.pad(factor.mean * problem.center, (0, new))
    return Round(number, pivots.rows, pivots.steps, factor.values[:count], guide, centre)


def first_round(sample: Problem, team: Workers) -> Round:
    check_on_some_rows(sample)
    # With few enough features the residual ends at 0, however slowly it falls until then.
    ends = (sample.kernel.feature_count(sample.rows.shape[1]) or np.inf) <= sample.max_rank
    try:
        search = finished_search(replace(sample, tol=sample.tol / _MARGIN), not ends, True, team)
    except TooSlow:
        most = KRYLOV_ENTRIES // (sample.top + NEIGHBOURS)
        raise InputError(
            f"the spectrum falls too slowly for shards: max_rank = {sample.max_rank:,} pivots "
            f"won't reach tol = {sample.tol:g} for the top {sample.top}. Such a spectrum needs n² "
            f"work, whose limit is {most:,} rows; set rows to at most that. Or lower top, raise "
            "tol or max_rank, or widen the kernel"
        ) from None
    return _round(1, sample, search.factor)


def further_round(
    last: Round, factor: SolvedFactor, drawn: Problem, residual: Array, team: Workers
) -> Round | None:
    """From rows that were drawn in proportion to their residual. None if no pivot can be added."""
    pivots, top = factor.pivots, drawn.top
    rank, generator = pivots.rank, np.random.default_rng([drawn.seed, last.number, *b"pivots"])
    # Under these weights, the pool's residual is the share that is left of the old one.
    pool = Pool(
        pivots, drawn.rows, drawn.diagonal, 1 / (len(residual) * residual), drawn.max_rank, team
    )
    allowed = drawn.tol * factor.values[top - 1] if rank >= top else 0.0
    aim = max(allowed / factor.error / _FURTHER_MARGIN, 1e-4)
    while pivots.rank < drawn.max_rank and np.maximum(pool.residual, 0) @ pool.weights > aim:
        if not pool.add_pivots(min(_PROPOSALS, drawn.max_rank - pivots.rank), generator):
            break
    return _round(last.number + 1, drawn, factor) if pivots.rank > rank else None
