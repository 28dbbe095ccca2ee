"""From the lines of a text file to a table, with every line accounted for."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions, RowOptions
from kbpipe.readers.table import (
    LIST,
    Table,
    holds_matrix,
    is_number,
    is_word,
    label_positions,
    refuse_oversized,
    with_vectors_spread,
)

#: A line's number, from 1, and its text.
Line = tuple[int, str]
#: Rows that aren't blank, each with the number of its last line.
Rows = list[tuple[int, list[str]]]


class Shape(NamedTuple):
    """What most rows look like."""

    delimiter: str
    width: int
    #: The positions of the columns that hold numbers.
    numeric: list[int]
    #: The user's further marks of a missing value, in lower case.
    missing: frozenset[str]
    #: Whether each row is a word and its vector. Any sign may then be a word, also # and a quote.
    bare_words: bool = False

    def quoted(self, text: str) -> str:
        """A word that starts with a quote opens none, where its row is whole as it stands."""
        if not (self.bare_words and text.startswith('"')) or len(_words(text)) != self.width:
            return text
        word, rest = text.split(" ", 1)
        return '"' + word.replace('"', '""') + f'" {rest}'

    def rows(self, lines: list[Line]) -> Rows:
        return split(lines, self.delimiter, self.missing)

    def cells(self, text: str) -> list[str]:
        """A list counts as one number."""
        cells: list[str] = next((cells for _, cells in self.rows([(0, text)])), [])
        return ["0" if LIST.fullmatch(cell) else cell for cell in cells]

    def numeric_cells(self, cells: list[str]) -> list[str]:
        return [cells[k] for k in self.numeric if k < len(cells)]

    def is_row(self, text: str) -> bool:
        cells = self.cells(text)
        own = self.numeric_cells(cells)
        return len(cells) == self.width and any(map(is_number, own)) and not any(map(is_word, own))

    def is_comment(self, text: str) -> bool:
        """A row may also start with #, in a label such as #12 or in a spreadsheet's #N/A."""
        if not (start := text.lstrip()).startswith("#") or (self.bare_words and self.is_row(text)):
            return False
        if start[1:2].isspace() or start[1:2] == "#":
            return True
        cells = self.cells(text)
        return not (len(cells) == self.width and any(map(is_number, cells)))


def _words(text: str) -> list[str]:
    """As pandas parts them: a no-break space belongs to its word."""
    return re.findall(r"[^ \t\r\n]+", text)


def split(lines: list[Line], delimiter: str, missing: frozenset[str] = frozenset()) -> Rows:
    texts = (f"{' '.join(_words(text))}\n" if delimiter == " " else text for _, text in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    rows = [(lines[reader.line_num - 1][0], [cell.strip() for cell in cells]) for cells in reader]
    return [
        (line, ["NA" if c.lower() in missing and is_word(c) else c for c in cells])
        for line, cells in rows
        if any(cells)
    ]


def whole_row(first: Line, further: Iterator[Line], shape: Shape) -> str:
    """A row whose quoted cell may go on over further lines, unless those are rows themselves."""
    taken = [first[1]]

    def feed() -> Iterator[str]:
        yield first[1]
        for _, text in further:
            taken.append(text)
            yield text

    fault = InputError(
        f'line {first[0]} opens a quote (") that swallows the rows below it; remove or close it'
    )
    try:
        next(csv.reader(feed(), delimiter=shape.delimiter, skipinitialspace=True))
    except csv.Error:
        raise fault from None
    if sum(shape.is_row(text.replace('"', "")) for text in taken) > 1:
        raise fault
    return "".join(taken)


def _width(rows: Rows) -> int:
    """The commonest among the rows with numbers; in a tie, the one met last."""
    with_numbers = [cells for _, cells in rows if any(map(is_number, cells))]
    widths = [len(cells) for cells in with_numbers or [cells for _, cells in rows]]
    return Counter(reversed(widths)).most_common(1)[0][0] if widths else 0


def _delimiter(lines: list[Line], decimal: str | None) -> str:
    """The one that gives most lines the same width. A comma or a space may be part of a cell."""
    scores: dict[str, tuple[int, bool, float]] = {}
    for delimiter in "\t;|" + "," * (decimal != "," or any('"' in text for _, text in lines)) + " ":
        rows = split(lines, delimiter)
        width = _width(rows)
        cells = [cell for _, row in rows if len(row) == width for cell in row]
        padding = delimiter == " " and any(cell[-1:] in ",;|" for cell in cells)
        if width > 1 and any(map(is_number, cells)) and not padding:
            share = sum(map(is_number, cells)) / len(cells)
            scores[delimiter] = len(cells) // width, delimiter not in ", ", share
    if "\t" in scores or scores.get(" ", (0, 0, 0))[2] <= scores.get(",", (0, 0, -1))[2]:
        scores.pop(" ", None)
    return max(scores, key=lambda delimiter: scores[delimiter], default=";")


def _width_of_word_vectors(lines: list[Line]) -> int | None:
    """As word2vec, GloVe and fastText write them: with spaces, and perhaps a line of counts."""
    texts = [text for _, text in lines if text.strip()]
    texts = texts[1:] if texts and re.fullmatch(r"\s*\d+ +\d+\s*", texts[0]) else texts
    rows = list(map(_words, texts))
    if len({len(row) for row in rows}) != 1 or len(rows[0]) < 3 or "\t" in "".join(texts):
        return None
    numbers = all(is_number(cell) and "," not in cell for row in rows for cell in row[1:])
    words = sum(is_word(row[0]) and not re.fullmatch('".+"', row[0]) for row in rows)
    return len(rows[0]) if numbers and 2 * words > len(rows) else None


def find_shape(
    lines: list[Line], delimiter: str | None, decimal: str | None, marks: list[str]
) -> Shape:
    """Lines that start with # have a say only where no other holds a digit."""
    missing = frozenset(mark.strip().lower() for mark in marks)
    if delimiter in (None, " ") and (width := _width_of_word_vectors(lines)):
        return Shape(" ", width, list(range(1, width)), missing, True)
    plain = [line for line in lines if not line[1].lstrip().startswith("#")]
    if not any(character.isdigit() for _, text in plain[1:] or plain for character in text):
        plain = lines
    delimiter = delimiter or _delimiter(plain, decimal)
    rows = split(plain, delimiter, missing)
    width = _width(rows)
    columns = zip(*(cells for _, cells in rows if len(cells) == width), strict=True)
    numeric = [k for k, column in enumerate(columns) if any(map(is_number, column))]
    return Shape(delimiter, width, numeric, missing)


#: The name of a column whose header cell is empty starts with this.
UNNAMED = "unnamed "
_NAMES_OF_LABELS = ("name", "label", "class", "group", "sample", "subject", "id")


def is_header(rows: Rows, shape: Shape, matrix: bool, warnings: list[str]) -> bool:
    """Where the row can be either, strong signs of names are an error, and weak ones a warning."""
    (line, first), below = rows[0], [cells for _, cells in rows[1:] if len(cells) == shape.width]
    own = shape.numeric_cells(first)
    if below and _labels_both_ways(first, below, shape.width, matrix):
        return True
    if any(map(is_word, own)) and any(map(is_number, own)) and len(first) == shape.width:
        raise InputError(
            f"line {line} has both numbers and the word {next(filter(is_word, own))!r} in numeric "
            "columns; correct that row, list the word under missing, or set header to true if "
            "the row names the columns"
        )
    if any(map(is_word, own)) or not shape.numeric:
        return True
    if matrix or not below:
        return False
    positions = [k for k in shape.numeric if k < len(first) and is_number(first[k])]
    strong, weak = _signs_of_names(_numbers([first], positions)[0], _numbers(below, positions))
    if (
        (strong or weak)
        and not first[0]
        and len(set(first)) > 2
        and all(cells[0] for cells in below)
    ):
        return True  # the empty corner above row labels
    if strong:
        raise InputError(f"line {line} may be names or data; set header to true or false")
    if weak or _is_word_above_labels(first, below, shape):
        warnings.append(
            f"Line {line} was read as data, but is unlike the rows below it and may be names; "
            "set header to true or false."
        )
    return False


def _labels_both_ways(first: list[str], below: list[list[str]], width: int, matrix: bool) -> bool:
    """Row labels, with a corner above them that is empty, absent or, in a matrix, a word."""
    labels = [cells[0] for cells in below]
    names = first if len(first) == width - 1 else first[1:]
    if matrix and (len(first) == width - 1 or not is_number(first[0])):
        return not first[0] or names[: len(labels)] == labels
    counting = [str(k) for k in range(max(len(labels), len(names)))]
    indexed = labels == counting[: len(labels)] or names == counting[: len(names)]
    return not first[0] and all(labels) and indexed


def _is_word_above_labels(first: list[str], below: list[list[str]], shape: Shape) -> bool:
    """A usual name for labels, or the only label without a digit, as `well` above w1, w2, ..."""
    if first[0].lower() in _NAMES_OF_LABELS and all(cells[0] != first[0] for cells in below):
        return True
    has_digit = [any(map(str.isdigit, cells[0])) for cells in (first, *below)]
    return 0 not in shape.numeric and len(below) > 3 and not has_digit[0] and all(has_digit[1:])


def _numbers(rows: list[list[str]], positions: list[int]) -> Array:
    """Near enough to compare rows; NaN for what isn't a plain number."""

    def number(cell: str) -> float:
        try:
            value = float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            return np.nan
        return value if abs(value) < 1e100 else np.nan

    return np.array([[number(cells[k]) for k in positions] for cells in rows])


def _signs_of_names(first: Array, below: Array) -> tuple[bool, bool]:
    """Names that are numbers run in order, and are no values of their columns."""
    if not len(first) or np.isnan(first).any():
        return False, False
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    outside = (first < 2 * low - high) | (first > 2 * high - low)
    whole_above_fractions = (first % 1 == 0) & ((below % 1 > 0).mean(axis=0) > 0.7)
    unlike = len(below) > 3 and (outside | whole_above_fractions).mean() > 0.6
    if len(first) == 1:
        return False, bool(unlike and (outside[0] or first[0] == 0))
    steps, steps_below = np.diff(first), np.diff(below)
    ordered = (steps > 0).all() or (steps < 0).all()
    counts = (steps == 1).all() and (first[0] in (0, 1) or 1900 < first[0] < 2100)
    counts = counts and not (steps_below == 1).all(axis=1).any()
    even = ordered and len(first) > 2 and np.allclose(steps, steps[0], rtol=0.01, atol=0)
    even = even and not np.isclose(steps_below, steps_below[:, :1], 0.01, 0).all(axis=1).any()
    distinct = len(set(first)) == len(first)
    # Fewer numbers are often in order by chance.
    alone_in_order = ordered and len(first) > 5 and not (steps_below * steps > 0).all(axis=1).any()
    weak = counts or even or alone_in_order or (unlike and distinct)
    return bool(unlike and (counts or even)), bool(weak)


def column_names(header: list[str], width: int, below: Rows) -> list[str]:
    """A short header lacks the last column if that is empty, and otherwise the row labels."""
    blanks = [""] * (width - len(header))
    labelled_rows = len(blanks) == 1 and any(c[-1] for _, c in below if len(c) == width)
    names = (blanks + header if labelled_rows else header + blanks)[:width]
    return [name or f"{UNNAMED}{k}" for k, name in enumerate(names, start=1)]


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


def _rows(lines: Iterable[Line]) -> Iterator[list[str]]:
    """A label may hold a space only where tabs part the cells."""
    texts = (text.strip() for _, text in lines)
    return (text.split("\t" if "\t" in text else None) for text in texts if text[:1] not in "#")


def is_phylip(head: list[Line]) -> bool:
    """A triangle or wrapped rows. A square with one line to a row is an ordinary table."""
    rows = list(islice(_rows(head), 3))
    if len(rows) < 3 or len(rows[0]) > 1 or not rows[0][0].isdecimal():
        return False
    [count], first, second = rows
    is_plain = not any(set(cell) & set(",;") for cell in first + second)
    return is_plain and len(first) < int(count) and not any(map(is_word, first[1:]))


def phylip_table(lines: Iterator[Line], options: RowOptions) -> Table:
    """Square, or a lower triangle with or without its diagonal. A row may take several lines."""
    rows = _rows(lines)
    n, first = int(next(rows)[0]), next(rows)
    refuse_oversized(n, options)
    words, matrix, labels = chain(first, chain.from_iterable(rows)), np.zeros((n, n)), []
    is_triangle = len(first) <= 2
    try:
        for row in range(n):
            labels.append(next(words, ""))
            count = row + len(first) - 1 if is_triangle else n
            matrix[row, :count] = np.fromiter(map(float, islice(words, count)), float, count)
        if next(words, None) is not None:
            raise ValueError
        # Similarities need a diagonal, and distances that end in 0 have one: so there is no label.
        are_distances = options.kernel["name"] == "distances"
        if len(first) == 1 and not (are_distances and matrix.diagonal(-1).any()):
            matrix = np.column_stack([np.array(labels, float), matrix[:, :-1]])
            labels = [str(k + 1) for k in range(n)]
    except ValueError:
        raise InputError(
            f"as a PHYLIP matrix of {n:,} rows, it does not fit at row {len(labels)}; each row "
            "needs a label without spaces, then all its entries or those of the lower triangle. "
            "Only distances may lack the diagonal"
        ) from None
    matrix += np.tril(matrix, -1).T * is_triangle
    return Table(pd.DataFrame(matrix, columns=labels, copy=False), matrix)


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
