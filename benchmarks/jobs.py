"""Whole runs of the workflow: what each job requests on a cluster, over what it was seen to use."""

import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.measure import Row, figures
from benchmarks.runs import run
from kbpipe.base.arrays import Array
from kbpipe.base.paths import HOME
from kbpipe.pipeline import costs
from kbpipe.pipeline.plan import Plan
from kbpipe.results.tables import read_result

LEGENDRE = {"name": "legendre", "decay": "exponential", "rate": 1, "first": 1, "terms": 20}
SINE = {"name": "sine", "decay": "polynomial", "rate": 2, "terms": 1000}
#: A request may be this many times the use, unless it is within the floor: MB, and minutes.
MOST_MEMORY, MEMORY_FLOOR, MOST_TIME, TIME_FLOOR = 3, 1500, 10, 15

Configs = Iterator[tuple[str, dict[str, Any]]]


def experiments() -> Configs:
    yield "the default config", {}
    for kernel, powers in ((LEGENDRE, (7, 8)), (SINE, (5, 6)), ({"name": "brownian"}, (6,))):
        for power in powers:
            entry = {"name": "large", "kernel": kernel, "sizes": [10**power], "replicates": 1}
            config = {"studies": [], "experiments": [entry | {"top": 20}]}
            yield f"{kernel['name']}, n = 1e{power}", config
    indicator = {"name": "indicator", "decay": "exponential", "rate": 0.05, "terms": 1000}
    entry = {"name": "large", "kernel": indicator, "sizes": [1000], "replicates": 4000}
    yield "indicator, 4,000 replicates", {"studies": [], "experiments": [entry]}


def _falling(rows: int, columns: int) -> Array:
    """The columns' variances fall as 1/j, as those of embeddings do."""
    return datasets.gaussian(rows, columns) / np.sqrt(np.arange(1, columns + 1))


def _gram(rows: int) -> Array:
    points = _falling(rows, 50)
    return points @ points.T


def _saved(values: Array, path: Path, keys: dict[str, Any]) -> None:
    frame = pd.DataFrame(values).add_prefix("x")
    frame = frame.assign(side=np.arange(len(frame)) % 2) if "by" in keys else frame
    writers: dict[str, Callable[[Path], Any]] = {
        ".npy": partial(np.save, arr=values),
        ".csv": partial(frame.to_csv, index=False, float_format="%.5g"),
        ".parquet": frame.to_parquet,
    }
    writers[path.suffix](path)


_SHAPES: list[tuple[int, int, str, dict[str, Any]]] = [
    (1_000, 5, "csv", {"top": 100}),
    (1_500, 384, "parquet", {}),
    (3_000, 20, "npy", {"top": 500}),
    (7_500, 384, "parquet", {}),
    (6_000, 10, "csv", {"by": "side"}),
    (6_000, 6_000, "npy", {"kernel": "precomputed"}),
    (15_000, 100, "parquet", {"target": "x0"}),
    (200_000, 4, "parquet", {"target": "x0"}),
    (20_000, 64, "csv", {"top": 50}),
    (30_000, 4, "npy", {}),
    (60_000, 384, "npy", {}),
    (100_000, 384, "csv", {"kernel": "cosine"}),
    (300_000, 384, "parquet", {"kernel": "linear", "center": True}),
    (1_900_000, 7, "parquet", {}),
    (4_000_000, 5, "parquet", {}),
]


def tables(folder: str) -> Configs:
    for rows, columns, ending, keys in _SHAPES:
        path = Path(folder, f"rows.{ending}")
        _saved(_gram(rows) if rows == columns else _falling(rows, columns), path, keys)
        entry = {"name": "rows", "path": str(path), "kernel": {"name": "rbf", "gamma": "median"}}
        told = "".join(f", {key}: {value}" for key, value in keys.items())
        yield f"{rows:,} × {columns:,} .{ending}{told}", {"studies": [], "datasets": [entry | keys]}


def measured_jobs(config: dict[str, Any]) -> pd.DataFrame:
    """From the logs. The memory in use includes that of Snakemake's processes on the node."""
    plan, logs, jobs = Plan(config, HOME), Path(config["results"], "logs"), []
    for log in logs.rglob("*.log"):
        stage, *wildcards = log.relative_to(logs).with_suffix("").parts
        task = plan.task(stage, *wildcards)
        [cost] = re.findall(r"in ([\d.]+) s, with a peak of (\d+) MB", log.read_text())
        used = float(cost[0]) / 60, float(cost[1]) + costs.SNAKEMAKE_MB
        asked = costs.minutes_request(task.seconds, 1), costs.memory_request(task.megabytes, 1)
        jobs.append((stage, *used, *asked))
    return pd.DataFrame(jobs, columns=["stage", "minutes", "MB", "minutes_asked", "MB_asked"])


def _ratios(used: pd.Series, asked: pd.Series, floor: float, most: float) -> tuple[str, bool]:
    """Their least, and their largest among the requests that pass the floor."""
    over, past = asked / used, asked > floor
    largest = f" to {over[past].max():.2g}" if past.any() else ""
    return f"{over.min():.2g}{largest}", bool(over.min() >= 1 and (over[past] <= most).all())


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        configs = (case for group in (experiments(), tables(folder)) for case in group)
        for number, (work, config) in enumerate(configs):
            results = Path(folder, str(number))
            config["results"] = str(results)
            seconds = run(folder, config, cores=2, preload=False)  # as on a cluster
            jobs = measured_jobs(config)
            memory, fits_memory = _ratios(jobs.MB, jobs.MB_asked, MEMORY_FLOOR, MOST_MEMORY)
            time, fits_time = _ratios(jobs.minutes, jobs.minutes_asked, TIME_FLOOR, MOST_TIME)
            row = {"work": work, "jobs": len(jobs), "seconds": figures(seconds)}
            row |= {"peak_MB": jobs.MB.max() - costs.SNAKEMAKE_MB, "memory": memory, "time": time}
            row["as_required"] = fits_memory and fits_time
            if "n = " in work:
                table = read_result(results / "experiments" / "large" / "eigenvalues.parquet")
                row["stated_error"] = figures((table.numerical_error / table.eigenvalue).max(), 1)
            yield row
