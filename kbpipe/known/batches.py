"""The cache files that hold samples: a batch of replicates' points, or a reduced shard."""

from collections.abc import Iterator

import numpy as np

from kbpipe.base.errors import InputError
from kbpipe.io.storage import read_columns, write_columns
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.solvers.factor import Factor, merge
from kbpipe.known.solvers.sample import Sample
from kbpipe.pipeline.job import Job


def read_samples(job: Job, kernel: Kernel) -> Iterator[tuple[int, Sample]]:
    """Each replicate of a job, from one file of points or from several shards."""
    settings = job.settings
    replicates = range(settings["first"], settings["stop"])
    if len(job.inputs) > 1:
        shards = map(_read_shard, job.inputs)
        kept = list(shards) if kernel.structure == "cells" else [merge(shards)]
        yield replicates[0], Sample(kernel, settings["n"], shards=kept)
        return
    table, _ = read_columns(job.inputs[0], "samples")
    weights = table.pop("weight", None)
    coordinates = list(table.values())
    points = coordinates[0] if len(coordinates) == 1 else np.column_stack(coordinates)
    if len(points) != len(replicates) * (settings["end"] - settings["start"]):
        raise InputError(
            f"{job.inputs[0]} holds other points. Delete it and run the workflow again."
        )
    for replicate, own in zip(replicates, np.split(points, len(replicates)), strict=True):
        yield replicate, Sample(kernel, settings["n"], own, weights)


def write_shard(job: Job, factor: Factor) -> None:
    details = {"shape": factor.rows.shape, "rest": factor[1:]}
    write_columns(
        job.outputs[0], "shard", {"entry": factor.rows.ravel()}, job.provenance(**details)
    )


def _read_shard(path: str) -> Factor:
    table, metadata = read_columns(path, "shard")
    return Factor(table["entry"].reshape(metadata["shape"]), *metadata["rest"])
