"""Write an experiment's table in each format, and its slim table."""

from kbpipe.pipeline.job import Job, run
from kbpipe.render.slim import of_experiment, write_slim
from kbpipe.render.tables import write_table_files
from kbpipe.results.tables import read_parts


def main(job: Job) -> None:
    parts = read_parts(job.input["summary"])
    write_table_files(parts["table"], [job.output[name] for name in ("csv", "markdown", "latex")])
    write_slim(of_experiment(parts["table"], parts["caveat"].text[0]), job.output["slim"])


if __name__ == "__main__":
    run(main)
