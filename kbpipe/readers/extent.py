"""How large a data file is, without parsing it. Shards, requests and early refusals need that."""

import bz2
import codecs
import gzip
import lzma
import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

from kbpipe.base.folders import is_parquet

PACKED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
FEATHER_ENDINGS, EXCEL_ENDINGS = (".feather", ".arrow"), (".xlsx", ".xlsm")
_BLOCK_BYTES = 1 << 20


class Extent(NamedTuple):
    rows: int
    cells: int
    #: "parquet", "array", "arrow", "text" or "workbook". The last two count titles and blank lines.
    form: str
    #: Whether it can be read a part at a time.
    in_parts: bool = False

    @property
    def columns(self) -> int:
        return max(math.ceil(self.cells / max(self.rows, 1)), 1)


def file_extent(path: str | Path) -> Extent:
    """A faulty file has no rows here, and the job that reads it names the fault."""
    path = Path(path)
    measures = {
        **dict.fromkeys(FEATHER_ENDINGS, _of_feather),
        **dict.fromkeys(EXCEL_ENDINGS, _of_workbook),
        ".npy": _of_array,
        ".npz": _of_archive,
    }
    try:
        measure = _of_parquet if is_parquet(path) else measures.get(path.suffix.lower(), _of_text)
        return measure(path)
    except Exception:  # each format's library has errors of its own
        return Extent(0, 0, "text")


def stored_shape(file: IO[bytes]) -> tuple[int, ...]:
    """Of an array in NumPy's format."""
    from numpy.lib import format as npy  # most plans do without NumPy

    first_version = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(file)[0]


def _of_parquet(path: Path) -> Extent:
    import pyarrow.parquet as pq

    stored = pq.read_metadata(path)
    groups = map(stored.row_group, range(stored.num_row_groups))
    cells = sum(group.column(k).num_values for group in groups for k in range(group.num_columns))
    return Extent(stored.num_rows, cells, "parquet", True)


def _of_array(path: Path) -> Extent:
    with path.open("rb") as file:
        shape = stored_shape(file)
    return Extent(shape[0], math.prod(shape), "array", True)


def _of_archive(path: Path) -> Extent:
    """Its largest array, or a sparse matrix as the dense one that it becomes."""
    import numpy as np

    with zipfile.ZipFile(path) as archive:
        shapes = [stored_shape(archive.open(name)) for name in archive.namelist()]
        if {"format.npy", "shape.npy"} <= set(archive.namelist()):
            shapes = [tuple(np.load(archive.open("shape.npy")).tolist())]
    shape = max(shapes, key=lambda sides: (len(sides) == 2, math.prod(sides)))
    return Extent(shape[0], math.prod(shape), "array")


def _of_feather(path: Path) -> Extent:
    from pyarrow import dataset

    stored = dataset.dataset(path, format="feather")
    first, rows = stored.head(1).to_pylist()[0].values(), stored.count_rows()
    return Extent(rows, rows * sum(len(c) if isinstance(c, list) else 1 for c in first), "arrow")


def _of_workbook(path: Path) -> Extent:
    from openpyxl import load_workbook

    book = load_workbook(path, read_only=True)
    sizes = [(sheet.max_row or 0, sheet.max_column or 0) for sheet in book.worksheets]
    book.close()
    return Extent(max(rows for rows, _ in sizes), sum(map(math.prod, sizes)), "workbook")


def _of_text(path: Path) -> Extent:
    """Every line is counted. The first block gives the cells of a line."""
    with PACKED.get(path.suffix.lower(), open)(path, "rb") as file:
        head = block = file.read(_BLOCK_BYTES)
        # An array in a cell may take many lines, and an old Mac ends a line in its own way.
        ending = b']"' if b'"[' in head and b"\n " in head else b"\n" if b"\n" in head else b"\r"
        rows, size = 0, 0
        while block:
            rows, size = rows + block.count(ending), size + len(block)
            block = file.read(_BLOCK_BYTES)
    separators = [head.count(mark) for mark in (b",", b";", b"\t", b"|")]
    in_head = max(max(separators) + head.count(ending), len(head.split()))
    wide = b"\0" in head or head.startswith((codecs.BOM_LE, codecs.BOM_BE))
    in_parts = ending != b"\r" and not wide and path.suffix.lower() not in PACKED
    return Extent(max(rows, 1), round(in_head * size / len(head)), "text", in_parts)
