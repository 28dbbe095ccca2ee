"""Write one table in each format."""

import pandas as pd

from kbpipe.pipeline.job import Job, run
from kbpipe.render.tables import write_table_files
from kbpipe.results.storage import CLAIM_COLUMNS
from kbpipe.results.tables import read_parts


def main(job: Job) -> None:
    frames = [read_parts(path)[job.settings["part"]] for path in job.inputs]
    # Only the claims can have no source: a run without studies.
    table = pd.concat(frames) if frames else pd.DataFrame(columns=CLAIM_COLUMNS)
    write_table_files(table, job.outputs)


if __name__ == "__main__":
    run(main)
