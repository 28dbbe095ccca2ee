"""Files that aren't text, each read by its format's library."""

import io
import math
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kbpipe.base.errors import InputError
from kbpipe.base.folders import folder_files, parts_among, table_files
from kbpipe.config.data import FileOptions
from kbpipe.config.fields import listed
from kbpipe.readers.extent import stored_shape
from kbpipe.readers.table import Table, array_table, frame_table, refuse_oversized
from kbpipe.readers.text import text_table

#: As floats, large whole numbers beside a null would merge.
_WHOLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


class PandasMarks(NamedTuple):
    """What pandas noted of the columns. Left to itself, it applies one file's notes to all."""

    #: The name of each level of the index, by the column that holds it.
    levels: dict[str, str]
    #: A named index that is evenly spaced is stored as its start and its step alone.
    ranges: dict[str, tuple[int, int]]
    categorical: set[str]

    @classmethod
    def of(cls, schema: pa.Schema) -> Self:
        noted = schema.pandas_metadata or {}
        columns = {own.get("field_name"): own for own in noted.get("columns", ())}
        index, ranges = {}, {}
        for level in noted.get("index_columns", ()):
            if isinstance(level, str):
                index[level] = str(columns[level]["name"] or "index")
            elif level["name"] is not None:
                field = "__range__" if level["name"] in schema.names else str(level["name"])
                index[field], ranges[field] = str(level["name"]), (level["start"], level["step"])
        labels = {name for name, own in columns.items() if own["pandas_type"] == "categorical"}
        labels |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
        return cls(index, ranges, labels)

    @classmethod
    def joined(cls, marks: Iterable[Self]) -> Self:
        whole = cls({}, {}, set())
        for own in marks:
            whole.levels.update(own.levels)
            whole.categorical.update(own.categorical)
        return whole

    def with_ranges(self, table: pa.Table, first: int) -> pa.Table:
        """For a file's rows from `first` on."""
        for name, (start, step) in self.ranges.items():
            table = table.append_column(name, [start + step * (first + np.arange(len(table)))])
        return table


def lone_table(stored: pa.Table, options: FileOptions) -> Table:
    marks = PandasMarks.of(stored.schema)
    return arrow_table(marks.with_ranges(stored, 0), options, marks, {})


def arrow_table(
    stored: pa.Table, options: FileOptions, marks: PandasMarks, labels: dict[str, str]
) -> Table:
    """A stored index, and the columns under `labels`, are used only when they are chosen."""
    gapped = any(column.null_count and column.type in _WHOLE for column in stored.columns)
    frame = stored.to_pandas(ignore_metadata=True, types_mapper=_WHOLE.get if gapped else None)
    for name in marks.categorical.intersection(frame.columns):
        frame[name] = frame[name].astype("category")
    plain = set(frame.columns) - set(marks.levels)
    names = {
        own: f"{name} (index)" if name in plain else name for own, name in marks.levels.items()
    }
    labels = labels | dict.fromkeys(names.values(), "the stored index")
    table = frame_table(frame.rename(columns=names), options)
    table.labels = {k: labels[name] for k, name in enumerate(table.names) if name in labels}
    return table


_BUFFER_BYTES = 1 << 16


class _Part(NamedTuple):
    path: Path
    rows: int
    schema: pa.Schema
    marks: PandasMarks
    #: The columns that the names of its folders give, as year=2020/ does.
    keys: dict[str, str | None]

    def completed(self, table: pa.Table, first: int) -> pa.Table:
        """Its rows from `first` on, with the columns that the file does not store."""
        for k, field in enumerate(table.schema):
            if pa.types.is_dictionary(field.type):  # it would not unite with another file's text
                table = table.set_column(k, field.name, table[k].cast(field.type.value_type))
        table = self.marks.with_ranges(table, first)
        for key, value in self.keys.items():
            table = table.append_column(key, pa.repeat(pa.scalar(value, pa.string()), len(table)))
        return table


class ParquetTable:
    def __init__(self, path: Path) -> None:
        files = table_files(path)
        if not files:
            raise InputError("the folder holds no Parquet file")
        self._parts = [_part(file, file.relative_to(path)) for file in files]
        self.rows = sum(part.rows for part in self._parts)
        self._marks = PandasMarks.joined(part.marks for part in self._parts)
        present = folder_files(path) if path.is_dir() else []
        others = listed(file.name for file in sorted(set(present) - set(parts_among(present))))
        self.warnings = [f"Left out, as not Parquet parts: {others}."] if others else []
        results = [p.path for p in self._parts if b"kbpipe" in (p.schema.metadata or {})]
        if 0 < len(results) < len(files):
            raise InputError(f"{results[0]} is a result of kbpipe's; move it out of the folder")
        # Every piece gets all the columns of all the files, in their widest types.
        empties = [part.completed(part.schema.empty_table(), 0) for part in self._parts]
        self._shape = _joined(empties)

    def table(self, pieces: list[pa.Table], options: FileOptions) -> Table:
        keys = {key: "a folder's name" for part in self._parts for key in part.keys}
        return arrow_table(_joined([self._shape, *pieces]), options, self._marks, keys)

    def pieces(
        self, size: int | None, start: int = 0, stop: float = math.inf
    ) -> Iterator[pa.Table]:
        """The rows start…stop, at most `size` at a time; without a size, file by file."""
        before = 0
        for part in self._parts:
            low, high = max(start - before, 0), int(min(stop - before, part.rows))
            before += part.rows
            if low < high:
                with pa.OSFile(str(part.path)) as file:
                    yield from (part.completed(*own) for own in _read(file, size, low, high))


def _joined(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")


def _part(path: Path, inside: Path) -> _Part:
    try:
        stored = pq.read_metadata(path)
    except pa.ArrowException as error:
        raise InputError(f"{inside}: {error}" if inside.name else str(error)) from error
    schema = stored.schema.to_arrow_schema()
    keys = {key: own for key, own in _folder_keys(inside).items() if key not in schema.names}
    return _Part(path, stored.num_rows, schema, PandasMarks.of(schema), keys)


def _folder_keys(file: Path) -> dict[str, str | None]:
    """Arrow undoes Hive's escapes, and knows its name for null."""
    if not (steps := [step for step in file.parts[:-1] if "=" in step]):
        return {}
    from pyarrow import dataset  # slow to import

    fields = pa.schema({unquote(step.partition("=")[0]): pa.string() for step in steps})
    return dict(dataset.get_partition_keys(dataset.HivePartitioning(fields).parse(file.as_posix())))


def _read(file: pa.OSFile, size: int | None, low: int, high: int) -> Iterator[tuple[pa.Table, int]]:
    """Each with the position of its first row."""
    if size is None:
        yield pq.ParquetFile(file, pre_buffer=False).read().slice(low, high - low), low
        return
    stored, end = pq.ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES), 0
    for group in range(stored.num_row_groups):
        at, end = end, end + stored.metadata.row_group(group).num_rows
        for batch in stored.iter_batches(size, [group], use_threads=False) if end > low else ():
            first, last = max(low, at), min(high, at + len(batch))
            if first < last:
                yield pa.Table.from_batches([batch.slice(first - at, last - first)]), first
            if (at := at + len(batch)) >= high:
                return


def read_parquet(path: Path, options: FileOptions) -> Table:
    stored = ParquetTable(path)
    refuse_oversized(stored.rows, options)
    table = stored.table(list(stored.pieces(None)), options)
    table.warnings += stored.warnings
    return table


def read_npy(path: Path, options: FileOptions) -> Table:
    with path.open("rb") as file:
        refuse_oversized(min(stored_shape(file), default=0), options)
    return array_table(np.lib.format.open_memmap(path, mode="r"), options)


def read_npz(path: Path, options: FileOptions) -> Table:
    """A sparse matrix, the only array, or the only one with two dimensions."""
    with zipfile.ZipFile(path) as archive:
        shapes = {n.removesuffix(".npy"): stored_shape(archive.open(n)) for n in archive.namelist()}
    if {"format", "shape", "data"} <= set(shapes):
        from scipy.sparse import load_npz  # slow to import

        return array_table(load_npz(path), options)
    tables = [name for name, shape in shapes.items() if len(shape) == 2] or list(shapes)
    if len(tables) != 1:
        raise InputError(f"it holds the arrays {listed(shapes)}; save the one to analyse as .npy")
    refuse_oversized(min(shapes.pop(tables[0]), default=0), options)
    with np.load(path) as arrays:
        table = array_table(arrays[tables[0]], options)
    if shapes:
        table.warnings.append(f"Array {tables[0]!r} was read, and {listed(shapes)} left out.")
    return table


def read_feather(path: Path, options: FileOptions) -> Table:
    with pa.memory_map(str(path)) as file:
        stored = pa.ipc.open_file(file).read_all()
        refuse_oversized(len(stored), options)
        return lone_table(stored, options)


def read_excel(path: Path, options: FileOptions) -> Table:
    """The first shown sheet with cells. It goes through text, for the same headers as CSV."""
    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            sheets = pd.read_excel(book, None, header=None, dtype=object, na_filter=False)
            names = sorted(sheets, key=lambda name: book.book[name].sheet_state != "visible")
            filled = [name for name in names if not sheets[name].empty]
            # A sheet of formulas alone looks empty.
            passed = takewhile(lambda name: sheets[name].empty, names)
            remarks = [
                remark
                for name in (*passed, *filled[:1])
                for remark in _formula_warnings(path, book.book[name], options)
            ]
    except (KeyError, SyntaxError) as error:  # a part is absent, or its XML is broken
        raise InputError("it is not an Excel workbook") from error
    if not filled:
        raise InputError("the file is empty")
    cells = sheets[filled[0]].replace(r"[\r\n]+", " ", regex=True)
    text = cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    table = text_table(io.StringIO(text), options.model_copy(update={"delimiter": "\t"}))
    table.warnings += remarks
    if filled[1:]:
        table.warnings.append(f"Sheet {filled[0]!r} was read, and {listed(filled[1:])} left out.")
    return table


def _formula_warnings(path: Path, sheet: Any, options: FileOptions) -> list[str]:
    """A library that writes formulas computes none. It stores no value, or 0 for each."""
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        written = book[sheet.title]
        written.reset_dimensions()
        places = {(c.row, c.column) for row in written.rows for c in row if c.data_type == "f"}
    if not places:
        return []
    cells = (cell for row in sheet.rows for cell in row if hasattr(cell, "row"))
    stored = [cell for cell in cells if (cell.row, cell.column) in places]
    remedy = "open the workbook in a spreadsheet program, recalculate it and save it"
    if lost := [cell for cell in stored if cell.value is None and cell.data_type == "n"]:
        fault = f"formula in {lost[0].coordinate} of sheet {sheet.title!r} has no stored value"
        if not getattr(options, "columns", None):
            raise InputError(f"the {fault}; {remedy}")
        return [f"The {fault}, and counts as missing; if you need it, {remedy}."]
    all_zero = all(cell.value == 0 for cell in stored)
    return [f"Every formula has the stored value 0; if that is wrong, {remedy}."] * all_zero
