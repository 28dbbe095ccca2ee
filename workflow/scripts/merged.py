"""Put a sharded dataset's findings where the later stages look for any dataset's."""

import warnings

from kbpipe.base.errors import KbpipeWarning
from kbpipe.empirical.statement import flat_facts
from kbpipe.pipeline.job import Job, run
from kbpipe.results.records import read_record, write_record
from kbpipe.results.storage import write_columns
from kbpipe.results.tables import score_columns


def main(job: Job) -> None:
    found, cached = read_record(job.input["finished"][0])
    leading = slice(job.settings["score_rows"])
    scores = score_columns(found.scores.numbers[leading], found.scores.rows[leading])
    metadata = job.provenance(**{key: cached[key] for key in ("parameters", "seed", "versions")})
    for message in found.findings.warnings:
        warnings.warn(message, KbpipeWarning, stacklevel=1)
    write_record(job.output["findings"], (found.findings, found.groundwork), metadata)
    write_columns(
        job.output["scores"], "scores", scores, metadata | {"facts": flat_facts(found.findings)}
    )


if __name__ == "__main__":
    run(main)
