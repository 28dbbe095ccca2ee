"""Evaluate an experiment's bounds: the terms for each r, and the ends of those that need no r."""

import warnings

from kbpipe.base.errors import KbpipeWarning
from kbpipe.base.limits import TABULATED_R
from kbpipe.known.bounds.base import trace_conflict
from kbpipe.known.bounds.evaluation import Evaluation
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import write_columns


def main(job: Job) -> None:
    evaluation = Evaluation.from_settings(job.settings)
    if conflict := trace_conflict(evaluation.kernel):
        message = f"{conflict}; bounds that rely on trace ≤ K are skipped"
        warnings.warn(message, KbpipeWarning, stacklevel=1)
    constants = evaluation.constants()
    terms, direct = evaluation.terms(), evaluation.direct()
    write_columns(
        job.output["terms"], "bounds", terms, job.provenance(**constants, r_cap=TABULATED_R)
    )
    write_columns(
        job.output["direct"],
        "direct",
        direct,
        job.provenance(**constants, skipped=list(evaluation.skipped)),
    )


if __name__ == "__main__":
    run(main)
