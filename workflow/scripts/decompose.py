"""A dataset's eigenvalues, score moments and leading scores."""

import warnings

from kbpipe.base.errors import KbpipeWarning
from kbpipe.config.data import DataOptions
from kbpipe.empirical.fit import fit_rows
from kbpipe.io.results import score_columns, write_parts
from kbpipe.io.storage import write_columns
from kbpipe.pipeline.job import Job, run


def main(job: Job) -> None:
    settings = job.settings
    options = DataOptions(**{k: v for k, v in settings.items() if k in DataOptions.model_fields})
    fit = fit_rows(settings["path"], options, settings["seed"])
    for message in fit.facts["warnings"]:
        warnings.warn(message, KbpipeWarning, stacklevel=1)
    metadata = job.provenance(facts=fit.facts)
    write_parts(job.outputs[0], fit.tables, metadata | {"moments": fit.moments.to_record()})
    assert fit.prepared and fit.projection
    leading = slice(settings["score_rows"])
    scores = fit.projection(fit.prepared.rows[leading])
    table = score_columns(fit.prepared.row_numbers[leading], scores)
    write_columns(job.outputs[1], "scores", table, metadata)


if __name__ == "__main__":
    run(main)
