"""The one place where data files are read: CSV and TSV (also gzipped), Parquet and .npy."""

import csv
import gzip
import warnings
import zlib
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kbpipe.base.errors import InputError
from kbpipe.base.paths import located
from kbpipe.config.data import FileOptions
from kbpipe.io.layout import find_layout

_HEAD_LINES = 200
_UNREADABLE = (OSError, EOFError, ValueError, csv.Error, zlib.error, pa.ArrowException)


@dataclass
class Table:
    """Columns as they were read, with text names. Numbers may still be text."""

    frame: pd.DataFrame
    #: Whether the frame's index holds line numbers.
    from_text: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def place(self, position: int) -> str:
        line = f" (line {self.frame.index[position]})" if self.from_text else ""
        return f"row {position + 1}{line}"


def as_table(data: Any, options: FileOptions) -> Table:
    """From a path, a data frame or an array."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | Path):
        return _read_file(data, options)
    if isinstance(data, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(data)
        return Table(frame.set_axis([str(name) for name in frame.columns], axis=1))
    if hasattr(data, "toarray"):
        raise InputError("the rows are a sparse matrix; pass its toarray()")
    try:
        array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMA(data) else np.asarray(data)
    except ValueError:
        raise InputError("the rows differ in length") from None
    if array.ndim not in (1, 2):
        raise InputError(f"expected rows and columns, not an array of shape {array.shape}")
    frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False), copy=False)
    if array.dtype.names:
        return Table(frame)
    return Table(frame.set_axis([str(k + 1) for k in frame.columns], axis=1))


def _read_file(given: str | Path, options: FileOptions) -> Table:
    path = located(given)
    if not path.is_file():
        raise InputError(f"{given}: there is no such file")
    if not path.stat().st_size:
        raise InputError(f"{given}: the file is empty")
    ending = path.suffix.lower()
    try:
        if ending in (".parquet", ".pq"):
            with pa.OSFile(str(path)) as file:
                return as_table(pq.ParquetFile(file, pre_buffer=False).read().to_pandas(), options)
        if ending == ".npy":
            return as_table(np.lib.format.open_memmap(path, mode="r"), options)
        if ending in (".xlsx", ".xls", ".ods", ".zip", ".npz", ".json"):
            raise InputError("only CSV, TSV, their .gz, Parquet and .npy are read; save it as one")
        return _read_text(path, ending == ".gz", options)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{given}: can't be read as {options.encoding.removesuffix('-sig')} text; save it as "
            "UTF-8, or set encoding, such as to utf-16 or cp1252"
        ) from error
    except (*_UNREADABLE, pd.errors.ParserWarning) as error:
        raise InputError(f"{given}: {str(error).strip()}") from error


def _read_text(path: Path, gzipped: bool, options: FileOptions) -> Table:
    with (gzip.open if gzipped else open)(path, "rt", encoding=options.encoding) as file:
        head = list(islice(file, _HEAD_LINES + (options.skip_rows or 0)))
        layout = find_layout(head, options)
        file.seek(0)
        for _ in range(layout.lines_before_data):
            file.readline()
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # it would drop fields
            frame = pd.read_csv(
                file,
                sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                decimal=options.decimal or ".",
                names=range(len(layout.names)),
                index_col=False,
                skipinitialspace=True,
                # Blank lines keep their place so that lines can be named, and NA stays text so
                # that a row of them isn't taken for a blank one.
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
    frame.index += layout.lines_before_data + 1
    return Table(frame.set_axis(layout.names, axis=1).dropna(how="all"), True, layout.notes)
