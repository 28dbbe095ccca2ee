"""Write some of a dataset's tables, each in every format."""

from kbpipe.pipeline.job import Job, run
from kbpipe.render.slim import OF_DATASET, write_slim
from kbpipe.render.tables import write_table_files
from kbpipe.results.tables import read_parts


def main(job: Job) -> None:
    parts = read_parts(job.input["answers"])
    for name, paths in job.output.items():
        if (kind := name.removeprefix("slim_")) != name:
            write_slim(OF_DATASET[kind](parts), paths)
        else:
            write_table_files(parts[name], paths)


if __name__ == "__main__":
    run(main)
