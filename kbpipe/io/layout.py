"""Where the table lies in a text file: its comments, its title lines and its header."""

import re
from itertools import pairwise
from typing import NamedTuple

from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions
from kbpipe.io.cells import LIST, is_number, is_word
from kbpipe.io.header import column_names, is_header
from kbpipe.io.lines import Line, Rows, Shape, find_shape, whole_row
from kbpipe.io.table import holds_matrix, refuse_oversized

_LIBSVM = re.compile(r"\s*[-+\w.,]*(\s+qid:\d+)?((^|\s+)\d+:[-+]?[\d.][-+\d.eE]*)+\s*(#.*\s*)?")


class Layout(NamedTuple):
    shape: Shape
    names: list[str]
    lines_before_data: int
    #: Those above the data.
    comments: list[Line]
    notes: list[str]
    warnings: list[str]
    #: Where a line of counts stands above the table.
    stated_rows: int | None
    #: Whether those counts leave out a first column of numbers, as node2vec's do.
    keyed: bool


def find_layout(lines: list[Line], options: FileOptions) -> Layout:
    """`lines` is the start of the file, below `skip_rows`."""
    if not options.delimiter and 2 * sum(bool(_LIBSVM.fullmatch(t)) for _, t in lines) > len(lines):
        raise InputError(
            "the LIBSVM (svmlight) format of index:value pairs is not read; load it with "
            "scikit-learn's load_svmlight_file, and pass the matrix or save it by save_npz. "
            "If it is a plain table, set delimiter"
        )
    lines = _with_lists_as_numbers(lines)
    shape = find_shape(lines, options.delimiter, options.decimal, options.missing)
    lines = [(number, shape.quoted(text)) for number, text in lines]
    comments = [line for line in lines if shape.is_comment(line[1])]
    plain = [line for line in lines if line not in comments]
    # A row is known by its last line, and a quoted cell may have made it start earlier.
    further, starts = iter(plain), {}
    for number, text in further:
        row = whole_row((number, text), further, shape) if text.count('"') % 2 else text
        starts[number + row.rstrip("\n").count("\n")] = number
    rows = shape.rows(plain)
    if not rows:
        raise InputError("there are no rows of data" if comments else "the file is empty")
    width, notes, stated_rows, keyed = shape.width, [], None, False
    _refuse_triangle(rows)
    if len(rows) > 1 and _are_counts(rows[0][1], width):
        line, counts = rows.pop(0)
        stated_rows, keyed = int(counts[0]), int(counts[-1]) < width == len(shape.numeric)
        notes.append(f"Line {line} was read as the table's size.")
    start = 0 if options.skip_rows is not None else _first_table_row(rows, width, shape.numeric)
    warnings = _lone_column_of_commas(rows, start, shape.delimiter, options)
    titles, rows = rows[:start], rows[start:]

    line, first = rows[0]
    comments = [comment for comment in comments if comment[0] < line]
    if comments and (commented := _commented_names(comments[-1][1], first, shape, options.header)):
        header, line, first = True, comments.pop()[0], commented
        comments = [comment for comment in comments if comment[0] < line]
    else:
        header = bool(options.header)
        if options.header is None:
            header = is_header(rows, shape, holds_matrix(options), warnings)
        rows = rows[header:]
    for later, cells in rows:
        if any(cells[width:]):
            raise InputError(f"line {later} has {len(cells)} fields, and most lines have {width}")
    # A matrix has as many rows as numeric columns, apart from labels, a target and groups.
    labelled = header and shape.numeric[:1] == [0] and all(c[0].isdecimal() for _, c in rows)
    reserved = sum(bool(getattr(options, key, None)) for key in ("target", "groups"))
    refuse_oversized(len(shape.numeric) - labelled - reserved, options)

    for number, cells in titles:
        remark = f"Line {number} was skipped as a title: {shape.delimiter.join(cells):.60}"
        (warnings if any(map(is_number, cells)) else notes).append(remark)
    if header:
        names = column_names(first, width, rows)
    else:
        names = [str(k + 1) for k in range(width)]
        notes.append("The first row was read as data, and the columns are numbered from 1.")
    above = line if header else starts.get(line, line) - 1
    return Layout(shape, names, above, comments, notes, warnings, stated_rows, keyed)


def _with_lists_as_numbers(lines: list[Line]) -> list[Line]:
    """The commas and spaces within a list separate no columns. One alone is a column's name."""
    whole = "".join(text for _, text in lines)
    plain, count = LIST.subn(lambda found: "0" + "\n" * found[0].count("\n"), whole)
    if count < 2 or plain.split("\n", 1)[-1] == whole.split("\n", 1)[-1]:
        return lines
    return [
        (number, f"{text}\n") for (number, _), text in zip(lines, plain.split("\n"), strict=False)
    ]


def _are_counts(cells: list[str], width: int) -> bool:
    """The rows and the columns, or one count for a square. Labels may make the table wider."""
    counts = len(cells) < min(width, 3) and all(map(str.isdecimal, cells))
    return counts and int(cells[-1]) in (width, width - 1) and width > 2


def _refuse_triangle(rows: Rows) -> None:
    widths = [len(cells) for _, cells in rows[2:8]]
    if len(widths) > 3 and {b - a for a, b in pairwise(widths)} in ({1}, {-1}):
        raise InputError(
            "it holds a triangle of a matrix. Save the whole square; or, for a lower triangle "
            "with labels under a line with the number of rows, set the kernel to distances"
        )


def _commented_names(
    comment: str, below: list[str], shape: Shape, header: bool | None
) -> list[str] | None:
    """NumPy's savetxt writes the header as a comment."""
    cells = shape.cells(comment.lstrip().removeprefix("#"))
    if (
        header is False
        or len(cells) != shape.width
        or any(map(is_word, shape.numeric_cells(below)))
    ):
        return None
    if not any(map(is_number, cells)):
        return cells if header or below[0] else None
    return cells if header and all(map(is_number, shape.numeric_cells(cells))) else None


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


def _lone_column_of_commas(
    rows: Rows, start: int, delimiter: str, options: FileOptions
) -> list[str]:
    """An error where more than the commas speaks for one column, and else a warning."""
    body = [cells for _, cells in rows[start:]]
    if delimiter != "," or options.delimiter or options.decimal:
        return []
    if not all(len(cells) <= 2 and not is_word(",".join(cells)) for cells in body):
        return []
    if not any(len(cells) == 2 for cells in body):
        return []
    doubt = (
        "is either one column with decimal commas, or two columns; "
        "set decimal to ',' or delimiter to ','"
    )
    if start or any(len(c) == 1 or c[0] == "-0" or re.match(r"0\d", c[1]) for c in body):
        raise InputError(f"this {doubt}")
    return [f"Two columns were read, but the file {doubt}."]
