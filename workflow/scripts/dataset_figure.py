"""Some of a dataset's results, each in the forms that its outputs' names ask for."""

from itertools import groupby
from pathlib import Path

from kbpipe.base.paths import names_to_show, paths_shown
from kbpipe.pipeline.job import Job, run
from kbpipe.render.slim import OF_DATASET, write_slim
from kbpipe.render.style import dataset_figure, save
from kbpipe.results.storage import read_table
from kbpipe.results.tables import split_parts, write_frame


def main(job: Job) -> None:
    table, cached = read_table(job.input["answers"], "parts")
    parts = split_parts(table, cached)
    metadata = {key: cached[key] for key in ("parameters", "seed", "versions")}
    for kind, group in groupby(map(Path, job.outputs), lambda path: path.name.partition(".")[0]):
        paths = list(group)
        stored = [path for path in paths if path.suffix == ".parquet"]
        slim = [path for path in paths if ".slim" in path.suffixes]
        for path in stored:
            write_frame(path, kind, parts[kind], metadata | {"guarantee": "approximate"})
        if slim:
            write_slim(OF_DATASET[kind](parts), slim)
        figure = dataset_figure("spectrum" if kind == "figure" else kind, parts)
        figure.caption = paths_shown(figure.caption, names_to_show(cached["parameters"]))
        save(figure, [path for path in paths if path not in stored + slim])


if __name__ == "__main__":
    run(main)
