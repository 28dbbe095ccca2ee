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
from kbpipe.base.workers import Workers, workers
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.intervals.split.design import (
    EXTRA_DIRECTIONS,
    LOWER,
    UPPER,
    Design,
    PilotScores,
    choose_design,
    expected_ends,
    with_floors,
)
from kbpipe.empirical.intervals.split.directions import Directions, pilot_directions
from kbpipe.empirical.intervals.split.ends import UpperParts, lower_pencil, solve, upper_pencils
from kbpipe.empirical.intervals.split.held_out import HeldOut, HeldOutSums, bounded
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem, Envelope, envelope
from kbpipe.empirical.units import Batch, held_out_batches, pilot_batch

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
    pilot_scores: PilotScores
    reach: float | None
    diagonal_bound: float | None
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
    pilot_scores: PilotScores
    #: R ≥ ‖φ − c‖², where K is known.
    reach: float | None
    diagonal_bound: float | None
    #: As in `Directions`, and what rounding may add to an upper end.
    noise: float
    stretch: Array
    allowance: float
    #: The error of a user's matrix beyond the known rounding, as it may fall on the held-out
    #: units, and how far it may stretch each direction. Both are read from all the rows.
    defect: float
    strain: Array
    clear: int

    def ends(
        self, moments: Moments, delta: float, i: Array, rows: float | None
    ) -> tuple[Array, Array]:
        below = -math.log(delta * (1 if self.reach is None else 1 - _UPPER_SHARE))
        above = -math.log(delta * _UPPER_SHARE)
        if rows is not None:
            units = rows * moments.units / moments.n
            expect = partial(expected_ends, self.pilot_scores, moments.values, i, units)
            lower = expect(LOWER, below)
            upper = expect(UPPER, above, self.reach) if self.reach else lower * np.nan
        else:

            def both(some: Array) -> Array:
                chosen = indices[some].tolist()
                upper = _upper(self, above, chosen) if self.upper else [np.nan] * len(chosen)
                return np.array([_lower(self, below, chosen), upper])

            indices, places = np.unique(i, return_inverse=True)
            parts = np.array_split(np.arange(len(indices)), -(-len(indices) // _SOLVED_TOGETHER))
            with workers() as team:
                lower, upper = np.hstack([*team.map(both, parts)])[:, places]
        return lower, np.minimum(upper, (self.diagonal_bound or np.nan) / i)


def _band_edges(top: int, units: int, pilot: Batch) -> Array:
    # The sizes of the held-out groups are data, so the count of all rows must choose nothing.
    size = 1 if pilot.sizes is None else pilot.sizes.mean()
    if units * size * top <= _SINGLE_WORK:
        return np.arange(top + 1)
    count = math.ceil(math.log(top, _BAND_RATIO)) + 1
    return np.unique(np.rint([0, *np.geomspace(1, top, count)])).astype(int)


def _reach(sample: Sample, directions: Directions) -> float | None:
    bound, square, miss = sample.diagonal_bound, directions.centre_square, directions.centre_miss
    if bound is None:
        return None
    reach = (math.sqrt(bound) + math.sqrt(bound if square is None else square)) ** 2
    if square is not None and sample.kernel.non_negative:
        # A feature makes no obtuse angle with the pilot's exact mean.
        reach = min(reach, (math.sqrt(bound + square + miss**2) + miss) ** 2)
    reach = reach if sample.center else bound
    if sample.input_rounding.entry:  # scores from rounded entries may be longer than the feature
        stretch = directions.stretch.max(initial=0.0)
        reach = (math.sqrt(reach * (1 + stretch)) + 2 * math.sqrt(directions.noise * stretch)) ** 2
    return reach + 4 * directions.noise


def _study_pilot(
    sample: Sample, pilot: Batch, top: int, team: Workers
) -> tuple[Directions, PilotScores]:
    assert isinstance(pilot.rows, np.ndarray)
    shares = pilot.shared_out(np.full(pilot.count, 1 / pilot.count))
    directions = pilot_directions(sample, pilot.rows, shares, top + EXTRA_DIRECTIONS, team)
    tried = pilot.thinned(_SAMPLE_UNITS)
    scores, shifts = directions.scores(sample, tried.rows)
    squares = tried.means(scores * scores)
    rest = tried.means(sample.diagonal[tried.rows] - 2 * shifts) - squares.sum(axis=1)
    return directions, PilotScores(squares, np.maximum(rest, 0), sample.center)


def plan_split(sample: Sample, pilot: Batch, units: int, team: Workers) -> SplitPlan:
    """`sample` need hold only the pilot's rows, of all the `units`."""
    top, m = min(sample.top, SPLIT_INDEX), units - pilot.count
    edges = _band_edges(top, units, pilot)
    directions, pilot_scores = _study_pilot(sample, pilot, top, team)
    reach = _reach(sample, directions)
    designs = [choose_design(pilot_scores, edges, LOWER, level / m) for level in (_USUAL, _STRICT)]
    if reach:
        upper = choose_design(pilot_scores, edges, UPPER, _USUAL / m, reach)
        if m >= _FLOORED_UNITS:
            upper = with_floors(upper, pilot_scores, _USUAL / m, pilot.count)
        designs.append(upper)
    reachable = 0 if sample.kernel.trusted else 10 * SAVED_ROUNDING * directions.values.sum()
    clear = int(np.sum(directions.values > reachable))
    return SplitPlan(
        directions, pilot_scores, reach, sample.diagonal_bound, designs, units, m, clear
    )


def gather(system: Eigensystem) -> SplitEvidence:
    sample = system.sample
    pilot = pilot_batch(sample.units, sample.request.seed, sample.kernel.is_matrix)
    batches, _ = held_out_batches(sample.units, sample.request.seed, _BATCH_ROWS)
    above = envelope(system, 2 * min(sample.top, SPLIT_INDEX) + 30)
    with workers() as team:
        plan = plan_split(sample, pilot, sample.units.count, team)
        held_out = HeldOut(
            sample, system.training_scores, above.rank, plan.directions, plan.feature_size
        )
        sums = reduce(add, team.map(partial(held_out.sums, designs=plan.designs), batches, "split"))
        defect = 0.0 if sample.kernel.trusted else system.rounding - system.input_error
        return split_evidence(plan, sums, above, defect)


def split_evidence(
    plan: SplitPlan, sums: HeldOutSums, above: Envelope, defect: float
) -> SplitEvidence:
    """`defect` is how far a user's matrix may be from one that is positive semidefinite."""
    directions, count, m = plan.directions, plan.units, plan.m
    usual, strict, *uppers = map(Measured, plan.designs, (summed / m for summed in sums.weighted))
    upper = None
    if uppers:
        upper = Measured(uppers[0].design, *bounded(sums, m, count, above, len(directions.values)))
    steps = np.sqrt(np.diff(directions.stretch, prepend=0) * directions.values)
    allowance = 2 * float(steps.sum()) ** 2 + 4 * directions.noise
    rounding = directions.noise, directions.stretch, allowance
    total = count * defect
    strain = total / (count - m) / directions.values
    return SplitEvidence(
        m,
        usual,
        strict,
        upper,
        plan.pilot_scores,
        plan.reach,
        plan.diagonal_bound,
        *rounding,
        total / m,
        strain,
        plan.clear,
    )


def _lower(evidence: SplitEvidence, level: float, indices: list[int]) -> list[float]:
    """The indices rise. Past the directions that are known, the end is 0."""
    measured = evidence.usual if level < _STRICT_FROM else evidence.strict
    known, pencils, lasts = len(evidence.strain), [], []
    for i in (i for i in indices if i <= known):
        band = np.searchsorted(measured.design.edges, i) - 1
        # The proof needs a window that the pilot alone has chosen.
        k = min(measured.design.windows[band], max(evidence.clear - i + 1, 1))
        parts = measured.matrices[band], measured.design.inverses[band]
        pencils.append(lower_pencil(*parts, i + k - 1, k, evidence.pilot_scores.centred))
        lasts.append(i + k - 2)
    stretch, strain = evidence.stretch[lasts], evidence.strain[lasts]
    roots = np.sqrt(solve(pencils, level / evidence.m)) - np.sqrt(evidence.noise * stretch)
    roots = (roots - np.sqrt(evidence.defect * strain)) * (strain < 1)
    return [
        *np.maximum(roots, 0) ** 2 / (1 + stretch + strain),
        *[0.0] * (len(indices) - len(lasts)),
    ]


def _upper(evidence: SplitEvidence, level: float, indices: list[int]) -> list[float]:
    measured, price, each = evidence.upper, level / evidence.m, []
    assert measured is not None and measured.tails is not None and measured.couplings is not None
    for i in indices:
        band = np.searchsorted(measured.design.edges, i) - 1
        skipped = min(max(i - measured.design.windows[band], 0), len(evidence.stretch))
        parts = measured.matrices[band], measured.couplings[band], measured.tails[band]
        each.append(UpperParts(*parts, measured.design.inverses[band], skipped, i - skipped))
    return [end + evidence.allowance for end in solve(upper_pencils(each, price), price)]
