"""The eigenvalues of each level of a column, and the tests between the levels."""

import warnings

from kbpipe.base.errors import KbpipeWarning
from kbpipe.config.data import Request
from kbpipe.empirical.contrast import compare_levels
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import write_record


def main(job: Job) -> None:
    levels = compare_levels(job.settings["path"], job.options(Request), job.settings["by"])
    for message in levels.warnings:
        warnings.warn(message, KbpipeWarning, stacklevel=1)
    write_record(job.output["levels"], levels, job.provenance())


if __name__ == "__main__":
    run(main)
