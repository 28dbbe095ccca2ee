"""Parquet files and folders, as pandas, Hive and Spark leave them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import FRAME, INPUTS, X, in_pieces, read, said

from kbpipe import InputError, estimate_spectrum
from kbpipe.config.data import DataOptions, Dataset, RowOptions
from kbpipe.readers.files import as_table

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
LARGE = [2**60 + k % 4 for k in range(23)]


def parts(folder, **frames):
    for name, frame in frames.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_parquet(folder / f"{name}.parquet")
    return folder


def test_a_stored_index_is_named_and_can_be_chosen(tmp_path):
    FRAME.set_index("a").to_parquet(path := tmp_path / "t.parquet")
    assert "'a' was left out" in said(read(path))
    assert np.array_equal(read(path, columns=list("abc")).rows, X)


def test_a_folder_of_parquet_files(tmp_path):
    for k in range(12):
        (tmp_path / f"batch={k}").mkdir()
        FRAME[2 * k : 2 * k + 2].to_parquet(tmp_path / f"batch={k}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    result = read(Dataset(name="parts", path=tmp_path, kernel="rbf").path)
    assert np.array_equal(result.rows, X) and "'batch'" in said(result)
    FRAME.assign(d=0.5).to_parquet(tmp_path / "wider.parquet")
    with pytest.raises(InputError, match="missing in 'd'"):
        read(tmp_path)


def test_an_empty_parquet_file_has_no_rows(tmp_path):
    with pytest.raises(InputError, match="no rows"):
        read(parts(tmp_path, a=FRAME[:0]))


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


def test_an_index_that_only_some_parts_store_is_one_column(tmp_path):
    ids = pd.RangeIndex(12, name="id"), pd.Index(np.arange(4, 16) ** 2, name="id")
    parts(tmp_path, a=FRAME[:12].set_axis(ids[0]), b=FRAME[12:].set_axis(ids[1]))
    assert len(set(read(tmp_path, groups="id").groups)) == 24


def test_a_result_within_the_folder_is_no_part(tmp_path):
    scores = pa.table({"a": [1.0]}).replace_schema_metadata({"kbpipe": "{}"})
    pq.write_table(scores, parts(tmp_path, a=FRAME) / "scores.parquet")
    with pytest.raises(InputError, match="result of kbpipe's"):
        read(tmp_path)


def test_a_backup_is_no_part(tmp_path):
    for name in ("p.parquet", "p.parquet.bak", "p~"):
        FRAME.to_parquet(tmp_path / name)
    assert np.array_equal(read(tmp_path).rows, X) and "p.parquet.bak" in said(read(tmp_path))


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
    result = estimate_spectrum(data, groups=given.get(way, "id"), drop_missing=True)
    assert "The 4 groups" in " ".join(result.info["assumptions"])
    levels = as_table(tmp_path / "t.csv", DataOptions(kernel="rbf", by="id")).frame.id
    assert levels.nunique() == 4
