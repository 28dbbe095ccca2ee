"""Tables as other programs leave them: folders, word vectors, PHYLIP, workbooks and Arrow."""

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.spatial.distance import pdist, squareform
from test_misreads import FRAME, INPUTS, X, read, said
from truth import assert_relative

from kbpipe import InputError, KbpipeWarning, estimate_spectrum
from kbpipe.config.data import DataOptions, RowOptions
from kbpipe.readers.extent import file_extent
from kbpipe.readers.files import Place, as_table, pieces
from kbpipe.sklearn import KernelPCA

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
DISTANCES = squareform(pdist(X))
LARGE = [2**60 + k % 4 for k in range(23)]


def parts(folder, **frames):
    for name, frame in frames.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_parquet(folder / f"{name}.parquet")
    return folder


def in_pieces(path):
    tables = [table for table, _ in pieces(str(path), RowOptions(kernel="rbf"), 7, Place(), None)]
    return pd.concat((table.frame for table in tables), ignore_index=True)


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


def test_hives_labels_are_decoded():
    sites = as_table(INPUTS / "null_partition", RowOptions(kernel="rbf")).frame.site
    assert set(sites.dropna()) == {"a", "b", "c/d"} and sites.isna().any()


@pytest.mark.parametrize(
    ("mark", "below", "name"),
    [
        ("_delta_log/0.json", "", "Delta"),
        ("_delta_log/0.json", "year=1", "Delta"),
        ("metadata/v1.metadata.json", "data", "Iceberg"),
        ("data/.hoodie/hoodie.properties", "", "Hudi"),
    ],
)
def test_a_table_that_keeps_deleted_rows_is_refused(tmp_path, mark, below, name):
    parts(tmp_path, **{f"{below or 'data'}/part": FRAME})
    (tmp_path / mark).parent.mkdir(exist_ok=True)
    (tmp_path / mark).touch()
    with pytest.raises(InputError, match=name):
        read(tmp_path / below)
    with pytest.raises(InputError, match="Delta"):
        read(INPUTS / "overwritten_table")


def test_links_in_a_folder_lose_and_repeat_no_row(tmp_path):
    folder = parts(tmp_path, **{"table/_id=1/a": FRAME[:10], "elsewhere/b": FRAME[10:]}) / "table"
    (folder / "more").symlink_to(tmp_path / "elsewhere")
    assert np.array_equal(read(folder).rows, X)
    for target, message in ((tmp_path / "gone", "to nothing"), (folder / "more", "the same")):
        (folder / "link").symlink_to(target)
        with pytest.raises(InputError, match=message):
            read(folder)
        (folder / "link").unlink()


def test_parts_that_pandas_wrote_in_different_ways_unite(tmp_path):
    counts = np.append(np.arange(12) % 5, np.arange(12) / 8)
    frame = FRAME.assign(count=counts, kind=list("xy") * 12)
    first = frame[:12].astype({"count": "Int64", "kind": "category"})
    parts(tmp_path, a=first, b=frame[12:].set_axis(np.arange(12) ** 2))
    assert np.array_equal(read(tmp_path).rows, np.column_stack([X, counts]))
    assert in_pieces(tmp_path)["count"].tolist() == counts.tolist()


def test_an_evenly_spaced_index_can_name_the_groups(tmp_path):
    parts(tmp_path, a=FRAME.set_axis(pd.RangeIndex(10, 58, 2, name="id")))
    assert in_pieces(tmp_path).id.tolist() == [*range(10, 58, 2)]
    assert len(set(read(tmp_path, groups="id").groups)) == 24


def test_a_result_within_the_folder_is_no_part(tmp_path):
    scores = pa.table({"a": [1.0]}).replace_schema_metadata({"kbpipe": "{}"})
    pq.write_table(scores, parts(tmp_path, a=FRAME) / "scores.parquet")
    with pytest.raises(InputError, match="result of kbpipe's"):
        read(tmp_path)


def test_a_header_that_starts_as_parquet_does_is_text(tmp_path):
    FRAME.set_axis(["PAR1", "PAR2", "PAR3"], axis=1).to_csv(tmp_path / "rows", index=False)
    assert np.array_equal(read(tmp_path / "rows").rows, X)


@pytest.mark.parametrize("way", ["parquet", "csv", "table", "list", "arrow", "masked"])
def test_large_labels_stay_apart_beside_a_null(tmp_path, way):
    labels = [*LARGE, None]
    table = pa.table({**FRAME, "id": labels})
    pq.write_table(table, tmp_path / "t.parquet")
    FRAME.assign(id=pd.array(labels)).to_csv(tmp_path / "t.csv", index=False)
    masked = np.ma.array([*LARGE, 0], mask=[0] * 23 + [1])
    given = {"list": labels, "arrow": table["id"], "masked": masked}
    data = FRAME if way in given else table if way == "table" else tmp_path / f"t.{way}"
    found = estimate_spectrum(data, groups=given.get(way, "id"), drop_missing=True)
    assert found._inference.moments.units == 4
    levels = as_table(tmp_path / "t.csv", DataOptions(kernel="rbf", by="id")).frame.id
    assert levels.nunique() == 4


@pytest.mark.parametrize(
    "cell", [list, np.array, np.ndarray.tolist, lambda row: f"{{{','.join(map(str, row))}}}"]
)
def test_a_vector_in_a_cell_of_text(tmp_path, cell):
    rows, path = np.tile(X, 10), tmp_path / "rows.csv"  # long enough for NumPy to wrap its lines
    name = "a" if cell is np.array else "#b"
    pd.DataFrame({"name": name, "vector": list(map(cell, rows))}).to_csv(path, index=False)
    assert np.array_equal(read(path).rows, rows)
    assert file_extent(path).rows in (24, 25)


def test_a_vector_that_was_cut_short_is_refused(tmp_path):
    pd.DataFrame({"k": 1, "v": list(np.tile(X, 400))}).to_csv(tmp_path / "v.csv", index=False)
    assert "cut short" in said(read(tmp_path / "v.csv"))
    assert read(tmp_path / "v.csv", columns=["k"]).rows.shape == (24, 1)
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path / "v.csv", columns=["v"])


def test_sparks_sparse_vectors_and_other_records():
    sparse = [{"type": 0, "size": 5, "indices": [0, 2, 3], "values": row} for row in X.tolist()]
    assert np.array_equal(read(pa.table({"features": sparse})).rows[:, [0, 2, 3]], X)
    records = FRAME.assign(point=[{"x": 1.0}] * 24)
    assert "struct" in said(read(records))
    with pytest.raises(InputError, match="struct"):
        read(records, columns=["point"])


def test_words_of_any_kind_and_a_count_that_is_wrong(tmp_path):
    words = ["2008", "'", '""', "a\u00a0b", "#", "nan", *(f"w{k}" for k in range(18))]
    lines = (f"{word} {' '.join(map(str, row))} \n" for word, row in zip(words, X, strict=True))
    (tmp_path / "w.vec").write_text("30 3\n" + "".join(lines), "utf-8")
    found = read(tmp_path / "w.vec")
    assert np.array_equal(found.rows, X) and "says 30 rows" in said(found)


@pytest.mark.parametrize("form", ["diagonal", "wrapped", "bare", "commas"])
def test_a_matrix_under_its_count(tmp_path, form):
    def line(k, row):
        cells = list(map(str, row[: k + 1] if form == "diagonal" else row))
        cells[9:10] = [f"\n  {cell}" if form == "wrapped" else cell for cell in cells[9:10]]
        return (", " if form == "commas" else " ").join([f"s{k}"] * (form != "bare") + cells)

    (path := tmp_path / "d.txt").write_text("\n".join(["  24", *map(line, range(24), DISTANCES)]))
    assert np.array_equal(read(path, "distances").rows, DISTANCES)


def test_a_matrix_that_is_not_declared_or_does_not_fit_is_named(tmp_path):
    [warning] = estimate_spectrum(INPUTS / "labelled_distances.tsv", gamma=0.5).info["warnings"]
    assert "kernel to distances" in warning
    assert "kernel to precomputed" in said(read(np.exp(-DISTANCES)))
    with pytest.raises(InputError, match="kernel to distances"):
        read(INPUTS / "lower_triangle.dist")
    (tmp_path / "cut").write_text((INPUTS / "lower_triangle.dist").read_text()[:2000])
    with pytest.raises(InputError, match="PHYLIP"):
        read(tmp_path / "cut", "distances")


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


def test_names_masks_and_categories_are_kept():
    assert np.array_equal(read(pa.table(FRAME), columns=["c", "a"]).rows, X[:, [2, 0]])
    masked = list(np.ma.masked_equal(X, X[0, 0]))
    assert np.array_equal(read(masked, drop_missing=True).rows, X[(X[0, 0] != X).all(axis=1)])
    coded = FRAME.assign(site=pd.Categorical(np.arange(24) % 3))
    for data in (coded, pa.table(coded)):
        assert np.array_equal(read(data).rows, X) and "categories" in said(read(data))
    words = pa.DictionaryArray.from_arrays([0, 1] * 12, pa.array(["x", "y"], pa.string_view()))
    assert len(set(read(pa.table({**FRAME, "as polars": words}), groups="as polars").groups)) == 2
    assert read(coded, columns=["a", "site"]).rows[:, 1].tolist() == [0, 1, 2] * 8


def test_parameters_that_scikit_learn_would_ignore_get_a_warning():
    with pytest.warns(KbpipeWarning, match="scikit-learn ignores"):
        KernelPCA(2, kernel="rbf", kernel_params={"gamma": 5}).fit(X)


def test_a_backup_is_no_part(tmp_path):
    for name in ("p.parquet", "p.parquet.bak", "p~"):
        FRAME.to_parquet(tmp_path / name)
    assert np.array_equal(read(tmp_path).rows, X) and "p.parquet.bak" in said(read(tmp_path))


def test_an_index_that_only_some_parts_store_is_one_column(tmp_path):
    ids = pd.RangeIndex(12, name="id"), pd.Index(np.arange(4, 16) ** 2, name="id")
    parts(tmp_path, a=FRAME[:12].set_axis(ids[0]), b=FRAME[12:].set_axis(ids[1]))
    assert len(set(read(tmp_path, groups="id").groups)) == 24


@pytest.mark.parametrize(
    ("labels", "sep", "above"),
    [
        ([f"Day {k % 5}" for k in range(240)], "\t", ""),
        (["a"] * 239 + ["New York"], " ", ""),
        (np.arange(240) * 37 % 1000, " ", "240 3\n"),
    ],
)
def test_no_label_becomes_a_feature(tmp_path, labels, sep, above):
    rows = np.tile(X, (10, 1))
    (tmp_path / "t").write_text(above + pd.DataFrame(rows, labels).to_csv(sep=sep, header=False))
    assert np.array_equal(read(tmp_path / "t").rows, rows)


@pytest.mark.parametrize(("kernel", "matrix"), [("distances", DISTANCES), ("precomputed", X @ X.T)])
def test_a_triangle_without_labels_and_a_square_with_long_ones(tmp_path, kernel, matrix):
    triangle = [" ".join(map(str, row[: k + 1])) for k, row in enumerate(matrix)]
    square = ["\t".join([f"strain {k}", *map(str, row)]) for k, row in enumerate(matrix)]
    for lines in (triangle, square):
        (tmp_path / "m").write_text("\n".join(["24", *lines, "# the end"]))
        assert_relative(read(tmp_path / "m", kernel).rows, matrix, 1e-12)
