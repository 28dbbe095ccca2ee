"""The complete rows of a file that is read in pieces. Its first piece decides on the columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import RowOptions
from kbpipe.io.choice import choose
from kbpipe.io.columns import listed
from kbpipe.io.numbers import WITH_DIGITS, WITH_UNITS
from kbpipe.io.pieces import Place, pieces
from kbpipe.io.suspicions import identifier_warnings, total_warnings
from kbpipe.io.table import Table
from kbpipe.io.values import Values, kept_rows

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
