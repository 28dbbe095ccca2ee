"""Points for a batch of replicates, one after another, with one column for each coordinate."""

import numpy as np

from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.samples import choose_points
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import write_columns


def main(job: Job) -> None:
    settings = job.settings
    kernel = load_kernel(settings["kernel"])
    shared = {key: settings[key] for key in ("n", "seed", "start", "end")}
    drawn = [
        choose_points(kernel, settings["points"], replicate=replicate, **shared)
        for replicate in range(settings["first"], settings["stop"])
    ]
    points = np.concatenate([points for points, _ in drawn])
    table = {f"x{k}": x for k, x in enumerate(points.reshape(len(points), -1).T, start=1)}
    if (weights := drawn[0][1]) is not None:
        table["weight"] = weights
    write_columns(job.output["points"], "samples", table, job.provenance())


if __name__ == "__main__":
    run(main)
