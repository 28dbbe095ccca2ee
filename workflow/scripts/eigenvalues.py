"""The eigenvalues of each replicate in a batch."""

import numpy as np

from kbpipe.base.arrays import columns, stack
from kbpipe.known.batches import read_samples
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.kernels.spectra import stored_errors
from kbpipe.known.solvers import solve
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import write_columns


def main(job: Job) -> None:
    kernel, n = load_kernel(job.settings["kernel"]), job.settings["n"]
    top = int(min(job.settings["top"] or kernel.default_top(n), n, kernel.spectrum.known))
    truth = kernel.true_eigenvalues(top)
    true_errors = stored_errors(kernel.spectrum, np.arange(1, top + 1))
    tables = []
    for replicate, sample in read_samples(kernel, job.settings, **job.input):
        solved = solve(sample, top, job.settings["solver"])
        tables.append(
            columns(
                n=n,
                replicate=replicate,
                i=np.arange(1, top + 1),
                eigenvalue=solved.values,
                numerical_error=solved.errors,
                true_eigenvalue=truth,
                true_error=true_errors,
            )
        )
    metadata = job.provenance(solver=solved.solver, numerical_error=solved.error_kind)
    write_columns(job.output["eigenvalues"], "eigenvalues", stack(tables), metadata)


if __name__ == "__main__":
    run(main)
