"""Draw one figure, and save it in each format."""

from importlib import import_module

from kbpipe.pipeline.job import Job, run
from kbpipe.render.style import save, themed
from kbpipe.results.tables import Results


def main(job: Job) -> None:
    draw = getattr(import_module(job.settings["module"]), job.settings.get("function", "draw"))
    with themed():
        figure = draw(Results(job.inputs), *job.settings.get("arguments", ()))
    figure.caption = job.settings.get("caption") or figure.caption
    save(figure, job.outputs)


if __name__ == "__main__":
    run(main)
