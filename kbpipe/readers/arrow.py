"""Parquet files and folders, Feather files, and the Arrow tables that Python holds."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kbpipe.base.errors import InputError
from kbpipe.base.folders import folder_files, parts_among, table_files
from kbpipe.config.data import FileOptions
from kbpipe.config.fields import listed
from kbpipe.readers.table import Pieces, Place, Table, frame_table, numbered, refuse_oversized

_BUFFER_BYTES = 1 << 16
#: As floats, large whole numbers beside a null would merge.
_WHOLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


class _PandasMarks(NamedTuple):
    """What pandas noted of the columns. Left to itself, it applies one file's notes to all."""

    #: The name of each level of the index, by the column that holds it.
    levels: dict[str, str]
    #: A named index that is evenly spaced is stored as its start and its step alone.
    ranges: dict[str, tuple[int, int]]
    categorical: set[str]

    @classmethod
    def of(cls, schema: pa.Schema) -> Self:
        noted = schema.pandas_metadata or {}
        columns = {column.get("field_name"): column for column in noted.get("columns", ())}
        index, ranges = {}, {}
        for level in noted.get("index_columns", ()):
            if isinstance(level, str):
                index[level] = str(columns[level]["name"] or "index")
            elif level["name"] is not None:
                field = "__range__" if level["name"] in schema.names else str(level["name"])
                index[field], ranges[field] = str(level["name"]), (level["start"], level["step"])
        labels = {name for name in columns if columns[name]["pandas_type"] == "categorical"}
        labels |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
        return cls(index, ranges, labels)

    @classmethod
    def joined(cls, marks: Iterable[Self]) -> Self:
        whole = cls({}, {}, set())
        for part in marks:
            whole.levels.update(part.levels)
            whole.categorical.update(part.categorical)
        return whole

    def with_ranges(self, table: pa.Table, first: int) -> pa.Table:
        """For a file's rows from `first` on."""
        for name, (start, step) in self.ranges.items():
            table = table.append_column(name, [start + step * (first + np.arange(len(table)))])
        return table


def arrow_table(stored: pa.Table, options: FileOptions) -> Table:
    marks = _PandasMarks.of(stored.schema)
    return _converted(marks.with_ranges(stored, 0), options, marks, {})


def _converted(
    stored: pa.Table, options: FileOptions, marks: _PandasMarks, labels: dict[str, str]
) -> Table:
    """A stored index, and the columns under `labels`, are used only when they are chosen."""
    gapped = any(column.null_count and column.type in _WHOLE for column in stored.columns)
    frame = stored.to_pandas(ignore_metadata=True, types_mapper=_WHOLE.get if gapped else None)
    for name in marks.categorical.intersection(frame.columns):
        frame[name] = frame[name].astype("category")
    plain = set(frame.columns) - set(marks.levels)
    names = {
        field: f"{name} (index)" if name in plain else name for field, name in marks.levels.items()
    }
    labels = labels | dict.fromkeys(names.values(), "the stored index")
    table = frame_table(frame.rename(columns=names), options)
    table.labels = {k: labels[name] for k, name in enumerate(table.names) if name in labels}
    return table


def read_feather(path: Path, options: FileOptions) -> Table:
    with pa.memory_map(str(path)) as file:
        stored = pa.ipc.open_file(file).read_all()
        refuse_oversized(len(stored), options)
        return arrow_table(stored, options)


class _Part(NamedTuple):
    path: Path
    rows: int
    schema: pa.Schema
    marks: _PandasMarks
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


def parquet_pieces(
    path: Path, options: FileOptions, size: int | None, start: Place, stop: Place | None
) -> Pieces:
    """Every piece has all the columns of all the files, in their widest types."""
    parts = [_part(file, file.relative_to(path)) for file in table_files(path)]
    if not parts:
        raise InputError("the folder holds no Parquet file")
    results = [part.path for part in parts if b"kbpipe" in (part.schema.metadata or {})]
    if 0 < len(results) < len(parts):
        raise InputError(f"{results[0]} is a result of kbpipe's; move it out of the folder")
    refuse_oversized(rows := sum(part.rows for part in parts), options)
    marks = _PandasMarks.joined(part.marks for part in parts)
    keys = {key: "a folder's name" for part in parts for key in part.keys}
    empty = _joined([part.completed(part.schema.empty_table(), 0) for part in parts])
    slices = _slices(parts, size, start.row, stop.row if stop else rows)
    for batch in _batches(slices, size) if size else [list(slices)]:
        table = _converted(_joined([empty, *batch]), options, marks, keys)
        if path.is_dir() and not start.row:
            table.warnings += _left_out_warnings(path)
        start = numbered(table, start.row)
        yield table, start


def _part(path: Path, inside: Path) -> _Part:
    try:
        stored = pq.read_metadata(path)
    except pa.ArrowException as error:
        raise InputError(f"{inside}: {error}" if inside.name else str(error)) from error
    schema = stored.schema.to_arrow_schema()
    keys = {key: label for key, label in _folder_keys(inside).items() if key not in schema.names}
    return _Part(path, stored.num_rows, schema, _PandasMarks.of(schema), keys)


def _folder_keys(file: Path) -> dict[str, str | None]:
    """Arrow undoes Hive's escapes, and knows its name for null."""
    if not (steps := [step for step in file.parts[:-1] if "=" in step]):
        return {}
    from pyarrow import dataset  # slow to import

    fields = pa.schema({unquote(step.partition("=")[0]): pa.string() for step in steps})
    return dict(dataset.get_partition_keys(dataset.HivePartitioning(fields).parse(file.as_posix())))


def _slices(parts: list[_Part], size: int | None, start: int, stop: int) -> Iterator[pa.Table]:
    """The rows start…stop, at most `size` at a time; without a size, file by file."""
    before = 0
    for part in parts:
        low, high = max(start - before, 0), min(stop - before, part.rows)
        before += part.rows
        if low < high:
            with pa.OSFile(str(part.path)) as file:
                for rows, first in _read(file, size, low, high):
                    yield part.completed(rows, first)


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


def _batches(slices: Iterator[pa.Table], size: int) -> Iterator[list[pa.Table]]:
    """Small files and row groups are joined, and what passes the size waits for the next piece."""
    held: list[pa.Table] = []
    count = 0
    for rows in slices:
        if count + len(rows) >= size:
            yield [*held, rows.slice(0, size - count)]
            held, count, rows = [], 0, rows.slice(size - count)
        held, count = [*held, rows], count + len(rows)
    if count:
        yield held


def _joined(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")


def _left_out_warnings(folder: Path) -> list[str]:
    files = folder_files(folder)
    others = listed(file.name for file in sorted(set(files) - set(parts_among(files))))
    return [f"Left out, as not Parquet parts: {others}."] if others else []
