"""What the workflow itself costs, beside the released version."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Row, figures
from benchmarks.runs import run
from kbpipe.base.paths import HOME

RELEASED = "d1c9b86"


def _row(folder: str, work: str, config: dict[str, Any], **options: Any) -> Row:
    """The processor's time is that of all the run's processes."""
    before, seconds = os.times(), run(folder, config, **options)
    after, jobs = os.times(), len(list(Path(folder).glob("results/logs/**/*.log")))
    used = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return {"work": work, "jobs": jobs, "seconds": figures(seconds), "processor": figures(used)}


def _small_datasets(folder: str) -> dict[str, Any]:
    entries = []
    for k in range(10):
        path, values = Path(folder, f"d{k}.csv"), np.random.default_rng(k).standard_normal((300, 4))
        np.savetxt(path, values, delimiter=",", header="a,b,c,d", comments="")
        entries.append({"name": path.stem, "path": str(path), "kernel": "rbf", "center": True})
    return {"studies": [], "datasets": entries}


def _checked_out(folder: str, commit: str) -> str:
    """The Snakefile of a fresh clone, so that no version has bytecode from earlier work."""
    clone = Path(folder, commit)
    subprocess.run(["git", "clone", "--quiet", str(HOME), str(clone)], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
    return str(clone / "Snakefile")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        today, released = _checked_out(folder, "HEAD"), _checked_out(folder, RELEASED)
        small, fresh = _small_datasets(folder), partial(tempfile.mkdtemp, dir=folder)
        yield _row(fresh(), "ten small datasets", small, workflow=today, cores=2)
        yield _row(
            fresh(), "the same, not preloaded", small, workflow=today, cores=2, preload=False
        )
        yield _row(fresh(), "the same, released", small, workflow=released, cores=2)
        yield _row(fresh(), "the default run, released", {}, workflow=released)
        yield _row(folder, "the default run", {}, workflow=today)
        # A rule without any input would run, and so take longer.
        Path(folder, "empty.smk").write_text('rule all:\n    input: "empty.smk"\n')
        for work, workflow in (("with nothing to do", today), ("an empty Snakefile", "empty.smk")):
            least = min(run(folder, {}, workflow=workflow) for _ in range(7))
            yield {"work": work, "seconds": figures(least)}
        sine = {"name": "sine", "decay": "exponential", "rate": 1, "terms": 100}
        entry = {"kernel": sine, "sizes": [200], "replicates": 10_000}
        sweep = {"studies": [], "experiments": [{"name": f"e{k}", **entry} for k in range(20)]}
        planning = run(folder, sweep, "--dry-run")
        yield {"work": "planning 20 × 10,000 replicates", "seconds": figures(planning)}
