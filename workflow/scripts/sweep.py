"""Gather the points of a sweep into one table."""

import pyarrow as pa

from kbpipe.pipeline.job import Job, run
from kbpipe.render.slim import of_dataset_sweep, of_experiment, write_slim
from kbpipe.results.storage import write_table
from kbpipe.results.tables import Results, with_paths_shown, write_parts
from kbpipe.studies.sweeps import dataset_table, experiment_table, overview


def main(job: Job) -> None:
    points = dict(job.settings["points"])
    gather = dataset_table if job.input["answers"] else experiment_table
    results, keys = Results(job.inputs), job.settings["keys"]
    table = gather(results, points)
    caveats = (
        results.parts(name, "summary")["caveat"].text[0] for name in results.entries("summary")
    )
    caveat = " ".join(filter(None, dict.fromkeys(caveats)))
    metadata = job.provenance(keys=keys, caveat=caveat)
    write_table(
        job.output["table"], "sweep", pa.Table.from_pandas(table, preserve_index=False), metadata
    )
    shown = with_paths_shown(table, job.settings)
    write_parts(job.output["overview"], {"overview": overview(shown, keys)}, metadata)
    if job.input["answers"]:
        write_slim(of_dataset_sweep(shown, keys), job.output["slim"])
    else:
        first = shown[shown.i == shown.groupby("entry").i.transform("min")]
        write_slim(of_experiment(first, caveat, keys), job.output["slim"])


if __name__ == "__main__":
    run(main)
