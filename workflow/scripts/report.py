"""Write the report."""

from pathlib import Path

from kbpipe.base.files import write_text
from kbpipe.pipeline.job import Job, run
from kbpipe.pipeline.provenance import Receipts
from kbpipe.render.report import report_page
from kbpipe.results.tables import Results


def main(job: Job) -> None:
    receipts = Receipts(Path(job.output["page"]).parent.as_posix())
    used = receipts.versions_behind(map(receipts.name, job.inputs))
    write_text(job.output["page"], report_page(Results(job.inputs), job.settings, used))


if __name__ == "__main__":
    run(main)
