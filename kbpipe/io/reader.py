"""The one way in for a user's data: from a path or an object to a table."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from kbpipe.base.errors import InputError
from kbpipe.base.folders import PARQUET_ENDINGS, is_parquet
from kbpipe.base.paths import located
from kbpipe.config.data import FileOptions
from kbpipe.io import binary
from kbpipe.io.arrow import lone_table
from kbpipe.io.extent import PACKED
from kbpipe.io.memory import array_table, frame_table
from kbpipe.io.parquet import read_parquet
from kbpipe.io.table import Table
from kbpipe.io.text import text_table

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
