"""Write the report."""

from kbpipe.base.files import write_text
from kbpipe.pipeline.job import Job, run
from kbpipe.render.report import report_page
from kbpipe.results.tables import Results


def main(job: Job) -> None:
    write_text(job.output["page"], report_page(Results(job.inputs), job.settings))


if __name__ == "__main__":
    run(main)
