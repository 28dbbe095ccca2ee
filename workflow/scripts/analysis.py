"""Run one computation of a built-in study."""

from importlib import import_module

from kbpipe.pipeline.job import Job, run
from kbpipe.results.tables import Results, write_parts


def main(job: Job) -> None:
    compute = getattr(import_module(job.settings["module"]), job.settings["function"])
    parts = compute(Results(job.inputs), job.settings)
    write_parts(job.output["tables"], parts, job.provenance())


if __name__ == "__main__":
    run(main)
