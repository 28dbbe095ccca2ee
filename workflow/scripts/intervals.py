"""A dataset's intervals and answers, from its cached moments."""

from kbpipe.config.data import Questions
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.presentation import presented
from kbpipe.pipeline.job import Job, run
from kbpipe.results.records import read_record
from kbpipe.results.tables import write_frame, write_parts, write_spectrum


def main(job: Job) -> None:
    (findings, groundwork), cached = read_record(job.input["findings"])
    inference = Inference(findings, job.options(Questions))
    parameters = cached["parameters"] | job.settings
    metadata = job.provenance(parameters=parameters, versions=cached["versions"])
    write_spectrum(job.output["spectrum"], inference.table, inference.info, metadata)
    records = [job.input["landmarks"], *job.input["levels"]]
    parts = presented(inference, groundwork, *(read_record(path)[0] for path in records))
    for kind in ("summary", "stability"):
        write_frame(job.output[kind], kind, parts[kind], metadata)
    write_parts(job.output["answers"], parts, metadata | {"n": findings.rows.n})


if __name__ == "__main__":
    run(main)
