"""Large work through the workflow: each job's time and peak memory beside what it requests."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.measure import Row, figures
from benchmarks.runs import run
from kbpipe.base.paths import HOME
from kbpipe.io.results import read_result
from kbpipe.pipeline import costs
from kbpipe.pipeline.plan import Plan

LEGENDRE = {"name": "legendre", "decay": "exponential", "rate": 1, "first": 1, "terms": 20}
SINE = {"name": "sine", "decay": "polynomial", "rate": 2, "terms": 1000}


def _configs(folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "the default config", {}
    for kernel, powers in ((LEGENDRE, (7, 8)), (SINE, (5, 6)), ({"name": "brownian"}, (6,))):
        for power in powers:
            entry = {"name": "large", "kernel": kernel, "sizes": [10**power], "replicates": 1}
            config = {"studies": [], "experiments": [entry | {"top": 20}]}
            yield f"{kernel['name']}, n = 1e{power}", config
    indicator = {"name": "indicator", "decay": "exponential", "rate": 0.05, "terms": 1000}
    entry = {"name": "large", "kernel": indicator, "sizes": [1000], "replicates": 4000}
    yield "indicator, 4,000 replicates", {"studies": [], "experiments": [entry]}
    for name, values in (
        ("flights", datasets.flights()),
        ("64 columns", datasets.gaussian(20_000, 64)),
    ):
        path = Path(folder, f"{name}.csv")
        pd.DataFrame(values).add_prefix("x").to_csv(path, index=False, float_format="%.5g")
        entry = {"name": "rows", "path": str(path), "kernel": "rbf", "top": 50}
        yield name, {"studies": [], "datasets": [entry]}


def _jobs(config: dict[str, Any]) -> Iterator[tuple[float, float, float, float]]:
    """From the logs: seconds, MB, and each as a share of the first attempt's request."""
    plan, logs = Plan(config, HOME), Path(config["results"], "logs")
    for log in logs.rglob("*.log"):
        task = plan.task(*log.relative_to(logs).with_suffix("").parts)
        [cost] = re.findall(r"in ([\d.]+) s, with a peak of (\d+) MB", log.read_text())
        seconds, megabytes = map(float, cost)
        time_share = seconds / (60 * costs.minutes_request(task.seconds, 1))
        yield seconds, megabytes, time_share, megabytes / costs.memory_request(task.megabytes, 1)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for number, (work, config) in enumerate(_configs(folder)):
            results = Path(folder, str(number))
            config["results"] = str(results)
            seconds = run(folder, config)
            jobs = np.array(list(_jobs(config)))
            _, peak, time_share, memory_share = jobs.max(axis=0)
            row = {"work": work, "jobs": len(jobs), "seconds": figures(seconds), "peak_MB": peak}
            row["of_memory_request"] = figures(memory_share, 2)
            row["of_time_request"] = figures(time_share, 2)
            if "n = " in work:
                table = read_result(results / "experiments" / "large" / "eigenvalues.parquet")
                row["stated_error"] = figures((table.numerical_error / table.eigenvalue).max(), 1)
            yield row
