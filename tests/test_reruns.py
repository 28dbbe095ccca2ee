"""Only what changed reruns, shown through real Snakemake runs."""

import ast
import json

import pandas as pd
import pyarrow.parquet as pq
import pytest
from project import ROOT, SINE, Project, experiment, rules

from kbpipe.io.schemas import SCHEMAS
from kbpipe.pipeline.digest import module_file, source_files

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


def test_a_decay_rate_reruns_its_experiment_from_the_eigenvalues(project):
    jobs = project.configure(experiments=[A | {"kernel": SINE | {"rate": 2}}, B]).jobs_of_run()
    assert rules(jobs) == {"eigenvalues", "measure", "gather", "bounds"} | AFTER_BOUNDS
    assert {job.split("/")[1] for job in jobs - {"report"}} == {"a"}


def test_an_added_size_and_experiment_run_only_the_new_work(project):
    added = experiment("c", kernel={"name": "abstract", "values": [0.5], "diagonal_bound": 1})
    jobs = project.configure(experiments=[A | {"sizes": [20, 30]}, B, added]).jobs_of_run()
    assert all("/n30_" in job for job in jobs if job.count("/") == 2)
    assert not [job for job in jobs if job.split("/")[1:2] == ["b"]]
    assert set(project.table("a", "eigenvalues").n) == {20, 30}
    assert "optimal/c" in jobs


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


def test_results_do_not_depend_on_cores_or_batches(finished, tmp_path):
    other = Project.fresh(tmp_path / "project")
    other.configure(experiments=[A | {"batch_size": 3}, B]).run(cores=1)
    for entry in "ab":
        for kind in ("eigenvalues", "measured", "bounds", "optimal", "tails"):
            assert other.table(entry, kind).equals(finished.table(entry, kind))


def test_snakemake_report_works(project):
    project.run("--report", "provenance.html")
    assert "Experiment figures" in (project.folder / "provenance.html").read_text()


def test_the_digest_follows_every_import():
    for path in [*ROOT.glob("kbpipe/**/*.py"), *ROOT.glob("workflow/scripts/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, path
                if node.module.startswith("kbpipe"):
                    names = [node.module, *(f"{node.module}.{a.name}" for a in node.names)]
                    files = {module_file(name) for name in names} & set(ROOT.glob("kbpipe/**/*.py"))
                    assert files and files <= source_files(path), (path, node.module)
