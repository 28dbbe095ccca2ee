"""The memory and time that a job is expected to need. `python -m benchmarks jobs` checks them."""

from typing import NamedTuple

from kbpipe.base import limits
from kbpipe.config.data import Dataset
from kbpipe.config.data_kernels import is_matrix
from kbpipe.config.experiment import Experiment
from kbpipe.config.kernels import dimension, entry_of, on_a_box
from kbpipe.pipeline.parts import Part, Sharding
from kbpipe.readers.extent import Extent

#: Floating-point operations a second in matrix products on two cores, and in mixed work on one.
_PRODUCT_SPEED, _SPEED = 1e11, 2e10
_INTERPRETER_MB = 190
#: On a node, two Snakemake processes stand between the scheduler and the job.
SNAKEMAKE_MB = 330
#: For each form of file: the bytes and the seconds that reading and scaling one cell takes.
_READING = {
    "array": (26, 1e-8),
    "parquet": (35, 3e-8),
    "arrow": (35, 3e-8),
    "text": (50, 3e-7),
    "workbook": (250, 2e-5),
}
#: Up to this many columns, a Cholesky factor usually spares the passes over the whole matrix.
_FEW_COLUMNS = 10
#: The columns that a categorical one is taken to become. Only reading the file would tell.
USUAL_LEVELS = 20
#: An experiment expected to take less than this is one submission on a cluster.
SMALL_SECONDS = 300


class Cost(NamedTuple):
    megabytes: float
    seconds: float
    threads: int = 1


def memory_request(megabytes: float, attempt: int) -> int:
    return int((SNAKEMAKE_MB + 1.15 * (_INTERPRETER_MB + megabytes)) * 2 ** (attempt - 1))


def minutes_request(seconds: float, attempt: int) -> int:
    return int((2 + 3 * seconds / 60) * 2 ** (attempt - 1))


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
        entries, flops, solves = 4 * rows, 300 * rows, 1
    elif "tridiagonal" in solvers:
        entries = 12 * rows + 3 * min(rows, limits.EXACT_ROWS) ** 2
        flops = 4000 * min(rows, 20_000) * (experiment.top or 1000) + 4000 * rows
    else:
        columns = terms or 2000
        side = min(rows, columns)
        entries = 8 * min(rows * columns, max(4_000_000, 2 * columns**2)) + 8 * side * columns
        flops = 4 * rows * columns * side + 300 * rows * columns + 20 * side**2 * columns
        if experiment.kernel["name"] == "sine" and rows >= 6 * columns:  # it has its own moments
            flops = 200 * rows * columns + 20 * columns**3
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


def _reading(extent: Extent) -> Cost:
    size, seconds = _READING[extent.form]
    return Cost((size * extent.cells + 120 * extent.rows) / 1e6, seconds * extent.cells)


def interval_megabytes(dataset: Dataset, rows: int) -> float:
    """The split interval keeps matrices for each band of indices; with few rows, for each index."""
    top = min(dataset.top, limits.SPLIT_INDEX)
    bands = top if rows * top <= 2e5 else min(top, 13)  # the rows are known only roughly
    squares = 450 * bands * (top + limits.NEIGHBOURS) ** 2
    return (squares + 400 * (dataset.top + limits.NEIGHBOURS) ** 2) / 1e6


def _by_matrix(dataset: Dataset, n: int, columns: int) -> tuple[float, float]:
    """Numbers held, and seconds, as for the other solvers below."""
    every_vector = dataset.target is not None or n <= 12 * (dataset.top + limits.NEIGHBOURS)
    forming = n**2 * (500 + 2 * columns * (not is_matrix(dataset.kernel)))
    held, solving = (5.1, 8) if every_vector else (3, 4)
    return held * n**2, (forming + solving * n**3) / _PRODUCT_SPEED


def _by_features(dataset: Dataset, n: int, columns: int) -> tuple[float, float]:
    width = dataset.top + limits.NEIGHBOURS
    held = 12 * columns**2 + min(n * width, max(1e7, n * columns / 2)) + 2e7
    return held, (4 * n * columns * (columns + 8 * width) + 10 * columns**3) / _PRODUCT_SPEED


def _by_factor_or_passes(dataset: Dataset, n: int, columns: int) -> tuple[float, float]:
    """Which of the two the spectrum allows is not known before the job."""
    rank, width = min(dataset.max_rank, n), dataset.top + limits.NEIGHBOURS
    held = 1.3 * min(n, 25_000) * rank + 6 * rank**2
    flops = 2.5 * n * rank * (rank + columns) + 40 * n * width**2
    if dataset.solver != "cholesky" and n * width <= limits.KRYLOV_ENTRIES:
        held = max(held, 22 * n * width + min(limits.KEPT_TILE_BYTES / 8, n**2 / 2))
        passes = 4 * n**2 * (100 + columns + 2.5 * width)
        unlikely = columns <= _FEW_COLUMNS and dataset.solver == "auto"
        flops += min(passes, 100 * _PRODUCT_SPEED) if unlikely else passes
    # The sums need the rest of the spectrum: all of it, or an estimate on a budget of its own.
    if n <= limits.ALL_VALUES_ROWS:
        return max(held, 1.4 * n**2), (flops + 5 * n**3) / _PRODUCT_SPEED
    return held, flops / _PRODUCT_SPEED + 40 * (n <= 2 * limits.DENSE_ROWS)


def _with_target(held: float, seconds: float, n: int, rank: int) -> tuple[float, float]:
    """What a factor adds: passes to a higher rank, and each row's error under every fit."""
    return held + 250 * n, seconds + n * rank * (12 * rank + 8000) / _PRODUCT_SPEED


def decomposing(dataset: Dataset, extent: Extent) -> Cost:
    n, columns = min(extent.rows, dataset.rows or extent.rows), extent.columns
    explicit = dataset.kernel["name"] in ("linear", "cosine") and columns <= min(n, limits.FEATURES)
    # Whether a factor resolves a target's best ridge is not known before the job.
    has_target = dataset.target is not None
    most = limits.DENSE_ROWS if has_target and not explicit else limits.EXACT_ROWS
    whole = dataset.solver == "dense" or is_matrix(dataset.kernel)
    if whole or (n <= most and dataset.solver == "auto"):
        held, seconds = _by_matrix(dataset, min(n, limits.DENSE_ROWS), columns)
    elif explicit and dataset.solver in ("auto", "features"):
        held, seconds = _by_features(dataset, n, columns)
        held, seconds = _with_target(held, seconds, n, columns) if has_target else (held, seconds)
    elif has_target:
        factor = dataset.model_copy(update={"solver": "cholesky"})
        held, seconds = _with_target(*_by_factor_or_passes(factor, n, columns), n, dataset.max_rank)
    else:
        held, seconds = _by_factor_or_passes(dataset, n, columns)
        if n <= 2 * limits.EXACT_ROWS:  # where a factor fails, the matrix comes before the passes
            held = max(held, _by_matrix(dataset, n, columns)[0])
    reading = _reading(extent)
    megabytes = 50 + reading.megabytes + 8 * held / 1e6 + interval_megabytes(dataset, n)
    return Cost(megabytes, 10 + reading.seconds + seconds, 4 if n > limits.EXACT_ROWS else 1)


def contrasting(dataset: Dataset, extent: Extent) -> Cost:
    """A level may have nearly all the rows, or few enough for the dense solver. All are kept."""
    whole = decomposing(dataset, extent)
    small = dataset.model_copy(update={"rows": min(extent.rows, limits.ALL_VALUES_ROWS)})
    megabytes = max(whole.megabytes, decomposing(small, extent).megabytes)
    kept = 16 * extent.cells / 1e6 + interval_megabytes(dataset, 1) + 100
    return Cost(megabytes + kept, whole.seconds + 60, whole.threads)


def choosing_landmarks(dataset: Dataset, extent: Extent) -> Cost:
    n, reading = min(extent.rows, dataset.rows or extent.rows), _reading(extent)
    rank = min(dataset.max_rank, n)
    columns = 0 if is_matrix(dataset.kernel) else extent.columns
    flops = 1.5 * (n + 20 * min(n, 4096)) * rank * (rank + 2 * columns)
    held = 8 * (2 * min(n, 4096) * rank + 2 * rank**2 + 8192 * columns) / 1e6
    seconds = 10 + reading.seconds + flops / _PRODUCT_SPEED
    return Cost(reading.megabytes + held, seconds, 2 if n > limits.EXACT_ROWS else 1)


def subsampling(dataset: Dataset, extent: Extent | None) -> Cost:
    """Without an extent, it reads only the pilot's sample. Each level has subsamples of its own."""
    reading = _reading(extent) if extent else Cost(24 * limits.HELD_CELLS / 1e6, 10)
    rows = min(extent.rows, limits.FORECAST_ROWS) if extent else limits.FORECAST_ROWS
    samples = 1 + limits.LEVELS * (dataset.by is not None)
    megabytes = 150 + min(samples, 3) * reading.megabytes + 80 * rows**2 / 1e6
    return Cost(megabytes, 20 + 2 * reading.seconds + samples * 100 * rows**3 / _PRODUCT_SPEED)


def _factor_megabytes(dataset: Dataset, rows: int, matrices: int) -> float:
    """Features of so many rows, square matrices of the rank, and the samples of rows."""
    rank = dataset.max_rank
    return 100 + 8 * (rows * rank + matrices * rank**2 + 3 * limits.HELD_CELLS) / 1e6


def piloting(dataset: Dataset, sharding: Sharding) -> Cost:
    rank = dataset.max_rank
    searching = 10 * min(sharding.rows, 200_000) * rank * (rank + sharding.columns)
    seconds = 30 + searching / _PRODUCT_SPEED + sharding.rows * sharding.columns / 2e6
    return Cost(_factor_megabytes(dataset, 25_000, 6), seconds, 2)


def passing(dataset: Dataset, sharding: Sharding) -> Cost:
    each = 2 * dataset.max_rank * (dataset.max_rank + sharding.columns) + 200 * dataset.top**2
    seconds = 30 + sharding.rows / sharding.shards * each / _PRODUCT_SPEED
    return Cost(_factor_megabytes(dataset, 2048, 12), seconds)


def merging(dataset: Dataset, sharding: Sharding) -> Cost:
    return Cost(_factor_megabytes(dataset, 10_000, 12), 120 + sharding.shards, 2)
