"""Only what changed reruns, shown through real Snakemake runs."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from diagram import diagram
from project import ROOT, SINE, Project, experiment, rules

from kbpipe.pipeline.digest import Digests
from kbpipe.pipeline.memo import Memo
from kbpipe.results.schemas import SCHEMAS

INDICATOR = {"name": "indicator", "values": [2, 1, 1]}
A, B = experiment("a", batch_size=2), experiment("b", kernel=INDICATOR)
AFTER_BOUNDS = {"optimal", "summary", "experiment_figure", "experiment_table", "report"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project.fresh(tmp_path_factory.mktemp("finished") / "project")
    project.configure(experiments=[A, B]).run(cores=8)
    return project


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "project")


def test_result_files_keep_the_contract(finished):
    folder = finished.results / "experiments" / "a"
    for kind in ("eigenvalues", "measured", "bounds", "optimal", "tails"):
        table = pq.read_table(folder / f"{kind}.parquet")
        assert table.column_names == SCHEMAS[kind].names
        assert table.num_rows > 0
        metadata = json.loads(table.schema.metadata[b"kbpipe"])
        assert metadata["format_version"] == 1
        assert metadata["parameters"]["kernel"] == SINE
        assert {"kbpipe", "numpy", "pyarrow"} <= set(metadata["versions"])
    assert pd.read_csv(folder / "skipped.csv").bound.tolist() == ["indicator"]
    for name in ("figure.pdf", "figure.png", "table.csv", "table.md", "table.tex"):
        assert (folder / name).stat().st_size > 0


def test_touching_every_file_reruns_nothing(project):
    assert project.jobs_of_run() == set()
    for path in sorted(project.folder.rglob("*"), reverse=True):
        if path.is_file() and ".snakemake" not in path.parts:
            path.touch()
    assert project.jobs_of_run() == set()


def test_delta_reruns_the_bounds_onward(project):
    jobs = project.configure(experiments=[A, B], delta="1e-8").jobs_of_run()
    assert rules(jobs) == {"bounds"} | AFTER_BOUNDS
    assert set(project.table("a", "optimal").delta) == {1e-8}


@pytest.mark.long
def test_a_decay_rate_reruns_its_experiment_from_the_eigenvalues(project):
    jobs = project.configure(experiments=[A | {"kernel": SINE | {"rate": 2}}, B]).jobs_of_run()
    assert rules(jobs) == {"eigenvalues", "measure", "gather", "bounds"} | AFTER_BOUNDS
    assert {job.split("/")[1] for job in jobs - {"report"}} == {"a"}


@pytest.mark.long
def test_an_added_size_and_experiment_run_only_the_new_work(project):
    added = experiment("c", kernel={"name": "abstract", "values": [0.5], "diagonal_bound": 1})
    jobs = project.configure(experiments=[A | {"sizes": [20, 30]}, B, added]).jobs_of_run()
    assert all("/n30_" in job for job in jobs if job.count("/") == 2)
    assert not [job for job in jobs if job.split("/")[1:2] == ["b"]]
    assert set(project.table("a", "eigenvalues").n) == {20, 30}
    assert "optimal/c" in jobs


@pytest.mark.long
def test_more_replicates_add_batches_and_keep_values(project):
    before = project.table("a", "eigenvalues")
    jobs = project.configure(experiments=[A | {"replicates": 6}, B]).jobs_of_run()
    assert {job.split("/")[2] for job in jobs if job.count("/") == 2} == {"n20_replicates4-6"}
    assert project.table("a", "eigenvalues").query("replicate < 4").equals(before)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("render/style.py", {"experiment_figure", "report"}),
        ("known/solvers/graded.py", {"eigenvalues", "gather"} | AFTER_BOUNDS - {"optimal"}),
        ("known/bounds/paper.py", {"bounds"} | AFTER_BOUNDS),
    ],
)
def test_edited_code_reruns_its_stage_and_what_follows(project, source, expected):
    project.edit(f"kbpipe/{source}")
    assert rules(project.jobs_of_run()) == expected


@pytest.mark.long
def test_results_do_not_depend_on_cores_or_batches(finished, tmp_path):
    other = Project.fresh(tmp_path / "project")
    other.configure(experiments=[A | {"batch_size": 3}, B]).run(cores=1)
    for entry in "ab":
        for kind in ("eigenvalues", "measured", "bounds", "optimal", "tails"):
            assert other.table(entry, kind).equals(finished.table(entry, kind))


def test_snakemake_report_works(project):
    project.run("--report", "provenance.html")
    assert "Experiment figures" in (project.folder / "provenance.html").read_text()


def loaded_by(code):
    listing = """
import sys
for name, module in sys.modules.items():
    if name.startswith("kbpipe."):
        print(module.__file__)
"""
    printed = subprocess.run(
        [sys.executable, "-c", code + listing], capture_output=True, text=True, check=True
    )
    return {path for path in map(Path, printed.stdout.splitlines()) if path.stem != "__init__"}


def test_the_digest_has_what_is_loaded_by_name_and_not_the_lecture_notes():
    digests, scripts = Digests(Memo()), ROOT / "workflow" / "scripts"
    fitting = digests.source_files(scripts / "decompose.py")
    code = "from kbpipe.empirical.fit import Request, fit_rows\n"
    assert loaded_by(code + "fit_rows([1, 2, 4], Request(kernel='matern'))") <= fitting
    assert not [path for path in fitting if path.parent.name in ("rkhs", "render")]
    code = "from kbpipe.known.bounds.evaluation import Evaluation"
    assert loaded_by(code) <= digests.source_files(scripts / "bounds.py")


def test_packages_hold_no_code_for_the_digest_to_miss():
    for path in ROOT.glob("kbpipe/*/**/__init__.py"):
        assert len(ast.parse(path.read_text()).body) == 1, path


def test_the_diagram_shows_the_workflow():
    assert diagram() in (ROOT / "docs" / "architecture.md").read_text()
