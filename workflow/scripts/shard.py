"""Reduce some rows of one large replicate."""

from kbpipe.known.batches import read_samples, write_shard
from kbpipe.known.kernels.load import load_kernel
from kbpipe.pipeline.job import Job, run


def main(job: Job) -> None:
    kernel = load_kernel(job.settings["kernel"])
    [(_, sample)] = read_samples(kernel, job.settings, **job.input)
    write_shard(job.output["shard"], sample.reduced(kernel.spectrum.terms or 0), job.provenance())


if __name__ == "__main__":
    run(main)
