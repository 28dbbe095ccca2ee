"""Join a round's passes, and certify them or choose further pivots."""

from kbpipe.base.files import write_text
from kbpipe.config.data import Request
from kbpipe.empirical.sharding.merge import Merge
from kbpipe.pipeline.job import Job, run
from kbpipe.results.records import read_record, write_record


def main(job: Job) -> None:
    briefing, own = (read_record(path)[0] for path in (job.input["survey"], *job.input["pivots"]))
    passes = (read_record(path)[0] for path in job.input["passes"])
    merge = Merge(job.options(Request), briefing, own, passes)
    further = merge.further()
    outcome = further or merge.finished(read_record(job.input["excerpts"])[0].head)
    write_record(job.output["next"], outcome, job.provenance())
    write_text(job.output["verdict"], "another round" if further else "finished")


if __name__ == "__main__":
    run(main)
