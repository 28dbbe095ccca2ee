"""The first job. It reads the file twice, and computes kernel values only on samples of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kbpipe.base import limits
from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.workers import workers
from kbpipe.config.data import Request
from kbpipe.empirical.intervals.split import SplitPlan, plan_split
from kbpipe.empirical.kernels.build import build_kernel
from kbpipe.empirical.kernels.scaling import Scaling
from kbpipe.empirical.kernels.stationary import median_positions
from kbpipe.empirical.pilot import pilot_units
from kbpipe.empirical.setting import tunes_on_pilot
from kbpipe.empirical.sharding.rounds import Round, first_round
from kbpipe.empirical.sharding.survey import Excerpts, NumberedRows, Poser, Survey
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Batch
from kbpipe.empirical.width import width_warnings
from kbpipe.readers.columns import summed_share_warnings
from kbpipe.readers.files import Place
from kbpipe.readers.rows import Piece, Stream, complete_rows, open_stream

#: The uniform sample that gives the pivots, and the part of it that is kept for the landmarks.
_SEARCHED_ROWS, _SPREAD_ROWS = 200_000, 20_000


@dataclass(frozen=True)
class Briefing:
    """What each shard is told, in every round."""

    survey: Survey
    #: None where the split interval is not wanted.
    split: SplitPlan | None


class _Tally:
    """Of all the rows: their count, mean and spread, and the places at which shards may be cut."""

    def __init__(self, pieces: Iterator[Piece], columns: int) -> None:
        self.places, self.counts, self.dropped = [Place()], [0], 0
        self.mean, self.squares = np.zeros((2, columns))
        self.low, self.high = np.full(columns, np.inf), np.full(columns, -np.inf)
        warnings: list[str] = []
        last: list[str] = []
        for piece in pieces:
            if len(piece.rows):
                self._add(piece.rows)
            self.places.append(piece.after)
            self.counts.append(self.counts[-1] + len(piece.rows))
            self.dropped += piece.dropped
            warnings, last = warnings + piece.warnings, piece.last_warnings
        self.warnings = list(dict.fromkeys(warnings + last))

    def _add(self, rows: Array) -> None:
        before, mean = self.counts[-1], rows.mean(axis=0)
        step, share = mean - self.mean, len(rows) / (before + len(rows))
        self.squares += len(rows) * rows.var(axis=0) + before * share * step**2
        self.mean += share * step
        self.low, self.high = np.minimum(self.low, rows.min(0)), np.maximum(self.high, rows.max(0))

    def standardising(self, sample: Array, names: list[str]) -> Scaling:
        # With the extremes, a sample tells a constant column as all the rows would.
        Scaling.standardising(np.vstack([sample, self.low, self.high]), names)
        spreads = np.sqrt(self.squares / self.counts[-1])
        return Scaling(tuple(self.mean.tolist()), tuple(spreads.tolist()))


def _gathered(pieces: Iterator[Piece], wanted: list[Array], columns: int) -> list[NumberedRows]:
    """The complete rows at each list of positions, in that list's order."""
    found = [NumberedRows(np.empty((len(own), columns)), np.empty(len(own), int)) for own in wanted]
    first = 0
    for piece in pieces:
        for positions, own in zip(wanted, found, strict=True):
            inside = (positions >= first) & (positions < first + len(piece.rows))
            own.rows[inside] = piece.rows[positions[inside] - first]
            own.numbers[inside] = piece.row_numbers[positions[inside] - first]
        first += len(piece.rows)
    return found


def _opened(path: str, request: Request, piece_rows: int) -> Stream:
    remarks: list[str] = []
    own = build_kernel(request.kernel, remarks).own_columns
    if request.columns is None and own:
        request = request.model_copy(update={"columns": list(own)})
    stream = open_stream(path, request, piece_rows)
    return replace(stream, notes=stream.notes + remarks)


def run_pilot(
    path: str, request: Request, shards: int, piece_rows: int, score_rows: int
) -> tuple[Briefing, Excerpts, Round]:
    stream = _opened(path, request, piece_rows)
    names, columns = stream.columns, len(stream.features)
    tally = _Tally(complete_rows(path, request, stream, Place()), columns)
    if (n := tally.counts[-1]) < max(request.top + limits.NEIGHBOURS, limits.LEAST_SHARDED_ROWS):
        raise InputError(f"shard_size: {n:,} complete rows are too few to shard; leave it out")
    asked, pilot = build_kernel(request.kernel, []), pilot_units(n, request.seed)
    tuned, most = tunes_on_pilot(asked, request), max(limits.HELD_CELLS // columns, 4 * BLOCK_ROWS)
    # The rows that a single job would take its width from, so that both fit the same kernel.
    tuning = pilot[median_positions(len(pilot))] if tuned else median_positions(n)
    uniform = np.random.default_rng([request.seed, *b"search"]).choice(
        n, min(n, _SEARCHED_ROWS, most), replace=False
    )
    wanted = [pilot, tuning, uniform, np.arange(min(n, max(score_rows, BLOCK_ROWS), most))]
    piloted, fitted, searched, head = _gathered(
        complete_rows(path, request, stream, Place()), wanted, columns
    )

    scaling, warnings = Scaling(), tally.warnings + stream.warnings
    if request.standardize:
        scaling = (
            Scaling.standardising(piloted.rows, names)
            if tuned
            else tally.standardising(searched.rows, names)
        )
        warnings += summed_share_warnings(names, searched.rows)
    middle = scaling(tally.mean[None])[0] if request.center and asked.centres_by_shift else None
    chosen = [math.ceil(k * (len(tally.places) - 1) / shards) for k in range(shards + 1)]
    cuts, firsts = [tally.places[k] for k in chosen], [tally.counts[k] for k in chosen]
    survey = Survey(
        stream, cuts, firsts, tally.dropped, scaling, scaling(fitted.rows), middle, pilot, warnings
    )
    poser = Poser(survey, request)
    survey.warnings.extend(width_warnings(poser.kernel, scaling(searched.rows[:BLOCK_ROWS])))
    try:
        sample, on_pilot = poser.of_read(searched.rows), poser.of_read(piloted.rows)
    except InputError:
        # It names a row by its place in a sample, so the file's own is sought.
        for piece in complete_rows(path, request, stream, Place()):
            if len(piece.rows):
                poser.of_piece(piece)
        raise
    split = None
    with workers() as team:
        start = first_round(sample, team)
        if request.interval in ("auto", "split"):
            split = plan_split(on_pilot, Batch(np.arange(len(pilot))), n, team)
    spread = NumberedRows(searched.rows[:_SPREAD_ROWS], searched.numbers[:_SPREAD_ROWS])
    return Briefing(survey, split), Excerpts(spread, head), start
