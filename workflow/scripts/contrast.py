"""The contrast of a dataset's levels, as a table and a figure."""

from kbpipe.pipeline.job import Job, run
from kbpipe.render.contrast import contrast_figure
from kbpipe.render.style import save, themed
from kbpipe.results.storage import read_table
from kbpipe.results.tables import split_parts, write_frame


def main(job: Job) -> None:
    table, cached = read_table(job.input["answers"], "parts")
    parts, kept = split_parts(table, cached), ("parameters", "seed", "versions")
    write_frame(job.output["table"], "contrast", parts["contrast"], {k: cached[k] for k in kept})
    with themed():
        save(contrast_figure(parts, job.settings["name"]), [job.output["pdf"], job.output["png"]])


if __name__ == "__main__":
    run(main)
