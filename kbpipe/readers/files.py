"""The one way in for a user's data: from a path or an object to a table, whole or in pieces."""

import csv
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kbpipe.base.errors import InputError
from kbpipe.base.folders import PARQUET_ENDINGS, is_parquet
from kbpipe.base.paths import located
from kbpipe.config.data import FileOptions
from kbpipe.readers import binary
from kbpipe.readers.binary import ParquetTable, lone_table, read_parquet
from kbpipe.readers.extent import PACKED
from kbpipe.readers.table import Table, array_table, frame_table
from kbpipe.readers.text import rows_table, text_layout, text_table

_READERS = {
    **dict.fromkeys(PARQUET_ENDINGS, read_parquet),
    **dict.fromkeys([".feather", ".arrow"], binary.read_feather),
    **dict.fromkeys([".xlsx", ".xlsm"], binary.read_excel),
    ".npy": binary.read_npy,
    ".npz": binary.read_npz,
}
_NOT_READ = (
    ".xls .xlsb .ods .numbers .zip .tar .tgz .7z .zst .json .jsonl .ndjson .xml .html .pdf .mtx "
    ".h5 .hdf5 .h5ad .nc .mat .rds .rda .rdata .sav .dta .sas7bdat .pkl .pickle .joblib .pt .pth "
    ".safetensors .orc .avro .db .sqlite"
)
_UNREADABLE = (
    *(OSError, EOFError, ValueError, csv.Error, pd.errors.ParserWarning, pa.ArrowException),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile),
)


def as_table(data: Any, options: FileOptions) -> Table:
    """From a path, a data frame of pandas, polars or Arrow, an array or a sparse matrix."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | Path):
        return _read_path(data, options)
    if isinstance(data, pd.DataFrame | pd.Series):
        return frame_table(pd.DataFrame(data), options)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return lone_table(pa.table(data), options)
    return array_table(data, options)


def _read_path(given: str | Path, options: FileOptions) -> Table:
    path = located(given)
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{given}: there is no such file")
    with reading(given, options):
        return (read_parquet if path.is_dir() else _read_file)(path, options)


@contextmanager
def reading(given: str | Path, options: FileOptions) -> Iterator[None]:
    """Turns what a format's library raises into a message that names the file."""
    try:
        yield
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{given}: can't be read as {options.encoding.removesuffix('-sig')} text; save it as "
            "UTF-8, or set encoding, such as to utf-16 or cp1252"
        ) from error
    except _UNREADABLE as error:
        raise InputError(f"{given}: {str(error).strip()}") from error


def _read_file(path: Path, options: FileOptions) -> Table:
    if not path.stat().st_size:
        raise InputError("the file is empty")
    ending = path.suffix.lower()
    if is_parquet(path):
        return read_parquet(path, options)
    if ending in _READERS:
        return _READERS[ending](path, options)
    inner = Path(path.stem).suffix.lower() if ending in PACKED else ending
    if inner in _READERS:
        raise InputError(f"only text is read from a {ending} file; unpack it first")
    if inner in _NOT_READ.split():
        raise InputError(
            f"the {inner} format is not read; save the table as CSV, Parquet, .xlsx or .npy"
        )
    with PACKED.get(ending, open)(path, "rt", encoding=options.encoding) as file:
        return text_table(file, options)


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
