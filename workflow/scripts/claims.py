"""Judge the claims of a built-in study."""

from importlib import import_module

from kbpipe.pipeline.job import Job, run
from kbpipe.results.tables import Results, write_parts
from kbpipe.studies.verdicts import claims_table


def main(job: Job) -> None:
    claims = import_module(job.settings["module"]).claims(Results(job.inputs))
    table = claims_table(job.settings["study"], claims)
    write_parts(job.output["claims"], {"claims": table}, job.provenance())


if __name__ == "__main__":
    run(main)
