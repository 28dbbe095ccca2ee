"""The certified low-rank solver: λ_i(FFᵀ) ≤ l_i ≤ λ_i(FFᵀ) + ‖E‖. See docs/solvers.md."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import Workers, progress, row_blocks, workers
from kbpipe.empirical.solvers.certificate import FAILURE, sampled_top_eigenvalue, share_bound
from kbpipe.empirical.solvers.decomposition import (
    Decomposition,
    Problem,
    Solver,
    TooSlow,
)
from kbpipe.empirical.solvers.factor import SolvedFactor, factor_rounding, refuse_negative_residual
from kbpipe.empirical.solvers.outlook import falls_too_slowly, plainly_hopeless
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS, Pivots, Pool, draw

#: Up to this many rows, all features stay in memory. More rows are streamed.
POOL_ROWS = 20_480
#: Larger blocks of pivots run faster, but overshoot a low rank.
_FEW_PROPOSALS, _MANY_PROPOSALS = 96, 160
#: Each interval reads all the scores, so up to this many are kept.
_HELD_SCORES = 10**7
#: Pivots fit the pool that they came from better than the other rows, and a failed pass is dear.
_POOL_MARGIN = 1.5


def cholesky_decomposition(
    problem: Problem, may_give_up: bool = False, sampled: bool = True
) -> Decomposition:
    """Raise the rank until the top eigenvalues are enclosed within `tol`.

    Without `sampled`, the trace alone bounds ‖E‖; that is the benchmark's baseline.
    """
    with workers() as team:
        if may_give_up and plainly_hopeless(problem):
            raise TooSlow
        return finished_search(problem, may_give_up, sampled, team).result()


def finished_search(problem: Problem, may_give_up: bool, sampled: bool, team: Workers) -> "Search":
    with progress("pivots", None, " pivots") as bar:
        search = Search(problem, min(problem.max_rank, problem.n), may_give_up, sampled, team)
        while True:
            before = search.pivots.rank
            while search.should_grow() and search.grow():
                bar.update(search.pivots.rank - bar.n)
            if search.settle(stalled=search.pivots.rank == before):
                return search
            search.refill_pool()
            search.grow()


class Search:
    def __init__(
        self, problem: Problem, max_rank: int, may_give_up: bool, sampled: bool, team: Workers
    ) -> None:
        self.problem, self.max_rank, self.team = problem, max_rank, team
        self.may_give_up, self.sampled = may_give_up, sampled
        self.generator = np.random.default_rng(problem.seed)
        self.pivots = Pivots(problem.kernel, problem.rows.shape[1])
        self.streams = problem.n > POOL_ROWS
        self.tests = self.passes = 0
        #: What is known of the last eigenvalue wanted, and the rank at which it was computed.
        self.last_value, self.last_rank = 0.0, 0
        #: The expected top eigenvalue of the certificate's block.
        self.concentration = 0.02
        self.hopeful = False
        self.history: list[tuple[int, float]] = []
        if not self.streams:
            self._fill_pool(np.arange(problem.n), problem.units.shares)
        elif problem.units.weights is None:
            chosen = np.sort(self.generator.choice(problem.n, POOL_ROWS, replace=False))
            self._fill_pool(chosen, np.full(POOL_ROWS, 1 / POOL_ROWS))
        else:
            self._draw_pool(np.ones(problem.n))

    def _draw_pool(self, mass: Array) -> None:
        """From all the rows, in proportion to their weight times this mass."""
        units = self.problem.units
        drawn = draw(mass * units.shares, POOL_ROWS, self.generator)
        chosen, counts = np.unique(drawn, return_counts=True)
        self._fill_pool(chosen, counts * units.mean(mass) / (POOL_ROWS * mass[chosen]))

    def _fill_pool(self, chosen: Array, weights: Array) -> None:
        rows, diagonal = self.problem.rows[chosen], self.problem.diagonal[chosen]
        self.pool = Pool(self.pivots, rows, diagonal, weights, self.max_rank, self.team)

    @property
    def rounding(self) -> float:
        return factor_rounding(self.problem, self.pivots.rank, self.problem.mean_diagonal)

    @property
    def sample_size(self) -> int:
        """So that the test costs a small part of a pass."""
        return int(np.clip(0.5 * (self.problem.n * self.pivots.rank**2) ** (1 / 3), 400, 2500))

    def _centred(self, gram: Array, mean: Array) -> Array:
        return gram - np.outer(mean, mean) if self.problem.center else gram

    def should_grow(self) -> bool:
        """Whether the pool predicts that a certificate would fail."""
        rank, top, tol = self.pivots.rank, self.problem.top, self.problem.tol
        trace = float(np.maximum(self.pool.residual, 0) @ self.pool.weights)
        if rank >= self.max_rank or trace <= self.rounding / 4:
            return False
        if rank < top + 10:
            return True
        share = 1.0
        if self.sampled:
            share = share_bound(self.concentration, self.sample_size, self.tests + 1)
        expected = trace * share * (_POOL_MARGIN if self.streams else 1.0)
        if rank >= 2 * self.last_rank:
            self.last_rank = rank
            self.last_value = np.linalg.eigvalsh(self._centred(*self.pool.moments()))[-top]
        # The residual may still hide a part of the last eigenvalue.
        self._give_up_if_hopeless(rank, trace, expected / (tol * (self.last_value + expected)))
        self.hopeful = bool(expected <= tol * self.last_value)
        # A uniform pool misses outliers. An early pass, while passes are cheap, finds them.
        scouting = self.streams and not self.passes and rank >= top + 100
        return not (self.hopeful or scouting)

    def _give_up_if_hopeless(self, rank: int, trace: float, shortfall: float) -> None:
        """Extend the power law that the trace has followed since half this rank."""
        self.history.append((rank, trace))
        earlier = [entry for entry in self.history if entry[0] <= rank / 2]
        if self.may_give_up and earlier and rank >= 400 and shortfall > 1:
            power = np.log(earlier[-1][1] / trace) / np.log(rank / earlier[-1][0])
            if falls_too_slowly(power, rank, self.max_rank, shortfall):
                raise TooSlow

    def grow(self) -> bool:
        room = self.max_rank - self.pivots.rank
        proposals = int(np.clip(self.pivots.rank, _FEW_PROPOSALS, _MANY_PROPOSALS))
        return self.pool.add_pivots(min(proposals, room), self.generator) > 0

    def _pass(self) -> tuple[Array, Array, Array]:
        """The means of ffᵀ and of f, and the residual diagonal, over all the rows."""
        if not self.streams:
            return *self.pool.moments(), self.pool.residual
        problem, rank = self.problem, self.pivots.rank
        gram, sums, residual = np.zeros((rank, rank)), np.zeros(rank), problem.diagonal.copy()
        weights = problem.units.weights

        def reduce(block: slice) -> tuple[Array, Array]:
            features = self.pivots.features(problem.rows[block])
            residual[block] -= np.einsum("ij,ij->j", features, features)
            if weights is None:
                return features @ features.T, features.sum(axis=1)
            roots = np.sqrt(problem.n * weights[block])
            features *= roots
            return features @ features.T, features @ roots

        blocks = row_blocks(problem.n, BLOCK_ROWS)
        for product, total in self.team.map(reduce, blocks, f"pass at rank {rank}"):
            gram += product
            sums += total
        return gram / problem.n, sums / problem.n, residual

    def _features_at(self, positions: Array) -> Array:
        if self.streams:
            return self.pivots.features(self.problem.rows[positions])
        return self.pool.features_at(positions)

    def settle(self, stalled: bool) -> bool:
        """Test the present rank. True if the search is over, certified or not."""
        problem = self.problem
        gram, self.mean, self.residual = self._pass()
        self.passes += 1
        refuse_negative_residual(problem, self.residual.min(), problem.diagonal.max())
        trace = float(problem.units.mean(np.maximum(self.residual, 0)))
        self.allowance = self.rounding + 4 * float(
            problem.units.mean(np.maximum(-self.residual, 0))
        )
        self.only_rounding = trace <= self.allowance
        spent = self.pivots.rank >= self.max_rank or (stalled and self.passes > 2)
        worth_testing = self.sampled and (self.hopeful or spent) and not self.only_rounding

        solved, share = self.team.both(
            lambda: np.linalg.eigh(self._centred(gram, self.mean)),
            lambda: self._test() if worth_testing else 1.0,
        )
        self.values, self.vectors = solved.eigenvalues[::-1], solved.eigenvectors[:, ::-1]
        self.error = trace * share + self.allowance
        self.last_rank = self.pivots.rank
        self.last_value = self.values[problem.top - 1] if self.last_rank >= problem.top else 0.0
        done = self.only_rounding or self.error <= problem.tol * self.last_value
        if spent and not done and self.may_give_up:
            raise TooSlow
        return done or spent

    def _test(self) -> float:
        """The share of tr E that bounds ‖E‖. Every test draws afresh, at its scheduled risk."""
        self.tests += 1
        size = self.sample_size
        self.concentration = sampled_top_eigenvalue(
            self.problem, self.residual, self._features_at, size, self.generator
        )
        return share_bound(self.concentration, size, self.tests)

    def refill_pool(self) -> None:
        if self.streams:
            del self.pool
            self._draw_pool(np.maximum(self.residual, 0))

    @property
    def factor(self) -> SolvedFactor:
        solved = self.values, self.vectors, self.mean
        return SolvedFactor(self.pivots, *solved, self.error, self.allowance)

    def _products(self, directions: Array) -> Array | None:
        """Of every row's features with the directions, unless those are too many to hold."""
        problem, pool = self.problem, self.pool
        if not self.streams:
            return np.vstack(
                [*self.team.map(lambda b: pool.features(b).T @ directions, pool.blocks)]
            )
        if problem.n * problem.components > _HELD_SCORES or not self.pivots.rank:
            return None
        coefficients = self.pivots.coefficients(directions)

        def computed(block: slice) -> Array:
            return problem.kernel.fast_entries(problem.rows[block], self.pivots.rows) @ coefficients

        return np.vstack([*self.team.map(computed, row_blocks(problem.n, BLOCK_ROWS), "scores")])

    def result(self) -> Decomposition:
        factor, problem = self.factor, self.problem
        found = factor.decomposition(problem, self._products(factor.directions(problem)))
        found.failure = FAILURE * self.sampled
        found.details = {"rank": self.pivots.rank, "passes": self.passes}
        found.limited_by = "rounding" if self.only_rounding else "max_rank"
        return found


SOLVER = Solver(cholesky_decomposition, turn=lambda problem: 1, failure=FAILURE)
