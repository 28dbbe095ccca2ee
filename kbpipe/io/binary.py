"""Files that aren't text, each read by its format's library."""

import io
import zipfile
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions
from kbpipe.io.arrow import lone_table
from kbpipe.io.columns import listed
from kbpipe.io.extent import stored_shape
from kbpipe.io.memory import array_table
from kbpipe.io.table import Table, refuse_oversized
from kbpipe.io.text import text_table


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
