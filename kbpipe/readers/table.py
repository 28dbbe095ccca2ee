"""A user's table as it was read, before any column is chosen, and the tables that Python holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import DENSE_ROWS
from kbpipe.config.data import FileOptions, RowOptions
from kbpipe.config.data_kernels import is_matrix
from kbpipe.config.fields import column_position

MISSING = ["", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "?"]
#: For each decimal mark, a pattern for what may stand between thousands.
GROUPING = {".": "[,' \u00a0\u202f]", ",": "[.' \u00a0\u202f]"}
#: Two or more numbers in brackets.
LIST = re.compile(r"[\[{]\s*(?:[-+.]*\d|np\.|nan)[-+.\w()]*[,\s][-+.,\w()\s]*[\]}]")
_SPARK_FIELDS = {"type", "size", "indices", "values"}


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, perhaps with the other mark or spaces between thousands."""
    mark, group = re.escape(decimal), GROUPING[decimal]
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return rf"[-+−]?(?:(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:e[-+−]?\d+)?|inf|infinity)"


_ANY_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}", re.IGNORECASE)


def is_number(cell: str) -> bool:
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


@dataclass
class Table:
    """Columns with text names. Numbers may still be text."""

    frame: pd.DataFrame
    #: The frame's numbers, where they were given as one array.
    array: Array | None = None
    #: For a text file, the line on which each row starts, and its number with empty rows counted.
    lines: Array | None = None
    counted_rows: Array | None = None
    #: Each k that the text spells as k.000. Once parsed, nothing shows that it had a point.
    round_thousands: list[int] = field(default_factory=list)
    #: The columns that the format marks as labels of the rows, each with what it is.
    labels: dict[int, str] = field(default_factory=dict)
    #: The columns that each column of lists became.
    lists: dict[str, range] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        return list(self.frame.columns.tolist())

    @cached_property
    def types(self) -> list[Any]:
        return list(self.frame.dtypes.tolist())

    @cached_property
    def row_numbers(self) -> Array:
        return np.arange(1, len(self.frame) + 1) if self.counted_rows is None else self.counted_rows

    def is_typed(self, position: int) -> bool:
        """Whether the column is stored as numbers, so that no cell needs parsing."""
        return self.types[position].kind in "biuf"

    def place(self, position: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[position]})"
        return f"row {self.row_numbers[position]}{line}"


@dataclass(frozen=True)
class Place:
    """Between two rows of a file."""

    #: How many rows lie before it.
    row: int = 0
    #: In text, what the file's `tell` gave there, and how many lines lie before it.
    offset: int = 0
    line: int = 0


#: A file's tables in order, each with the place after it.
Pieces = Iterator[tuple[Table, Place]]


def numbered(table: Table, rows_before: int) -> Place:
    """Gives a piece's rows their numbers in the file, and returns the place after them."""
    table.counted_rows = np.arange(rows_before + 1, rows_before + len(table.frame) + 1)
    return Place(rows_before + len(table.frame))


def holds_matrix(options: FileOptions) -> bool:
    return isinstance(options, RowOptions) and is_matrix(options.kernel)


def label_positions(names: list[str], options: FileOptions) -> list[int]:
    """Those of the columns under `groups`, `by` and `categorical`, where they occur."""
    groups, by, categorical = (getattr(options, k, None) for k in ("groups", "by", "categorical"))
    positions = []
    for name in filter(None, (groups, by, *(categorical or ()))):
        with suppress(InputError):
            positions.append(column_position(names, name, ""))
    return positions


def refuse_oversized(rows: int, options: FileOptions) -> None:
    """Called as soon as a format tells the size, since a copy may not fit in memory."""
    if rows > DENSE_ROWS and holds_matrix(options):
        raise InputError(
            f"a given matrix is solved whole, so it can have at most {DENSE_ROWS:,} rows, not "
            f"{rows:,}; give the matrix of a random subset, or the rows and their kernel"
        )


def array_table(data: Any, options: FileOptions) -> Table:
    refuse_oversized(min(getattr(data, "shape", ()), default=0), options)
    if hasattr(data, "toarray"):
        data = _dense(data)
    try:
        if isinstance(data, list | tuple) and any(map(np.ma.isMA, data)):
            data = np.ma.stack(data)
        if np.ma.isMA(data):
            data = np.ma.filled(data if data.dtype.kind == "f" else data.astype(float), np.nan)
        array = np.asarray(data)
    except ValueError:
        raise InputError("the rows differ in length") from None
    if array.ndim not in (1, 2):
        raise InputError(f"expected rows and columns, not an array of shape {array.shape}")
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    frame = pd.DataFrame(array, copy=False)
    if array.dtype.names:
        return Table(frame)
    frame.columns = [str(k + 1) for k in range(frame.shape[1])]
    return Table(frame, array.reshape(frame.shape) if array.dtype.kind in "biuf" else None)


def _dense(matrix: Any) -> Array:
    try:
        return np.asarray(matrix.tocsr().toarray() if matrix.ndim == 2 else matrix.toarray())
    except MemoryError:
        raise InputError(
            f"the sparse matrix of shape {matrix.shape} doesn't fit in memory as a dense one; "
            "use fewer rows or columns"
        ) from None


def frame_table(given: pd.DataFrame, options: FileOptions) -> Table:
    refuse_oversized(min(given.shape), options)
    frame = given.copy(deep=False)
    frame.columns = [str(name) for name in frame.columns.tolist()]
    return with_vectors_spread(Table(frame), options)


def with_vectors_spread(table: Table, options: FileOptions) -> Table:
    """Each column of lists becomes one column for each entry."""
    untyped = (k for k in range(len(table.names)) if not table.is_typed(k))
    blocks = {k: block for k in untyped if (block := _stacked(table, k, options)) is not None}
    if not blocks:
        return table
    parts, lists, width = [], {}, 0
    for k, name in enumerate(table.names):
        if k in blocks:
            lists[name] = range(width, width + blocks[k].shape[1])
            names = [f"{name}[{j + 1}]" for j in range(len(lists[name]))]
            parts.append(pd.DataFrame(blocks[k], columns=names, copy=False))
        else:
            parts.append(table.frame.iloc[:, [k]].reset_index(drop=True))
        width += parts[-1].shape[1]
    return replace(table, frame=pd.concat(parts, axis=1), lists=lists)


def _stacked(table: Table, position: int, options: FileOptions) -> Array | None:
    """None unless the cells are vectors of numbers, all of one length."""
    column = table.frame.iloc[:, position]
    present = column.notna().to_numpy()
    first = column.iloc[present.argmax()] if present.any() else None
    if isinstance(first, str) and LIST.fullmatch(first.strip()):
        if position in label_positions(table.names, options):
            return None
        marks = [*MISSING, *(mark.strip().lower() for mark in options.missing)]
        present = present & ~column.str.strip().str.lower().isin(marks).to_numpy()
    elif not isinstance(first, list | tuple | np.ndarray | dict):
        return None
    try:
        block = np.array(list(map(_entries, column[present].tolist())))
    except (ValueError, TypeError):
        return None
    if block.ndim != 2 or block.dtype.kind not in "biuf" or not block.size:
        return None
    if present.all():
        return block
    gapped = np.full((len(column), block.shape[1]), np.nan, np.result_type(block, np.float32))
    gapped[present] = block
    return gapped


def _entries(cell: Any) -> Any:
    """Of a list as pandas, NumPy or PostgreSQL print it, or of a vector as Spark ML stores it."""
    if isinstance(cell, str) and LIST.fullmatch(cell := cell.strip()):
        return np.array(re.sub(r"np\.\w+|[(),]", " ", cell[1:-1]).split(), dtype=float)
    if isinstance(cell, dict) and set(cell) == _SPARK_FIELDS:
        if cell["indices"] is None:
            return cell["values"]
        dense = np.zeros(int(cell["size"]))
        dense[cell["indices"]] = cell["values"]
        return dense
    return np.ma.filled(cell.astype(float), np.nan) if np.ma.isMA(cell) else cell
