"""Put a sharded dataset's findings where the later stages look for any dataset's."""

import warnings

from kbpipe.base.errors import KbpipeWarning
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import read_record, write_columns, write_record
from kbpipe.results.tables import score_columns


def main(job: Job) -> None:
    finished, cached = read_record(job.input["finished"][0])
    findings = finished.findings
    metadata = job.provenance(**{key: cached[key] for key in ("parameters", "seed", "versions")})
    for message in findings.warnings:
        warnings.warn(message, KbpipeWarning, stacklevel=1)
    write_record(job.output["findings"], findings, metadata)
    leading = slice(job.settings["score_rows"])
    table = score_columns(finished.row_numbers[leading], finished.scores[leading])
    write_columns(job.output["scores"], "scores", table, metadata | {"facts": findings.facts()})


if __name__ == "__main__":
    run(main)
