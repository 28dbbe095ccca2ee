"""The jobs that a config stands for, and what they request."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from project import ROOT, dataset, experiment, plan_of

from kbpipe import InputError
from kbpipe.pipeline import costs, tasks
from kbpipe.pipeline.plan import FanOut, Plan

FRAME = pd.DataFrame(np.random.default_rng(0).standard_normal((300, 2)), columns=["x", "y"])


def test_files_that_trade_names_are_a_change(here):
    for arm, frame in (("control", FRAME), ("treated", 2 * FRAME)):
        Path(f"trial/arm={arm}").mkdir(parents=True)
        frame.to_parquet(f"trial/arm={arm}/part.parquet")

    def digest():
        plan = plan_of(dataset(path="trial", by="arm"))
        return plan.settings(plan.task("levels", "d"))

    before = digest()
    for old, new in (("control", "x"), ("treated", "control"), ("x", "treated")):
        os.rename(f"trial/arm={old}", f"trial/arm={new}")
    assert digest() != before


def test_a_place_for_results_that_cannot_work_is_refused(here):
    Path("data").mkdir()
    FRAME.to_parquet("data/part.parquet")
    with pytest.raises(InputError, match="would be read as data"):
        plan_of(dataset(path="data"), results="data/results")
    assert plan_of(dataset(path="data"), results="data/_results").prefix == "data/_results/"
    shutil.copytree("data", "datasets/d")
    with pytest.raises(InputError, match="would be read as data"):
        plan_of(dataset(path="datasets/d"), results=".")
    for results in ("rows.csv", "rows.csv/below"):
        with pytest.raises(InputError, match="must be a folder"):
            plan_of(results=results)


def test_an_unreadable_file_is_named(here, monkeypatch):
    def refuse(path, *_):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "open", refuse)  # root could read it whatever its mode
    with pytest.raises(InputError, match=r"can't read rows\.csv: Permission denied"):
        plan_of()


def test_planning_imports_no_numerical_library():
    code = "import sys, kbpipe.pipeline.plan; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("shape", "keys", "used"),
    [
        ((1500, 384), {}, (255, 2)),
        ((1000, 5), {"top": 100}, (883, 4)),
        ((15_000, 4), {"target": "0"}, (9202, 300)),
        ((1_900_000, 7), {}, (1345, 170)),
    ],
)
def test_a_request_follows_the_work_and_not_the_format(tmp_path, shape, keys, used):
    """`used` has the MB and seconds of such jobs in the benchmark."""
    frame = pd.DataFrame(np.zeros(shape, "i1")).rename(columns=str)
    frame.to_parquet(tmp_path / "rows.parquet")
    line = ",".join("0" * shape[1]) + "\n"
    (tmp_path / "rows.csv").write_text(",".join(frame.columns) + "\n" + line * shape[0])
    megabytes, minutes = used[0] + costs.SNAKEMAKE_MB, used[1] / 60
    for path in tmp_path.iterdir():
        entry = {"name": "d", "path": str(path), "kernel": "rbf", **keys}
        task = Plan({"datasets": [entry]}, ROOT).task("decompose", "d")
        assert megabytes <= costs.memory_request(task.megabytes, 1) <= 3 * megabytes
        assert minutes <= costs.minutes_request(task.seconds, 1) <= max(10 * minutes, 3)


def test_a_large_sweep_is_few_jobs_and_fewer_submissions():
    entries = [experiment(f"e{k}", sizes=[200], replicates=10_000) for k in range(20)]
    plan = Plan({"studies": [], "experiments": entries}, ROOT)
    gathers = [plan.task("gather", entry["name"]) for entry in entries]
    assert sum(len(FanOut(plan).batches(entry["name"])) for entry in entries) < 250
    assert len({task.group for task in gathers} - {None}) == 20


def test_a_data_folder_is_listed_once_for_all_its_entries(here, monkeypatch):
    Path("data").mkdir()
    FRAME.to_parquet("data/part.parquet")
    listed, table_files = [], tasks.table_files
    monkeypatch.setattr(tasks, "table_files", lambda path: listed.append(path) or table_files(path))
    plan_of(dataset(path="data", sweep={"top": [1, 2]}))
    assert listed.count(Path("data")) == 1
