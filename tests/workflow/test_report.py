"""What the report opens with, how a verdict is worded, and what it says of its origin."""

import hashlib
import html
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
import yaml
from project import REFERENCE, ROOT, dataset, put

import kbpipe
from kbpipe.api.estimate import request_from
from kbpipe.api.presentation import presented
from kbpipe.cli.main import main
from kbpipe.empirical.fit import completed, fit
from kbpipe.empirical.sample import read_sample
from kbpipe.pipeline.plan import Plan
from kbpipe.render.report import Headline, headline, report_page
from kbpipe.results.tables import Results, write_parts
from kbpipe.studies.sweeps import dataset_table
from kbpipe.studies.verdicts import Claim, claims_table


@pytest.mark.parametrize(
    ("study", "claim", "own"),
    [("paper", "slip_cut", False), ("data", "ties", True), ("rkhs", "dimension_limits", True)],
)
def test_a_refuted_source_is_told_from_a_failure_of_kbpipe(study, claim, own, tmp_path):
    settings = Plan({"studies": [study]}, ROOT).task("report").settings
    settings["studies"][0] |= {"figures": {}, "tables": {}, "datasets": []}
    path = tmp_path / study / "claims.parquet"
    table = claims_table(study, [Claim(claim, "Section 1", "It is so", "off by 42", "0", False)])
    write_parts(path, {"claims": table}, {})
    opening, rest = report_page(Results([path]), settings).split("<nav>")
    assert "off by 42" in opening and ">not reproduced: " in rest
    assert ("kbpipe failed" in opening) == ('<td class="failed">' in rest) == own
    assert ("refutes" in opening) == ('<td class="refuted">' in rest) == (not own)


def test_the_studies_name_only_claims_that_exist():
    verdicts = pd.read_csv(REFERENCE / "verdicts.csv")
    for name, study in Plan({}, ROOT).all_studies.items():
        assert {*study.findings, *study.own_claims} <= set(verdicts.id[verdicts.study == name])


def test_an_experiments_headline_has_the_smallest_real_bound_at_the_largest_size():
    rows = [
        (10, 1, "chernoff", 0.01),
        (99, 2, "chernoff", 0.02),
        (99, 1, "theorem1", 0.03),
        (99, 1, "hoeffding", 0.04),
        (99, 1, "chernoff", 0.6),
        (99, 1, "relative", 0.5),
    ]
    curves = pd.DataFrame(rows, columns=["n", "i", "bound", "error_bound"])
    curves = curves.assign(true_eigenvalue=1.0, observed_error=0.2, miss_rate=0.0)
    assert headline(curves) == Headline(99, 1, 1.0, 0.2, "relative", 0.5, 0.0)


@pytest.mark.long
def test_the_report_says_what_it_was_made_from_and_names_no_absolute_path(
    project, tmp_path_factory
):
    private = tmp_path_factory.mktemp("secret place")
    penguins = pd.read_csv(ROOT / "kbpipe" / "data" / "penguins.csv")
    for folder, rows in (("east", penguins[::3]), ("west", penguins[1::3])):
        put(private / folder / "rows.csv", rows.to_csv(index=False))
    kernel = put(private / "own.py", "def kernel(x, y): return (1 + x @ y.T / 9) ** 2")
    keys = {"categorical": ["island", "sex"], "target": "species", "drop_missing": True}
    keys |= {"standardize": True, "center": True, "path": str(private / "east" / "rows.csv")}
    paths = [keys["path"], str(private / "west" / "rows.csv")]
    entries = [
        dataset("one", kernel=str(kernel), **keys),
        dataset("two", sweep={"path": paths}, **keys),
    ]
    project.configure(seed=3, datasets=entries).run("results/report.html")

    page = html.unescape((project.results / "report.html").read_text())
    assert "secret place" not in page and str(project.folder) not in page
    assert set(re.findall(r"two\.path-([a-z.]+)_", page)) == {"rows.csv"}
    config, digests = re.findall(r"<pre>(.*?)</pre>", page, re.S)
    checked = subprocess.run(
        ["sha256sum", "-c"], input=digests, cwd=private, text=True, capture_output=True
    )
    assert checked.returncode == 0 and checked.stdout.count("OK") == 3
    repeated = yaml.safe_load(config)
    assert repeated["seed"] == 3
    assert repeated["datasets"][0] == entries[0] | {"kernel": "own.py", "path": "east/rows.csv"}
    assert f"numpy {np.__version__}" in page and f"kbpipe {kbpipe.__version__}" in page
    for topic in ("Components to read or plot", "Components for a model", "Component 1"):
        assert f"<strong>{topic}.</strong>" in page
    for published in project.results.glob("**/*"):
        if published.name.endswith((".caption.txt", ".slim.csv", ".slim.tex")):
            assert "secret" not in published.read_text(), published


def test_a_sweep_tells_widths_apart_by_their_paired_errors(tmp_path):
    rows, noise = np.random.default_rng(0).standard_normal((2, 150))
    frame = pd.DataFrame({"x": rows, "y": np.sin(3 * rows) + 0.3 * noise})
    points = {"wide": (1e-5, None), "good": (1, None), "near": (1.1, None), "few": (1e-5, 60)}
    for name, (gamma, size) in points.items():
        request = request_from("rbf", {"gamma": gamma}, target="y", rows=size, top=3)
        parts = presented(completed(*fit(read_sample(frame, request))), request, "none", None)[0]
        write_parts(tmp_path / name / "answers.parquet", parts, {"n": size or 150})
    results = Results(tmp_path.glob("*/answers.parquet"))
    table = dataset_table(results, {name: {"gamma": at[0]} for name, at in points.items()})
    table = table.drop_duplicates("entry").set_index("entry")
    assert table.like_best.to_dict() == {"wide": False, "good": True, "near": True, "few": True}
    best = table.leave_one_out[["good", "near"]].min()
    np.testing.assert_allclose(table.behind_best.wide, table.leave_one_out.wide - best)
    paired = table.behind_best_standard_error[["good", "near"]].max()
    assert 0 < paired < table.leave_one_out_standard_error.good / 3


def test_the_command_names_the_parts_of_a_folder_from_that_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "secret" / "parts").mkdir(parents=True)
    rows = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])
    rows.assign(kind=["x", "y"] * 20).to_parquet(folder / "one.parquet")
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    outputs = [
        "--report",
        "r.html",
        "--scores",
        "s.png",
        "--loadings",
        "l.csv",
        "--slim",
        "t.tex",
        "--top",
        "2",
    ]
    assert main(["spectrum", f"{folder}/", "--categorical", "kind", *outputs]) == 0
    page = (tmp_path / "out" / "r.html").read_text()
    digest = hashlib.sha256((folder / "one.parquet").read_bytes()).hexdigest()
    assert f"{digest}  parts/one.parquet" in page and "secret" not in page
    assert pd.read_csv("l.csv").column.tolist()[:4] == ["a", "b", "kind=x", "kind=y"]
    assert "plane" in (tmp_path / "out" / "s.caption.txt").read_text()
