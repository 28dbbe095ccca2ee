"""Join the batches of an experiment into its two tables."""

import pyarrow as pa

from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import read_table, write_columns, write_table


def main(job: Job) -> None:
    for kind, output in job.output.items():
        batches = [read_table(path, kind) for path in job.input[kind]]
        if not batches:
            write_columns(output, kind, {}, job.provenance())
            continue
        records = [metadata for _, metadata in batches]
        metadata = job.provenance(versions=records[0]["versions"])
        if kind == "eigenvalues":
            metadata["solver"] = {str(r["parameters"]["n"]): r["solver"] for r in records}
            proved = all(record["numerical_error"] == "proved" for record in records)
            metadata["numerical_error"] = "proved" if proved else "estimated"
        write_table(output, kind, pa.concat_tables(table for table, _ in batches), metadata)


if __name__ == "__main__":
    run(main)
