"""From tables to complete rows of numbers, with an account of what was left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from warnings import warn

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import FileOptions, Request, RowOptions
from kbpipe.config.fields import column_position, listed
from kbpipe.readers.columns import (
    choose,
    identifier_warnings,
    matrix_warnings,
    summed_share_warnings,
    total_warnings,
)
from kbpipe.readers.files import Place, as_table, pieces
from kbpipe.readers.groups import column_labels, copied_label_warnings, grouping
from kbpipe.readers.table import Table, holds_matrix
from kbpipe.readers.values import WITH_DIGITS, WITH_UNITS, Values, kept_rows

#: What stands for its name.
GIVEN_TARGET = "the given values"


def target_column(values: pd.Series, rows: int) -> Array:
    """NaN where one is missing."""
    if len(values) != rows:
        raise InputError(f"target: has {len(values):,} values for {rows:,} rows")
    if values.infer_objects().dtype.kind not in "biuf":
        raise InputError("target: must hold real numbers")
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    if np.any(abs(numbers) > 1e100):
        raise InputError(f"target: value {np.argmax(abs(numbers) > 1e100) + 1} is past 1e100")
    return np.asarray(numbers[:, None])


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


#: Keeps this draw apart from the others that the seed governs, such as the pilot's.
_STREAM = 7411
#: This many groups show their mean size well enough.
_AMPLE_GROUPS = 20


def subset(prepared: Prepared, request: Request) -> Prepared:
    n, size = len(prepared.rows), request.rows
    if size is None or size == n:
        return prepared
    if size > n:
        raise InputError(f"rows: {size:,} are asked for, and there are {n:,} complete ones")
    random = np.random.default_rng([request.seed, _STREAM])
    if request.series:
        kept, kind = int(random.random() * (n - size + 1)) + np.arange(size), "unbroken stretch of"
    elif prepared.groups is None:
        kept, kind = np.sort(random.permutation(n)[:size]), "subset of"
    else:
        kept, kind = _whole_groups(random, prepared.groups, size), "set of whole groups with"
    part = some_rows(prepared, kept, request.series, prepared.facts.dropped_rows)
    if holds_matrix(request):
        if prepared.rows.shape != (n, n):
            raise InputError(f"a given matrix must be square, not {n:,} × {part.rows.shape[1]:,}")
        names, places = prepared.choice.names, prepared.choice.positions
        choice = replace(
            part.choice, names=[names[k] for k in kept], positions=[places[k] for k in kept]
        )
        facts = replace(part.facts, columns=choice.names)
        part = replace(part, rows=part.rows[:, kept], choice=choice, facts=facts)
    note = f"A random {kind} {len(kept):,} of the {n:,} complete rows was used."
    return replace(part, notes=[*part.notes, note])


def _whole_groups(random: np.random.Generator, groups: Array, size: int) -> Array:
    """The positions of groups with about this many rows.

    Groups are put aside until the rest would fit at the mean size of those put aside. So the
    number that stay depends on none of them, and they are still independent draws.
    """
    _, labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order, aside = random.permutation(len(sizes)), np.arange(1, len(sizes) + 1)
    fits = (len(sizes) - aside) * np.cumsum(sizes[order]) <= size * aside
    fits &= aside >= min(len(sizes) / 10, _AMPLE_GROUPS)
    first = min(int(fits.argmax()) + 1, len(sizes) - 2)
    return np.flatnonzero(np.isin(labels, order[first:]))


#: A column of text is looked at in about this many cells of each piece, since parsing is slow.
_GLANCED_ROWS = 200


@dataclass(frozen=True)
class Stream:
    """What every job must agree on in order to read the same numbers."""

    piece_rows: int
    #: The names of all the columns, and the positions of those in use.
    names: list[str]
    features: list[int]
    left_out: dict[str, str]
    #: None where no cell shows the mark.
    decimal: str | None
    #: For each column in use, whether it holds true and false; None where it is empty.
    truths: list[bool | None]
    notes: list[str]
    warnings: list[str]

    @property
    def columns(self) -> list[str]:
        return [self.names[k] for k in self.features]


class Piece(NamedTuple):
    rows: Array
    row_numbers: Array
    dropped: int
    after: Place
    warnings: list[str]
    #: Those that hold only if the file ends here.
    last_warnings: list[str]


def open_stream(path: str, options: RowOptions, piece_rows: int) -> Stream:
    tables = (table for table, _ in pieces(path, options, piece_rows, Place(), None))
    if (table := next((own for own in tables if not own.frame.empty), None)) is None:
        raise InputError("there are no rows of data")
    source = Values(table, options)
    chosen = choose(source, options)
    decimal, names = source.decimal(chosen.features), [table.names[k] for k in chosen.features]
    values, incomplete = source.read(chosen.features, decimal)
    suspects = identifier_warnings(names, values[~incomplete], options.columns is not None)
    written = (k for k in chosen.features if table.lines is not None or not table.is_typed(k))
    shown = options.decimal or any(source.column(k).only_with(decimal) for k in written)
    return Stream(
        piece_rows,
        table.names,
        chosen.features,
        chosen.left_out,
        decimal if shown else None,
        _truths(source, chosen.features, values),
        table.notes,
        chosen.warnings + suspects,
    )


def _truths(source: Values, features: list[int], values: Array) -> list[bool | None]:
    empty = np.isnan(values[0])
    empty[empty] = np.isnan(values[:, empty]).all(axis=0)
    return [None if empty[j] else source.holds_truths(k) for j, k in enumerate(features)]


def complete_rows(
    path: str, options: RowOptions, stream: Stream, start: Place, stop: Place | None = None
) -> Iterator[Piece]:
    if stream.decimal == ",":  # or a piece with 1.234 and no comma would pass for fractions
        options = options.model_copy(update={"decimal": ","})
    for table, after in pieces(path, options, stream.piece_rows, start, stop):
        if table.frame.empty:
            continue
        source = Values(_with_columns(table, stream.names), options)
        _refuse_late_numbers(source, options, stream)
        if not stream.decimal and source.decimal(stream.features) == ",":
            raise InputError(
                f"the first rows have no decimal comma, and those from {table.place(0)} on have; "
                "set decimal to ','"
            )
        values, incomplete = source.read(stream.features, stream.decimal or ".")
        _refuse_other_truths(source, values, stream)
        kept = np.flatnonzero(~incomplete)
        if incomplete.any():
            if not options.drop_missing:
                gaps = np.flatnonzero(np.isnan(values).any(axis=0))
                raise InputError(
                    f"values are missing in {listed(stream.columns[k] for k in gaps)}, first in "
                    f"{table.place(int(incomplete.argmax()))}; set drop_missing to leave those "
                    "rows out"
                )
            values = kept_rows(values, kept)
        remarks = table.warnings, total_warnings(table)
        yield Piece(values, table.row_numbers[kept], int(incomplete.sum()), after, *remarks)


def _with_columns(table: Table, names: list[str]) -> Table:
    """A column of lists shows no length in a piece where every list is missing."""
    if table.names == names:
        return table
    unknown = [name for name in table.names if name not in names]
    lists = {name.rpartition("[")[0] for name in names if name not in table.names}
    if lists != set(unknown) or table.frame[unknown].notna().to_numpy().any():
        raise InputError(
            f"from {table.place(0)} on, the columns differ from those of the first rows; lists "
            "must all have one length, which the first rows must show"
        )
    return replace(table, frame=table.frame.reindex(columns=names))


def _refuse_late_numbers(source: Values, options: RowOptions, stream: Stream) -> None:
    """Read whole, the file might have had other columns in use."""
    table = source.table
    reasons = {k: stream.left_out.get(name) for k, name in enumerate(table.names)}
    empty = [k for k, why in reasons.items() if why == "empty"]
    texts = [k for k, why in reasons.items() if why in ("text", WITH_UNITS, WITH_DIGITS)]
    glance = Values(Table(table.frame.iloc[:: len(table.frame) // _GLANCED_ROWS + 1]), options)
    suspects = sorted(set(texts) - set(glance.not_numeric(texts)))
    for doubted, state in ((empty, "empty"), (suspects, "text")):
        if doubted and (late := sorted(set(doubted) - set(source.not_numeric(doubted)))):
            raise InputError(
                f"column {listed(table.names[k] for k in late)} is {state} in the first rows, and "
                f"holds numbers after {table.place(0)}; set columns to choose"
            )


def _refuse_other_truths(source: Values, values: Array, stream: Stream) -> None:
    own = _truths(source, stream.features, values)
    for k, *kinds in zip(stream.features, stream.truths, own, strict=True):
        if set(kinds) == {True, False}:
            raise InputError(
                f"column {stream.names[k]!r} holds both numbers and true and false, one in the "
                f"first rows and the other after {source.table.place(0)}; write it in one way"
            )
