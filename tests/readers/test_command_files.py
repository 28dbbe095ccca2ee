"""The files that the command reads and writes."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from reading import CLEAN, INPUTS, VALUES, saved
from truth import assert_relative

import kbpipe
from kbpipe import estimate_spectrum
from kbpipe.cli.main import main

EXPECTED = estimate_spectrum(VALUES).table


def test_the_command_prints_and_writes_the_same_table(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, CLEAN)
    outputs = "--output t.csv --output t.parquet --plot t.png --scores s.csv"
    assert main(f"spectrum rows.csv --kernel rbf --gamma 0.5 --top 9 {outputs}".split()) == 0
    printed = capsys.readouterr().out
    for fact in ("gamma = 0.5", "divided by n", "not centred", "kind (text)", "time series"):
        assert fact in printed and fact in (tmp_path / "t.about.csv").read_text()
    assert_relative(pd.read_csv("t.csv").eigenvalue, EXPECTED.eigenvalue, 1e-13)
    assert kbpipe.read_result("t.parquet").upper.equals(EXPECTED.upper)
    assert pd.read_csv("s.csv").shape == (5, 6)
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "no such file"),
        ("rows.csv --output rows.csv", "would overwrite an input"),
        ("rows.csv --output t.xlsx", "must be a file ending in"),
        ("rows.csv --top 0", "top"),
        ("rows.csv --columns x,z", "unknown column 'z'"),
    ],
)
def test_the_command_refuses_without_a_traceback(tmp_path, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    path = saved(tmp_path, CLEAN)
    assert main(["spectrum", *arguments.split()]) == 2
    assert message in capsys.readouterr().err and path.read_text() == CLEAN


def test_an_ascii_locale_and_a_closed_pipe(tmp_path):
    command = [sys.executable, "-m", "kbpipe", "spectrum", INPUTS / "currency.csv"]
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*command, "--output", tmp_path / "t.md"], stdout=writer, stderr=-1, env=ascii_only
    )
    os.close(writer)
    assert done.returncode == 0 and (tmp_path / "t.md").exists()
    assert {line.split(b":")[0] for line in done.stderr.splitlines()} == {b"warning"}
