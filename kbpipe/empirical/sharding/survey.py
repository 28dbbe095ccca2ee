"""What the first job learns of a sharded dataset, and how any job poses its rows from that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import Request
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.build import build_kernel, checked_diagonal
from kbpipe.empirical.kernels.scaling import Scaling
from kbpipe.empirical.solvers.decomposition import Problem
from kbpipe.readers.files import Place
from kbpipe.readers.rows import Piece, Stream


@dataclass(frozen=True)
class Survey:
    stream: Stream
    #: Shard k lies between cuts[k] and cuts[k + 1], and firsts[k] complete rows lie before it.
    cuts: list[Place]
    firsts: list[int]
    dropped: int
    scaling: Scaling
    #: The scaled rows that the kernel is fitted to. A kernel itself can't be stored.
    tuning_rows: Array
    #: The mean scaled row, where subtracting it centres the features.
    middle: Array | None
    #: The positions of the pilot's rows among the complete ones.
    pilot: Array
    warnings: list[str]

    @property
    def n(self) -> int:
        return self.firsts[-1]


@dataclass(frozen=True)
class NumberedRows:
    """As they were read, with their numbers in the file."""

    rows: Array
    numbers: Array


@dataclass(frozen=True)
class Excerpts:
    #: A uniform sample, in which landmarks are sought.
    spread: NumberedRows
    #: The first rows, whose scores are stored.
    head: NumberedRows


class Poser:
    """Makes a `Problem` of any of the dataset's rows, always under one kernel and scaling."""

    def __init__(self, survey: Survey, request: Request) -> None:
        self.survey, self.request = survey, request
        self.asked = build_kernel(request.kernel, [])

    @cached_property
    def kernel(self) -> DataKernel:
        return self.asked.bound_to(self.survey.tuning_rows, self.survey.stream.columns)

    @property
    def diagonal_bound(self) -> float | None:
        bounds = self.kernel.diagonal_bound, self.request.diagonal_bound
        return min(filter(None, bounds), default=None)

    def of_read(self, rows: Array) -> Problem:
        rows, middle = self.survey.scaling(rows), self.survey.middle
        diagonal, _ = checked_diagonal(self.kernel, rows, self.request.diagonal_bound)
        return self.of_seen(rows, diagonal) if middle is None else self.of_seen(rows - middle)

    def of_piece(self, piece: Piece) -> Problem:
        with blamed_on(f"counting from row {piece.row_numbers[0]:,}"):
            return self.of_read(piece.rows)

    def of_seen(self, rows: Array, diagonal: Array | None = None) -> Problem:
        """For rows that come from another such problem."""
        request = self.request
        return Problem(
            self.kernel,
            rows,
            np.asarray(self.kernel.diagonal(rows) if diagonal is None else diagonal),
            request.center,
            min(request.top, self.survey.n),
            request.tol,
            request.seed,
            request.max_rank,
            diagonal_bound=self.diagonal_bound,
            moved_by=self.survey.middle,
        )
