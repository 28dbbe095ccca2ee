"""The chosen columns as one float64 array. Those stored as numbers are handled as a whole."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.config.data import FileOptions
from kbpipe.io.numbers import Column, decimal_mark
from kbpipe.io.table import Table

_LARGEST = 1e100


def _slices(rows: int, width: int) -> Iterator[slice]:
    """Few, since a frame pays for each column in each; and small enough for cheap temporaries."""
    step = max(rows // 32, 2**20 // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def _stored_type(table: Table, positions: list[int]) -> np.dtype[Any]:
    """The least precise floating type among the columns, or float64."""
    given = (t for t in {table.types[k] for k in positions} if t.kind == "f")
    plain = [np.dtype(getattr(t, "numpy_dtype", getattr(t, "subtype", t))) for t in given]
    return min([np.dtype(float), *plain], key=lambda own: own.itemsize)


class Values:
    """Reads a table's columns, and parses each column of text once."""

    def __init__(self, table: Table, options: FileOptions) -> None:
        self.table, self._options = table, options
        self._columns: dict[int, Column] = {}

    def column(self, position: int) -> Column:
        if position not in self._columns:
            self._columns[position] = Column(self.table, position, self._options.missing)
        return self._columns[position]

    def holds_truths(self, position: int) -> bool:
        if self.table.is_typed(position):
            return bool(self.table.types[position].kind == "b")
        return self.column(position).holds_truths

    def not_numeric(self, positions: list[int]) -> dict[int, str]:
        """Those of the columns that hold no numbers to use, each with the reason."""
        frame, reasons = self.table.frame, {}
        starts_empty = frame.iloc[:1].isna().to_numpy().all(axis=0)
        for k in positions:
            if not self.table.is_typed(k):
                if reason := self.column(k).why_not_numeric:
                    reasons[k] = reason
            elif starts_empty[k] and frame.iloc[:, k].isna().all():
                reasons[k] = "empty"
        return reasons

    def decimal(self, positions: list[int]) -> str:
        texts = [self.column(k) for k in positions if not self.table.is_typed(k)]
        if self._options.decimal or not texts:
            return self._options.decimal or "."
        floats = (self.column(k) for k in positions if self.table.types[k].kind == "f")
        dotted = next(([column] for column in floats if column.only_with(".")), [])
        return decimal_mark(dotted + texts)

    def read(self, positions: list[int], decimal: str) -> tuple[Array, Array]:
        """The values, with NaN where one is missing, and which rows have such a gap.

        The values are read-only where they are the user's own array.
        """
        values = self._gathered(positions, decimal)
        if marks := self._numeric_marks(positions, decimal):
            values = values if values.flags.writeable else values.copy()
            for rows in _slices(*values.shape):
                values[rows][np.isin(values[rows], marks)] = np.nan
        # One pass clears most rows: a sum of squares is small only if every value is.
        with np.errstate(over="ignore", invalid="ignore"):
            doubtful = np.flatnonzero(~(np.vecdot(values, values) < _LARGEST**2))
        incomplete, huge = np.zeros(len(values), bool), np.zeros(len(positions), bool)
        for rows in _slices(len(doubtful), len(positions)):
            block = values[doubtful[rows]]
            incomplete[doubtful[rows]] = np.isnan(block).any(axis=1)
            huge |= (abs(block) > _LARGEST).any(axis=0)
        if huge.any():
            faulty = np.flatnonzero(abs(values[:, huge.argmax()]) > _LARGEST)
            column = self.column(positions[huge.argmax()])
            column.refuse(faulty, "is infinite, or past the limit of 1e100")
        return values, incomplete

    def complete(self, positions: list[int]) -> Array:
        values, incomplete = self.read(positions, self.decimal(positions))
        if incomplete.any():
            gaps = np.isnan(values)
            first = gaps.any(axis=0).argmax()
            self.column(positions[first]).refuse(np.flatnonzero(gaps[:, first]), "is missing")
        return values

    def _gathered(self, positions: list[int], decimal: str) -> Array:
        table, array = self.table, self.table.array
        if array is not None and positions == list(range(array.shape[1])):
            values = np.require(array, float, ["C", "A"])
            if np.may_share_memory(values, array):
                values = values.view()
                values.flags.writeable = False
            return values
        values = np.empty((len(table.frame), len(positions)))
        typed = [k for k in positions if table.is_typed(k)]
        places: Any = slice(None)
        if len(typed) < len(positions):
            places = [j for j, k in enumerate(positions) if table.is_typed(k)]
        taken = slice(None) if typed == list(range(len(table.names))) else typed
        plain = all(isinstance(own, np.dtype) for own in {table.types[k] for k in typed})
        gaps = {} if plain else {"na_value": np.nan}
        for rows in _slices(len(values), len(typed)) if typed else ():
            values[rows, places] = table.frame.iloc[rows].iloc[:, taken].to_numpy(float, **gaps)
        for j, k in enumerate(positions):
            if not table.is_typed(k):
                values[:, j] = self.column(k).values(decimal)
        return values

    def _numeric_marks(self, positions: list[int], decimal: str) -> list[float]:
        """A mark such as −999 counts by value, also as a narrower type has rounded it."""
        marks = []
        for mark in self._options.missing:
            with suppress(ValueError), np.errstate(over="ignore"):
                marks.append(float(mark.replace(decimal, ".")))
                rounded = float(_stored_type(self.table, positions).type(marks[-1]))
                marks += [rounded] if np.isfinite(rounded) else []
        return marks


def kept_rows(values: Array, kept: Array) -> Array:
    """In place where the array is ours, so that there is never a second copy."""
    if not values.flags.writeable:
        return values[kept]
    front = values[: len(kept)]
    for rows in _slices(*front.shape):
        front[rows] = values[kept[rows]]
    return front
