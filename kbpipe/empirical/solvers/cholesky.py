"""The low-rank solver: it adds pivots until their factor is certified. See docs/solvers.md."""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.limits import ALL_PAIRS_ROWS, EXACT_ROWS, TARGET_RANK_SHARE
from kbpipe.base.workers import Workers, progress, row_blocks, workers
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.certificate import (
    FAILURE,
    Factor,
    FactorSums,
    TestedRows,
    certify,
    factor_rounding,
    factor_sums,
    likely_share,
    second_moments,
)
from kbpipe.empirical.solvers.dense import dense_rounding
from kbpipe.empirical.solvers.eigensystem import Eigensystem, Solver, TooSlow
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS, Pivots, Pool, draw

#: Up to this many rows, all features stay in memory. More rows are streamed.
POOL_ROWS = 20_480
#: Larger blocks of pivots run faster, but overshoot a low rank.
_FEW_PROPOSALS, _MANY_PROPOSALS = 96, 160
#: The last block aims this much below the error that is allowed, since a failed test is dear.
_AIM_PAST = 1.15
#: Each interval reads all the scores, so up to this many are kept.
_HELD_SCORES = 10**7
#: Pivots fit the pool that they came from better than the other rows, and a failed pass is dear.
_POOL_MARGIN = 1.5
#: The rows that foretell whether a low rank can reach `tol`, and those of each median among them.
_TRIAL_ROWS, _WINDOW = 448, 64
#: So that their matrix has a factor even where its rank is low. It enters no result.
_SHIFT = 1e-5
#: Errors, as shares of the first eigenvalue: one that is as good as the dense solver's, one that
#: resolves the best ridge of most targets, and the largest with which a ridge path is worth trying.
_EXACT, _USUALLY_ENOUGH, _BEARABLE = 1e-11, 2e-8, 2e-6
#: A factor with this share of the rows as its rank costs about a tenth of all the eigenvectors.
_CHEAP_SHARE = 0.25
#: An eigenvalue is not computed again once its error is below this share of it.
_FOUND = 1e-3


class Goal(NamedTuple):
    """An error of at most `tol` times the eigenvalue number `top`, within `max_rank` pivots."""

    top: int
    tol: float
    max_rank: int
    #: The search gives up if even this `tol` is out of reach.
    bearable: float = np.inf
    #: Whether a sample of rows tests ‖E‖. If not, the trace alone bounds it.
    sampled: bool = True
    #: From this rank on, an error of `_USUALLY_ENOUGH` will do.
    dear_from: float = np.inf
    #: What must be met as well, once this is.
    then: "Goal | None" = None

    def tol_at(self, rank: int) -> float:
        return self.tol if rank < self.dear_from else _USUALLY_ENOUGH


def _stands_in(sample: Sample, may_give_up: bool) -> bool:
    """Whether the dense solver waits, and would be the plain choice."""
    return may_give_up and (sample.n <= EXACT_ROWS or sample.has_target)


def goal_for(sample: Sample, may_give_up: bool) -> Goal:
    """In the dense solver's place, a factor may be only as large as is cheaper than that."""
    n, request = sample.n, sample.request
    most = min(request.max_rank, n)
    table = Goal(sample.top, request.tol, most, request.tol if may_give_up else np.inf)
    if not _stands_in(sample, may_give_up):
        if not sample.has_target:
            return table
        exact = Goal(1, _EXACT, most)
    elif n <= EXACT_ROWS:
        exact = Goal(1, _EXACT, min(most, int(_CHEAP_SHARE * n)), _EXACT, sampled=False)
    else:
        # Past max_rank, a factor still takes far less time and room than all the eigenvectors.
        dear_from = sample.least_rank or min(most, _CHEAP_SHARE * n)
        exact = Goal(1, _EXACT, int(TARGET_RANK_SHARE * n), _BEARABLE, dear_from=dear_from)
    if not sample.top_is_wanted:
        return exact
    return exact._replace(then=table._replace(max_rank=exact.max_rank, sampled=exact.sampled))


def cholesky_eigensystem(sample: Sample, may_give_up: bool = False) -> Eigensystem:
    system = factored(sample, goal_for(sample, may_give_up))
    if _stands_in(sample, may_give_up) and _rounding_loses_to_dense(system):
        raise TooSlow
    return system


def _rounding_loses_to_dense(system: Eigensystem) -> bool:
    """A factor rounds on the scale of k(x,x), which may be far above the centred eigenvalues."""
    sample, error, first = system.sample, system.errors[0], system.values[0]
    allowed = sample.request.tol * system.values[: sample.top * sample.top_is_wanted]
    only_dense_meets_tol = (dense_rounding(sample, first) <= allowed) & (allowed < error)
    return bool(only_dense_meets_tol.any() or (sample.n <= EXACT_ROWS and error > _EXACT * first))


def factored(sample: Sample, goal: Goal) -> Eigensystem:
    """Raise the rank until the goal is met."""
    with workers() as team:
        if plainly_hopeless(sample, goal):
            raise TooSlow
        return finished_search(sample, goal, team).result()


def finished_search(sample: Sample, goal: Goal, team: Workers) -> "Search":
    with progress("pivots", None, " pivots") as bar:
        search = Search(sample, goal, team)
        while True:
            before = search.pivots.rank
            while search.should_grow() and search.grow():
                bar.update(search.pivots.rank - bar.n)
            if search.settle(stalled=search.pivots.rank == before):
                return search
            search.refill_pool()
            search.grow()


class Search:
    def __init__(self, sample: Sample, goal: Goal, team: Workers) -> None:
        self.sample, self.goal, self.team = sample, goal, team
        self.aims_at_exact = goal.tol == _EXACT
        self.generator = np.random.default_rng(sample.request.seed)
        self.pivots = Pivots(sample.kernel, sample.rows.shape[1])
        self.streams = sample.n > POOL_ROWS
        self.tests = self.passes = 0
        #: What is known of the last eigenvalue wanted, and the rank at which it was computed.
        self.last_value, self.last_rank = 0.0, 0
        #: The expected top eigenvalue of the certificate's block.
        self.concentration = 0.02
        #: Whether the certificate is expected to hold, and its expected error over the allowed.
        self.hopeful, self.excess = False, np.inf
        self.history: list[tuple[int, float]] = []
        if not self.streams:
            self._fill_pool(np.arange(sample.n), sample.units.shares)
        elif sample.units.weights is None:
            chosen = np.sort(self.generator.choice(sample.n, POOL_ROWS, replace=False))
            self._fill_pool(chosen, np.full(POOL_ROWS, 1 / POOL_ROWS))
        else:
            self._draw_pool(np.ones(sample.n))

    def _draw_pool(self, mass: Array) -> None:
        """From all the rows, in proportion to their weight times this mass."""
        units = self.sample.units
        drawn = draw(mass * units.shares, POOL_ROWS, self.generator)
        chosen, counts = np.unique(drawn, return_counts=True)
        self._fill_pool(chosen, counts * units.mean(mass) / (POOL_ROWS * mass[chosen]))

    def _fill_pool(self, chosen: Array, weights: Array) -> None:
        rows, diagonal = self.sample.rows[chosen], self.sample.diagonal[chosen]
        self.pool = Pool(self.pivots, rows, diagonal, weights, self.goal.max_rank, self.team)

    @property
    def rounding(self) -> float:
        return factor_rounding(self.sample, self.pivots.rank, self.sample.mean_diagonal)

    @property
    def test_size(self) -> int:
        """So that the test costs a small part of a pass."""
        return int(np.clip(0.5 * (self.sample.n * self.pivots.rank**2) ** (1 / 3), 400, 2500))

    def should_grow(self) -> bool:
        """Whether the pool predicts that a certificate would fail."""
        rank, goal = self.pivots.rank, self.goal
        top, tol = goal.top, goal.tol_at(rank)
        trace = float(np.maximum(self.pool.residual, 0) @ self.pool.weights)
        if rank >= goal.max_rank or trace <= self.rounding / 4:
            return False
        if rank < top + 10:
            return True
        share = 1.0
        if goal.sampled:
            share = likely_share(self.concentration, self.test_size, self.tests + 1)
        expected = trace * share * (_POOL_MARGIN if self.streams else 1.0)
        if rank >= 2 * self.last_rank and not expected < _FOUND * self.last_value:
            self.last_rank = rank
            matrix = second_moments(*self.pool.moments(), self.sample.center)
            self.last_value = np.linalg.eigvalsh(matrix)[-top]
        # The residual may still hide a part of the last eigenvalue.
        self._give_up_if_hopeless(
            rank, trace, expected / (self.last_value + expected) / goal.bearable
        )
        allowed = max(tol * self.last_value - self.rounding, self.rounding / 2)
        self.hopeful, self.excess = expected <= allowed, expected / allowed
        # A uniform pool misses outliers. An early pass, while passes are cheap, finds them.
        scouting = self.streams and not self.passes and rank >= top + 100
        return not (self.hopeful or scouting)

    def _give_up_if_hopeless(self, rank: int, trace: float, shortfall: float) -> None:
        """Extend the power law that the trace has followed since half this rank."""
        self.history.append((rank, trace))
        earlier = [entry for entry in self.history if entry[0] <= rank / 2]
        if earlier and rank >= min(400, self.goal.max_rank / 2) and shortfall > 1:
            power = np.log(earlier[-1][1] / trace) / np.log(rank / earlier[-1][0])
            if falls_too_slowly(power, rank, self.goal.max_rank, shortfall):
                raise TooSlow

    def grow(self) -> bool:
        room = self.goal.max_rank - self.pivots.rank
        block = int(np.clip(self.pivots.rank, _FEW_PROPOSALS, _MANY_PROPOSALS))
        proposals = min(block, room, self._still_needed())
        return self.pool.add_pivots(int(proposals), self.generator) > 0

    def _still_needed(self) -> float:
        """The proposals that should reach the goal, going by what the last block gained."""
        # At a low rank, a whole block costs little and leaves a far smaller error.
        is_cheap = self.pivots.rank < _MANY_PROPOSALS
        if is_cheap or len(self.history) < 2 or self.hopeful or self.streams:
            return np.inf
        (before, higher), (rank, trace) = self.history[-2:]
        if not trace < higher:
            return np.inf
        blocks = np.log(_AIM_PAST * self.excess) / np.log(higher / trace)
        # Not every proposal is accepted, and each pivot gains less than the one before.
        return float(max(1.7 * blocks * (rank - before), _FEW_PROPOSALS / 4))

    def _pass(self) -> tuple[FactorSums, Array]:
        """The sums over all the rows, and each row's residual."""
        sample, pool, weights = self.sample, self.pool, self.sample.units.weights
        if not self.streams:
            sums = FactorSums.of(*pool.moments(), pool.diagonal, pool.residual, pool.weights)
            return sums, pool.residual
        residual = np.empty(sample.n)

        def summed(block: slice) -> FactorSums:
            sums, residual[block] = factor_sums(
                self.pivots.features(sample.rows[block]),
                sample.diagonal[block],
                None if weights is None else weights[block],
            )
            return sums

        blocks, label = row_blocks(sample.n, BLOCK_ROWS), f"pass at rank {self.pivots.rank}"
        return reduce(add, self.team.map(summed, blocks, label)), residual

    def _tested_rows(self) -> TestedRows:
        mass = np.maximum(self.residual, 0) * self.sample.units.shares
        drawn = np.sort(draw(mass, self.test_size, self.generator))
        rows = self.sample.rows[drawn]
        features = self.pivots.features(rows) if self.streams else self.pool.features_at(drawn)
        return TestedRows(rows, features, self.residual[drawn])

    def settle(self, stalled: bool) -> bool:
        """Test the present rank. True if the search is over, certified or not."""
        goal, rank = self.goal, self.pivots.rank
        sums, self.residual = self._pass()
        self.passes += 1
        spent = rank >= goal.max_rank or (stalled and self.passes > 2)
        tested_rows = self._tested_rows if goal.sampled and (self.hopeful or spent) else None
        self.factor: Factor = certify(
            self.sample, self.pivots, sums, tested_rows, self.tests + 1, self.generator, self.team
        )
        if self.factor.concentration is not None:
            self.tests, self.concentration = self.tests + 1, self.factor.concentration
        if goal.then and self.meets_goal:
            goal = self.goal = goal.then
        self.last_rank, self.last_value = rank, self.factor.last_value(goal.top)
        wanted = goal.tol_at(rank) * self.last_value
        self.hopeful, self.excess = False, self.factor.error / wanted if wanted > 0 else np.inf
        if spent and goal.bearable < np.inf and not self.factor.suffices(goal.top, goal.bearable):
            raise TooSlow
        return spent or self.meets_goal

    @property
    def meets_goal(self) -> bool:
        return self.factor.suffices(self.goal.top, self.goal.tol_at(self.pivots.rank))

    def refill_pool(self) -> None:
        if self.streams:
            del self.pool
            self._draw_pool(np.maximum(self.residual, 0))

    def _products(self, directions: Array) -> Array | None:
        """Of every row's features with the directions, unless those are too many to hold."""
        sample, pool = self.sample, self.pool
        if not self.streams:
            return np.vstack(
                [*self.team.map(lambda b: pool.features(b).T @ directions, pool.blocks)]
            )
        if sample.n * sample.components > _HELD_SCORES or not self.pivots.rank:
            return None
        coefficients = self.pivots.coefficients(directions)

        def computed(block: slice) -> Array:
            return sample.kernel.fast_entries(sample.rows[block], self.pivots.rows) @ coefficients

        return np.vstack([*self.team.map(computed, row_blocks(sample.n, BLOCK_ROWS), "scores")])

    def result(self) -> Eigensystem:
        factor, sample = self.factor, self.sample
        system = factor.eigensystem(sample, self._products(factor.directions(sample)))
        system.failure *= self.goal.sampled
        if self.aims_at_exact and factor.suffices(1, _EXACT) and self.meets_goal:
            # In the dense solver's place, it leaves noise to the flag as that does.
            system.limited_by = None
        system.details["passes"] = self.passes
        return system


def falls_too_slowly(power: float, rank: float, max_rank: int, shortfall: float) -> bool:
    """Whether a trace that goes as rank^−power is still too large well past `max_rank`."""
    return bool(shortfall > 1 and power * np.log(4 * max_rank / rank) < np.log(shortfall))


def plainly_hopeless(sample: Sample, goal: Goal) -> bool:
    """From a few rows, at a small part of the cost of trying. Every doubt counts in favour.

    The diagonal of their Cholesky factor gives the residual of a new row at each rank. A wrong
    answer costs time or a proof, never accuracy.
    """
    if goal.bearable == np.inf or sample.n < 4 * _TRIAL_ROWS or not sample.kernel.trusted:
        return False
    generator = np.random.default_rng([sample.request.seed, *b"outlook"])
    rows = sample.rows[
        generator.choice(sample.n, _TRIAL_ROWS, replace=False, p=sample.units.weights)
    ]
    block = sample.kernel.fast_entries(rows, rows)
    shift = _SHIFT * np.trace(block) / _TRIAL_ROWS
    try:
        residuals = np.diag(np.linalg.cholesky(block + shift * np.eye(_TRIAL_ROWS))) ** 2
    except np.linalg.LinAlgError:
        return False
    # Medians, since pivots that are drawn by their residual soon remove the outliers.
    halfway, trace = (
        np.median(residuals[end - _WINDOW : end]) for end in (_TRIAL_ROWS // 2, _TRIAL_ROWS)
    )
    if trace < 100 * shift:
        return False
    power = 1.25 * max(np.log2(halfway / trace), 0.0)
    expected = trace * likely_share(0.005, 2500, 1)
    last_value = np.linalg.eigvalsh(block / _TRIAL_ROWS)[-min(goal.top, _TRIAL_ROWS // 4)]
    shortfall = expected / (goal.bearable * (last_value + expected))
    return falls_too_slowly(power, _TRIAL_ROWS, max(goal.max_rank, _TRIAL_ROWS), shortfall)


def _turn(sample: Sample) -> float:
    """Before the dense solver, unless that is quick or must check a user's kernel."""
    if sample.n > EXACT_ROWS:
        return 1
    return -0.5 if sample.n > ALL_PAIRS_ROWS and sample.kernel.trusted else np.inf


SOLVER = Solver(
    cholesky_eigensystem,
    _turn,
    failure=lambda sample, may_give_up: FAILURE * goal_for(sample, may_give_up).sampled,
)
