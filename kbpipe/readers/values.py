"""A table's cells as numbers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.workers import by_row_blocks
from kbpipe.config.data import FileOptions
from kbpipe.readers.table import GROUPING, LIST, MISSING, Table, number_pattern

WITH_UNITS, WITH_DIGITS, NOT_NUMBERS = "numbers with units", "text with numbers", "not numbers"
RECORDS = "records (a struct or a dictionary in each cell)"
CUT_SHORT = "arrays that NumPy cut short with '...'"
_QUANTITY = r"[-+−(]?[$€£¥] ?-?[\d.,]+\)?|[-+−]?[\d.,]+ ?[^\d.,]{1,5}"
#: A name with a serial number, such as s12, holds no measurement.
_SERIAL = r"[a-z][a-z_-]*\d+"
_LARGEST = 1e100


class Column:
    def __init__(self, table: Table, position: int, missing: Sequence[str] = ()) -> None:
        self.table, self.position, self.name = table, position, table.names[position]
        self.series = table.frame.iloc[:, position].reset_index(drop=True)
        self.kind = self.series.dtype.kind
        if self.kind == "c":
            raise InputError(f"column {self.name!r} holds complex numbers")
        self.text, self.holds_truths = pd.Series([], dtype=str), False
        if self.kind in "OUS":
            text = self.series.dropna().astype(str).str.strip().str.lower()
            text = text[~text.isin([*MISSING, *(mark.strip().lower() for mark in missing)])]
            self.holds_truths = bool(text.isin(["true", "false"]).all())
            self.text = text.replace({"true": "1", "false": "0"}) if self.holds_truths else text
        #: For each decimal mark, which cells of text it makes numbers.
        self.fits = {mark: self.text.str.fullmatch(number_pattern(mark)) for mark in ".,"}

    @property
    def why_not_numeric(self) -> str | None:
        """A column of text is numeric if at least half of its cells are numbers."""
        if self.kind not in "OUS":
            return NOT_NUMBERS
        if self.text.empty:
            return "empty"
        if (self.fits["."] | self.fits[","]).mean() >= 0.5:
            return "categories" if isinstance(self.series.dtype, pd.CategoricalDtype) else None
        if isinstance(self.series[self.text.index[0]], dict):
            return RECORDS
        if _is_cut_short(self.text.iloc[0]):
            return CUT_SHORT
        if self.text.head(100).str.fullmatch(_QUANTITY).all():
            return WITH_UNITS
        with_digits = self.text[self.text.str.contains(r"\d")]
        return "text" if with_digits.str.fullmatch(_SERIAL).all() else WITH_DIGITS

    def only_with(self, mark: str) -> str | None:
        """A cell that is a number with this decimal mark alone."""
        if self.kind == "f" and mark == "." and self.table.lines is not None:
            fractions = self.series[self.series % 1 > 0]
            if len(fractions):
                return str(fractions.iloc[0])
            wholes = self.series[self.series.abs().isin(self.table.round_thousands)]
            return f"{wholes.iloc[0]:.3f}" if len(wholes) else None
        cells = self.text[self.fits[mark] & ~self.fits["," if mark == "." else "."]]
        return cells.iloc[0] if len(cells) else None

    def values(self, decimal: str) -> Array:
        """NaN where a value is missing."""
        if self.kind not in "OUS":
            raise InputError(f"column {self.name!r} holds {self.series.dtype}, not numbers")
        wrong = self.text.index[~self.fits[decimal]]
        cell = self.series[wrong[0]] if len(wrong) else ""
        if isinstance(cell, dict):
            raise InputError(f"column {self.name!r} holds {RECORDS}; make each field a column")
        if _is_cut_short(str(cell)):
            raise InputError(f"column {self.name!r} holds {CUT_SHORT}; save them as lists")
        if np.ndim(cell) or LIST.fullmatch(str(cell).strip()):
            raise InputError(f"column {self.name!r} holds lists, but not of equally many numbers")
        self.refuse(wrong, "is not a number; correct it, or list it under missing")
        plain = self.text.str.replace(GROUPING[decimal], "", regex=True).str.replace(",", ".")
        values = np.full(len(self.series), np.nan)
        values[self.text.index] = plain.str.replace("−", "-").astype(float)
        return values

    def refuse(self, rows: Array, problem: str) -> None:
        if len(rows):
            cell, place = str(self.series[rows[0]]), self.table.place(rows[0])
            raise InputError(f"column {self.name!r}, {place}: {cell!r:.60} {problem}")


def _is_cut_short(cell: str) -> bool:
    return "..." in cell and LIST.fullmatch(cell.strip()) is not None


def decimal_mark(columns: list[Column]) -> str:
    """The mark that the cells prove. 1,234 alone proves nothing."""
    dots, commas = (
        [(c.name, cell) for c in columns if (cell := c.only_with(mark))] for mark in ".,"
    )
    if dots and commas:
        raise InputError(
            f"column {commas[0][0]!r} has {commas[0][1]!r} and column {dots[0][0]!r} has "
            f"{dots[0][1]!r}; set decimal to ',' or '.'"
        )
    if not dots and not commas:
        for column in columns:
            doubtful = column.text.index[column.fits[","] & column.text.str.contains(",")]
            column.refuse(
                doubtful, "has a decimal comma or a thousands one; set decimal to ',' or '.'"
            )
    return "," if commas else "."


def _slices(rows: int, width: int) -> Iterator[slice]:
    """Few, since a frame pays for each column in each; and small enough for cheap temporaries."""
    step = max(rows // 32, 2**20 // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def _plainly_sound(rows: Array) -> Array:
    """One pass clears most rows: a sum of squares is small only if every value is."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.vecdot(rows, rows) < _LARGEST**2)


def _stored_type(table: Table, positions: list[int]) -> np.dtype[Any]:
    """The least precise floating type among the columns, or float64."""
    given = (t for t in {table.types[k] for k in positions} if t.kind == "f")
    plain = [np.dtype(getattr(t, "numpy_dtype", getattr(t, "subtype", t))) for t in given]
    return min([np.dtype(float), *plain], key=lambda dtype: dtype.itemsize)


class NumberReader:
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
        doubtful = np.flatnonzero(~by_row_blocks(_plainly_sound, values))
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
        plain = all(isinstance(dtype, np.dtype) for dtype in {table.types[k] for k in typed})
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
