"""A dataset's intervals and answers, from its cached moments."""

from kbpipe.config.data import LATE_KEYS, DataOptions
from kbpipe.inference.fit import Fit
from kbpipe.inference.moments import Moments
from kbpipe.inference.presentation import presented, write_spectrum
from kbpipe.inference.spectrum import Spectrum
from kbpipe.pipeline.job import Job, run
from kbpipe.results import split_parts, write_parts
from kbpipe.storage import read_table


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
