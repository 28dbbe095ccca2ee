"""From the lines of a text file to a table, with every line accounted for."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import cast

import numpy as np
import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions, RowOptions
from kbpipe.io.layout import Layout, find_layout
from kbpipe.io.lines import Line, Shape, whole_row
from kbpipe.io.phylip import is_phylip, phylip_table
from kbpipe.io.table import Table, holds_matrix, label_positions
from kbpipe.io.vectors import with_vectors_spread

#: The layout is found from this many lines, or from fewer where they are very long.
_HEAD_LINES, _FEWEST_LINES, _HEAD_CHARACTERS = 200, 6, 200_000
_ROUND_THOUSAND = re.compile(r"(?<![\d.])([1-9]\d{0,2})\.000(?![\d.])")
#: From pandas 3.1 on, every digit is kept without asking.
_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT_DIGITS = {"float_precision": "round_trip"} if _OLD_PANDAS else {}


def _head(lines: Iterator[Line], skipped: int) -> list[Line]:
    head, number, counted, size = [], 0, 0, 0
    for number, text in lines:
        if number > skipped:
            head.append((number, text))
            if text.strip() and not text.startswith("# "):
                counted, size = counted + 1, size + len(text)
            if counted >= (_FEWEST_LINES if size > _HEAD_CHARACTERS else _HEAD_LINES):
                break
    if skipped and not head:
        raise InputError(f"skip_rows is {skipped:,}, and the file has only {number:,} lines")
    return head


class _Body(io.TextIOBase):
    """The rows for pandas, which has no way to skip whole-line comments or to tell a row's line."""

    def __init__(self, lines: Iterator[Line], shape: Shape) -> None:
        self._lines, self._shape = lines, shape
        self.starts: list[int] = []
        self.comments: list[Line] = []
        self.round_thousands: set[str] = set()

    def read(self, size: int | None = -1) -> str:
        """Whole rows, of about this many characters."""
        rows, length = [], 0
        for number, text in self._lines:
            if self._shape.is_comment(text):
                self.comments.append((number, text))
                text = "\n"
            elif (text := self._shape.quoted(text)).count('"') % 2:
                text = whole_row((number, text), self._lines, self._shape)
            self.starts.append(number)
            rows.append(text)
            length += len(text)
            if size and 0 < size <= length:
                break
        chunk = "".join(rows)
        if ".000" in chunk:
            self.round_thousands.update(_ROUND_THOUSAND.findall(chunk))
        return chunk


def _frame(body: _Body, layout: Layout, options: FileOptions) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it would drop fields
        return pd.read_csv(
            body,
            sep=r"\s+" if layout.shape.delimiter == " " else layout.shape.delimiter,
            decimal=options.decimal or ".",
            names=range(len(layout.names)),
            index_col=False,
            # As numbers, the labels 1.1 and 1.10 would be one.
            dtype=dict.fromkeys(label_positions(layout.names, options), str) or None,
            skipinitialspace=True,
            # Blank lines keep their place so that lines can be named, and NA stays text so
            # that a row of them isn't taken for a blank one.
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **_EXACT_DIGITS,
        )


def text_table(file: Iterable[str], options: FileOptions) -> Table:
    lines = enumerate(file, start=1)
    head = _head(lines, options.skip_rows or 0)
    if holds_matrix(options) and not options.delimiter and is_phylip(head):
        return phylip_table(chain(head, lines), cast(RowOptions, options))
    layout = find_layout(head, options)
    rows = chain((line for line in head if line[0] > layout.lines_before_data), lines)
    table = rows_table(rows, layout, options)[0]
    if layout.stated_rows not in (None, len(table.frame)):
        table.warnings.append(
            f"The first line says {layout.stated_rows:,} rows, and there are {len(table.frame):,}."
        )
    return table


def text_layout(file: Iterable[str], options: FileOptions) -> Layout:
    return find_layout(_head(enumerate(file, start=1), options.skip_rows or 0), options)


def rows_table(
    rows: Iterator[Line], layout: Layout, options: FileOptions, before: int = 0
) -> tuple[Table, int]:
    """The rows are counted on from `before`. Also the count after them, with the empty ones."""
    body = _Body(rows, layout.shape)
    frame = _frame(body, layout, options).set_axis(layout.names, axis=1)
    if len(frame) != len(body.starts):
        raise InputError('a stray quote (") joins lines into one row; remove or close it')
    filled = frame.notna().any(axis=1).to_numpy()
    table = Table(
        frame if filled.all() else frame[filled],
        lines=np.array(body.starts, dtype=int)[filled],
        counted_rows=np.flatnonzero(filled) + before + 1,
        round_thousands=sorted(map(int, body.round_thousands)),
        labels={0: "the vectors' keys"} if layout.keyed else {},
        notes=list(layout.notes),
        warnings=list(layout.warnings),
    )
    comments = layout.comments + body.comments
    if comments:
        table.notes.append(f"{len(comments)} line(s) that start with # were skipped as comments.")
    if lost := [n for n, text in comments if layout.shape.is_row(text.lstrip("# \t"))]:
        table.warnings.append(
            f"Line {lost[0]} looks like a row, and was left out as a comment ({len(lost)} in all)."
        )
    return with_vectors_spread(table, options), before + len(frame)
