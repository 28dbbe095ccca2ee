"""Set the bounds of a user's experiment beside its observed errors."""

from kbpipe.pipeline.job import Job, run
from kbpipe.results.tables import Results, write_parts
from kbpipe.studies.coverage import summarise


def main(job: Job) -> None:
    parts = summarise(Results(job.inputs), job.settings["name"])
    write_parts(job.output["summary"], parts, job.provenance())


if __name__ == "__main__":
    run(main)
