"""The spectra of a dataset's subsamples, and of its levels', from which forecasts are made."""

from kbpipe.config.data import Request
from kbpipe.empirical.answers.forecast.growth import measure_growth
from kbpipe.empirical.contrast import growth_of_levels
from kbpipe.empirical.sample import read_sample
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import read_record, write_record


def main(job: Job) -> None:
    request, path = job.options(Request), job.settings["path"]
    if job.input["pilot"]:  # a sharded dataset offers a random sample of its rows
        survey, excerpts = (read_record(file)[0] for file in job.input["pilot"])
        sample = survey.fitted(request).of_chunk(excerpts.typical)
    else:
        sample = read_sample(path, request)
    findings = read_record(job.input["findings"])[0]
    growth = [measure_growth(sample, findings.moments, findings.ridge_fit)]
    for file in job.input["levels"]:
        growth += growth_of_levels(path, request, read_record(file)[0])
    write_record(job.output["growth"], growth, job.provenance())


if __name__ == "__main__":
    run(main)
