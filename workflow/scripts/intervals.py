"""A dataset's intervals and answers, from its cached findings."""

from kbpipe.api.presentation import presented
from kbpipe.config.data import Questions
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import read_record
from kbpipe.results.tables import write_frame, write_parts, write_spectrum


def main(job: Job) -> None:
    findings, cached = read_record(job.input["findings"])
    landmarks = read_record(job.input["landmarks"])[0]
    levels = next((read_record(path)[0] for path in job.input["levels"]), None)
    growth = [one for path in job.input["growth"] for one in read_record(path)[0]]
    parts, info = presented(findings, job.options(Questions), landmarks, levels, growth)
    parameters = cached["parameters"] | job.settings
    metadata = job.provenance(parameters=parameters, versions=cached["versions"])
    write_spectrum(job.output["spectrum"], parts["table"], info, metadata)
    for kind in ("summary", "stability"):
        write_frame(job.output[kind], kind, parts[kind], metadata)
    write_parts(job.output["answers"], parts, metadata | {"n": findings.rows.n})


if __name__ == "__main__":
    run(main)
