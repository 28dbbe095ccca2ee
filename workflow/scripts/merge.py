"""Join a round's passes, and certify them or choose further pivots."""

from kbpipe.base.files import write_text
from kbpipe.config.data import Request
from kbpipe.empirical.shards import Merge
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import read_record, write_record


def main(job: Job) -> None:
    survey, round_ = (read_record(path)[0] for path in (job.input["survey"], *job.input["pivots"]))
    passes = (read_record(path)[0] for path in job.input["passes"])
    merge = Merge(job.options(Request), survey, round_, passes)
    further = merge.further_round()
    outcome = further or merge.finished(read_record(job.input["excerpts"])[0])
    write_record(job.output["next"], outcome, job.provenance())
    write_text(job.output["verdict"], "another round" if further else "finished")


if __name__ == "__main__":
    run(main)
