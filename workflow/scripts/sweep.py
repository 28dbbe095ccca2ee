"""Gather the points of a sweep into one table."""

import pyarrow as pa

from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import write_table
from kbpipe.results.tables import Results, write_parts
from kbpipe.studies.sweeps import dataset_table, experiment_table, overview


def main(job: Job) -> None:
    points = dict(job.settings["points"])
    gather = dataset_table if job.input["answers"] else experiment_table
    table, keys = gather(Results(job.inputs), points), job.settings["keys"]
    metadata = job.provenance(keys=keys)
    write_table(
        job.output["table"], "sweep", pa.Table.from_pandas(table, preserve_index=False), metadata
    )
    write_parts(job.output["overview"], {"overview": overview(table, keys)}, metadata)


if __name__ == "__main__":
    run(main)
