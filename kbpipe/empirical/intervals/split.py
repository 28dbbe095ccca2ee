"""The split interval: a pilot names the directions, and the other rows measure along them.

docs/guaranteed.md has the proof.
"""

import math
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.limits import SPLIT_INDEX
from kbpipe.base.matrices import SAVED_ROUNDING
from kbpipe.base.workers import Workers, row_blocks, workers
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.method import Interval, IntervalMethod
from kbpipe.empirical.intervals.splitting.design import (
    EXTRA_DIRECTIONS,
    LOWER,
    UPPER,
    Design,
    PilotSample,
    choose_design,
)
from kbpipe.empirical.intervals.splitting.directions import Directions, pilot_directions
from kbpipe.empirical.intervals.splitting.ends import lower_pencil, solve, upper_pencil
from kbpipe.empirical.intervals.splitting.floors import with_floors
from kbpipe.empirical.intervals.splitting.forecast import forecast
from kbpipe.empirical.intervals.splitting.held_out import HeldOut, Sums, bounded
from kbpipe.empirical.pilot import held_out_batches, pilot_batch
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem
from kbpipe.empirical.solvers.envelope import Envelope, envelope
from kbpipe.empirical.units import Batch

#: The log(1/risk) that the designs aim at. A lower end falls to 0 far past its own, so it has two.
_USUAL, _STRICT = 3.8, 10.0
_STRICT_FROM = 6.5
#: The upper end's share of δ. Its distance grows faster with log(1/risk) than the lower end's.
_UPPER_SHARE = 2 / 3
#: Each index has a design of its own while rows × top stays below this.
_SINGLE_WORK = 10**5
_BAND_RATIO = 1.5
_SOLVED_TOGETHER = 13
#: From this many held-out units, the time that floors save is worth a slightly wider interval.
_FLOORED_UNITS = 10_000
_SAMPLE_UNITS, _BATCH_ROWS = 600, 2048


@dataclass(frozen=True)
class SplitPlan:
    """All that the pilot decides. The other rows can then be measured in any pieces."""

    directions: Directions
    sample: PilotSample
    reach: float | None
    #: Two for the lower end, then one for the upper end where K is known.
    designs: list[Design]
    #: How many units there are, and how many of them are held out.
    units: int
    m: int
    #: How many directions are too strong for a defect of the kernel to reach.
    clear: int

    @property
    def feature_size(self) -> float:
        return float((self.reach or 1) ** 0.5)


@dataclass(frozen=True)
class Measured:
    """A design, and M for each of its bands."""

    design: Design
    matrices: Array
    #: For an upper end, bounds on the part of M that has no features; see `bounded`.
    couplings: Array | None = None
    tails: Array | None = None


@dataclass(frozen=True)
class SplitEvidence:
    #: How many units were held out.
    m: int
    usual: Measured
    strict: Measured
    upper: Measured | None
    sample: PilotSample
    #: R ≥ ‖φ − c‖², where K is known.
    reach: float | None
    #: As in `Directions`, and what rounding may add to an upper end.
    noise: float
    stretch: Array
    allowance: float
    #: The error of a user's matrix beyond the known rounding, as it may fall on the held-out
    #: units, and how far it may stretch each direction. Both are read from all the rows.
    defect: float
    strain: Array
    clear: int


def _band_edges(top: int, units: int, pilot: Batch) -> Array:
    # The sizes of the held-out groups are data, so the count of all rows must choose nothing.
    size = 1 if pilot.sizes is None else pilot.sizes.mean()
    if units * size * top <= _SINGLE_WORK:
        return np.arange(top + 1)
    count = math.ceil(math.log(top, _BAND_RATIO)) + 1
    return np.unique(np.rint([0, *np.geomspace(1, top, count)])).astype(int)


def _reach(problem: Problem, directions: Directions) -> float | None:
    bound, square, miss = problem.diagonal_bound, directions.centre_square, directions.centre_miss
    if bound is None:
        return None
    reach = (math.sqrt(bound) + math.sqrt(bound if square is None else square)) ** 2
    if square is not None and problem.kernel.non_negative:
        # A feature makes no obtuse angle with the pilot's exact mean.
        reach = min(reach, (math.sqrt(bound + square + miss**2) + miss) ** 2)
    reach = reach if problem.center else bound
    if problem.input_rounding.entry:  # scores from rounded entries may be longer than the feature
        stretch = directions.stretch.max(initial=0.0)
        reach = (math.sqrt(reach * (1 + stretch)) + 2 * math.sqrt(directions.noise * stretch)) ** 2
    return reach + 4 * directions.noise


def _study_pilot(
    problem: Problem, pilot: Batch, top: int, team: Workers
) -> tuple[Directions, PilotSample]:
    assert isinstance(pilot.rows, np.ndarray)
    shares = pilot.shared_out(np.full(pilot.count, 1 / pilot.count))
    directions = pilot_directions(problem, pilot.rows, shares, top + EXTRA_DIRECTIONS, team)
    tried = pilot.thinned(_SAMPLE_UNITS)
    scores, shifts = directions.scores(problem, tried.rows)
    squares = tried.means(scores * scores)
    rest = tried.means(problem.diagonal[tried.rows] - 2 * shifts) - squares.sum(axis=1)
    return directions, PilotSample(squares, np.maximum(rest, 0), problem.center)


def plan_split(problem: Problem, pilot: Batch, units: int, team: Workers) -> SplitPlan:
    """`problem` need hold only the pilot's rows, of all the `units`."""
    top, m = min(problem.top, SPLIT_INDEX), units - pilot.count
    edges = _band_edges(top, units, pilot)
    directions, sample = _study_pilot(problem, pilot, top, team)
    reach = _reach(problem, directions)
    designs = [choose_design(sample, edges, LOWER, level / m) for level in (_USUAL, _STRICT)]
    if reach:
        upper = choose_design(sample, edges, UPPER, _USUAL / m, reach)
        if m >= _FLOORED_UNITS:
            upper = with_floors(upper, sample, _USUAL / m, pilot.count)
        designs.append(upper)
    reachable = 0 if problem.kernel.trusted else 10 * SAVED_ROUNDING * directions.values.sum()
    clear = int(np.sum(directions.values > reachable))
    return SplitPlan(directions, sample, reach, designs, units, m, clear)


def _gather(problem: Problem, found: Decomposition) -> SplitEvidence:
    pilot = pilot_batch(problem.units, problem.seed, problem.kernel.is_matrix)
    batches, _ = held_out_batches(problem.units, problem.seed, _BATCH_ROWS)
    above = envelope(problem, found, 2 * min(problem.top, SPLIT_INDEX) + 30)
    with workers() as team:
        plan = plan_split(problem, pilot, problem.units.count, team)
        held_out = HeldOut(
            problem, found.training_scores, above.rank, plan.directions, plan.feature_size
        )
        sums = reduce(add, team.map(partial(held_out.sums, designs=plan.designs), batches, "split"))
        defect = 0.0 if problem.kernel.trusted else found.rounding - found.input_error
        return split_evidence(plan, sums, above, defect)


def split_evidence(plan: SplitPlan, sums: Sums, above: Envelope, defect: float) -> SplitEvidence:
    """`defect` is how far a user's matrix may be from one that is positive semidefinite."""
    directions, count, m = plan.directions, plan.units, plan.m
    usual, strict, *uppers = map(Measured, plan.designs, (own / m for own in sums.weighted))
    upper = None
    if uppers:
        upper = Measured(uppers[0].design, *bounded(sums, m, count, above, len(directions.values)))
    steps = np.sqrt(np.diff(directions.stretch, prepend=0) * directions.values)
    allowance = 2 * float(steps.sum()) ** 2 + 4 * directions.noise
    rounding = directions.noise, directions.stretch, allowance
    total = count * defect
    strain = total / (count - m) / directions.values
    return SplitEvidence(
        m, usual, strict, upper, plan.sample, plan.reach, *rounding, total / m, strain, plan.clear
    )


def _lower(evidence: SplitEvidence, level: float, indices: list[int]) -> list[float]:
    """The indices rise. Past the directions that are known, the end is 0."""
    own = evidence.usual if level < _STRICT_FROM else evidence.strict
    known, pencils, lasts = len(evidence.strain), [], []
    for i in (i for i in indices if i <= known):
        band = np.searchsorted(own.design.edges, i) - 1
        # The proof needs a window that the pilot alone has chosen.
        k = min(own.design.windows[band], max(evidence.clear - i + 1, 1))
        parts = own.matrices[band], own.design.inverses[band]
        pencils.append(lower_pencil(*parts, i + k - 1, k, evidence.sample.centred))
        lasts.append(i + k - 2)
    stretch, strain = evidence.stretch[lasts], evidence.strain[lasts]
    roots = np.sqrt(solve(pencils, level / evidence.m)) - np.sqrt(evidence.noise * stretch)
    roots = (roots - np.sqrt(evidence.defect * strain)) * (strain < 1)
    return [
        *np.maximum(roots, 0) ** 2 / (1 + stretch + strain),
        *[0.0] * (len(indices) - len(lasts)),
    ]


def _upper(evidence: SplitEvidence, level: float, indices: list[int]) -> list[float]:
    own, price, pencils = evidence.upper, level / evidence.m, []
    assert own is not None and own.tails is not None and own.couplings is not None
    for i in indices:
        band = np.searchsorted(own.design.edges, i) - 1
        skipped = min(max(i - own.design.windows[band], 0), len(evidence.stretch))
        parts = own.matrices[band], own.couplings[band], own.tails[band]
        pencils.append(upper_pencil(*parts, own.design.inverses[band], skipped, i - skipped, price))
    return [end + evidence.allowance for end in solve(pencils, price)]


def _ends(findings: Findings, delta: float, i: Array, rows: float | None) -> Interval:
    evidence: SplitEvidence = findings.evidence["split"]
    bound, moments = findings.kernel.diagonal_bound, findings.moments
    below = -math.log(delta * (1 if bound is None else 1 - _UPPER_SHARE))
    above = -math.log(delta * _UPPER_SHARE)
    if rows is not None:
        units = rows * moments.units / moments.n
        expect = partial(forecast, evidence.sample, moments.values, i, units)
        lower = expect(LOWER, below)
        upper = expect(UPPER, above, evidence.reach) if evidence.reach else lower * np.nan
    else:

        def both(some: slice) -> Array:
            own = indices[some].tolist()
            upper = _upper(evidence, above, own) if bound else [np.nan] * len(own)
            return np.array([_lower(evidence, below, own), upper])

        indices, places = np.unique(i, return_inverse=True)
        with workers() as team:
            found = team.map(both, row_blocks(len(indices), _SOLVED_TOGETHER))
            lower, upper = np.hstack([np.empty((2, 0)), *found])[:, places]
    return Interval(lower, np.minimum(upper, (bound or np.nan) / i))


METHOD = IntervalMethod(_ends, gather=_gather, last_index=SPLIT_INDEX)
