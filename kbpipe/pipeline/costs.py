"""The memory and time that a job is expected to need. `python -m benchmarks jobs` checks them."""

from typing import NamedTuple

from kbpipe.base import limits
from kbpipe.config.data import Dataset
from kbpipe.config.experiment import Experiment
from kbpipe.config.kernels import dimension, entry_of, on_a_box
from kbpipe.io.extent import Extent
from kbpipe.pipeline.shards import Sharding
from kbpipe.pipeline.task import Part

#: Floating-point operations a second on one core of a slow node.
_SPEED = 4e9
_INTERPRETER_MB = 350
SNAKEMAKE_MB = 330
#: An experiment expected to take less than this is one submission on a cluster.
SMALL_SECONDS = 300


class Cost(NamedTuple):
    megabytes: float
    seconds: float
    threads: int = 1


def memory_request(megabytes: float, attempt: int) -> int:
    return int((_INTERPRETER_MB + 1.25 * megabytes) * 2 ** (attempt - 1))


def minutes_request(seconds: float, attempt: int) -> int:
    return int((2 + 2 * seconds / 60) * 2 ** (attempt - 1))


def _stored_numbers(experiment: Experiment, part: Part) -> int:
    return (part.end - part.start) * (part.stop - part.first) * dimension(experiment.kernel)


def quadrature(experiment: Experiment) -> Cost:
    """What a job pays for a `covariance`'s spectrum, at the highest degree."""
    if not on_a_box(experiment.kernel):
        return Cost(0, 0)
    return (Cost(300, 10), Cost(800, 40), Cost(1500, 120))[dimension(experiment.kernel) - 1]


def sampling(experiment: Experiment, part: Part) -> Cost:
    numbers = _stored_numbers(experiment, part)
    return Cost(numbers * 48 / 1e6, numbers / 2e6)


def solving(experiment: Experiment, part: Part, solves: int = 1) -> Cost:
    """`solves` is how many decompositions each replicate needs."""
    rows, terms = part.end - part.start, experiment.terms
    solvers = entry_of(experiment.kernel).solvers
    dense_entries, dense_flops = 3 * rows**2, 2 * rows**3
    if experiment.solver == "dense" or not solvers:
        entries, flops = dense_entries + 5 * rows * terms, dense_flops
    elif "cells" in solvers:
        entries, flops = 4 * rows, 300 * rows
    elif "tridiagonal" in solvers:
        entries = 12 * rows + 3 * min(rows, limits.EXACT_ROWS) ** 2
        flops = 4000 * min(rows, 20_000) * (experiment.top or 1000) + 4000 * rows
    else:
        columns = terms or 2000
        side = min(rows, columns)
        entries = 8 * min(rows * columns, max(4_000_000, 2 * columns**2)) + 8 * side * columns
        flops = 4 * rows * columns * side + 300 * rows * columns + 20 * side**2 * columns
        if not terms and rows <= limits.DENSE_ROWS:  # a slow series falls back on the matrix
            entries, flops = max(entries, dense_entries), max(flops, dense_flops)
    flops += 2 * (solves - 1) * min(rows, terms or limits.EXACT_ROWS) ** 3
    loaded = sampling(experiment, part)
    seconds = loaded.seconds + (part.stop - part.first) * (flops / _SPEED + 1e-3)
    stored = (part.stop - part.first) * min(rows, experiment.top or 1000) * 200
    threads = 4 if flops > 1e11 else 1
    spectrum = quadrature(experiment)
    megabytes = loaded.megabytes + spectrum.megabytes + (8 * entries + stored) / 1e6
    return Cost(megabytes, seconds + spectrum.seconds, threads)


def decomposing(dataset: Dataset, extent: Extent) -> Cost:
    return Cost(1, 1, 2)


contrasting = choosing_landmarks = decomposing


def _factor_megabytes(dataset: Dataset, rows: int, matrices: int) -> float:
    """Features of so many rows, square matrices of the rank, and the samples of rows."""
    rank = dataset.max_rank
    return 100 + 8 * (rows * rank + matrices * rank**2 + 3 * limits.HELD_CELLS) / 1e6


def piloting(dataset: Dataset, own: Sharding) -> Cost:
    searching = 10 * min(own.rows, 200_000) * dataset.max_rank * (dataset.max_rank + own.columns)
    seconds = 30 + searching / _SPEED + own.rows * own.columns / 1e6
    return Cost(_factor_megabytes(dataset, 25_000, 6), seconds, 2)


def passing(dataset: Dataset, own: Sharding) -> Cost:
    each = 2 * dataset.max_rank * (dataset.max_rank + own.columns) + 200 * dataset.top**2
    return Cost(_factor_megabytes(dataset, 2048, 12), 30 + own.rows / own.shards * each / _SPEED)


def merging(dataset: Dataset, own: Sharding) -> Cost:
    return Cost(_factor_megabytes(dataset, 10_000, 12), 120 + own.shards, 2)
