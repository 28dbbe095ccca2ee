"""From a table to the rows that the kernel sees, with an account of what was left out."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions, RowOptions
from kbpipe.io.columns import column_position
from kbpipe.io.numbers import WITH_UNITS, Column, decimal_mark
from kbpipe.io.reader import Table, as_table


@dataclass(frozen=True)
class RowFacts:
    """Which rows and columns are in use."""

    n: int
    dropped_rows: int
    columns: list[str]
    #: The other columns, each with the reason.
    left_out: dict[str, str]
    target: str | None


@dataclass(frozen=True)
class ColumnChoice:
    """The columns in use, and where they stood among how many."""

    names: list[str]
    positions: list[int]
    width: int
    reading: FileOptions

    def rows_of(self, data: Any) -> Array:
        """The same columns of further rows.

        An array has either all the columns of the fitted table, or those in use, in their order.
        """
        table = as_table(data, self.reading)
        width = table.frame.shape[1]
        unnamed = table.names == [str(k + 1) for k in range(width)]
        if unnamed and width in (self.width, len(self.names)):
            positions = self.positions if width == self.width else list(range(width))
        elif unnamed:
            raise InputError(f"the new rows have {width} column(s), not {len(self.names)}")
        else:
            positions = [column_position(table.names, name, "the new rows") for name in self.names]
        return _complete_values([Column(table, k) for k in positions], self.reading.decimal)


@dataclass(frozen=True)
class Prepared:
    rows: Array
    target: Array | None
    #: The position of each row in the table, from 1.
    row_numbers: Array
    choice: ColumnChoice
    facts: RowFacts
    notes: list[str]
    warnings: list[str]


def _values(columns: list[Column], decimal: str | None) -> Array:
    mark = decimal or decimal_mark(columns)
    values = np.empty((len(columns[0].series), len(columns)))
    for k, column in enumerate(columns):
        values[:, k] = column.values(mark)
    return values


def _complete_values(columns: list[Column], decimal: str | None) -> Array:
    values = _values(columns, decimal)
    for column, own in zip(columns, values.T, strict=True):
        column.refuse(np.flatnonzero(np.isnan(own)), "is missing")
    return values


def _choose(table: Table, options: RowOptions) -> tuple[list[Column], dict[str, str]]:
    """The columns in use with the target last, and why each of the others is left out."""
    names = table.names
    target = [] if options.target is None else [column_position(names, options.target, "target")]
    left_out = {names[k]: "the target" for k in target}
    if options.columns is None:
        every = [Column(table, k) for k in range(len(names)) if k not in target]
        left_out |= {c.name: reason for c in every if (reason := c.why_not_numeric)}
        chosen = [column for column in every if not column.why_not_numeric]
        if not chosen:
            raise InputError(
                f"no column is numeric among {', '.join(map(repr, names[:10]))}; "
                "if they were split wrongly, set delimiter"
            )
    else:
        positions = [column_position(names, name, "columns") for name in options.columns]
        if len({*positions, *target}) < len(positions) + len(target):
            raise InputError("columns: a column is named twice, or is also the target")
        left_out = {n: "not chosen" for k, n in enumerate(names) if k not in positions} | left_out
        chosen = [Column(table, k) for k in positions]
    return chosen + [Column(table, k) for k in target], left_out


def prepare(data: Any, options: RowOptions) -> Prepared:
    """`data` is a path, a data frame or an array. It is never changed."""
    table = as_table(data, options)
    if table.frame.empty:
        raise InputError("there are no rows of data")
    columns, left_out = _choose(table, options)
    values = _values(columns, options.decimal)
    warnings = _suspicions(table, columns, values) + [
        f"Column {name!r} was left out; remove its units to use it."
        for name, reason in left_out.items()
        if reason == WITH_UNITS
    ]

    missing = np.isnan(values)
    incomplete = missing.any(axis=1)
    if incomplete.any():
        if not options.drop_missing:
            counts = zip(columns, missing.sum(axis=0), strict=True)
            where = ", ".join([f"{c.name!r} ({count})" for c, count in counts if count][:20])
            raise InputError(
                f"values are missing in {where}, first in {table.place(int(incomplete.argmax()))}; "
                "set drop_missing to leave those rows out"
            )
        values = values[~incomplete]
    if len(values) < 2:
        raise InputError(f"at least 2 complete rows are needed, and there are {len(values)}")

    target = None
    if options.target is not None:
        columns, values, target = columns[:-1], np.ascontiguousarray(values[:, :-1]), values[:, -1]
    names = [column.name for column in columns]
    positions = [column.position for column in columns]
    return Prepared(
        values,
        target,
        np.flatnonzero(~incomplete) + 1,
        ColumnChoice(names, positions, table.frame.shape[1], options),
        RowFacts(len(values), int(incomplete.sum()), names, left_out, options.target),
        table.notes,
        warnings,
    )


def plain_numbers(path: str) -> tuple[list[str], Array]:
    """The names and values of a file's numeric columns, none of which may have a gap."""
    table = as_table(path, FileOptions())
    every = (Column(table, k) for k in range(table.frame.shape[1]))
    columns = [column for column in every if not column.why_not_numeric]
    if not columns:
        raise InputError(f"{path}: no column is numeric")
    return [column.name for column in columns], _complete_values(columns, None)


def _suspicions(table: Table, columns: list[Column], values: Array) -> list[str]:
    found = []
    for column, own in zip(columns, values.T, strict=True):
        labelled = re.fullmatch(
            r"(unnamed.*|index|row.*|.*\b_?id|.*_id|no\.?)", column.name.lower()
        )
        if len(own) > 2 and (own[0] in (0, 1) or labelled):
            distinct = labelled and np.all(own % 1 == 0) and len(np.unique(own)) == len(own)
            if distinct or np.all(np.diff(own) == 1):
                found.append(
                    f"Column {column.name!r} looks like a row number; leave it out with columns."
                )
    last = table.frame.iloc[-1].astype(str).str.strip(" :").str.lower()
    if last.isin(["total", "totals", "sum", "mean", "average"]).any():
        found.append(f"The last row, {table.place(len(values) - 1)}, looks like a total.")
    return found
