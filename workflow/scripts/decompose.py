"""A dataset's findings, and its leading scores."""

import warnings

from kbpipe.base.errors import KbpipeWarning
from kbpipe.config.data import Request
from kbpipe.empirical.fit import completed, fit
from kbpipe.empirical.sample import read_sample
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import write_columns, write_record
from kbpipe.results.tables import score_columns


def main(job: Job) -> None:
    sample = read_sample(job.settings["path"], job.options(Request))
    findings, system = fit(sample)
    for message in findings.warnings:
        warnings.warn(message, KbpipeWarning, stacklevel=1)
    write_record(job.output["findings"], completed(findings, system), job.provenance())
    leading = slice(job.settings["score_rows"])
    table = score_columns(sample.chunk.row_numbers[leading], system.scores(sample.rows[leading]))
    write_columns(job.output["scores"], "scores", table, job.provenance(facts=findings.facts()))


if __name__ == "__main__":
    run(main)
