"""Draw one figure, and save it in each format."""

from importlib import import_module

from kbpipe.io.results import Results
from kbpipe.pipeline.job import Job, run
from kbpipe.render.style import save, themed


def main(job: Job) -> None:
    draw = import_module(job.settings["module"]).draw
    with themed():
        save(draw(Results(job.inputs), *job.settings.get("arguments", ())), job.outputs)


if __name__ == "__main__":
    run(main)
