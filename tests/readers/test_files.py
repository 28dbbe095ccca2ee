"""Files as people save them, through the reader and the command line."""

import gzip

import numpy as np
import pandas as pd
import pytest
from truth import assert_relative

import kbpipe
from kbpipe import estimate_spectrum
from kbpipe.cli.main import main

VALUES = np.array([[1.5, 20.25], [-0.5, 18.0], [2.25, 19.5], [0.75, 21.0], [3.0, 17.5]])
CLEAN = "x,y,kind\n" + "".join(f"{x},{y},a\n" for x, y in VALUES)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = estimate_spectrum(VALUES).table


def saved(folder, content, name="rows.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";"),
        EUROPEAN,
        EUROPEAN.replace(";", '","').replace("\n", '"\n"').join('""')[:-2],
        EUROPEAN.replace(";", " "),
        "sep=;\n" + EUROPEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n") + ",,\n",
        "Survey of 2024\n\n" + CLEAN,
        "Survey, second part;;\n" + EUROPEAN,
        CLEAN.split("\n", 1)[1],
        CLEAN.replace("-", "−"),
    ],
)
def test_spellings_of_one_table(tmp_path, text):
    found = estimate_spectrum(saved(tmp_path, text))
    assert found.table.equals(EXPECTED)
    assert len(found.info["columns"]) == 2 and list(found.info["left_out"].values()) == ["text"]


def test_binary_formats(tmp_path):
    np.save(tmp_path / "rows.npy", VALUES)
    pd.DataFrame(VALUES, columns=["x", "y"]).to_parquet(tmp_path / "rows.parquet")
    saved(tmp_path, gzip.compress(EUROPEAN.encode()), "rows.csv.gz")
    for path in tmp_path.iterdir():
        assert estimate_spectrum(path).table.equals(EXPECTED), path


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("19.5", "oops"), r"'y', row 3 \(line 4\): 'oops'"),
        (CLEAN.replace("19.5", "NA"), r"'y' \(1\).*drop_missing"),
        (CLEAN.replace("19.5", "inf"), "row 3.*infinite"),
        (CLEAN.replace("19.5,a", "19.5,a,7"), "line 4 has 4 fields"),
        ("x;y\n1,234;5\n2,345;7\n", "set decimal"),
        (CLEAN.replace("1.5,20.25", "?,?"), r"missing.*row 1 \(line 2\)"),
        (CLEAN.replace("1.5,20.25", "*,*"), r"row 1 \(line 2\): '\*'"),
        (CLEAN.replace("x,y", "2019,2020"), "set header"),
        (CLEAN.encode("utf-16"), "set encoding"),
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("name\nann\nbob\n", "no column is numeric"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        estimate_spectrum(saved(tmp_path, content))


def test_a_numeric_header_and_dropped_rows(tmp_path):
    path = saved(tmp_path, CLEAN.replace("x,y", "2023,2024") + ",3,a\n")
    found = estimate_spectrum(path, header=True, drop_missing=True)
    assert found.table.equals(EXPECTED) and found.info["dropped_rows"] == 1


@pytest.mark.parametrize("delimiter", ";\t")
def test_decimal_commas_beside_columns_of_text(tmp_path, delimiter):
    text = "name;city;x\n" + "".join(f"a;b;{x}\n" for x in VALUES[:, 0])
    found = estimate_spectrum(saved(tmp_path, text.replace(".", ",").replace(";", delimiter)))
    assert found.table.equals(estimate_spectrum(VALUES[:, 0]).table)


@pytest.mark.parametrize("index", [None, [7, 2, 40, 3, 11]])
def test_a_row_number_gets_a_warning(tmp_path, index):
    pd.DataFrame(VALUES, index, columns=["x", "y"]).to_csv(tmp_path / "rows.csv")
    with pytest.warns(kbpipe.KbpipeWarning, match="row number"):
        estimate_spectrum(tmp_path / "rows.csv")


def test_a_column_with_units_is_not_dropped_in_silence(tmp_path):
    with pytest.warns(kbpipe.KbpipeWarning, match="'y' was left out"):
        estimate_spectrum(saved(tmp_path, CLEAN.replace(",a", " kg,a")))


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
