"""The numbers in one column whose cells may be text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.io.cells import GROUPING, LIST, MISSING, number_pattern
from kbpipe.io.table import Table

WITH_UNITS, WITH_DIGITS, NOT_NUMBERS = "numbers with units", "text with numbers", "not numbers"
RECORDS = "records (a struct or a dictionary in each cell)"
CUT_SHORT = "arrays that NumPy cut short with '...'"
_QUANTITY = r"[-+−(]?[$€£¥] ?-?[\d.,]+\)?|[-+−]?[\d.,]+ ?[^\d.,]{1,5}"
#: A name with a serial number, such as s12, holds no measurement.
_SERIAL = r"[a-z][a-z_-]*\d+"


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
