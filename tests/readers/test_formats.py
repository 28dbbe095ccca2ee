"""Each format gives the same rows, and each file in tests/inputs its known eigenvalue."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from reading import EUROPEAN, FRAME, INPUTS, VALUES, X, in_pieces, read, saved
from scipy import sparse
from truth import assert_relative

from kbpipe import InputError, estimate_spectrum
from kbpipe.config.data import RowOptions
from kbpipe.readers.files import as_table

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
EXPECTED = estimate_spectrum(VALUES).table
WRITERS = {
    "t.csv.bz2": lambda path: FRAME.to_csv(path, index=False),
    "t.csv.xz": lambda path: FRAME.to_csv(path, index=False),
    "t.feather": FRAME.to_feather,
    "t.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1),
    "t.npz": lambda path: np.savez_compressed(path, X=X, y=X[:, 0]),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csc_array(X)),
    "t.parquet": FRAME.set_axis(np.arange(24)[::-1] ** 2).to_parquet,
}


def test_binary_formats(tmp_path):
    np.save(tmp_path / "rows.npy", VALUES)
    pd.DataFrame(VALUES, columns=["x", "y"]).to_parquet(tmp_path / "rows.parquet")
    saved(tmp_path, gzip.compress(EUROPEAN.encode()), "rows.csv.gz")
    for path in tmp_path.iterdir():
        assert estimate_spectrum(path).table.equals(EXPECTED), path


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


def test_a_workbooks_hidden_sheet_and_its_formulas(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        (2 * FRAME).to_excel(writer, sheet_name="old", index=False)
        FRAME.to_excel(writer, sheet_name="new", index=False)
        writer.book["old"].sheet_state, writer.book.active = "hidden", 1
    assert np.array_equal(read(path).rows, X)
    book = openpyxl.load_workbook(path)
    book["new"]["D2"] = "=A2+B2"
    book.save(path)
    with pytest.raises(InputError, match="formula in D2"):
        read(path)
    assert np.array_equal(read(path, columns=list("abc")).rows, X)
    book["new"]["D2"] = None
    book.create_sheet("computed", 0)["A1"] = "=new!A2"
    book.save(path)
    with pytest.raises(InputError, match="sheet 'computed'"):
        read(path)


@pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pandas_names.csv", {"header": True}),
        ("wavelengths.csv", {"header": True}),
        ("customer_id.csv", {"columns": list("abc")}),
        ("pandas_index.csv", {}),
        ("comments.csv", {}),
        ("question_marks.csv", {"drop_missing": True}),
        ("list_column.parquet", {"columns": ["embedding"]}),
        ("matrix_number_labels.csv", {"kernel": "precomputed"}),
    ],
)
def test_the_right_value(name, options):
    result = estimate_spectrum(
        INPUTS / name, **(options if "kernel" in options else {"gamma": 0.5, **options})
    )
    assert result.table.eigenvalue[0] == pytest.approx(0.21522, abs=5e-6)


@pytest.mark.parametrize(
    ("name", "keys", "right"),
    [
        ("null_partition", {"groups": "site", "drop_missing": True}, 0.27184),
        ("no_suffix", {}, 0.26487),
        ("words.vec", {}, 0.26487),
        ("punctuation.txt", {}, 0.26487),
        ("embedding_as_text.csv", {"columns": ["embedding"]}, 0.26487),
        ("vector_struct.parquet", {"columns": ["features"]}, 0.26487),
        ("lower_triangle.dist", {"kernel": "distances"}, 1.08177),
        ("square.phy", {"kernel": "distances"}, 1.08177),
    ],
)
def test_the_largest_eigenvalue(name, keys, right):
    keys = {"kernel": {"name": "rbf", "gamma": 0.5}} | keys
    assert_relative(estimate_spectrum(INPUTS / name, **keys).table.eigenvalue[0], right, 2e-5)
    if keys["kernel"] != "distances":
        whole = as_table(INPUTS / name, RowOptions(kernel="rbf")).frame
        assert in_pieces(INPUTS / name).equals(whole)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pandas_names.csv", "set header"),
        ("wavelengths.csv", "set header"),
        ("stray_quotes.csv", "line 5 opens a quote"),
        ("libsvm.txt", "LIBSVM"),
    ],
)
def test_a_doubtful_file_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        read(INPUTS / name)
