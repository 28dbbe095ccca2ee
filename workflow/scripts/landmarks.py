"""The rows of a dataset to use as inducing points."""

from kbpipe.base.arrays import Array
from kbpipe.config.data import Request
from kbpipe.empirical.answers.groundwork import landmark_answer
from kbpipe.empirical.fit import posed
from kbpipe.empirical.sharding.survey import Poser
from kbpipe.empirical.solvers.decomposition import Problem
from kbpipe.pipeline.job import Job, run
from kbpipe.results.records import read_record, write_record
from kbpipe.results.tables import write_frame


def _candidates(job: Job, request: Request) -> tuple[Problem, Array]:
    """All the rows, or a random sample of a sharded dataset's; with their numbers."""
    if not job.input:
        return posed(job.settings["path"], request)
    briefing, excerpts = (read_record(job.input[name])[0] for name in ("survey", "excerpts"))
    return Poser(briefing.survey, request).of_read(excerpts.spread.rows), excerpts.spread.numbers


def main(job: Job) -> None:
    request = job.options(Request)
    answer = landmark_answer(*_candidates(job, request), request.leftover)
    reason = answer.found if isinstance(answer.found, str) else None
    write_frame(job.output["table"], "landmarks", answer.table, job.provenance(reason=reason))
    write_record(job.output["answer"], answer, job.provenance())


if __name__ == "__main__":
    run(main)
