import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from project import ROOT
from truth import assert_relative

import kbpipe
from kbpipe.base.arrays import columns
from kbpipe.base.files import atomic
from kbpipe.results.storage import (
    LATER_COLUMNS,
    SCHEMAS,
    read_columns,
    read_record,
    write_columns,
    write_record,
)
from kbpipe.results.tables import read_parts, write_parts

STORED = ROOT / "tests" / "format1"
TAILS = columns(n=5, bound="é", delta=0.1, q=np.arange(500), error_bound=np.linspace(0, 1, 500))


@pytest.mark.parametrize("path", sorted(STORED.rglob("*.parquet")), ids=lambda path: path.stem)
def test_format_version_1_opens_whole(path):
    frame = kbpipe.read_result(path)
    assert frame.attrs["format_version"] == 1
    assert list(frame.columns) == SCHEMAS[path.stem].names
    stored = pd.read_parquet(path)
    assert len(stored) and frame[stored.columns].equals(stored)
    # The migration: a column that came later is null.
    assert set(frame) - set(stored) == LATER_COLUMNS.get(path.stem, set())
    assert frame.drop(columns=stored.columns).isna().all(axis=None)


@pytest.mark.parametrize("path", sorted(STORED.rglob("*.parquet")), ids=lambda path: path.stem)
def test_format_version_1_is_written_as_it_was(path, tmp_path):
    stored = pq.read_table(path)
    table = {name: stored[name].to_numpy() for name in stored.column_names}
    if "winner" in table:
        table["winner"] = stored["winner"].fill_null("").to_numpy()
    later = {name: np.zeros(len(stored)) for name in LATER_COLUMNS.get(path.stem, ())}
    write_columns(tmp_path / path.name, path.stem, table | later, {})
    assert pq.read_table(tmp_path / path.name).drop_columns(list(later)).equals(stored)


def test_writing_and_reading_columns_import_no_pandas(tmp_path):
    code = """
import sys
from kbpipe.results.storage import read_columns, write_columns
write_columns(sys.argv[2], "tails", *read_columns(sys.argv[1], "tails"))
sys.exit("pandas" in sys.modules)
"""
    path = STORED / "experiments" / "small" / "tails.parquet"
    command = [sys.executable, "-c", code, path, tmp_path / "tails.parquet"]
    assert subprocess.run(command).returncode == 0


def test_a_stored_seed_still_gives_the_same_eigenvalues():
    stored = kbpipe.read_result(STORED / "experiments" / "small" / "eigenvalues.parquet")
    kernel = kbpipe.make_kernel(**stored.attrs["parameters"]["kernel"])
    again = kbpipe.matrix_eigenvalues(kernel, kernel.sample(12, stored.attrs["seed"], replicate=1))
    assert_relative(again.eigenvalue, stored[stored.replicate == 1].eigenvalue, 1e-10)


def test_nulls_and_text_survive(tmp_path):
    table = columns(
        n=3, bound=["α", "b"], i=[1, 2], r=[np.nan, 4], error_bound=np.inf, lower=0, upper=np.nan
    )
    write_columns(tmp_path / "t.parquet", "direct", table, {})
    stored = pq.read_table(tmp_path / "t.parquet").to_pydict()
    assert (stored["bound"], stored["r"], stored["upper"]) == (["α", "b"], [None, 4], [None, None])
    for name, values in read_columns(tmp_path / "t.parquet", "direct")[0].items():
        np.testing.assert_array_equal(values, table[name])


def test_a_nan_is_never_stored_as_a_number(tmp_path):
    with pytest.raises(FloatingPointError, match="error_bound"):
        write_columns(
            tmp_path / "t.parquet", "tails", TAILS | {"error_bound": TAILS["q"] * np.nan}, {}
        )


def test_parts_keep_their_own_columns_and_types(tmp_path):
    parts = {"a": pd.DataFrame({"x": [1, 2], "y": ["p", "q"]}), "b": pd.DataFrame({"x": [0.5]})}
    write_parts(tmp_path / "t.parquet", parts, {})
    for name, frame in read_parts(tmp_path / "t.parquet").items():
        pd.testing.assert_frame_equal(frame, parts[name])


@pytest.mark.parametrize("fault", ["truncated", "flipped", "foreign", "newer", "other kind"])
def test_bad_files_are_named_with_a_remedy(tmp_path, fault):
    path = tmp_path / "tails.parquet"
    write_columns(path, "tails", TAILS, {})
    content = bytearray(path.read_bytes())
    if fault == "truncated":
        path.write_bytes(content[:200])
    elif fault == "flipped":
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    elif fault == "other kind":
        write_columns(path, "samples", columns(x1=[1.0]), {})
    else:
        metadata = {"kbpipe": json.dumps({"format_version": 99})} if fault == "newer" else None
        pq.write_table(pa.table({"x": [1]}, metadata=metadata), path)
    remedy = "Upgrade kbpipe" if fault == "newer" else "Delete it"
    with pytest.raises(ValueError, match=rf"tails\.parquet .*{remedy}"):
        kbpipe.read_result(path)


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_record_can_name_no_code_to_run(tmp_path):
    (source := tmp_path / "own.py").write_text("def kernel(x, y):\n    return x @ y.T\n")
    for foreign in (MakesAFolder(tmp_path / "made"), kbpipe.data_kernel(source)):
        write_record(tmp_path / "record.parquet", [np.ones(2), foreign], {})
        with pytest.raises(kbpipe.InputError, match="Delete it"):
            read_record(tmp_path / "record.parquet")
    assert not (tmp_path / "made").exists()
