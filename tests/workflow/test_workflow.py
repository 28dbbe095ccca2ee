"""Datasets, shards, points from a file and users' text, through real runs."""

import csv
import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from project import SINE, experiment
from shared_run import CONFIG, HEADERS, D, E
from truth import assert_covered, assert_relative

import kbpipe
from kbpipe.cli.main import main
from kbpipe.results.storage import SCHEMAS, read_table, write_table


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


def test_snakemake_report_works(copied):
    copied.run("--report", "provenance.html")
    assert "Experiment figures" in (copied.folder / "provenance.html").read_text()


def test_the_workflow_and_python_agree(finished):
    stored = kbpipe.read_result(finished.results / "datasets" / "d" / "spectrum.parquet")
    direct = kbpipe.estimate_spectrum(finished.folder / "rows.csv", columns=["x"], top=3, noise=0.5)
    pd.testing.assert_frame_equal(stored, direct.table, rtol=1e-12, atol=0, check_dtype=False)
    assert stored.attrs["info"]["formula"] == direct.info["formula"]
    for kind in ("summary", "stability"):
        expected = getattr(direct, kind)()
        stored = finished.table("d", kind, "datasets")[expected.columns]
        pd.testing.assert_frame_equal(stored, expected, rtol=1e-9, atol=0, check_dtype=False)
    rows = finished.table("d", "landmarks", "datasets").row
    assert rows.tolist() == (direct.landmarks(0.05) + 1).tolist()
    assert len(pd.read_csv(finished.results / "datasets" / E["name"] / "ridge.csv")) > 20
    assert f"Dataset {E['name']}" in (finished.results / "report.html").read_text()


def test_a_run_is_brief_and_ends_with_its_warnings_and_the_report(finished, copied):
    first, idle = finished.printed, copied.run()
    assert len(first.splitlines()) < 40 and "decompose done (2 jobs)" in first
    for project, printed in ((finished, first), (copied, idle)):
        assert printed.splitlines()[-1] == f"Report: {project.results / 'report.html'}"
        assert printed.count("d: Neighbouring rows are alike") == 1


def test_levels_are_contrasted_with_the_first(finished):
    frame = pd.read_csv(finished.folder / "rows.csv")
    first, second = (frame.x[frame.y == level].to_numpy() for level in (0, 1))
    direct = kbpipe.contrast(first, second, top=3)
    stored = finished.table("d", "contrast", "datasets")
    assert_relative(stored.ratio[stored.level == "1"], direct.table.ratio, 1e-9)
    assert "2 against 0" in (finished.results / "report.html").read_text()


def test_compare_allows_the_numerical_error_and_no_more(finished, copied, tmp_path, capsys):
    copied.configure(**CONFIG | {"datasets": [D | {"solver": "cholesky"}, E]})
    copied.run(*copied.targets("datasets/d/spectrum.parquet"))
    command = ["compare", str(finished.results), str(copied.results)]
    assert main(command) == 0, capsys.readouterr().out

    path = copied.results / "datasets" / E["name"] / "spectrum.parquet"
    table, metadata = read_table(path)
    moved = table["eigenvalue"].to_numpy() + np.array([0, 1e-10, 0])
    write_table(path, "spectrum", table.set_column(1, "eigenvalue", [moved]), metadata)
    (copied.results / "datasets" / "d" / "figure.png").unlink()
    assert main(command) == 1
    printed = capsys.readouterr().out
    assert "_e_f/spectrum.parquet: eigenvalue differs in 1 of 3 rows, first at i = 2" in printed
    assert "figure.png: only in" in printed
    assert main(["compare", str(finished.results), str(tmp_path)]) == 2


@pytest.mark.long
def test_shards_change_nothing_beyond_the_numerical_error(project):
    kernels = {
        "sine": SINE | {"terms": 40},
        "legendre": SINE | {"name": "legendre"},
        "cells": {"name": "indicator", "values": [3, 2, 1]},
    }
    shared = {"sizes": [100_000], "replicates": 1, "shard_size": 40_000, "measured_r": []}
    entries = [experiment(name, kernel=kernel, **shared) for name, kernel in kernels.items()]
    project.configure(experiments=entries).run(
        *(f"results/experiments/{name}/eigenvalues.parquet" for name in kernels)
    )
    for name, spec in kernels.items():
        kernel, table = kbpipe.make_kernel(**spec), project.table(name, "eigenvalues")
        whole = kbpipe.matrix_eigenvalues(kernel, kernel.sample(100_000))
        assert len(list((project.results / "cache" / "shards" / name).iterdir())) == 3
        assert_covered(table, whole.eigenvalue.to_numpy())
        assert (table.numerical_error < 1e-10 * table.eigenvalue).all()


@pytest.mark.long
def test_weighted_points_from_a_file(project):
    nodes, weights = np.polynomial.legendre.leggauss(12)
    pd.DataFrame({"x": nodes, "Weight": weights / 2}).to_csv(project.folder / "p.csv", index=False)
    entry = experiment(kernel=SINE | {"name": "legendre"}, points="p.csv", sizes=[12])
    project.configure(experiments=[entry]).run()
    table = project.table("a", "eigenvalues")
    assert_relative(table.eigenvalue, table.true_eigenvalue, 1e-11)
    skipped = pd.read_csv(project.results / "experiments" / "a" / "skipped.csv")
    assert "independent" in skipped.set_index("bound").reason["relative"]


def test_another_snakefile_can_use_the_workflow_as_a_module(tmp_path):
    (tmp_path / "Snakefile").write_text(
        "import kbpipe\n"
        'onsuccess: print("the parent\'s hook")\n'
        "rule mine:\n"
        '    input: "spectra/experiments/a/eigenvalues.parquet"\n'
        "    default_target: True\n"
        "module spectra:\n"
        "    snakefile: kbpipe.snakefile()\n"
        f"    config: { ({'studies': [], 'results': 'spectra', 'experiments': [experiment()]}) }\n"
        "use rule * from spectra exclude all as kb_*\n"
    )
    command = [sys.executable, "-m", "snakemake", "--cores", "2"]
    printed = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    assert "the parent's hook" in printed and "rule kb_samples:" in printed
    assert len(kbpipe.read_result(tmp_path / "spectra/experiments/a/eigenvalues.parquet")) == 48


def test_users_text_stays_text(finished):
    assert not list(finished.folder.rglob("ran"))
    tags, text, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), text.append
    parser.feed((finished.results / "report.html").read_text("utf-8"))
    assert "script" not in tags and all(header in "".join(text) for header in HEADERS)
    cells = []
    for path in finished.results.rglob("*.csv"):
        cells += [cell for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row]
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_tables_compile(finished, tmp_path):
    tables = "\n\n".join(path.read_text("utf-8") for path in finished.results.rglob("*.tex"))
    assert "script" in tables
    page = f"\\documentclass{{article}}\\begin{{document}}\n{tables}\n\\end{{document}}"
    (tmp_path / "page.tex").write_text(page, "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "page.tex"], cwd=tmp_path, check=True)
