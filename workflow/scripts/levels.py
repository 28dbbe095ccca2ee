"""The eigenvalues of each level of a column, and the tests between the levels."""

import warnings

from kbpipe.base.errors import KbpipeWarning
from kbpipe.config.data import Request
from kbpipe.empirical.contrast.levels import compare_levels
from kbpipe.pipeline.job import Job, run
from kbpipe.results.records import write_record


def main(job: Job) -> None:
    found = compare_levels(job.settings["path"], job.options(Request), job.settings["by"])
    for message in found.warnings:
        warnings.warn(message, KbpipeWarning, stacklevel=1)
    write_record(job.output["levels"], found, job.provenance())


if __name__ == "__main__":
    run(main)
