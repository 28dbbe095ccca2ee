"""The shards' passes as one: the certificate, and then the findings or a further round."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import Array
from kbpipe.base.workers import workers
from kbpipe.config.data import Request
from kbpipe.empirical.answers.groundwork import Groundwork
from kbpipe.empirical.answers.shares import measure_overfit
from kbpipe.empirical.answers.stability import angles_from_pools
from kbpipe.empirical.answers.whole import as_solved
from kbpipe.empirical.dependence import neighbour_warnings
from kbpipe.empirical.findings import Findings, SolverFacts
from kbpipe.empirical.intervals.chernoff import HeldOutValues
from kbpipe.empirical.intervals.moments import score_moments
from kbpipe.empirical.intervals.split import split_evidence
from kbpipe.empirical.setting import kernel_facts, tunes_on_pilot
from kbpipe.empirical.sharding.pilot import Briefing
from kbpipe.empirical.sharding.pools import weighted_pools
from kbpipe.empirical.sharding.rounds import Round, further_round
from kbpipe.empirical.sharding.shard import TESTED_ROWS, ShardPass, added
from kbpipe.empirical.sharding.survey import NumberedRows, Poser
from kbpipe.empirical.solvers.auto import missed_tolerance
from kbpipe.empirical.solvers.certificate import FAILURE, block_top_eigenvalue, share_bound
from kbpipe.empirical.solvers.envelope import Envelope
from kbpipe.empirical.solvers.factor import SolvedFactor, factor_rounding
from kbpipe.readers.rows import RowFacts


@dataclass(frozen=True)
class Finished:
    findings: Findings
    groundwork: Groundwork
    #: Of the first rows.
    scores: NumberedRows


class Merge:
    def __init__(
        self, request: Request, briefing: Briefing, own: Round, passes: Iterable[ShardPass]
    ) -> None:
        """The passes come one at a time, in the order of their shards."""
        self.request, self.briefing, self.round = request, briefing, own
        self.poser, self.n = Poser(briefing.survey, request), briefing.survey.n
        self.generator = np.random.default_rng([request.seed, own.number, *b"merge"])
        sums = split = draws = None
        samples = []
        diagonals: list[float] = []
        for part in passes:
            sums, split = added(sums, part.factor), added(split, part.split)
            if draws is None:
                draws = part.draws
            else:
                draws.join(part.draws, self.generator)
            samples.append(part.sample)
            diagonals += part.diagonals if part.factor else ()
        assert sums is not None and draws is not None
        self.sums, self.split, self.draws, self.diagonals = sums, split, draws, np.array(diagonals)
        self.sample = self.poser.of_seen(np.vstack([part.rows for part in samples]))
        self.stands_for = np.concatenate([part.stands_for for part in samples])
        self.factor = self._certified()

    def _centred(self, gram: Array, total: Array, count: int) -> Array:
        return np.asarray(gram / count - np.outer(total, total) / count**2 * self.request.center)

    def _certified(self) -> SolvedFactor:
        sums, kernel, n = self.sums, self.poser.kernel, self.n
        pivots, share = self.round.pivots(kernel), 1.0
        rounding = factor_rounding(self.sample, pivots.rank, sums.diagonal / n)
        trace, allowance = sums.residual / n, rounding + 4 * sums.overshoot / n
        self.only_rounding = trace <= allowance
        if not self.only_rounding:
            rows, residual = self.draws.rows[:TESTED_ROWS], self.draws.residual[:TESTED_ROWS]
            top = block_top_eigenvalue(
                kernel, rows, pivots.features(rows), residual, self.generator
            )
            share = share_bound(top, TESTED_ROWS, self.round.number)
        values, vectors = np.linalg.eigh(self._centred(sums.gram, sums.total, n))
        solved = values[::-1], vectors[:, ::-1], sums.total / n
        return SolvedFactor(pivots, *solved, trace * share + allowance, allowance)

    def further(self) -> Round | None:
        """None if the top eigenvalues are within `tol`, or if no further round could help."""
        factor, top = self.factor, self.sample.top
        last = factor.values[top - 1] if len(factor.values) >= top else 0.0
        done = self.only_rounding or factor.error <= self.request.tol * last
        if done or self.round.number >= limits.ROUNDS:
            return None
        drawn, residual = (
            self.poser.of_seen(self.draws.rows[TESTED_ROWS:]),
            self.draws.residual[TESTED_ROWS:],
        )
        growing = factor._replace(pivots=self.round.pivots(drawn.kernel))
        with workers() as team:
            return further_round(self.round, growing, drawn, residual, team)

    def finished(self, head: NumberedRows) -> Finished:
        request, survey, factor, n = self.request, self.briefing.survey, self.factor, self.n
        found, shares = factor.decomposition(self.sample), self.stands_for / self.stands_for.sum()
        found.limited_by = "rounding" if self.only_rounding else "max_rank"
        moments, signs = score_moments(self.sample, found, False, shares * len(shares))
        moments = replace(
            moments,
            n=n,
            units=n,
            trace=self.sums.diagonal / n - float(factor.mean @ factor.mean) * request.center,
            constant_diagonal=bool(np.ptp(self.diagonals) <= 1e-6 * abs(self.diagonals).max()),
        )
        first = self.poser.of_read(head.rows)
        on_first, stream = factor.decomposition(first), survey.stream
        tuned, shards = tunes_on_pilot(self.poser.asked, request), len(survey.cuts) - 1
        details = {"rank": factor.pivots.rank, "passes": self.round.number, "shards": shards}
        note = "Landmarks were chosen, and what they leave was measured, on a random sample."
        findings = Findings(
            kernel_facts(self.poser.asked, self.poser.kernel, self.poser.diagonal_bound, tuned),
            RowFacts(n, survey.dropped, stream.columns, stream.left_out, None),
            SolverFacts("cholesky", details, "proved", FAILURE),
            request.center,
            request.standardize,
            moments,
            self._evidence(tuned),
            None,
            [*stream.notes, note],
            survey.warnings
            + missed_tolerance(self.sample, found)
            + neighbour_warnings(first, on_first),
            request.drop_missing,
        )
        angles = angles_from_pools(moments, self.sample, found, partial(weighted_pools, shares))
        scores = NumberedRows(on_first.projection(first.rows) * signs, head.numbers)
        overfit = measure_overfit(moments, self.sample, found, self.stands_for)
        return Finished(findings, Groundwork(as_solved(moments), angles, overfit), scores)

    def _evidence(self, tuned: bool) -> dict[str, Any]:
        evidence: dict[str, Any] = {}
        if self.briefing.split and self.split:
            defect = 0.0 if self.poser.kernel.trusted else self.factor.allowance
            evidence["split"] = split_evidence(
                self.briefing.split, self.split, self.envelope(), defect
            )
        if self.request.interval in ("auto", "chernoff"):
            evidence["chernoff"] = self._held_out_values() if tuned else None
        return evidence

    def envelope(self) -> Envelope:
        """About the guide's centre, the matrix is that of the guide's scores, plus E and a rest.

        The rest is not orthogonal to those scores, so only its size can be used.
        """
        guide, centre, mean = self.round.guide, self.round.centre, self.factor.mean
        moved = np.outer(mean - centre, mean - centre) - np.outer(mean, mean)
        outside = np.eye(len(guide)) - guide @ guide.T
        rest = np.linalg.eigvalsh(outside @ (self.sums.gram / self.n + moved) @ outside).max(
            initial=0.0
        )
        rank = guide.shape[1]
        return Envelope(
            rank, 0.0, float(rest) + self.factor.error + self.factor.allowance, np.ones(rank)
        )

    def _held_out_values(self) -> HeldOutValues:
        sums, factor, m = self.sums, self.factor, self.n - len(self.briefing.survey.pilot)
        matrix = self._centred(sums.gram - sums.pilot_gram, sums.total - sums.pilot_total, m)
        values, scale = np.pad(np.linalg.eigvalsh(matrix)[::-1], (0, self.sample.top)), self.n / m
        return HeldOutValues(
            m, values - scale * factor.allowance, scale * (factor.error + 2 * factor.allowance)
        )
