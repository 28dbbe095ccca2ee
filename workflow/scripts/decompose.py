"""A dataset's eigenvalues, score moments and leading scores."""

import warnings

from kbpipe.base.errors import KbpipeWarning
from kbpipe.config.data import Request
from kbpipe.empirical.answers.groundwork import groundwork
from kbpipe.empirical.fit import fit_rows
from kbpipe.empirical.statement import flat_facts
from kbpipe.pipeline.job import Job, run
from kbpipe.results.records import write_record
from kbpipe.results.storage import write_columns
from kbpipe.results.tables import score_columns


def main(job: Job) -> None:
    findings, model = fit_rows(job.settings["path"], job.options(Request))
    for message in findings.warnings:
        warnings.warn(message, KbpipeWarning, stacklevel=1)
    write_record(job.output["findings"], (findings, groundwork(findings, model)), job.provenance())
    leading = slice(job.settings["score_rows"])
    table = score_columns(model.row_numbers[leading], model.projection(model.problem.rows[leading]))
    write_columns(job.output["scores"], "scores", table, job.provenance(facts=flat_facts(findings)))


if __name__ == "__main__":
    run(main)
