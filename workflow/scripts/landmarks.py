"""The rows of a dataset to use as inducing points."""

from kbpipe.config.data import Request
from kbpipe.empirical.answers.groundwork import landmark_answer
from kbpipe.empirical.fit import posed
from kbpipe.io.records import write_record
from kbpipe.io.spectra import write_frame
from kbpipe.pipeline.job import Job, run


def main(job: Job) -> None:
    request = job.options(Request)
    answer = landmark_answer(*posed(job.settings["path"], request), request.leftover)
    reason = answer.found if isinstance(answer.found, str) else None
    write_frame(job.output["table"], "landmarks", answer.table, job.provenance(reason=reason))
    write_record(job.output["answer"], answer, job.provenance())


if __name__ == "__main__":
    run(main)
