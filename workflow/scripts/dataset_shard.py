"""One pass over one shard of a dataset."""

from kbpipe.config.data import Request
from kbpipe.empirical.sharding.shard import pass_shard
from kbpipe.pipeline.job import Job, run
from kbpipe.results.records import read_record, write_record


def main(job: Job) -> None:
    briefing, own = (read_record(path)[0] for path in (job.input["survey"], *job.input["pivots"]))
    found = pass_shard(
        job.settings["path"], job.options(Request), briefing, own, job.settings["shard"]
    )
    write_record(job.output["sums"], found, job.provenance())


if __name__ == "__main__":
    run(main)
