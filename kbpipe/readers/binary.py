"""NumPy's files and Excel's workbooks."""

import io
import zipfile
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions
from kbpipe.config.fields import listed
from kbpipe.readers.extent import stored_shape
from kbpipe.readers.table import Pieces, Place, Table, array_table, numbered, refuse_oversized
from kbpipe.readers.text import text_pieces


def npy_pieces(
    path: Path, options: FileOptions, size: int | None, start: Place, stop: Place | None
) -> Pieces:
    with path.open("rb") as file:
        shape = stored_shape(file)
    refuse_oversized(min(shape, default=0), options)
    if size is None:
        table = array_table(np.lib.format.open_memmap(path, mode="r"), options)
        yield table, numbered(table, 0)
        return
    end = stop.row if stop else shape[0]
    for first in range(start.row, end, size):
        # Mapped anew, since the pages of one lasting map would count as this job's memory.
        rows = np.array(np.lib.format.open_memmap(path, mode="r")[first : min(first + size, end)])
        table = array_table(rows, options)
        yield table, numbered(table, first)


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
    tabbed = options.model_copy(update={"delimiter": "\t"})
    [(table, _)] = text_pieces(io.StringIO(text), tabbed, None, Place(), None)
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
