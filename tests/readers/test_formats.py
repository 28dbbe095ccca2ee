"""Each format and each kind of array gives the same rows."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from test_misreads import FRAME, INPUTS, X, read, said

from kbpipe import InputError
from kbpipe.config.data import Dataset

WRITERS = {
    "t.csv.bz2": lambda path: FRAME.to_csv(path, index=False),
    "t.csv.xz": lambda path: FRAME.to_csv(path, index=False),
    "t.feather": FRAME.to_feather,
    "t.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1),
    "t.npz": lambda path: np.savez_compressed(path, X=X, y=X[:, 0]),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csc_array(X)),
    "t.parquet": FRAME.set_axis(np.arange(24)[::-1] ** 2).to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_whole_and_cut_short(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    assert np.array_equal(read(path).rows, X)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=name):
        read(path)


@pytest.mark.parametrize("name", ["t.h5", "t.jsonl.gz", "t.mtx"])
def test_another_format_is_named(tmp_path, name):
    (tmp_path / name).write_text("1 2\n3 4\n")
    with pytest.raises(InputError, match="format is not read"):
        read(tmp_path / name)


def test_a_stored_index_is_named_and_can_be_chosen(tmp_path):
    FRAME.set_index("a").to_parquet(path := tmp_path / "t.parquet")
    assert "'a' was left out" in said(read(path))
    assert np.array_equal(read(path, columns=list("abc")).rows, X)


def test_a_folder_of_parquet_files(tmp_path):
    for k in range(12):
        (tmp_path / f"batch={k}").mkdir()
        FRAME[2 * k : 2 * k + 2].to_parquet(tmp_path / f"batch={k}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    found = read(Dataset(name="parts", path=tmp_path, kernel="rbf").path)
    assert np.array_equal(found.rows, X) and "'batch'" in said(found)
    FRAME.assign(d=0.5).to_parquet(tmp_path / "wider.parquet")
    with pytest.raises(InputError, match="missing in 'd'"):
        read(tmp_path)


def test_other_kinds_of_array():
    assert np.array_equal(read(X > 0).rows, X > 0)
    assert np.array_equal(read(sparse.coo_matrix(X)).rows, X)
    assert np.array_equal(read(FRAME.convert_dtypes()).rows, X)
    lists = pd.DataFrame({"e": [None, *X.tolist()]})
    assert np.array_equal(read(lists, drop_missing=True).rows, X)


@pytest.mark.parametrize("kind", ["f2", "f4", "Float32"])
def test_a_missing_mark_as_a_narrow_type_has_rounded_it(kind):
    frame = FRAME.copy()
    frame.iloc[0, 1] = -99.9
    assert read(frame.astype({"b": kind}), missing=-99.9, drop_missing=True).facts.n == 23


def test_a_float64_array_is_neither_copied_nor_written_to():
    given = X.copy()
    rows = read(given).rows
    assert np.shares_memory(rows, given) and not rows.flags.writeable and given.flags.writeable
    assert read(given, missing=X[0, 0], drop_missing=True).facts.n < 24
    assert np.array_equal(given, X)


@pytest.mark.parametrize("kind", [np.float32, np.asfortranarray, pd.DataFrame])
def test_other_numeric_data_is_copied_once(kind):
    rows = np.random.default_rng(0).standard_normal((100_000, 100))
    rows[5, 5] = np.nan
    data = kind(rows)
    tracemalloc.start()
    found = read(data, drop_missing=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * rows.nbytes
    assert np.array_equal(found.rows, np.delete(np.asarray(data), 5, axis=0))


@pytest.mark.parametrize("fault", [np.nan, np.inf, -2e100])
def test_numbers_and_text_give_the_same_error(fault):
    rows, messages = X.copy(), set()
    rows[7, 1] = fault
    for data in (rows, rows.astype(object)):
        with pytest.raises(InputError, match=r"'2'.*row 8") as caught:
            read(data)
        messages.add(str(caught.value))
    assert len(messages) == 1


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
