"""From a table to the rows that the kernel sees, with an account of what was left out."""

from dataclasses import dataclass, replace
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import FileOptions, RowOptions
from kbpipe.io.choice import choose
from kbpipe.io.columns import column_position
from kbpipe.io.groups import column_labels, copied_label_warnings, grouping
from kbpipe.io.reader import as_table
from kbpipe.io.suspicions import (
    identifier_warnings,
    matrix_warnings,
    summed_share_warnings,
    total_warnings,
)
from kbpipe.io.table import Table, holds_matrix
from kbpipe.io.target import target_column
from kbpipe.io.values import Values, kept_rows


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
    #: Where the groups' labels stood.
    groups: list[int]

    def rows_of(self, data: Any) -> Array:
        """The same columns of further rows.

        An array has either all the columns of the fitted table, with or without the groups, or
        those in use, in their order.
        """
        table = as_table(data, self.reading)
        width = table.frame.shape[1]
        unnamed = table.names == [str(k + 1) for k in range(width)]
        if unnamed and width in (self.width, len(self.names)):
            positions = self.positions if width == self.width else list(range(width))
        elif unnamed and width == self.width - len(self.groups):
            positions = [k - sum(own < k for own in self.groups) for k in self.positions]
        elif unnamed:
            raise InputError(f"the new rows have {width} column(s), not {len(self.names)}")
        else:
            positions = [column_position(table.names, name, "the new rows") for name in self.names]
        return Values(table, self.reading).complete(positions)


@dataclass(frozen=True)
class Prepared:
    #: Read-only where it is the user's own array.
    rows: Array
    target: Array | None
    #: The position of each row in the table, from 1, with a file's empty rows counted.
    row_numbers: Array
    choice: ColumnChoice
    facts: RowFacts
    notes: list[str]
    warnings: list[str]
    #: A whole number for each row's group.
    groups: Array | None = None
    #: Whether the rows look like a matrix that was not declared as one.
    like_matrix: bool = False


def prepare(
    data: Any, options: RowOptions, labels: pd.Series | None = None, target: pd.Series | None = None
) -> Prepared:
    """`data` is a path, a data frame, an array or a sparse matrix. It is never changed.

    `labels` name the rows' groups, and `target` holds their targets, where no column does.
    """
    table = as_table(data, options)
    if table.frame.empty:
        raise InputError("there are no rows of data")
    matrix = holds_matrix(options)
    if matrix and options.header is None:
        table = _without_label_row(table)
    source = Values(table, options)
    chosen = choose(
        source, options if target is None else options.model_copy(update={"target": None})
    )
    names = [table.names[k] for k in chosen.features]
    decimal = source.decimal(chosen.features + chosen.target)
    values, incomplete = source.read(chosen.features, decimal)
    targets, no_target = source.read(chosen.target, decimal)
    if target is not None:
        targets = target_column(target, len(values))
        no_target = np.isnan(targets[:, 0])
    incomplete |= no_target
    warnings = table.warnings + chosen.warnings + total_warnings(table)
    groups = np.empty((len(values), 0))
    if chosen.groups or labels is not None:
        own = column_labels(table, chosen.groups) if labels is None else labels
        found = grouping(own, len(values), options.missing)
        groups, warnings = found.numbers[:, None], warnings + found.warnings
        incomplete |= np.isnan(found.numbers)
    kept = np.flatnonzero(~incomplete)
    if incomplete.any():
        if not options.drop_missing:
            parts = (values, targets, groups)
            gaps = np.concatenate([np.isnan(part).sum(axis=0) for part in parts])
            read = [*names, *[options.target] * targets.shape[1], options.groups]
            where = ", ".join([f"{k!r} ({n})" for k, n in zip(read, gaps, strict=False) if n][:20])
            remedy = "fill them in" if matrix else "set drop_missing to leave those rows out"
            first = table.place(int(incomplete.argmax()))
            raise InputError(f"values are missing in {where}, first in {first}; {remedy}")
        values = kept_rows(values, kept)
    if len(values) < 2:
        raise InputError(f"at least 2 complete rows are needed, and there are {len(values)}")
    numbers = groups[kept, 0].astype(int) if groups.size else None
    _refuse_one_unit(len(values), numbers, options.series)

    notes = list(table.notes)
    if options.series and incomplete.any():
        notes.append(
            f"{incomplete.sum():,} row(s) were dropped from the series, and the rows on either "
            "side of a gap were taken as neighbours."
        )
    if labels is not None:
        warnings += copied_label_warnings(labels.iloc[kept], names, values)
    undeclared = [] if matrix else matrix_warnings(values)
    if not matrix:
        warnings += undeclared
        warnings += identifier_warnings(names, values, options.columns is not None)
        warnings += summed_share_warnings(names, values) if options.standardize else []
    return Prepared(
        values,
        targets[kept, 0] if targets.size else None,
        table.row_numbers[kept],
        ColumnChoice(names, chosen.features, table.frame.shape[1], options, chosen.groups),
        RowFacts(len(values), int(incomplete.sum()), names, chosen.left_out, options.target),
        notes,
        warnings,
        numbers,
        bool(undeclared),
    )


def some_rows(prepared: Prepared, kept: Array, series: bool | int, dropped: int) -> Prepared:
    """The rows at these positions, as a sample of their own."""
    if len(kept) < 2:
        raise InputError(f"at least 2 complete rows are needed, and there are {len(kept)}")
    groups = None if prepared.groups is None else prepared.groups[kept]
    _refuse_one_unit(len(kept), groups, series)
    return replace(
        prepared,
        rows=prepared.rows if len(kept) == len(prepared.rows) else prepared.rows[kept],
        target=None if prepared.target is None else prepared.target[kept],
        row_numbers=prepared.row_numbers[kept],
        facts=replace(prepared.facts, n=len(kept), dropped_rows=dropped),
        groups=groups,
    )


def _refuse_one_unit(n: int, groups: Array | None, series: bool | int) -> None:
    if groups is not None and not np.ptp(groups):
        raise InputError("groups: at least 2 groups are needed, and all the rows are in one")
    if n < 2 * series:
        raise InputError(
            f"series: {n:,} rows make fewer than 2 blocks of {series:,}; set it to at most "
            f"{n // 2:,}, or to true"
        )


def _without_label_row(table: Table) -> Table:
    """A matrix in text with one row too many, of distinct whole numbers, has them as names."""
    rows, width = table.frame.shape
    if table.lines is None or rows != width + 1 or table.names != [*map(str, range(1, rows))]:
        return table
    labels = pd.to_numeric(table.frame.iloc[0], errors="coerce")
    if not labels.is_unique or not (labels % 1 == 0).all():
        return table
    return replace(
        table,
        frame=table.frame.iloc[1:].set_axis([str(int(label)) for label in labels], axis=1),
        lines=table.lines[1:],
        counted_rows=table.row_numbers[1:] - 1,
        notes=[note for note in table.notes if not note.startswith("The first row")],
        warnings=[*table.warnings, f"Line {table.lines[0]} was read as the matrix's header."],
    )


def plain_numbers(path: str) -> tuple[list[str], Array]:
    """The names and values of a file's numeric columns, none of which may have a gap."""
    options = RowOptions.model_validate({"kernel": "linear"})
    table = as_table(path, options)
    source = Values(table, options)
    with blamed_on(path):
        chosen = choose(source, options)
    for message in table.warnings + chosen.warnings:
        warn(f"{path}: {message}", KbpipeWarning, stacklevel=2)
    return [table.names[k] for k in chosen.features], source.complete(chosen.features)
