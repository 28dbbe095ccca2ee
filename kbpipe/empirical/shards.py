"""One dataset over many jobs. See docs/cluster.md.

`survey_file` reads the file, fits the kernel and chooses the first pivots. `pass_shard` sums over
one shard. `Merge` adds the shards' sums and certifies them, which gives the findings or the pivots
of a further round. The sums, their certificate and the findings are those of a single job.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import Array, ratio
from kbpipe.base.errors import InputError
from kbpipe.base.limits import KRYLOV_ENTRIES, NEIGHBOURS, SPLIT_INDEX
from kbpipe.base.plugins import blamed_on
from kbpipe.base.workers import Workers, row_blocks, workers
from kbpipe.config.data import Request
from kbpipe.empirical.findings import Evidence, Findings
from kbpipe.empirical.fit import check_on_some_rows, completed, findings_of
from kbpipe.empirical.intervals.chernoff import HeldOutValues, chernoff_evidence
from kbpipe.empirical.intervals.moments import is_constant, score_moments
from kbpipe.empirical.intervals.split.held_out import HeldOut, HeldOutSums
from kbpipe.empirical.intervals.split.interval import SplitPlan, plan_split, split_evidence
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.scaling import Scaling
from kbpipe.empirical.kernels.stationary import median_positions
from kbpipe.empirical.sample import Sample, asked_kernel, fit_kernel, tunes_on_pilot
from kbpipe.empirical.solvers.certificate import (
    Factor,
    FactorSums,
    TestedRows,
    certify,
    factor_sums,
    second_moments,
)
from kbpipe.empirical.solvers.cholesky import Goal, finished_search
from kbpipe.empirical.solvers.eigensystem import Envelope, TooSlow
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS, Pivots, Pool, draw
from kbpipe.empirical.units import Batch, Positions, pilot_units
from kbpipe.readers.columns import suspect_warnings
from kbpipe.readers.rows import Chunk, Chunking, read_chunks
from kbpipe.readers.table import Place

#: The uniform sample that gives the pivots, and the part of it that is kept for later jobs.
_SEARCHED_ROWS, _TYPICAL_ROWS = 200_000, 20_000
#: Rows drawn by residual: for the certificate, and for the next round's pivots if that fails.
_TESTED_ROWS, _POOL_ROWS = 2500, 6000
#: The rows of all the shards that give the scores' fourth moments.
_MOMENT_ROWS, _LEAST_MOMENT_ROWS = 100_000, 200
#: Pivots fit the sample that they came from better than all the rows, and a round is dear.
_MARGIN = 2
#: A further round aims this far below the residual that would just have passed.
_FURTHER_MARGIN = 4
_PROPOSALS = 96
_SAMPLED_LANDMARKS = "Landmarks were chosen, and what they leave was measured, on a random sample."

Summed = TypeVar("Summed", FactorSums, HeldOutSums)


@dataclass(frozen=True)
class Survey:
    """What the first job learns, and tells every other."""

    chunking: Chunking
    #: Shard k lies between cuts[k] and cuts[k + 1], and firsts[k] complete rows lie before it.
    cuts: list[Place]
    firsts: list[int]
    scaling: Scaling
    #: The rows that the kernel is fitted to. A stored kernel could bring code along.
    tuning: Chunk
    #: The mean scaled row, where subtracting it centres the features.
    middle: Array | None
    #: The positions of the pilot's rows among the complete ones.
    pilot: Array
    #: None where the split interval is not wanted.
    split: SplitPlan | None = None

    @property
    def n(self) -> int:
        return self.firsts[-1]

    def fitted(self, request: Request) -> Sample:
        """Its `of_chunk` puts any of the dataset's rows under one kernel and scaling."""
        kernel = asked_kernel(request)[0]
        return fit_kernel(self.tuning, kernel, request, self.scaling).moved(self.middle)


@dataclass(frozen=True)
class Excerpts:
    """Rows as they were read. Each has the whole file's notes, warnings and dropped rows."""

    #: A uniform sample, in which landmarks are sought.
    typical: Chunk
    #: The first rows, whose scores are stored.
    head: Chunk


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


def survey_file(
    path: str, request: Request, shards: int, chunk_rows: int, score_rows: int
) -> tuple[Survey, Excerpts, Round]:
    """It reads the file twice, and once more for any levels. It takes kernel values on samples."""
    kernel, reading, notes = asked_kernel(request)
    chunking = Chunking.of(path, reading, chunk_rows)
    chunks = partial(read_chunks, path, reading, chunking, Place())
    names = chunking.columns.names
    tally = _Tally(chunks(), len(names))
    if (n := tally.counts[-1]) < max(request.top + NEIGHBOURS, limits.LEAST_SHARDED_ROWS):
        raise InputError(f"shard_size: {n:,} complete rows are too few to shard; leave it out")
    pilot, tuned = pilot_units(n, request.seed), tunes_on_pilot(kernel, request)
    most = max(limits.HELD_CELLS // len(names), 4 * BLOCK_ROWS)
    generator = np.random.default_rng([request.seed, *b"search"])
    wanted = [
        pilot,
        # The rows that a single job would take its width from, so that both fit the same kernel.
        pilot[median_positions(len(pilot))] if tuned else median_positions(n),
        generator.choice(n, min(n, _SEARCHED_ROWS, most), replace=False),
        np.arange(min(n, max(score_rows, BLOCK_ROWS, request.top + NEIGHBOURS), most)),
    ]
    gathered = _gathered(chunks(), wanted, len(names))
    random_rows, first_rows = gathered[2][0], gathered[3][0]
    warnings = tally.warnings + suspect_warnings(chunking.columns, first_rows, random_rows, reading)
    notes = [*tally.notes, *notes, _SAMPLED_LANDMARKS]
    piloted, tuning, searched, head = (
        Chunk(rows, numbers, chunking.columns, tally.dropped, notes=notes, warnings=warnings)
        for rows, numbers in gathered
    )
    scaling, numeric = Scaling(), len(chunking.columns.features)
    if request.standardize and tuned:
        scaling = Scaling.standardising(piloted.rows, names, numeric)
    elif request.standardize:
        scaling = tally.standardising(searched.rows, names, numeric)
    middle = scaling(tally.mean[None])[0] if request.center and kernel.centres_by_shift else None
    ends = [math.ceil(k * (len(tally.places) - 1) / shards) for k in range(shards + 1)]
    cuts, firsts = [tally.places[k] for k in ends], [tally.counts[k] for k in ends]
    survey = Survey(chunking, cuts, firsts, scaling, tuning, middle, pilot)
    fitted = survey.fitted(request)
    try:
        to_search, on_pilot = fitted.of_chunk(searched), fitted.of_chunk(piloted)
    except InputError:
        # It names a row by its place in a sample, so the file's own is sought.
        for _ in _samples(fitted, chunks()):
            pass
        raise
    with workers() as team:
        start = _first_round(to_search, team)
        if request.interval in ("auto", "split"):
            plan = plan_split(on_pilot, Batch(np.arange(len(pilot))), n, team)
            survey = replace(survey, split=plan)
    typical = searched.taking(np.arange(min(len(searched.rows), _TYPICAL_ROWS)), series=False)
    return survey, Excerpts(typical, head), start


class _Tally:
    """Of all the rows: their count, mean and spread, and the places at which shards may be cut."""

    def __init__(self, chunks: Iterator[tuple[Chunk, Place]], columns: int) -> None:
        self.places, self.counts, self.dropped = [Place()], [0], 0
        self.mean, self.squares = np.zeros((2, columns))
        self.low, self.high = np.full(columns, np.inf), np.full(columns, -np.inf)
        self.notes: list[str] = []
        self.warnings: list[str] = []
        for chunk, after in chunks:
            if len(chunk.rows):
                self._add(chunk.rows)
            self.places.append(after)
            self.counts.append(self.counts[-1] + len(chunk.rows))
            self.dropped += chunk.dropped
            self.notes = self.notes or chunk.notes
            self.warnings += [text for text in chunk.warnings if text not in self.warnings]

    def _add(self, rows: Array) -> None:
        before, mean = self.counts[-1], rows.mean(axis=0)
        step, share = mean - self.mean, len(rows) / (before + len(rows))
        self.squares += len(rows) * rows.var(axis=0) + before * share * step**2
        self.mean += share * step
        self.low, self.high = np.minimum(self.low, rows.min(0)), np.maximum(self.high, rows.max(0))

    def standardising(self, some: Array, names: list[str], count: int) -> Scaling:
        # With the extremes, a sample tells a constant column as all the rows would.
        Scaling.standardising(np.vstack([some, self.low, self.high]), names, count)
        spreads = np.sqrt(self.squares / self.counts[-1])
        return Scaling.of_leading(self.mean[:count], spreads[:count], len(names))


def _gathered(
    chunks: Iterator[tuple[Chunk, Place]], wanted: list[Array], columns: int
) -> list[tuple[Array, Array]]:
    """The complete rows at each list of positions, in that list's order, with their numbers."""
    gathered = [(np.empty((len(at), columns)), np.empty(len(at), int)) for at in wanted]
    first = 0
    for chunk, _ in chunks:
        for positions, (rows, numbers) in zip(wanted, gathered, strict=True):
            inside = (positions >= first) & (positions < first + len(chunk.rows))
            rows[inside] = chunk.rows[positions[inside] - first]
            numbers[inside] = chunk.row_numbers[positions[inside] - first]
        first += len(chunk.rows)
    return gathered


def _samples(fitted: Sample, chunks: Iterator[tuple[Chunk, Place]]) -> Iterator[Sample]:
    for chunk, _ in chunks:
        if len(chunk.rows):
            with blamed_on(f"counting from row {chunk.row_numbers[0]:,}"):
                sample = fitted.of_chunk(chunk)
            yield sample


def _first_round(sample: Sample, team: Workers) -> Round:
    check_on_some_rows(sample)
    request = sample.request
    # With few enough features the residual ends at 0, however slowly it falls until then.
    ends = (sample.kernel.feature_count(sample.rows.shape[1]) or np.inf) <= request.max_rank
    tol = request.tol / _MARGIN
    goal = Goal(sample.top, tol, min(request.max_rank, sample.n), np.inf if ends else tol)
    try:
        search = finished_search(sample, goal, team)
    except TooSlow:
        most = KRYLOV_ENTRIES // (sample.top + NEIGHBOURS)
        raise InputError(
            f"the spectrum falls too slowly for shards: max_rank = {request.max_rank:,} pivots "
            f"won't reach tol = {request.tol:g} for the top {sample.top}. Such a spectrum needs n² "
            f"work, whose limit is {most:,} rows; set rows to at most that. Or lower top, raise "
            "tol or max_rank, or widen the kernel"
        ) from None
    return _round(1, sample, search.factor)


def _round(number: int, sample: Sample, factor: Factor) -> Round:
    """The factor's pivots may have grown since it was solved. Their old features stay."""
    pivots, last = factor.pivots, factor.values[: sample.top].min(initial=np.inf)
    # What the guide leaves out counts as error in the split interval's upper end.
    count = min(
        np.sum(factor.values > sample.request.tol * last / 4),
        3 * min(sample.top, SPLIT_INDEX) + NEIGHBOURS,
    )
    new = pivots.rank - len(factor.mean)
    guide = np.pad(factor.vectors[:, :count], ((0, new), (0, 0)))
    centre = np.pad(factor.mean * sample.center, (0, new))
    return Round(number, pivots.rows, pivots.steps, factor.values[:count], guide, centre)


@dataclass
class ResidualDraws:
    """Independent draws, with replacement, of rows in proportion to their residual."""

    rows: Array
    residual: Array
    #: The sum of the residuals that they were drawn from.
    mass: float = 0.0

    @classmethod
    def empty(cls, count: int, columns: int) -> Self:
        return cls(np.zeros((count, columns)), np.zeros(count))

    def _yielded(self, mass: float, generator: np.random.Generator) -> Array:
        """Each draw passes to the new rows with their share of all the mass so far."""
        self.mass += mass
        return np.flatnonzero(generator.random(len(self.rows)) * self.mass < mass)

    def add(self, rows: Array, residual: Array, generator: np.random.Generator) -> None:
        places = self._yielded(float(residual.sum()), generator)
        drawn = draw(residual, len(places), generator)
        self.rows[places], self.residual[places] = rows[drawn], residual[drawn]

    def join(self, other: Self, generator: np.random.Generator) -> None:
        places = self._yielded(other.mass, generator)
        self.rows[places], self.residual[places] = other.rows[places], other.residual[places]


@dataclass
class PrioritySample:
    """The rows with the largest importance/u, for uniform u (Duffield, Lund and Thorup).

    With `stands_for` as weights, any sum over it is unbiased for the sum over all the rows.
    """

    size: int
    rows: Array
    importance: Array
    priority: Array
    #: The largest priority that was turned away.
    threshold: float = 0.0

    @classmethod
    def empty(cls, size: int, columns: int) -> Self:
        return cls(size, np.empty((0, columns)), np.empty(0), np.empty(0))

    def add(self, rows: Array, importance: Array, generator: np.random.Generator) -> None:
        priority = importance / (1 - generator.random(len(rows)))
        new = priority > self.threshold
        rows = np.vstack([self.rows, rows[new]])
        importance = np.append(self.importance, importance[new])
        priority = np.append(self.priority, priority[new])
        if len(priority) > self.size:
            self.threshold = float(np.partition(priority, -self.size - 1)[-self.size - 1])
        kept = priority > self.threshold
        self.rows, self.importance, self.priority = rows[kept], importance[kept], priority[kept]

    @property
    def stands_for(self) -> Array:
        return np.maximum(self.threshold / self.importance, 1)


@dataclass(frozen=True)
class ShardPass:
    """Sums and small samples, whatever the number of the shard's rows."""

    #: Over all its rows, and over those of the pilot. None for a shard without rows.
    sums: FactorSums | None
    pilot_sums: FactorSums | None
    #: Also None where the split interval is not wanted.
    split: HeldOutSums | None
    draws: ResidualDraws
    weighted: PrioritySample


def pass_shard(path: str, request: Request, survey: Survey, round_: Round, shard: int) -> ShardPass:
    columns, first = len(survey.chunking.columns.names), survey.firsts[shard]
    generator = np.random.default_rng([request.seed, round_.number, shard, *b"shard"])
    share = (survey.firsts[shard + 1] - first) / survey.n
    size = int(min(_MOMENT_ROWS, limits.HELD_CELLS // columns) * share) + _LEAST_MOMENT_ROWS
    draws = ResidualDraws.empty(_TESTED_ROWS + _POOL_ROWS, columns)
    weighted = PrioritySample.empty(size, columns)
    sums = pilot_sums = split = None
    chunks = read_chunks(path, request, survey.chunking, *survey.cuts[shard : shard + 2])
    with workers() as team:
        for sample in _samples(survey.fitted(request), chunks):
            in_pilot = np.isin(first + np.arange(sample.n), survey.pilot)
            residual, importance = np.empty((2, sample.n))
            summed = partial(
                _block_sums, sample, in_pilot, survey.split, round_, residual, importance
            )
            for parts in team.map(summed, row_blocks(sample.n, 2 * BLOCK_ROWS), "shard"):
                sums, pilot_sums = _added(sums, parts[0]), _added(pilot_sums, parts[1])
                split = _added(split, parts[2])
            draws.add(sample.rows, np.maximum(residual, 0), generator)
            weighted.add(sample.rows, importance, generator)
            first += sample.n
    return ShardPass(sums, pilot_sums, split, draws, weighted)


def _added(total: Summed | None, part: Summed | None) -> Summed | None:
    return part if total is None else total if part is None else total + part


def _block_sums(
    whole: Sample,
    in_pilot: Array,
    plan: SplitPlan | None,
    round_: Round,
    residual: Array,
    importance: Array,
    block: slice,
) -> tuple[FactorSums, FactorSums, HeldOutSums | None]:
    """It also fills in the block's `residual` and `importance`."""
    sample, piloted = whole.part(block), in_pilot[block]
    features = round_.pivots(sample.kernel).features(sample.rows)
    sums, residual[block] = factor_sums(features, sample.diagonal)
    pilot_sums = factor_sums(features[:, piloted], sample.diagonal[piloted])[0]
    guide, centre = round_.guide, round_.centre
    scores = features.T @ guide - centre @ guide
    lengths = sample.diagonal - 2 * centre @ features + centre @ centre
    importance[block] = _importance(scores, lengths, round_, sample.top)
    if plan is None or piloted.all():
        return sums, pilot_sums, None

    def along_guide(rows: Positions) -> tuple[Array, Array]:
        return scores[rows], lengths[rows]

    held_out = HeldOut(sample, along_guide, scores.shape[1], plan.directions, plan.feature_size)
    return sums, pilot_sums, held_out.sums(Batch(np.flatnonzero(~piloted)), plan.designs)


def _importance(scores: Array, lengths: Array, round_: Round, top: int) -> Array:
    """Large for a row that weighs much in a fourth moment, even along a direction not yet known."""
    values = round_.guide_values[: top + 1]
    if not len(values):
        return np.ones(len(scores))
    squares = scores[:, : len(values)] ** 2
    rest = np.maximum(lengths - squares.sum(axis=1), 0)
    reach = squares @ ratio(np.ones(len(values)), values) + rest / values[-1]
    usual = round_.guide_values[top + 1 :].sum() / values[-1] + len(values)
    return 1 + np.minimum(reach / usual, 1e6) ** 2


@dataclass(frozen=True)
class Finished:
    findings: Findings
    #: Of the first rows.
    row_numbers: Array
    scores: Array


class Merge:
    """The shards' passes as one. They come one at a time, in the order of their shards."""

    def __init__(
        self, request: Request, survey: Survey, round_: Round, passes: Iterable[ShardPass]
    ) -> None:
        self.request, self.survey, self.round = request, survey, round_
        generator = np.random.default_rng([request.seed, round_.number, *b"merge"])
        sums = pilot_sums = split = draws = None
        samples = []
        for part in passes:
            sums, pilot_sums = _added(sums, part.sums), _added(pilot_sums, part.pilot_sums)
            split = _added(split, part.split)
            if draws is None:
                draws = part.draws
            else:
                draws.join(part.draws, generator)
            samples.append(part.weighted)
        assert sums and pilot_sums and draws
        self.sums, self.pilot_sums, self.split, self.draws = sums, pilot_sums, split, draws
        #: Rows that stand for all, each for this many.
        self.weighted = survey.fitted(request).of_seen(np.vstack([part.rows for part in samples]))
        self.stands_for = np.concatenate([part.stands_for for part in samples])
        pivots = round_.pivots(self.weighted.kernel)

        def tested_rows() -> TestedRows:
            rows = self.draws.rows[:_TESTED_ROWS]
            return TestedRows(rows, pivots.features(rows), self.draws.residual[:_TESTED_ROWS])

        with workers() as team:
            self.factor = certify(
                self.weighted, pivots, sums, tested_rows, round_.number, generator, team
            )

    def further_round(self) -> Round | None:
        """None if the top eigenvalues are within `tol`, or if no further pivot could help."""
        factor, request, number = self.factor, self.request, self.round.number
        if factor.suffices(self.weighted.top, self.weighted.request.tol) or number >= limits.ROUNDS:
            return None
        drawn = self.weighted.of_seen(self.draws.rows[_TESTED_ROWS:])
        residual, pivots = self.draws.residual[_TESTED_ROWS:], self.round.pivots(drawn.kernel)
        generator = np.random.default_rng([request.seed, number, *b"pivots"])
        most = request.max_rank
        aim = max(request.tol * factor.last_value(drawn.top) / factor.error / _FURTHER_MARGIN, 1e-4)
        with workers() as team:
            # Under these weights, the pool's residual is the share that is left of the old one.
            weights = 1 / (len(residual) * residual)
            pool = Pool(pivots, drawn.rows, drawn.diagonal, weights, most, team)
            while pivots.rank < most and np.maximum(pool.residual, 0) @ pool.weights > aim:
                if not pool.add_pivots(min(_PROPOSALS, most - pivots.rank), generator):
                    break
        if pivots.rank == factor.pivots.rank:
            return None
        return _round(number + 1, drawn, replace(factor, pivots=pivots))

    def finished(self, excerpts: Excerpts) -> Finished:
        sums, factor, n = self.sums, self.factor, self.survey.n
        system = factor.eigensystem(self.weighted)
        moments, signs = score_moments(system, self.stands_for / self.stands_for.mean())
        moments = replace(
            moments,
            n=n,
            units=n,
            trace=sums.diagonal / n - float(factor.mean @ factor.mean) * self.weighted.center,
            constant_diagonal=is_constant(np.array([sums.least_diagonal, sums.largest_diagonal])),
        )
        head = factor.eigensystem(self.weighted.of_chunk(excerpts.head))
        head.signs = system.signs = signs
        head.details |= {"passes": self.round.number, "shards": len(self.survey.cuts) - 1}
        typical = self.weighted.of_chunk(excerpts.typical)
        findings = findings_of(head, moments, self._evidence(), typical)
        findings = completed(findings, system, self.stands_for)
        return Finished(findings, excerpts.head.row_numbers, head.scores(head.sample.rows))

    def _evidence(self) -> dict[str, Evidence | str]:
        evidence: dict[str, Evidence | str] = {}
        if self.survey.split and self.split:
            defect = 0.0 if self.weighted.kernel.trusted else self.factor.allowance
            evidence["split"] = split_evidence(
                self.survey.split, self.split, self.envelope(), defect
            )
        if self.request.interval in ("auto", "chernoff"):
            evidence["chernoff"] = chernoff_evidence(self.weighted, self._held_out_values)
        return evidence

    def envelope(self) -> Envelope:
        """About the guide's centre, the matrix is that of the guide's scores, plus E and a rest.

        The rest is not orthogonal to those scores, so only its size can be used.
        """
        guide, centre, mean = self.round.guide, self.round.centre, self.factor.mean
        moved = np.outer(mean - centre, mean - centre) - np.outer(mean, mean)
        outside = np.eye(len(guide)) - guide @ guide.T
        rest = np.linalg.eigvalsh(outside @ (self.sums.gram / self.survey.n + moved) @ outside).max(
            initial=0.0
        )
        rank = guide.shape[1]
        return Envelope(
            rank, 0.0, float(rest) + self.factor.error + self.factor.allowance, np.ones(rank)
        )

    def _held_out_values(self) -> HeldOutValues:
        sums, pilot, factor, n = self.sums, self.pilot_sums, self.factor, self.survey.n
        m = n - len(self.survey.pilot)
        gram, mean = (sums.gram - pilot.gram) / m, (sums.total - pilot.total) / m
        matrix = second_moments(gram, mean, self.weighted.center)
        return HeldOutValues.of(matrix, m, n, self.weighted.top, factor.allowance, factor.error)
