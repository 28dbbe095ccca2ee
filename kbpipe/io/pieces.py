"""A data file as a run of small tables, so that it never has to fit in memory."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kbpipe.base.errors import InputError
from kbpipe.base.paths import located
from kbpipe.config.data import FileOptions
from kbpipe.config.fields import table_files
from kbpipe.io.binary import arrow_table, other_file_warnings, with_folder_names
from kbpipe.io.extent import TEXT_ENDINGS
from kbpipe.io.memory import array_table
from kbpipe.io.reader import reading
from kbpipe.io.table import Table
from kbpipe.io.text import layout_and_rows, rows_table

_BUFFER_BYTES = 1 << 16
#: How far past its size a piece of text goes on, to close a quoted cell.
_QUOTED_LINES = 1000


@dataclass(frozen=True)
class Place:
    """Between two rows: how many rows lie before it, and in text how many bytes and lines."""

    row: int = 0
    byte: int = 0
    line: int = 0


Pieces = Iterator[tuple[Table, Place]]


def pieces(given: str, options: FileOptions, size: int, start: Place, stop: Place | None) -> Pieces:
    """Tables of about `size` rows, each with the place after it. Rows keep their numbers."""
    path = located(given)
    ending = "" if path.is_dir() else path.suffix.lower()
    read = _of_text if ending in TEXT_ENDINGS else _of_array if ending == ".npy" else _of_parquet
    with reading(given, options):
        yield from read(path, options, size, start, stop)


def _numbered(table: Table, first: int) -> tuple[Table, Place]:
    table.counted_rows = first + np.arange(1, len(table.frame) + 1)
    return table, Place(first + len(table.frame))


def _of_array(
    path: Path, options: FileOptions, size: int, start: Place, stop: Place | None
) -> Pieces:
    end = stop.row if stop else len(np.lib.format.open_memmap(path, mode="r"))
    for first in range(start.row, end, size):
        # Mapped anew, since the pages of one lasting map would count as this job's memory.
        rows = np.array(np.lib.format.open_memmap(path, mode="r")[first : min(first + size, end)])
        yield _numbered(array_table(rows, options), first)


def _of_parquet(
    path: Path, options: FileOptions, size: int, start: Place, stop: Place | None
) -> Pieces:
    files = table_files(path)
    inside = [file.relative_to(path) for file in files]
    empties = [
        with_folder_names(pq.read_schema(f).empty_table(), own)
        for f, own in zip(files, inside, strict=True)
    ]
    # Every piece gets all the columns of all the files, in their widest types.
    shape = pa.concat_tables([empty for empty, _ in empties], promote_options="permissive")
    shape = _without_range_index(shape)
    keys, first = tuple(key for _, own in empties for key in own), start.row
    batches = _batches(files, size, start.row, stop.row if stop else np.inf)
    named = (with_folder_names(part, inside[k])[0] for k, part in batches)
    for parts in _at_least(named, size):
        whole = pa.concat_tables([shape, *parts], promote_options="permissive")
        table, after = _numbered(arrow_table(whole, options, keys), first)
        table.warnings += other_file_warnings(path) if path.is_dir() and not first else []
        first = after.row
        yield table, after


def _without_range_index(shape: pa.Table) -> pa.Table:
    """pandas stores only its ends, and would restore it in the pieces that are just as long."""
    if not (stored := shape.schema.pandas_metadata):
        return shape
    stored["index_columns"] = [own for own in stored["index_columns"] if isinstance(own, str)]
    return shape.replace_schema_metadata({"pandas": json.dumps(stored)})


def _batches(
    files: list[Path], size: int, start: int, stop: float
) -> Iterator[tuple[int, pa.Table]]:
    """Of the rows start…stop, each with the number of its file."""
    before = 0
    for number, path in enumerate(files):
        with pa.OSFile(str(path)) as file:
            stored = pq.ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES)
            for group in range(stored.num_row_groups):
                at, before = before, before + stored.metadata.row_group(group).num_rows
                if before <= start:
                    continue
                for batch in stored.iter_batches(size, [group], use_threads=False):
                    low, high = max(start - at, 0), int(min(stop - at, len(batch)))
                    if low < high:
                        yield number, pa.Table.from_batches([batch.slice(low, high - low)])
                    if (at := at + len(batch)) >= stop:
                        return


def _at_least(parts: Iterator[pa.Table], size: int) -> Iterator[list[pa.Table]]:
    """Small files and row groups are joined, and what passes the size waits for the next piece."""
    held: list[pa.Table] = []
    count = 0
    for part in parts:
        if count + len(part) >= size:
            yield [*held, part.slice(0, size - count)]
            held, count, part = [], 0, part.slice(size - count)
        held, count = [*held, part], count + len(part)
    if count:
        yield held


def _of_text(
    path: Path, options: FileOptions, size: int, start: Place, stop: Place | None
) -> Pieces:
    with path.open(encoding=options.encoding) as text:
        layout, _ = layout_and_rows(text, options)
    row, line, end = start.row, start.line, stop.line if stop else np.inf
    with path.open("rb") as file:
        file.seek(start.byte)
        if not start.byte:
            line = len(list(islice(file, layout.lines_before_data)))
        while lines := list(islice(file, int(min(size, end - line)))):
            quotes = b"".join(lines).count(b'"')
            most = min(len(lines) + _QUOTED_LINES, end - line)
            while quotes % 2 and len(lines) < most and (more := file.readline()):
                lines.append(more)
                quotes += more.count(b'"')
            decoded = io.StringIO(b"".join(lines).decode(options.encoding), newline=None)
            try:
                table, row = rows_table(enumerate(decoded, start=line + 1), layout, options, row)
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise InputError(f"counting from line {line + 1:,}: {error}") from error
            line += len(lines)
            yield table, Place(row, file.tell(), line)
