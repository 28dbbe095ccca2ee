"""Where the table lies in a text file: its delimiter, its title lines and its header."""

import csv
from collections import Counter
from typing import NamedTuple

from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions
from kbpipe.io.cells import is_number, is_word

#: Rows that aren't blank, each with the number of its last line.
Rows = list[tuple[int, list[str]]]


class Layout(NamedTuple):
    delimiter: str
    names: list[str]
    lines_before_data: int
    notes: list[str]


def _split(lines: list[str], delimiter: str) -> Rows:
    spaced = [f"{' '.join(line.split())}\n" for line in lines] if delimiter == " " else lines
    reader = csv.reader(spaced, delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _width(rows: Rows) -> int:
    """The commonest among the rows with numbers; in a tie, the one met last."""
    with_numbers = [cells for _, cells in rows if any(map(is_number, cells))]
    widths = [len(cells) for cells in with_numbers or [cells for _, cells in rows]]
    return Counter(reversed(widths)).most_common(1)[0][0] if widths else 0


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The one that gives most lines the same width. A comma or a space may be part of a cell."""
    scores: dict[str, tuple[int, bool, float]] = {}
    for delimiter in "\t;|" + "," * (decimal != "," or any('"' in line for line in lines)) + " ":
        rows = _split(lines, delimiter)
        width = _width(rows)
        cells = [cell for _, row in rows if len(row) == width for cell in row]
        padding = delimiter == " " and any(cell[-1:] in ",;|" for cell in cells)
        if width > 1 and any(map(is_number, cells)) and not padding:
            share = sum(map(is_number, cells)) / len(cells)
            scores[delimiter] = len(cells) // width, delimiter not in ", ", share
    if "\t" in scores or scores.get(" ", (0, 0, 0))[2] <= scores.get(",", (0, 0, -1))[2]:
        scores.pop(" ", None)
    return max(scores, key=lambda delimiter: scores[delimiter], default=";")


def find_layout(lines: list[str], options: FileOptions) -> Layout:
    """`lines` is the start of the file."""
    skipped = options.skip_rows or 0
    lines = ["\n"] * skipped + lines[skipped:]
    delimiter = options.delimiter or _delimiter(lines, options.decimal)
    rows = _split(lines, delimiter)
    if not rows:
        raise InputError("the file is empty")
    width = _width(rows)
    body = [cells for _, cells in rows if len(cells) == width]
    numeric = [k for k, column in enumerate(zip(*body, strict=True)) if any(map(is_number, column))]
    start = 0 if options.skip_rows is not None else _first_table_row(rows, width, numeric)
    _refuse_lone_column_of_commas(rows, start, delimiter, options)

    line, first = rows[start]
    header = _is_header(line, first, numeric, width) if options.header is None else options.header
    if options.header is None and not header:
        _refuse_counting_names(rows[start:], numeric)
    names = _names(first, width, body) if header else [""] * width
    for later, cells in rows[start + header :]:
        if any(cells[width:]):
            raise InputError(f"line {later} has {len(cells)} fields, and most lines have {width}")
    notes = [f"Line {n} was skipped as a title: {delimiter.join(c):.60}" for n, c in rows[:start]]
    if not header:
        notes.append("The first row was read as data, and the columns are numbered from 1.")
    numbered = [name or "unnamed " * header + str(k) for k, name in enumerate(names, start=1)]
    return Layout(delimiter, numbered, line if header else line - 1, notes)


def _first_table_row(rows: Rows, width: int, numeric: list[int]) -> int:
    """Title lines are narrower than the table, or stand above another line of words."""

    def holds_data(cells: list[str]) -> bool:
        own = [cells[k] for k in numeric if k < len(cells)]
        return any(map(is_number, own)) if any(map(is_word, own)) else any(own)

    def wide(cells: list[str]) -> bool:
        filled = sum(map(bool, cells))
        fills = filled >= min(2, width) or (width == 2 and not cells[0])
        return fills and len(cells) >= width - 1 and not any(cells[width:])

    data = next(
        (
            k
            for k, (_, cells) in enumerate(rows)
            if holds_data(cells) and (wide(cells) or not any(map(is_word, cells)))
        ),
        len(rows),
    )
    worded = [k for k in range(data) if wide(rows[k][1])]
    while len(worded) > 1 and numeric and not _could_be_names(rows[worded[-1]][1], numeric):
        worded.pop()
    if len(worded) > 1 and len(numeric) == 1 and rows[worded[-2]][0] + 1 == rows[worded[-1]][0]:
        line, cells = rows[worded[-1]]
        raise InputError(
            f"line {line}, {cells[min(numeric[0], len(cells) - 1)]!r}, is either a header below a "
            "title or a stray word in row 1; correct it, or set skip_rows"
        )
    if not numeric:
        return 0
    if data + 1 < len(rows) and not worded and all(map(is_word, rows[data + 1][1])):
        return data + 1  # a title that holds a number, above the header
    return worded[-1] if worded else min(data, len(rows) - 1)


def _could_be_names(cells: list[str], numeric: list[int]) -> bool:
    """Marks such as ? or <0.1, or one word repeated, stand for values."""
    own = [cells[k] for k in numeric if k < len(cells) and cells[k]]
    return any(map(str.isalpha, "".join(own))) and (len(own) == 1 or len(set(own)) > 1)


def _refuse_counting_names(rows: Rows, numeric: list[int]) -> None:
    """Names such as country,2019,2020 or 0,1,label look like a row of data."""

    def counts_up(cells: list[str]) -> bool:
        own = [cells[k] for k in numeric if k < len(cells)]
        if len(own) < 2 or not all(map(str.isdecimal, own)):
            return False
        start = int(own[0])
        return (start < 2 or 1900 < start < 2100) and own == [
            str(start + k) for k in range(len(own))
        ]

    (line, first), *others = rows
    if any(map(is_word, first)) and counts_up(first) and not any(counts_up(c) for _, c in others):
        raise InputError(f"line {line} may be names or data; set header to true or false")


def _refuse_lone_column_of_commas(
    rows: Rows, start: int, delimiter: str, options: FileOptions
) -> None:
    if delimiter != "," or options.delimiter or options.decimal or not start:
        return
    if all(len(cells) <= 2 and is_number(",".join(cells)) for _, cells in rows[start:]):
        raise InputError(
            "this is either one column with decimal commas, or two columns below a title; "
            "set decimal to ',' or delimiter to ','"
        )


def _is_header(line: int, cells: list[str], numeric: list[int], width: int) -> bool:
    own = [cells[k] for k in numeric if k < len(cells)]
    if any(map(is_word, own)) and any(map(is_number, own)) and len(cells) == width:
        word = next(filter(is_word, own))
        raise InputError(
            f"line {line} has both numbers and the word {word!r} in numeric columns; correct that "
            "row, or set header to true if it names the columns"
        )
    return any(map(is_word, own)) or not numeric


def _names(header: list[str], width: int, body: list[list[str]]) -> list[str]:
    """A short header lacks the last column if that is empty, and otherwise the row labels."""
    blanks = [""] * (width - len(header))
    labelled_rows = len(blanks) == 1 and any(cells[-1] for cells in body)
    return (blanks + header if labelled_rows else header + blanks)[:width]
