"""A dataset's intervals and answers, from its cached moments."""

from kbpipe.api.spectrum import Spectrum
from kbpipe.config.data import LATE_KEYS, DataOptions
from kbpipe.empirical.fit import Fit
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.presentation import presented, write_spectrum
from kbpipe.io.results import split_parts, write_parts
from kbpipe.io.storage import read_table
from kbpipe.pipeline.job import Job, run


def main(job: Job) -> None:
    table, cached = read_table(job.inputs[0], "parts")
    fit = Fit(Moments.from_record(cached["moments"]), cached["facts"], split_parts(table, cached))
    options = DataOptions(**{key: job.settings[key] for key in ("kernel", *LATE_KEYS)})
    spectrum = Spectrum(fit, job.settings["delta"], options.simultaneous, options)
    parameters = cached["parameters"] | job.settings
    metadata = job.provenance(parameters=parameters, versions=cached["versions"])
    write_spectrum(job.outputs[0], spectrum, metadata)
    write_parts(job.outputs[1], presented(spectrum, options), metadata)


if __name__ == "__main__":
    run(main)
