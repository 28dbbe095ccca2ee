"""One pass over one shard. It leaves sums and small samples, whatever the number of its rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import Array, ratio
from kbpipe.base.workers import row_blocks, workers
from kbpipe.config.data import Request
from kbpipe.empirical.intervals.splitting.held_out import HeldOut, Sums
from kbpipe.empirical.sharding.pilot import Briefing
from kbpipe.empirical.sharding.rounds import Round
from kbpipe.empirical.sharding.samples import PrioritySample, ResidualDraws
from kbpipe.empirical.sharding.survey import Poser
from kbpipe.empirical.solvers.decomposition import Problem
from kbpipe.empirical.solvers.factor import refuse_negative_residual
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Batch, Positions
from kbpipe.readers.rows import complete_rows

#: Rows drawn by residual: for the certificate, and for the next round's pivots if that fails.
TESTED_ROWS, _POOL_ROWS = 2500, 6000
#: The rows of all the shards that give the scores' fourth moments.
_MOMENT_ROWS, _LEAST_MOMENT_ROWS = 100_000, 200


@dataclass(frozen=True)
class FactorSums:
    """Over some rows, with f the pivots' features. Those of several shards add up."""

    #: Of ffᵀ and of f; then the same over the pilot's rows alone.
    gram: Array
    total: Array
    pilot_gram: Array
    pilot_total: Array
    #: Of k(x,x), and of the residual's parts above and below 0.
    diagonal: float
    residual: float
    overshoot: float

    def __add__(self, other: "FactorSums") -> "FactorSums":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return FactorSums(*(own + more for own, more in pairs))


@dataclass(frozen=True)
class ShardPass:
    #: None for a shard without rows, and `split` also where that interval is not wanted.
    factor: FactorSums | None
    split: Sums | None
    draws: ResidualDraws
    sample: PrioritySample
    #: The least and the largest k(x,x).
    diagonals: tuple[float, float]


Summed = TypeVar("Summed", FactorSums, Sums)


class _Block(NamedTuple):
    factor: FactorSums
    split: Sums | None
    residual: Array
    importance: Array


def added(total: Summed | None, part: Summed | None) -> Summed | None:
    return part if total is None else total if part is None else total + part


def pass_shard(
    path: str, request: Request, briefing: Briefing, own: Round, shard: int
) -> ShardPass:
    survey, poser = briefing.survey, Poser(briefing.survey, request)
    columns, first = len(survey.stream.features), survey.firsts[shard]
    generator = np.random.default_rng([request.seed, own.number, shard, *b"shard"])
    share = (survey.firsts[shard + 1] - first) / survey.n
    size = int(min(_MOMENT_ROWS, limits.HELD_CELLS // columns) * share) + _LEAST_MOMENT_ROWS
    draws, sample = (
        ResidualDraws.empty(TESTED_ROWS + _POOL_ROWS, columns),
        PrioritySample.empty(size, columns),
    )
    factor = split = None
    low, high = np.inf, -np.inf
    read = complete_rows(path, request, survey.stream, *survey.cuts[shard : shard + 2])
    with workers() as team:
        for piece in (piece for piece in read if len(piece.rows)):
            problem = poser.of_piece(piece)
            in_pilot = np.isin(first + np.arange(problem.n), survey.pilot)
            residual, importance = np.empty((2, problem.n))
            blocks = row_blocks(problem.n, 2 * BLOCK_ROWS)
            measure = partial(_measured, problem, in_pilot, briefing, own)
            for block, found in zip(blocks, team.map(measure, blocks, "shard"), strict=True):
                factor, split = added(factor, found.factor), added(split, found.split)
                residual[block], importance[block] = found.residual, found.importance
            refuse_negative_residual(problem, residual.min(), problem.diagonal.max())
            draws.add(problem.rows, np.maximum(residual, 0), generator)
            sample.add(problem.rows, importance, generator)
            low, high = min(low, problem.diagonal.min()), max(high, problem.diagonal.max())
            first += problem.n
    return ShardPass(factor, split, draws, sample, (low, high))


def _measured(
    whole: Problem, in_pilot: Array, briefing: Briefing, own: Round, block: slice
) -> _Block:
    problem = replace(whole, rows=whole.rows[block], diagonal=whole.diagonal[block])
    features = own.pivots(problem.kernel).features(problem.rows)
    residual, piloted = (
        problem.diagonal - np.einsum("ij,ij->j", features, features),
        features[:, in_pilot[block]],
    )
    factor = FactorSums(
        features @ features.T,
        features.sum(axis=1),
        piloted @ piloted.T,
        piloted.sum(axis=1),
        problem.diagonal.sum(),
        np.maximum(residual, 0).sum(),
        np.maximum(-residual, 0).sum(),
    )
    scores = features.T @ own.guide - own.centre @ own.guide
    lengths = problem.diagonal - 2 * own.centre @ features + own.centre @ own.centre
    split, outside = None, np.flatnonzero(~in_pilot[block])
    if (plan := briefing.split) and len(outside):

        def along_guide(rows: Positions) -> tuple[Array, Array]:
            return scores[rows], lengths[rows]

        held_out = HeldOut(
            problem, along_guide, scores.shape[1], plan.directions, plan.feature_size
        )
        split = held_out.sums(Batch(outside), plan.designs)
    return _Block(factor, split, residual, _importance(scores, lengths, own, problem.top))


def _importance(scores: Array, lengths: Array, own: Round, top: int) -> Array:
    """Large for a row that weighs much in a fourth moment, even along a direction not yet known."""
    values = own.guide_values[: top + 1]
    if not len(values):
        return np.ones(len(scores))
    squares = scores[:, : len(values)] ** 2
    rest = np.maximum(lengths - squares.sum(axis=1), 0)
    reach = squares @ ratio(np.ones(len(values)), values) + rest / values[-1]
    usual = own.guide_values[top + 1 :].sum() / values[-1] + len(values)
    return 1 + np.minimum(reach / usual, 1e6) ** 2
