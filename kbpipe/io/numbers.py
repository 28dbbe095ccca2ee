"""Which columns are numeric, and their values."""

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.io.cells import GROUPING, MISSING, number_pattern
from kbpipe.io.reader import Table

WITH_UNITS = "numbers with units"
_QUANTITY = r"[$€£] ?-?[\d.,]+|-?[\d.,]+ ?[^\d.,]{1,5}"


class Column:
    def __init__(self, table: Table, position: int) -> None:
        self.table, self.position, self.name = table, position, table.frame.columns[position]
        self.series = table.frame.iloc[:, position].reset_index(drop=True)
        self.kind = self.series.dtype.kind
        if self.kind == "c":
            raise InputError(f"column {self.name!r} holds complex numbers")
        self.text = pd.Series([], dtype=str)
        if self.kind in "OUS":
            text = self.series.dropna().astype(str).str.strip().str.lower()
            self.text = text[~text.isin(MISSING)]
        #: For each decimal mark, which cells of text it makes numbers.
        self.fits = {mark: self.text.str.fullmatch(number_pattern(mark)) for mark in ".,"}

    @property
    def why_not_numeric(self) -> str | None:
        """A column of text is numeric if at least half of its cells are numbers."""
        if self.kind in "iuf":
            return None if self.series.notna().any() else "empty"
        if self.kind not in "OUS":
            return "not numbers"
        if self.text.empty:
            return "empty"
        if (self.fits["."] | self.fits[","]).mean() >= 0.5:
            return None
        return WITH_UNITS if self.text.head(100).str.fullmatch(_QUANTITY).all() else "text"

    def only_with(self, mark: str) -> str | None:
        """A cell that is a number with this decimal mark alone."""
        if self.kind == "f" and mark == "." and self.table.from_text:
            fractions = self.series[self.series % 1 > 0]
            return str(fractions.iloc[0]) if len(fractions) else None
        cells = self.text[self.fits[mark] & ~self.fits["," if mark == "." else "."]]
        return cells.iloc[0] if len(cells) else None

    def values(self, decimal: str) -> Array:
        """NaN where a value is missing."""
        if self.kind in "iufb":
            values = self.series.to_numpy(dtype=float, na_value=np.nan)
        elif self.kind in "OUS":
            self.refuse(self.text.index[~self.fits[decimal]], "is not a number")
            plain = self.text.str.replace(GROUPING[decimal], "", regex=True).str.replace(",", ".")
            values = np.full(len(self.series), np.nan)
            values[self.text.index] = plain.str.replace("−", "-").astype(float)
        else:
            raise InputError(f"column {self.name!r} holds {self.series.dtype}, not numbers")
        self.refuse(np.flatnonzero(abs(values) > 1e100), "is infinite, or past the limit of 1e100")
        return values

    def refuse(self, rows: Array, problem: str) -> None:
        if len(rows):
            cell, place = str(self.series[rows[0]]), self.table.place(rows[0])
            raise InputError(f"column {self.name!r}, {place}: {cell!r:.60} {problem}")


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
