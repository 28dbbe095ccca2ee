"""A Parquet file, or a folder of them, as one table: whole or in pieces."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from kbpipe.base.errors import InputError
from kbpipe.base.folders import folder_files, parts_among, table_files
from kbpipe.config.data import FileOptions
from kbpipe.io.arrow import PandasMarks, arrow_table
from kbpipe.io.columns import listed
from kbpipe.io.table import Table, refuse_oversized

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
