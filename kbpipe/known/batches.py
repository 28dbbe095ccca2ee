"""The cache files that hold samples: a batch of replicates' points, or a reduced shard."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kbpipe.base.errors import InputError
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.samples import Factor, Sample, merge
from kbpipe.results.storage import Metadata, read_columns, write_columns


def read_samples(
    kernel: Kernel, settings: dict[str, Any], points: Sequence[str], shards: Sequence[str] = ()
) -> Iterator[tuple[int, Sample]]:
    """Each replicate of a batch, from its one file of points or from its shards."""
    replicates = range(settings["first"], settings["stop"])
    if shards:
        factors = map(_read_shard, shards)
        kept = list(factors) if kernel.structure == "cells" else [merge(factors)]
        yield replicates[0], Sample(kernel, settings["n"], shards=kept)
        return
    [path] = points
    table, _ = read_columns(path, "samples")
    weights = table.pop("weight", None)
    coordinates = list(table.values())
    stored = coordinates[0] if len(coordinates) == 1 else np.column_stack(coordinates)
    if len(stored) != len(replicates) * (settings["end"] - settings["start"]):
        raise InputError(f"{path} holds other points. Delete it and run the workflow again.")
    for replicate, rows in zip(replicates, np.split(stored, len(replicates)), strict=True):
        yield replicate, Sample(kernel, settings["n"], rows, weights)


def write_shard(path: str, factor: Factor, metadata: Metadata) -> None:
    details = {"shape": factor.rows.shape, "rest": factor[1:]}
    write_columns(path, "shard", {"entry": factor.rows.ravel()}, metadata | details)


def _read_shard(path: str) -> Factor:
    table, metadata = read_columns(path, "shard")
    return Factor(table["entry"].reshape(metadata["shape"]), *metadata["rest"])
