"""Files that aren't text, each read by its format's library."""

import io
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions
from kbpipe.config.fields import folder_files, parquet_files
from kbpipe.io.columns import listed
from kbpipe.io.memory import array_table, frame_table
from kbpipe.io.table import Table, refuse_oversized
from kbpipe.io.text import text_table


def _stored_shape(file: IO[bytes]) -> tuple[int, ...]:
    npy = np.lib.format
    first_version = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(file)[0]


def read_npy(path: Path, options: FileOptions) -> Table:
    with path.open("rb") as file:
        refuse_oversized(min(_stored_shape(file), default=0), options)
    return array_table(np.lib.format.open_memmap(path, mode="r"), options)


def read_npz(path: Path, options: FileOptions) -> Table:
    """A sparse matrix, the only array, or the only one with two dimensions."""
    with zipfile.ZipFile(path) as archive:
        shapes = {
            n.removesuffix(".npy"): _stored_shape(archive.open(n)) for n in archive.namelist()
        }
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


def arrow_table(stored: pa.Table, options: FileOptions, folders: tuple[str, ...] = ()) -> Table:
    """A stored index and the folders' names become columns that are used only when chosen."""
    frame = stored.to_pandas()
    labels = {name: "a folder's name" for name in folders}
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        index = frame.index.to_frame(index=False)
        names = ["index" if name is None else str(name) for name in frame.index.names]
        index.columns = [f"{name} (index)" if name in frame.columns else name for name in names]
        labels |= dict.fromkeys(index.columns, "the stored index")
        frame = pd.concat([frame.reset_index(drop=True), index], axis=1)
    table = frame_table(frame, options)
    table.labels = {k: labels[name] for k, name in enumerate(table.names) if name in labels}
    return table


def _parquet(path: Path, options: FileOptions) -> pa.Table:
    with pa.OSFile(str(path)) as file:
        stored = pq.ParquetFile(file, pre_buffer=False)
        refuse_oversized(stored.metadata.num_rows, options)
        return stored.read()


def read_parquet(path: Path, options: FileOptions) -> Table:
    return arrow_table(_parquet(path, options), options)


def read_parquet_folder(folder: Path, options: FileOptions) -> Table:
    """File by file: a pyarrow dataset drops the columns that its first file lacks."""
    files = parquet_files(folder)
    if not files:
        raise InputError("the folder holds no Parquet file")
    parts, keys = [], set()
    for file in files:
        part, own = with_folder_names(_parquet(file, options), file.relative_to(folder))
        parts.append(part)
        keys |= own
        refuse_oversized(sum(map(len, parts)), options)
    whole = pa.concat_tables(parts, promote_options="permissive")
    table = arrow_table(whole, options, tuple(keys))
    table.warnings += other_file_warnings(folder)
    return table


def with_folder_names(part: pa.Table, file: Path) -> tuple[pa.Table, set[str]]:
    """A file in year=2020/ gets the column year. Also the names of such columns."""
    keys = set()
    for step in file.parts[:-1]:
        key, equals, value = step.partition("=")
        if equals and key not in part.column_names:
            part = part.append_column(key, pa.repeat(value, len(part)))
            keys.add(key)
    return part, keys


def other_file_warnings(folder: Path) -> list[str]:
    others = sorted(set(folder_files(folder)) - set(parquet_files(folder)))
    return [f"Left out, as not Parquet: {listed(f.name for f in others)}."] if others else []


def read_feather(path: Path, options: FileOptions) -> Table:
    with pa.memory_map(str(path)) as file:
        stored = pa.ipc.open_file(file).read_all()
        refuse_oversized(len(stored), options)
        return arrow_table(stored, options)


def read_excel(path: Path, options: FileOptions) -> Table:
    """The first sheet with cells. It goes through text, for the same titles and headers as CSV."""
    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (KeyError, SyntaxError) as error:  # a part is absent, or its XML is broken
        raise InputError("it is not an Excel workbook") from error
    filled = [name for name, sheet in sheets.items() if not sheet.empty]
    if not filled:
        raise InputError("the file is empty")
    cells = sheets[filled[0]].replace(r"[\r\n]+", " ", regex=True)
    text = cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    table = text_table(io.StringIO(text), options.model_copy(update={"delimiter": "\t"}))
    if filled[1:]:
        table.warnings.append(f"Sheet {filled[0]!r} was read, and {listed(filled[1:])} left out.")
    return table
