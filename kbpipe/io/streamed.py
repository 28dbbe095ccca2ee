"""The complete rows of a file that is read in pieces. Its first piece decides on the columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import RowOptions
from kbpipe.io.choice import choose
from kbpipe.io.columns import listed
from kbpipe.io.pieces import Place, pieces
from kbpipe.io.suspicions import identifier_warnings, total_warnings
from kbpipe.io.table import Table
from kbpipe.io.values import Values, kept_rows


@dataclass(frozen=True)
class Stream:
    """What every job must agree on in order to read the same numbers."""

    piece_rows: int
    #: The names of all the columns, and the positions of those in use.
    names: list[str]
    features: list[int]
    left_out: dict[str, str]
    decimal: str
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
    found = chosen.features, chosen.left_out, decimal, table.notes, chosen.warnings + suspects
    return Stream(piece_rows, table.names, *found)


def complete_rows(
    path: str, options: RowOptions, stream: Stream, start: Place, stop: Place | None = None
) -> Iterator[Piece]:
    for table, after in pieces(path, options, stream.piece_rows, start, stop):
        if table.frame.empty:
            continue
        source = Values(table, options)
        _refuse_other_columns(table, source, stream)
        values, incomplete = source.read(stream.features, stream.decimal)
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


def _refuse_other_columns(table: Table, source: Values, stream: Stream) -> None:
    """Read whole, the file would have had other columns in use."""
    if table.names != stream.names:
        raise InputError(
            f"from {table.place(0)} on, the columns differ from those of the first rows; lists "
            "must all have one length"
        )
    doubted = [k for k, name in enumerate(table.names) if stream.left_out.get(name) == "empty"]
    if late := sorted(set(doubted) - set(source.not_numeric(doubted))):
        raise InputError(
            f"column {listed(table.names[k] for k in late)} is empty in the first rows, and holds "
            f"numbers after {table.place(0)}; set columns to choose"
        )
