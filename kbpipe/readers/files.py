"""The one way in for a user's data. A file is a sequence of tables; read whole, it has one."""

import csv
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from kbpipe.base.errors import InputError
from kbpipe.base.folders import PARQUET_ENDINGS, is_parquet
from kbpipe.base.paths import located
from kbpipe.config.data import FileOptions
from kbpipe.readers.arrow import arrow_table, parquet_pieces, read_feather
from kbpipe.readers.binary import npy_pieces, read_excel, read_npz
from kbpipe.readers.extent import EXCEL_ENDINGS, FEATHER_ENDINGS, PACKED
from kbpipe.readers.table import Pieces, Place, Table, array_table, frame_table
from kbpipe.readers.text import text_pieces

#: The formats that are always one piece.
_READ_WHOLE = {
    **dict.fromkeys(FEATHER_ENDINGS, read_feather),
    **dict.fromkeys(EXCEL_ENDINGS, read_excel),
    ".npz": read_npz,
}
_NOT_READ = (
    ".xls .xlsb .ods .numbers .zip .tar .tgz .7z .zst .json .jsonl .ndjson .xml .html .pdf .mtx "
    ".h5 .hdf5 .h5ad .nc .mat .rds .rda .rdata .sav .dta .sas7bdat .pkl .pickle .joblib .pt .pth "
    ".safetensors .orc .avro .db .sqlite"
)
#: What the formats' libraries raise on a damaged file.
_UNREADABLE = (
    *(OSError, EOFError, ValueError, csv.Error, pa.ArrowException),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile),
)


def as_table(data: Any, options: FileOptions) -> Table:
    """From a path, a data frame of pandas, polars or Arrow, an array or a sparse matrix."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | Path):
        [(table, _)] = pieces(data, options, None, Place(), None)
        return table
    if isinstance(data, pd.DataFrame | pd.Series):
        return frame_table(pd.DataFrame(data), options)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return arrow_table(pa.table(data), options)
    return array_table(data, options)


def pieces(
    given: str | Path, options: FileOptions, size: int | None, start: Place, stop: Place | None
) -> Pieces:
    """Tables of `size` rows, each with the place after it. Rows keep their numbers in the file.

    Without a size, the whole file is one piece. Errors name the file.
    """
    path = located(given)
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{given}: there is no such file")
    try:
        yield from _by_format(path, options, size, start, stop)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{given}: can't be read as {options.encoding.removesuffix('-sig')} text; save it as "
            "UTF-8, or set encoding, such as to utf-16 or cp1252"
        ) from error
    except _UNREADABLE as error:
        raise InputError(f"{given}: {str(error).strip()}") from error


def _by_format(
    path: Path, options: FileOptions, size: int | None, start: Place, stop: Place | None
) -> Pieces:
    ending = path.suffix.lower()
    unpacked = Path(path.stem).suffix.lower() if ending in PACKED else ending
    if path.is_file() and not path.stat().st_size:
        raise InputError("the file is empty")
    if path.is_dir() or is_parquet(path):
        yield from parquet_pieces(path, options, size, start, stop)
    elif ending == ".npy":
        yield from npy_pieces(path, options, size, start, stop)
    elif ending in _READ_WHOLE:
        table = _READ_WHOLE[ending](path, options)
        yield table, Place(len(table.frame))
    elif unpacked in (*PARQUET_ENDINGS, ".npy", *_READ_WHOLE):
        raise InputError(f"only text is read from a {ending} file; unpack it first")
    elif unpacked in _NOT_READ.split():
        raise InputError(
            f"the {unpacked} format is not read; save the table as CSV, Parquet, .xlsx or .npy"
        )
    else:
        with PACKED.get(ending, open)(path, "rt", encoding=options.encoding) as file:
            yield from text_pieces(file, options, size, start, stop)
