"""A data file as a run of small tables, so that it never has to fit in memory."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from kbpipe.base.errors import InputError
from kbpipe.base.folders import is_parquet
from kbpipe.base.paths import located
from kbpipe.config.data import FileOptions
from kbpipe.io.memory import array_table
from kbpipe.io.parquet import ParquetTable
from kbpipe.io.reader import reading
from kbpipe.io.table import Table
from kbpipe.io.text import rows_table, text_layout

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
    with reading(given, options):
        read = _of_array if path.suffix.lower() == ".npy" else _of_text
        read = _of_parquet if path.is_dir() or is_parquet(path) else read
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
    stored, first = ParquetTable(path), start.row
    for parts in _at_least(stored.pieces(size, first, stop.row if stop else np.inf), size):
        table, after = _numbered(stored.table(parts, options), first)
        table.warnings += [] if first else stored.warnings
        first = after.row
        yield table, after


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
        layout = text_layout(text, options)
    row, line, end = start.row, start.line, stop.line if stop else np.inf
    with path.open("rb") as file:
        file.seek(start.byte)
        if not start.byte:
            line = len(list(islice(file, layout.lines_before_data)))
        while lines := list(islice(file, int(min(size, end - line)))):
            quotes = 0 if layout.shape.bare_words else b"".join(lines).count(b'"')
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
