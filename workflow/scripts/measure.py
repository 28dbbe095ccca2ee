"""The terms of Theorem 1 for each replicate in a batch."""

import numpy as np

from kbpipe.base.arrays import columns, stack
from kbpipe.known.batches import read_samples
from kbpipe.known.bounds.measured import largest_measured_r, measured_terms
from kbpipe.known.kernels.load import load_kernel
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import write_columns


def main(job: Job) -> None:
    settings = job.settings
    kernel, n = load_kernel(settings["kernel"]), settings["n"]
    wanted = settings["measured_r"] or settings["all_r_until"] > settings["first"]
    last = largest_measured_r(kernel, n) if wanted else 0  # it may cost a quadrature
    chosen = sorted({min(r, last) for r in settings["measured_r"]})
    tables = []
    for replicate, sample in read_samples(kernel, job.settings, **job.input) if last else ():
        r = np.array(range(1, last + 1) if replicate < settings["all_r_until"] else chosen)
        if r.size:
            relative, absolute = measured_terms(sample, r)
            tables.append(
                columns(
                    n=n, replicate=replicate, r=r, relative_term=relative, absolute_term=absolute
                )
            )
    write_columns(job.output["measured"], "measured", stack(tables), job.provenance())


if __name__ == "__main__":
    run(main)
