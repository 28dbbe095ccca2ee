"""One pass over one shard of a dataset."""

from kbpipe.config.data import Request
from kbpipe.empirical.shards import pass_shard
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import read_record, write_record


def main(job: Job) -> None:
    survey, round_ = (read_record(path)[0] for path in (job.input["survey"], *job.input["pivots"]))
    path, shard = job.settings["path"], job.settings["shard"]
    sums = pass_shard(path, job.options(Request), survey, round_, shard)
    write_record(job.output["sums"], sums, job.provenance())


if __name__ == "__main__":
    run(main)
