"""A user's table as it was read, before any column is chosen."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import DENSE_ROWS
from kbpipe.config.data import FileOptions, RowOptions
from kbpipe.config.data_kernels import is_matrix
from kbpipe.io.columns import column_position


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


def holds_matrix(options: FileOptions) -> bool:
    return isinstance(options, RowOptions) and is_matrix(options.kernel)


def label_positions(names: list[str], options: FileOptions) -> list[int]:
    """Those of the columns under `groups` and `by`, where they occur. New rows need no labels."""
    found = []
    for name in filter(None, (getattr(options, key, None) for key in ("groups", "by"))):
        with suppress(InputError):
            found.append(column_position(names, name, ""))
    return found


def refuse_oversized(rows: int, options: FileOptions) -> None:
    """Called as soon as a format tells the size, since a copy may not fit in memory."""
    if rows > DENSE_ROWS and holds_matrix(options):
        raise InputError(
            f"a given matrix is solved whole, so it can have at most {DENSE_ROWS:,} rows, not "
            f"{rows:,}; give the matrix of a random subset, or the rows and their kernel"
        )
