"""No file of the user's is lost, and no result mixes two states of its inputs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from project import ROOT, dataset, experiment
from truth import assert_relative

from kbpipe import InputError, estimate_spectrum
from kbpipe.cli.main import main
from kbpipe.pipeline.audit import Audit
from kbpipe.pipeline.memo import Memo, content_digest
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.receipts import Receipt

TABLE = "datasets/d/table.csv"
FRAME = pd.DataFrame(np.random.default_rng(0).standard_normal((300, 2)), columns=["x", "y"])


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME[:40].to_csv("rows.csv", index=False)
    return tmp_path


def put(path, text="the user's own"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def plan_of(*datasets, **keys):
    return Plan({"studies": [], "datasets": list(datasets or [dataset()]), **keys}, ROOT)


def clear(plan, name, dry=False):
    Audit(plan, Memo(), None, lambda: dry).ownership.clear_the_way([name], "logs/job.log", True)


def sign(plan, name):
    plan.receipts.write(name, Receipt("", content_digest(plan.receipts.path(name)), {}, {}, {}))


def test_a_run_in_the_users_own_folder(project):
    """With `results: .`, beside files that have the names of results which are not made."""
    folder = project.folder / "datasets" / "d"
    own = [put(folder / name) for name in ("ridge.md", "contrast.png", "table.md")]
    shutil.copy(project.folder / "rows.csv", folder / "weights.csv")
    project.configure(results=".", datasets=[dataset(path="datasets/d/weights.csv")])
    assert "table.md was not made by kbpipe" in project.run(TABLE, fails=True)
    assert not (project.folder / "logs").exists()
    own.pop().unlink()
    assert "./" not in project.run(TABLE)
    assert [path.read_text() for path in own] == ["the user's own"] * 2
    assert (folder / "weights.csv").read_bytes() == (project.folder / "rows.csv").read_bytes()


@pytest.mark.parametrize("name", ["answers.csv", "scores.parquet"])
def test_an_input_is_never_replaced_even_if_kbpipe_made_it(here, name):
    path = put(f"results/datasets/d/{name}", "x\n1\n2\n")
    plan = plan_of(dataset(path=str(path.absolute())))
    sign(plan, f"datasets/d/{name}")
    with pytest.raises(InputError, match="is an input"):
        clear(plan, f"datasets/d/{name}")
    assert not Audit(plan, Memo(), None, bool).ownership.may_delete(f"datasets/d/{name}")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.symlink_to(Path("rows.csv").absolute()), "is a link"),
        (Path.mkdir, "not made by kbpipe"),
        (lambda path: path.parent.rmdir() or path.parent.touch(), "in the way of a folder"),
    ],
)
def test_whatever_else_is_in_the_way_is_refused(here, make, message):
    Path("results/datasets/d").mkdir(parents=True)
    make(Path("results", TABLE))
    with pytest.raises(InputError, match=message):
        clear(plan_of(), TABLE)


def test_a_stray_file_of_the_command_line_vouches_for_no_other(here):
    assert main(["spectrum", "rows.csv", "--output", "results/datasets/e/spectrum.parquet"]) == 0
    for name in (TABLE, "cache/landmarks/d.parquet", "datasets/e/spectrum.parquet"):
        if not Path("results", name).exists():
            put(f"results/{name}")
        with pytest.raises(InputError, match="not made by kbpipe"):
            clear(plan_of(), name)


def test_an_edited_result_and_a_foreign_log_are_copied_first(here):
    plan, path = plan_of(), put(f"results/{TABLE}", "as made")
    sign(plan, TABLE)
    clear(plan, TABLE)
    put("results/logs/job.log")
    path.write_text("edited")
    clear(plan, TABLE, dry=True)
    plan.receipts.remove(TABLE)
    assert path.exists() and not Path("results/set_aside").exists()
    for text in ("edited", "edited", "edited again"):
        path.write_text(text)
        clear(plan, TABLE)
    kept = {own.name: own.read_text() for own in Path("results/set_aside").rglob("*.*")}
    assert kept == {
        "table.csv": "edited",
        "table.2.csv": "edited again",
        "job.log": "the user's own",
    }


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


#: Adds a part once the first shard has run. A checkout's jobs run this as sitecustomize.py.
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
    put(project.folder / "sitecustomize.py", INTRUDER)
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
    editor = "import sys\nif 'shard' in sys.argv[0]: open('own/helper.py', 'w').write('SCALE = 2')"
    put(project.folder / "sitecustomize.py", editor)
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
    found = [estimate_spectrum([1, -1], own, top=1) for own in ("narrow/k.py", "wide/k.py", both)]
    assert_relative([own.table.eigenvalue[0] for own in found], [1, 10, 11], 1e-12)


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


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"datasets": [dataset(path="long.npy", solver="dense")]}, "at most 20,000 rows"),
        ({"datasets": [dataset(path="long.csv", target="y")]}, "at most 20,000 rows"),
        ({"datasets": [dataset(rows=41)]}, "there are 40"),
        (
            {"experiments": [experiment(kernel={"name": "gaussian", "dim": 50}, sizes=[10**6])]},
            "at most 20,000 rows",
        ),
    ],
)
def test_work_past_a_limit_fails_the_dry_run(project, keys, message):
    np.save(project.folder / "long.npy", np.ones(25_000))
    put(project.folder / "long.csv", "x,y\n" + "1,2\n" * 25_000)
    assert message in project.configure(**keys).run("--dry-run", fails=True)
    assert not project.results.exists()


def test_touch_does_not_claim_to_have_worked(project):
    assert "--touch can't" in project.configure(datasets=[dataset()]).run("--touch", fails=True)


def test_a_job_of_an_ended_run_does_not_plan_anew(here):
    code = "from kbpipe.pipeline.cluster import RunRecord; RunRecord({}, is_main=False)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "has ended" in done.stderr
