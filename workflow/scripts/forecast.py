"""A dataset's forecast, as a table and a figure."""

from kbpipe.pipeline.job import Job, run
from kbpipe.render.forecast import forecast_figure
from kbpipe.render.style import save, themed
from kbpipe.results.storage import read_table
from kbpipe.results.tables import split_parts, write_frame


def main(job: Job) -> None:
    table, cached = read_table(job.input["answers"], "parts")
    parts, kept = split_parts(table, cached), ("parameters", "seed", "versions")
    metadata = {key: cached[key] for key in kept} | {"guarantee": "approximate"}
    write_frame(job.output["table"], "forecast", parts["forecast"], metadata)
    with themed():
        figure = forecast_figure(parts["curves"], job.settings["name"])
        save(figure, [job.output["pdf"], job.output["png"]])


if __name__ == "__main__":
    run(main)
