"""How work is cut into jobs: an experiment's replicates and rows, and a dataset's shards."""

import math
from typing import NamedTuple

from kbpipe.base import limits
from kbpipe.base.errors import InputError
from kbpipe.config.data import Dataset
from kbpipe.readers.extent import Extent

#: The first chunk decides which columns are numbers.
_LEAST_CHUNK_ROWS = 50


class Part(NamedTuple):
    """The replicates first…stop of size n, and of each the rows start…end."""

    n: int
    first: int
    stop: int
    start: int
    end: int

    def __str__(self) -> str:
        rows = "" if self.end - self.start == self.n else f"_rows{self.start}-{self.end}"
        return f"n{self.n}_replicates{self.first}-{self.stop}{rows}"

    @classmethod
    def parse(cls, text: str) -> "Part":
        n, *ranges = text.removeprefix("n").replace("replicates", "").replace("rows", "").split("_")
        bounds = [int(number) for span in ranges for number in span.split("-")]
        first, stop, start, end = [*bounds, 0, int(n)][:4]
        return cls(int(n), first, stop, start, end)


class Sharding(NamedTuple):
    rows: int
    columns: int
    shards: int
    #: The rows that are read at a time.
    chunk_rows: int


def sharding(dataset: Dataset, extent: Extent) -> Sharding | None:
    """None for a dataset that is one job."""
    size, rows, cells, columns = dataset.shard_size, extent.rows, extent.cells, extent.columns
    if size == 0 or dataset.needs_all_rows:
        return None
    if not extent.in_parts:
        if size:
            raise InputError(
                f"dataset {dataset.name}: shard_size: {dataset.path} can't be read in parts; that "
                "needs sound Parquet, .npy, or uncompressed text that is not UTF-16"
            )
        return None
    if size is None:
        past_krylov = rows * (dataset.top + limits.NEIGHBOURS) > limits.KRYLOV_ENTRIES
        if rows <= limits.SHARD_ROWS and not (cells > limits.SHARD_CELLS and past_krylov):
            return None
        size = max(min(limits.SHARD_ROWS, limits.SHARD_CELLS // columns), -(-rows // limits.JOBS))
    if (shards := max(math.ceil(rows / size), 1)) > limits.JOBS:
        raise InputError(
            f"dataset {dataset.name}: shard_size: {shards:,} shards are past the limit of "
            f"{limits.JOBS:,} jobs a stage; raise it"
        )
    each = rows / shards
    chunk_rows = math.ceil(each / max(math.ceil(each * columns / limits.CHUNK_CELLS), 1))
    return Sharding(rows, columns, shards, max(chunk_rows, _LEAST_CHUNK_ROWS))


def shard_part(round_: str, shard: int) -> str:
    """Rounds are named round1, round2, and so on."""
    return f"{round_}_shard{shard}"


def round_number(part: str) -> int:
    return int(part.partition("_")[0].removeprefix("round"))


def shard_number(part: str) -> int:
    return int(part.partition("_shard")[2])
