"""No file of the user's is lost, and no result mixes two states of its inputs."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from project import ROOT, dataset, experiment, put
from truth import assert_relative

from kbpipe import estimate_spectrum
from kbpipe.cli.main import main

TABLE = "datasets/d/table.csv"
FRAME = pd.DataFrame(np.random.default_rng(0).standard_normal((300, 2)), columns=["x", "y"])


def test_a_run_in_the_users_own_folder(project):
    """With `results: .`, beside files that have the names of results which are not made."""
    folder = project.folder / "datasets" / "d"
    users = [put(folder / name) for name in ("ridge.md", "contrast.png", "table.md")]
    shutil.copy(project.folder / "rows.csv", folder / "weights.csv")
    project.configure(results=".", datasets=[dataset(path="datasets/d/weights.csv")])
    assert "table.md was not made by kbpipe" in project.run(TABLE, fails=True)
    assert not (project.folder / "logs").exists()
    users.pop().unlink()
    assert "./" not in project.run(TABLE)
    assert [path.read_text() for path in users] == ["the user's own"] * 2
    assert (folder / "weights.csv").read_bytes() == (project.folder / "rows.csv").read_bytes()


def test_a_folder_without_receipts_runs_on_and_keeps_all_that_it_held(project):
    shutil.copytree(ROOT / "tests" / "format1", project.results)
    folder = project.results / "experiments" / "small"
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    project.configure(experiments=[experiment("small", measured_r=[])])
    project.run("results/experiments/small/eigenvalues.parquet")
    project.run("results/experiments/small/optimal.parquet")
    kept = project.results / "set_aside" / "experiments" / "small"
    assert {path.name: path.read_bytes() for path in kept.iterdir()} == before
    put(folder / "table.md")
    assert "not made by kbpipe" in project.run("--dry-run", fails=True)


def test_the_command_line_replaces_only_what_was_named_or_what_it_made(here, capsys):
    command = ["spectrum", "rows.csv", "--top", "2", "--output", "o.csv"]
    Path("o.csv").symlink_to(put("elsewhere/target.csv"))
    assert main([*command, "--summary", "o.about.csv"]) == 2
    assert main(command) == main(command) == 0
    assert Path("o.csv").is_symlink() and len(pd.read_csv("elsewhere/target.csv")) == 2
    put("o.about.csv")
    assert main(command) == 2 and "no receipt" in capsys.readouterr().err
    assert Path("o.about.csv").read_text() == "the user's own"


#: Adds a part once the first shard has run.
INTRUDER = """
import glob, os, shutil
if glob.glob("results/cache/passes/d/*.parquet") and not os.path.exists("parts/0.parquet"):
    shutil.copy("late.parquet", "parts/0.parquet")
"""


@pytest.mark.long
def test_a_part_that_arrives_during_a_run_waits_for_the_next(project):
    (project.folder / "parts").mkdir()
    FRAME.to_parquet(project.folder / "parts" / "1.parquet")
    (3 * FRAME).to_parquet(project.folder / "late.parquet")
    project.before_each_job(INTRUDER)
    project.configure(datasets=[dataset(path="parts", kernel="linear", top=1, shard_size=150)])
    alone = np.linalg.eigvalsh(FRAME.T @ FRAME / 300)[-1]
    for right in (alone, 5 * alone):
        project.run("results/datasets/d/spectrum.parquet", cores=1)
        assert (project.folder / "parts" / "0.parquet").exists()
        assert_relative(project.table("d", "spectrum", "datasets").eigenvalue, [right], 1e-9)


@pytest.mark.long
def test_a_helper_that_changes_between_two_jobs_stops_the_run(project):
    put(project.folder / "own" / "helper.py", "SCALE = 1")
    code = "import helper\ndef kernel(x, y): return helper.SCALE * x @ y.T"
    put(project.folder / "own" / "k.py", code)
    project.before_each_job("open('own/helper.py', 'w').write('SCALE = 2')", "shard")
    FRAME.to_csv(project.folder / "rows.csv", index=False)
    project.configure(datasets=[dataset(kernel="own/k.py", top=1, shard_size=150)])
    output = project.run("results/datasets/d/spectrum.parquet", cores=1, fails=True)
    assert "changed after this run began" in output


OWN_PATH = "import os, sys\nsys.path.insert(0, os.path.abspath(os.path.dirname(__file__)))\n"
PICKLED = "import pickle\nassert pickle.loads(b'chelper\\nSCALE\\n.') == {scale}\n"


@pytest.mark.parametrize("place", ["import helper\n", "", OWN_PATH, PICKLED])
def test_each_kernel_gets_the_helper_beside_it(here, monkeypatch, place):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, scale in (("narrow", 1), ("wide", 10)):
        put(f"{name}/inner/value.py", f"SCALE = {scale}")
        put(f"{name}/helper.py", "import json, inner.value\nfrom inner.value import SCALE")
        put(f"{name}/json.py", "raise SystemExit")
        code = "def kernel(x, y):\n    import helper\n    return helper.SCALE * x @ y.T"
        put(f"{name}/k.py", place.format(scale=scale) + code)
    both = {"name": "sum", "parts": ["narrow/k.py", "wide/k.py"]}
    spectra = [estimate_spectrum([1, -1], k, top=1) for k in ("narrow/k.py", "wide/k.py", both)]
    assert_relative([spectrum.table.eigenvalue[0] for spectrum in spectra], [1, 10, 11], 1e-12)


def test_touch_does_not_claim_to_have_worked(project):
    assert "--touch can't" in project.configure(datasets=[dataset()]).run("--touch", fails=True)


def test_work_past_a_limit_fails_the_dry_run(project):
    output = project.configure(datasets=[dataset(rows=41)]).run("--dry-run", fails=True)
    assert re.match("Error in the config: .*there are 40", output.strip().splitlines()[-1])
    assert "Traceback" not in output and not project.results.exists()
