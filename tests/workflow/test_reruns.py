"""Only what changed reruns, shown on copies of the shared run."""

import json
import os
import random
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from project import SINE, Project, dataset, experiment, rules
from shared_run import BOUND, CONFIG, A, B, D, E

import kbpipe
from kbpipe.pipeline.provenance import Receipts

AFTER_BOUNDS = {"optimal", "summary", "experiment_figure", "experiment_table", "report"}
AFTER_INTERVALS = {"dataset_figure", "dataset_table", "target_table", "contrast", "report"}
AFTER_INTERVALS |= {"loadings", "prediction"}


def entries(jobs):
    return {job.split("/")[1] for job in jobs - {"report"}}


def with_experiments(project, *experiments):
    return project.configure(**CONFIG | {"experiments": list(experiments)})


def test_the_times_of_files_decide_nothing(copied):
    """They are in any order, and some lie ahead, as in a copy from another time zone."""
    shutil.rmtree(copied.folder / ".snakemake")
    shuffled = random.Random(0)
    for path in sorted(copied.folder.rglob("*")):
        os.utime(path, (time.time() + shuffled.uniform(-1000, 1000),) * 2)
    os.utime(copied.results / "cache" / "direct" / "a.parquet", (time.time() + 1000,) * 2)
    times = {path: path.stat().st_mtime_ns for path in copied.results.rglob("*.parquet")}
    assert copied.jobs_of_run() == set()
    assert times == {path: path.stat().st_mtime_ns for path in times}

    jobs = copied.jobs_of_run(*copied.targets("experiments/a/table.csv"), "--forcerun", "optimal")
    assert jobs == {"optimal/a", "summary/a", "experiment_table/a"}


def test_a_deleted_cache_and_another_numpy_rerun_nothing(copied):
    shutil.rmtree(copied.results / "cache")
    receipt = copied.results / "records" / "datasets" / "d" / "spectrum.parquet.json"
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"versions": {"numpy": "1.0"}}))
    output = copied.run(*copied.targets("datasets/d/table.csv", "experiments/a/table.csv"))
    assert "made with numpy 1.0" in output and "Nothing to be done" in output
    assert "report.html" not in output  # it exists, but this run doesn't know if it is current
    versions = Receipts(str(copied.results)).versions_behind(["datasets/d/spectrum.parquet"])
    assert versions["numpy"] == {"1.0", np.__version__}


def test_delta_reruns_the_bounds_and_the_intervals_onward(copied):
    jobs = copied.configure(**CONFIG, delta="1e-8").jobs_of_dry_run()
    assert rules(jobs) == {"bounds", "intervals"} | AFTER_BOUNDS | AFTER_INTERVALS
    copied.run(*copied.targets("experiments/a/optimal.parquet"))
    assert set(copied.table("a", "optimal").delta) == {1e-8}


def test_a_changed_file_reruns_only_its_entry(copied):
    """Four entries, with new data, a damaged result, an edit that a plug-in imports, and none."""
    with (copied.folder / D["path"]).open("a") as file:
        file.write("1.5,2\n")
    (copied.results / "experiments" / "a" / "tails.parquet").write_bytes(b"damaged")
    copied.edit("own/helper.py")
    jobs = copied.jobs_of_dry_run()
    assert entries(jobs) == {"a", "d", E["name"]}
    assert {"decompose/d", f"decompose/{E['name']}", f"landmarks/{E['name']}"} <= jobs
    assert rules(job for job in jobs if entries({job}) <= {"a"}) == AFTER_BOUNDS


def test_a_module_loaded_by_name_or_lazily_reruns_only_the_jobs_that_loaded_it(copied):
    """`shared_run.IMPORTS` says which script reaches each module, and how."""
    for module in ("by_name", "lazy", "unused"):
        copied.edit(f"kbpipe/{module}.py")
    targets = ["experiments/a/table.csv", "datasets/d/spectrum.parquet"]
    jobs = copied.jobs_of_run(*copied.targets(*targets))
    assert jobs == {"bounds/a", "gather/a", "optimal/a", "summary/a", "experiment_table/a"}


def test_edited_code_for_figures_reruns_no_numbers(copied):
    copied.edit("kbpipe/render/spectrum.py")
    copied.edit("kbpipe/render/experiment.py")
    jobs = copied.jobs_of_dry_run()
    assert rules(jobs) == {"dataset_figure", "experiment_figure", "report"}


def test_an_edited_bound_and_an_edited_solver_rerun_their_stages_onward(copied):
    copied.edit("kbpipe/known/bounds/paper.py")
    copied.edit("kbpipe/empirical/solvers/dense.py")
    stages = rules(copied.jobs_of_dry_run()) - {"landmarks", "levels"}
    assert stages == {"bounds", "decompose", "intervals"} | AFTER_BOUNDS | AFTER_INTERVALS


def test_a_folder_holds_only_what_the_settings_make(copied):
    folder = copied.results / "datasets" / E["name"]
    before = {path.stem for path in folder.iterdir()}
    (folder / "notes.txt").write_text("the user's own")
    copied.configure(**CONFIG | {"datasets": [E | {"target": None}]})
    copied.run(*copied.targets(f"datasets/{E['name']}/spectrum.parquet"))
    gone = {"ridge", "weights", "components", "prediction", "prediction.caption"}
    assert {path.stem for path in folder.iterdir()} ^ before == {"notes", *gone}


@pytest.mark.long
def test_an_edited_interval_reruns_the_jobs_that_loaded_it(copied):
    copied.edit("kbpipe/empirical/intervals/chernoff.py")
    jobs = copied.jobs_of_run()
    assert {"intervals"} | AFTER_INTERVALS <= rules(jobs) and entries(jobs) == {"d", E["name"]}
    assert copied.jobs_of_run() == set()


@pytest.mark.long
def test_a_decay_rate_reruns_its_experiment_from_the_eigenvalues(copied):
    jobs = with_experiments(copied, A | {"kernel": SINE | {"rate": 2}}, B).jobs_of_run()
    assert rules(jobs) == {"eigenvalues", "measure", "gather", "bounds"} | AFTER_BOUNDS
    assert entries(jobs) == {"a"}


@pytest.mark.long
def test_an_added_size_and_experiment_run_only_the_new_work(copied):
    added = experiment("c", kernel={"name": "abstract", "values": [0.5], "diagonal_bound": 1})
    jobs = with_experiments(copied, A | {"sizes": [20, 30]}, B, added).jobs_of_run()
    assert all("/n30_" in job for job in jobs if job.count("/") == 2)
    assert not entries(jobs) & {B["name"], D["name"], E["name"]}
    assert set(copied.table("a", "eigenvalues").n) == {20, 30}
    assert "optimal/c" in jobs


@pytest.mark.long
def test_more_replicates_add_batches_and_keep_values(copied):
    before = copied.table("a", "eigenvalues")
    jobs = with_experiments(copied, A | {"replicates": 6}, B).jobs_of_run()
    assert {job.split("/")[2] for job in jobs if job.count("/") == 2} == {"n20_replicates4-6"}
    assert copied.table("a", "eigenvalues").query("replicate < 4").equals(before)


@pytest.mark.long
def test_results_do_not_depend_on_cores_or_batches(finished, tmp_path):
    other = Project.fresh(tmp_path / "project")
    shutil.copy(finished.folder / BOUND, other.folder)
    other.configure(experiments=[A | {"batch_size": 3}, B]).run(cores=1)
    for entry in (A["name"], B["name"]):
        for kind in ("eigenvalues", "measured", "bounds", "optimal", "tails"):
            assert other.table(entry, kind).equals(finished.table(entry, kind))


@pytest.mark.long
def test_a_checkpoint_loses_no_job_that_waits_for_another(project):
    """Snakemake decides anew what must run each time that a round of shards has been merged."""
    np.save(project.folder / "rows.npy", np.random.default_rng(0).random((300, 2)))
    project.configure(experiments=[A], datasets=[dataset(path="rows.npy", shard_size=150)])
    targets = project.targets("datasets/d/table.csv", "experiments/a/table.csv")
    first = project.jobs_of_run(*targets)
    assert project.jobs_of_run(*targets) == set()
    jobs = project.jobs_of_run(*targets, "--forcerun", "pilot", "samples", "bounds")
    assert first - {"merged/d"} <= jobs  # which is current if the merge wrote the same bytes
    assert project.jobs_of_run(*targets) == set()
    shutil.rmtree(project.results / "cache" / "pilots")
    (project.results / "cache" / "passes" / "d" / "round1_shard0.parquet").write_bytes(b"lost")
    assert {"pilot", "merge", "dataset_table"} <= rules(project.jobs_of_run(*targets))
    assert project.jobs_of_run(*targets) == set()


@pytest.mark.long
def test_forecasts_reach_every_kind_of_dataset_and_other_sizes_solve_nothing(tmp_path):
    project, generator = Project.fresh(tmp_path / "project"), np.random.default_rng(0)
    frame = pd.DataFrame(generator.standard_normal((400, 6)), columns=list("abcdef"))
    frame.to_parquet(project.folder / "plain.parquet")
    frame.assign(kind=["x"] * 300 + ["y"] * 100).to_csv(project.folder / "kinds.csv", index=False)

    def configured(sizes):
        shared = {"kernel": "linear", "path": "plain.parquet", "forecast": sizes}
        swept = {"kernel": "rbf", "target": "a", "sweep": {"kernel.gamma": [0.1, 1]}}
        levels = {"kernel": "rbf", "path": "kinds.csv", "by": "kind"}
        entries = {"whole": {}, "sharded": {"shard_size": 200}, "swept": swept, "levels": levels}
        return project.configure(
            datasets=[dataset(name, **shared | keys) for name, keys in entries.items()]
        )

    configured([4000, float("inf")]).run()
    whole, sharded = (project.table(name, "forecast", "datasets") for name in ("whole", "sharded"))
    expected = kbpipe.estimate_spectrum(frame, "linear", top=3).forecast([4000, np.inf])
    np.testing.assert_allclose(whole.estimate, expected.estimate, rtol=1e-6)
    np.testing.assert_allclose(sharded.estimate, expected.estimate, rtol=0.01)
    points = project.table("swept", "table", "sweeps")
    assert (points.forecast_rows == 4000).all() and (points.vendi_forecast > points.vendi).all()
    assert points.prediction_error_forecast_upper.notna().all()
    page = (project.results / "report.html").read_text()
    assert page.count('alt="The forecast') == 3
    assert "at 100 rows each" in page and "at 4,000 rows each" in page

    after = {"intervals", "forecast", "sweep", "sweep_figure"} | AFTER_INTERVALS
    assert rules(configured([900]).jobs_of_dry_run()) == after
    assert rules(configured(None).jobs_of_run()) == after - {"forecast"}
    assert not list(project.results.glob("datasets/*/forecast.*"))
