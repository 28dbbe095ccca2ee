"""Run one computation of a built-in study."""

from importlib import import_module

from kbpipe.io.results import Results, write_parts
from kbpipe.pipeline.job import Job, run


def main(job: Job) -> None:
    parts = import_module(job.settings["module"]).compute(Results(job.inputs), job.settings)
    write_parts(job.output["tables"], parts, job.provenance())


if __name__ == "__main__":
    run(main)
