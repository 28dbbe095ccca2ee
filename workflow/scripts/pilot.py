"""Survey a sharded dataset, and choose its first pivots."""

from kbpipe.config.data import Request
from kbpipe.empirical.shards import survey_file
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import write_record


def main(job: Job) -> None:
    sizes = (job.settings[key] for key in ("shards", "chunk_rows", "score_rows"))
    records = survey_file(job.settings["path"], job.options(Request), *sizes)
    for name, record in zip(("survey", "excerpts", "pivots"), records, strict=True):
        write_record(job.output[name], record, job.provenance())


if __name__ == "__main__":
    run(main)
