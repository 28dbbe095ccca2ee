"""From a user's data to chunks of complete rows, with an account of what was left out.

`read_whole` gives all the rows as one chunk. `read_chunks` gives a file that needn't fit in
memory as many. Both make a chunk from one piece of the table, by `_complete_rows`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import Request, RowOptions
from kbpipe.config.fields import listed
from kbpipe.readers.categories import (
    in_order,
    indicators,
    with_levels,
)
from kbpipe.readers.columns import (
    ColumnChoice,
    choose_columns,
    matrix_warnings,
    suspect_warnings,
    total_warnings,
)
from kbpipe.readers.files import as_table, pieces
from kbpipe.readers.groups import column_labels, copied_label_warnings, grouping
from kbpipe.readers.table import Place, Table, holds_matrix
from kbpipe.readers.target import read_target
from kbpipe.readers.values import WITH_DIGITS, WITH_UNITS, NumberReader, kept_rows

#: Keeps the draw for `rows` apart from the others that the seed governs, such as the pilot's.
_SUBSET_STREAM = 7411
#: This many groups show their mean size well enough.
_AMPLE_GROUPS = 20
#: A column of text is looked at in about this many cells of each chunk, since parsing is slow.
_GLANCED_ROWS = 200


@dataclass(frozen=True)
class Chunk:
    """Complete rows of numbers: all of a dataset's, or some."""

    #: Read-only where it is the user's own array.
    rows: Array
    #: The position of each row in the data, from 1, with a file's empty rows counted.
    row_numbers: Array
    columns: ColumnChoice
    #: How many rows were left out for missing values.
    dropped: int = 0
    #: Numbers, or for class labels a 0/1 column for each of the `classes`.
    target: Array | None = None
    #: A whole number for each row's group.
    groups: Array | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Whether the rows look like a matrix that was not declared as one.
    like_matrix: bool = False
    #: Each as the data first gives it.
    classes: list[Any] = field(default_factory=list)
    #: Each row's label under `by`, or else that of its group, as the data gives it.
    labels: Array | None = None

    def taking(self, kept: Array, series: bool | int) -> "Chunk":
        """The rows at these positions, as a sample of their own."""
        part = replace(
            self,
            rows=self.rows if len(kept) == len(self.rows) else self.rows[kept],
            row_numbers=self.row_numbers[kept],
            target=None if self.target is None else self.target[kept],
            groups=None if self.groups is None else self.groups[kept],
            labels=None if self.labels is None else self.labels[kept],
        )
        _refuse_too_few(part, series)
        return part

    def with_levels_of(self, other: "Chunk") -> "Chunk":
        """With a column of zeros for each level that only the other has."""
        theirs = {other.columns.all_names[k]: each for k, each in other.columns.levels.items()}
        levels = {
            k: in_order({*own, *theirs.get(self.columns.all_names[k], ())})
            for k, own in self.columns.levels.items()
        }
        if levels == self.columns.levels:
            return self
        held = [one in self.columns.levels[k] for k, each in levels.items() for one in each]
        rows = np.zeros((len(self.rows), len(self.columns.features) + len(held)))
        rows[:, [True] * len(self.columns.features) + held] = self.rows
        return replace(self, rows=rows, columns=replace(self.columns, levels=levels))


def read_whole(
    data: Any, request: Request, labels: pd.Series | None = None, target: pd.Series | None = None
) -> Chunk:
    """`data` is a path, a data frame, an array or a sparse matrix. It is never changed.

    `labels` name the rows' groups, and `target` holds their targets, where no column does.
    """
    table = as_table(data, request)
    if table.frame.empty:
        raise InputError("there are no rows of data")
    if holds_matrix(request) and request.header is None:
        table = _without_label_row(table)
    numbers = NumberReader(table, request)
    named = request if target is None else request.model_copy(update={"target": None})
    columns = with_levels(choose_columns(numbers, named), [table], request)
    decimal = numbers.decimal(columns.features + columns.target * (not columns.target_has_labels))
    chunk = _complete_rows(numbers, columns, decimal, request, True, labels, target)
    _refuse_too_few(chunk, request.series)
    if request.series and chunk.dropped:
        chunk.notes.append(
            f"{chunk.dropped:,} row(s) were dropped from the series, and the rows on either "
            "side of a gap were taken as neighbours."
        )
    chunk.warnings.extend(suspect_warnings(columns, chunk.rows, chunk.rows, request))
    like_matrix = not holds_matrix(request) and bool(matrix_warnings(chunk.rows))
    return _random_subset(replace(chunk, like_matrix=like_matrix), request)


def _complete_rows(
    numbers: NumberReader,
    columns: ColumnChoice,
    decimal: str,
    options: RowOptions,
    is_last: bool,
    labels: pd.Series | None = None,
    target: pd.Series | None = None,
) -> Chunk:
    table = numbers.table
    warnings = table.warnings + columns.warnings + (total_warnings(table) if is_last else [])
    rows, incomplete = numbers.read(columns.features, decimal)
    coded = [
        indicators(table.frame.iloc[:, k], v, options.missing)[0] for k, v in columns.levels.items()
    ]
    targets, classes, of_classes = read_target(numbers, columns, decimal, options, target)
    groups, cells, warnings = np.empty((len(rows), 0)), None, warnings + of_classes
    if columns.groups or labels is not None:
        cells = column_labels(table, columns.groups) if labels is None else labels
        group_numbers, of_labels = grouping(cells, len(rows), options.missing)
        groups, warnings = group_numbers[:, None], warnings + of_labels
    if columns.by:
        cells = column_labels(table, columns.by)
    # In each of these, the first column shows a gap.
    further = [part[:, :1] for part in (*coded, targets, groups)]
    incomplete |= np.isnan(np.hstack(further)).any(axis=1)
    kept = np.flatnonzero(~incomplete)
    if incomplete.any():
        if not options.drop_missing:
            gaps = np.concatenate([np.isnan(part).sum(axis=0) for part in (rows, *further)])
            names: list[Any] = [columns.all_names[k] for k in (*columns.features, *columns.levels)]
            names += [*[options.target] * bool(targets.size), options.groups]
            where = ", ".join([f"{k!r} ({n})" for k, n in zip(names, gaps, strict=False) if n][:20])
            remedy = "set drop_missing to leave those rows out"
            raise InputError(
                f"values are missing in {where}, first in {table.place(int(incomplete.argmax()))}; "
                + ("fill them in" if holds_matrix(options) else remedy)
            )
        rows = kept_rows(rows, kept)
    if labels is not None and len(kept):
        warnings += copied_label_warnings(labels.iloc[kept], columns.names, rows)
    if coded:
        rows = np.hstack([rows, *(part[kept] for part in coded)])
    return Chunk(
        rows,
        table.row_numbers[kept],
        columns,
        dropped=int(incomplete.sum()),
        target=targets[kept, slice(None) if classes else 0] if targets.size else None,
        groups=groups[kept, 0].astype(int) if groups.size else None,
        notes=table.notes + columns.notes,
        warnings=warnings,
        classes=classes,
        labels=None if cells is None else cells.to_numpy()[kept],
    )


def _refuse_too_few(chunk: Chunk, series: bool | int) -> None:
    if (n := len(chunk.rows)) < 2:
        raise InputError(f"at least 2 complete rows are needed, and there are {n}")
    if chunk.groups is not None and not np.ptp(chunk.groups):
        raise InputError("groups: at least 2 groups are needed, and all the rows are in one")
    if chunk.target is not None and chunk.classes and chunk.target.any(axis=0).sum() < 2:
        raise InputError("target: at least 2 classes are needed, and the rows in use have one")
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


def _random_subset(whole: Chunk, request: Request) -> Chunk:
    """For the key `rows`. For one seed, a smaller subset lies within a larger one."""
    n, size = len(whole.rows), request.rows
    if size is None or size == n:
        return whole
    if size > n:
        raise InputError(f"rows: {size:,} are asked for, and there are {n:,} complete ones")
    random = np.random.default_rng([request.seed, _SUBSET_STREAM])
    if request.series:
        kept, kind = int(random.random() * (n - size + 1)) + np.arange(size), "unbroken stretch of"
    elif whole.groups is None:
        kept, kind = np.sort(random.permutation(n)[:size]), "subset of"
    else:
        kept, kind = _whole_groups(random, whole.groups, size), "set of whole groups with"
    part = whole.taking(kept, request.series)
    if holds_matrix(request):
        if whole.rows.shape != (n, n):
            raise InputError(f"a given matrix must be square, not {n:,} × {part.rows.shape[1]:,}")
        part = replace(part, rows=part.rows[:, kept], columns=part.columns.taking(kept))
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


def read_new_rows(data: Any, columns: ColumnChoice, options: RowOptions) -> Array:
    """The fitted columns of further rows, none of which may have a gap."""
    table = as_table(data, options)
    numbers, positions = NumberReader(table, options), columns.positions_in(table)
    count = len(columns.features)
    parts = [numbers.complete(positions[:count])]
    for k, levels in zip(positions[count:], columns.levels.values(), strict=True):
        coded, unseen = indicators(table.frame.iloc[:, k], levels, options.missing)
        if len(gaps := np.flatnonzero(np.isnan(coded[:, 0]))):
            numbers.column(k).refuse(gaps, "is missing")
        if unseen:
            message = (
                f"Column {table.names[k]!r} has the label {listed(unseen)}, which the fitted rows "
                "lack. Such a row gets 0 for every level."
            )
            warn(message, KbpipeWarning, stacklevel=4)
        parts.append(coded)
    return np.hstack(parts) if columns.levels else parts[0]


def plain_numbers(path: str) -> tuple[list[str], Array]:
    """The names and values of a file's numeric columns, none of which may have a gap."""
    options = RowOptions.model_validate({"kernel": "linear"})
    numbers = NumberReader(as_table(path, options), options)
    with blamed_on(path):
        columns = choose_columns(numbers, options)
    for message in numbers.table.warnings + columns.warnings:
        warn(f"{path}: {message}", KbpipeWarning, stacklevel=2)
    return columns.names, numbers.complete(columns.features)


@dataclass(frozen=True)
class Chunking:
    """What a file's first chunk settles, so that every job reads the same numbers."""

    size: int
    columns: ColumnChoice
    #: None where no cell shows the mark.
    decimal: str | None
    #: For each feature, whether it holds true and false; None where it is empty.
    truths: list[bool | None]

    @classmethod
    def of(cls, path: str, options: RowOptions, size: int) -> "Chunking":
        tables = (table for table, _ in pieces(path, options, size, Place(), None))
        if (table := next((table for table in tables if not table.frame.empty), None)) is None:
            raise InputError("there are no rows of data")
        numbers = NumberReader(table, options)
        columns = choose_columns(numbers, options)
        rest = (_with_columns(later, table.names) for later in tables if not later.frame.empty)
        columns = with_levels(columns, chain([table], rest), options)
        decimal = numbers.decimal(columns.features)
        written = (k for k in columns.features if table.lines is not None or not table.is_typed(k))
        shown = options.decimal or any(numbers.column(k).only_with(decimal) for k in written)
        return cls(size, columns, decimal if shown else None, _truths(numbers, columns.features))


def read_chunks(
    path: str, options: RowOptions, chunking: Chunking, start: Place, stop: Place | None = None
) -> Iterator[tuple[Chunk, Place]]:
    """Each with the place after it. A chunk whose rows all have gaps is empty."""
    if chunking.decimal == ",":  # or a chunk with 1.234 and no comma would pass for fractions
        options = options.model_copy(update={"decimal": ","})
    tables = pieces(path, options, chunking.size, start, stop)
    filled = (piece for piece in tables if not piece[0].frame.empty)
    for piece, following in pairwise(chain(filled, [None])):
        assert piece is not None
        numbers = NumberReader(_with_columns(piece[0], chunking.columns.all_names), options)
        _refuse_late_numbers(numbers, chunking.columns, options)
        _refuse_other_spelling(numbers, chunking)
        decimal, is_last = chunking.decimal or ".", following is None and stop is None
        yield _complete_rows(numbers, chunking.columns, decimal, options, is_last), piece[1]


def _truths(numbers: NumberReader, features: list[int]) -> list[bool | None]:
    reasons = numbers.not_numeric(features)
    return [None if reasons.get(k) == "empty" else numbers.holds_truths(k) for k in features]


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


def _refuse_late_numbers(numbers: NumberReader, columns: ColumnChoice, options: RowOptions) -> None:
    """Read whole, the file might have had other columns in use."""
    table = numbers.table
    reasons = {k: columns.left_out.get(name) for k, name in enumerate(table.names)}
    empty = [k for k, why in reasons.items() if why == "empty"]
    texts = [k for k, why in reasons.items() if why in ("text", WITH_UNITS, WITH_DIGITS)]
    glance = NumberReader(
        Table(table.frame.iloc[:: len(table.frame) // _GLANCED_ROWS + 1]), options
    )
    suspects = sorted(set(texts) - set(glance.not_numeric(texts)))
    for doubted, state in ((empty, "empty"), (suspects, "text")):
        if doubted and (late := sorted(set(doubted) - set(numbers.not_numeric(doubted)))):
            raise InputError(
                f"column {listed(table.names[k] for k in late)} is {state} in the first rows, and "
                f"holds numbers after {table.place(0)}; set columns to choose"
            )


def _refuse_other_spelling(numbers: NumberReader, chunking: Chunking) -> None:
    columns, place = chunking.columns, numbers.table.place(0)
    if not chunking.decimal and numbers.decimal(columns.features) == ",":
        raise InputError(
            f"the first rows have no decimal comma, and those from {place} on have; "
            "set decimal to ','"
        )
    truths = _truths(numbers, columns.features)
    for name, *kinds in zip(columns.names, chunking.truths, truths, strict=False):
        if set(kinds) == {True, False}:
            raise InputError(
                f"column {name!r} holds both numbers and true and false, one in the "
                f"first rows and the other after {place}; write it in one way"
            )
