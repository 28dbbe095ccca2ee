"""Delimited text as tables. The first lines give the layout, and pandas reads the rows."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import mode
from typing import IO, Any, cast

import numpy as np
import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions, RowOptions
from kbpipe.readers import phylip
from kbpipe.readers.table import (
    LIST,
    MISSING,
    Pieces,
    Place,
    Table,
    holds_matrix,
    is_number,
    is_word,
    label_positions,
    refuse_oversized,
    with_vectors_spread,
)

#: The layout is found from this many lines, or from fewer where they are very long.
_HEAD_LINES, _FEWEST_LINES, _HEAD_CHARACTERS = 200, 6, 200_000
_LIBSVM = re.compile(r"\s*[-+\w.,]*(\s+qid:\d+)?((^|\s+)\d+:[-+]?[\d.][-+\d.eE]*)+\s*(#.*\s*)?")
_NAMES_OF_LABELS = ("name", "label", "class", "group", "sample", "subject", "id")
_NO_HEADER = "The first row was read as data, and the columns are numbered from 1."
_ROUND_THOUSAND = re.compile(r"(?<![\d.])([1-9]\d{0,2})\.000(?![\d.])")
#: From pandas 3.1 on, every digit is kept without asking.
_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT_DIGITS = {"float_precision": "round_trip"} if _OLD_PANDAS else {}

#: A line's number, from 1, and its text.
Line = tuple[int, str]
#: The number of the line on which a row starts, and its cells.
Row = tuple[int, list[str]]


def text_pieces(
    file: IO[str], options: FileOptions, size: int | None, start: Place, stop: Place | None
) -> Pieces:
    head = _head(file, options.skip_rows or 0)
    texts = [text for _, text in head]
    if holds_matrix(options) and not options.delimiter and phylip.is_phylip(texts):
        table = phylip.phylip_table(chain(texts, file), cast(RowOptions, options))
        yield table, Place(len(table.frame))
        return
    layout = _Layout(head, options)
    while True:
        table, after = _read_piece(file, layout, size, start, stop)
        if size is None and (stated := layout.stated_rows) not in (None, n := len(table.frame)):
            table.warnings.append(f"The first line says {stated:,} rows, and there are {n:,}.")
        if size is None or after.row > start.row:
            yield with_vectors_spread(table, options), after
        if size is None or after.row < start.row + size:
            return
        start = after


def _head(file: IO[str], skipped: int) -> list[Line]:
    head, number, counted, size = [], 0, 0, 0
    for number, text in enumerate(file, start=1):
        if number > skipped:
            head.append((number, text))
            if text.strip() and not text.startswith("# "):
                counted, size = counted + 1, size + len(text)
            if counted >= (_FEWEST_LINES if size > _HEAD_CHARACTERS else _HEAD_LINES):
                break
    if skipped and not head:
        raise InputError(f"skip_rows is {skipped:,}, and the file has only {number:,} lines")
    return head


class _Layout:
    """From the top, each where it is there: a line of counts, titles, a header, and the data."""

    def __init__(self, head: list[Line], options: FileOptions) -> None:
        self.options, self.notes, self.warnings = options, list[str](), list[str]()
        self._find_columns([text for _, text in head])
        comments: list[Line] = []
        texts = dict(self.rows(iter(head), comments))
        rows = [(line, cells) for line, text in texts.items() if any(cells := self.cells(text))]
        if not rows:
            raise InputError("there are no rows of data" if comments else "the file is empty")
        phylip.refuse_triangle([cells for _, cells in rows])
        rows = self._below_counts(rows)
        if options.skip_rows is None:
            rows = self._below_titles(rows)
        line, first = rows[0]
        below = [cells for _, cells in rows[1:] if len(cells) == self.width]
        self.comments = [comment for comment in comments if comment[0] < line]

        header = self._commented_header(first)
        # Two names, or quotes around the cells, show that a comma parts two columns.
        if not header and not any('","' in text for text in texts.values()):
            self._refuse_lone_column([cells for _, cells in rows if len(cells) == self.width])
        if header:
            self.lines_above = self.comments.pop()[0]
        elif self._is_header(line, first, below):
            self.lines_above = line + texts[line].count("\n", 0, -1)
            # R writes no name above the row labels.
            lacks_corner = len(first) == self.width - 1 and any(cells[-1] for cells in below)
            header = [""] * lacks_corner + first + [""] * self.width
        else:
            self.lines_above = line - 1
            self.notes.append(_NO_HEADER)
        names = header or [str(k + 1) for k in range(self.width)]
        self.names = [names[k] or f"unnamed {k + 1}" for k in range(self.width)]

        # A matrix has as many rows as numeric columns, apart from labels, a target and groups.
        numbered = bool(header) and 0 in self.numeric and all(c[0].isdecimal() for c in below)
        reserved = sum(bool(getattr(options, key, None)) for key in ("target", "groups"))
        refuse_oversized(len(self.numeric) - numbered - reserved, options)

    def _find_columns(self, texts: list[str]) -> None:
        if not self.options.delimiter and 2 * len([*filter(_LIBSVM.fullmatch, texts)]) > len(texts):
            raise InputError(
                "the LIBSVM (svmlight) format of index:value pairs is not read; load it with "
                "scikit-learn's load_svmlight_file, and pass the matrix or save it by save_npz. "
                "If it is a plain table, set delimiter"
            )
        self._has_lists = bool(LIST.search("".join(texts[1:])))
        texts = LIST.sub("0", "".join(texts)).split("\n") if self._has_lists else texts
        # What may be a comment or a stray quote has no say, unless it holds all the numbers.
        plain = [text for text in texts if not re.match(r'\s*#|"[^"]*$', text)]
        texts = plain if re.search(r"\d", "".join(plain[1:] or plain)) else texts
        self.delimiter = self.options.delimiter or self._likeliest_delimiter(texts)
        rows = _typical(self._split(texts, self.delimiter))
        self.width = len(rows[0]) if rows else 0
        columns = zip(*(cells for cells in rows if any(map(is_number, cells))), strict=True)
        filled = ([cell for cell in cells if cell.lower() not in MISSING] for cells in columns)
        self.numeric = [k for k, c in enumerate(filled) if 0 < len(c) <= 2 * sum(map(is_number, c))]

    def _likeliest_delimiter(self, texts: list[str]) -> str:
        """It gives most lines one width. csv.Sniffer fails on titles and on decimal commas."""
        lines, numbers = {}, {}
        for mark in "\t;|, " if self.options.decimal != "," or '"' in "".join(texts) else "\t;| ":
            unpadded = (text for text in texts if mark != " " or not re.search(r"[,;|] ", text))
            rows = _typical(self._split(unpadded, mark))
            if (count := sum(map(is_number, chain(*rows)))) and len(rows[0]) > 1:
                lines[mark], numbers[mark] = len(rows), count / len(rows[0])
        # A space is often part of a cell, so it must leave a larger share of numbers than a comma.
        lines.pop(" " if "\t" in lines or numbers.get(" ", 0) <= numbers.get(",", 0) else ",", None)
        return max(lines, key=lambda mark: lines[mark], default=";")

    def _split(self, texts: Iterable[str], delimiter: str) -> Iterator[list[str]]:
        marks = {mark.strip().lower() for mark in self.options.missing}
        if delimiter == " ":  # as pandas parts them: a no-break space belongs to its word
            texts = (re.sub(r"[ \t\r\n]+", " ", text).strip(" ") for text in texts)
        for cells in csv.reader(texts, delimiter=delimiter, skipinitialspace=True):
            yield ["NA" if c.lower() in marks and is_word(c) else c for c in map(str.strip, cells)]

    def cells(self, text: str) -> list[str]:
        """A list counts as one number."""
        text = LIST.sub("0", text) if self._has_lists else text
        return next(self._split([text], self.delimiter), [])

    def _values(self, cells: list[str]) -> list[str]:
        return [cells[k] for k in self.numeric if k < len(cells) and cells[k]]

    def _is_row(self, cells: list[str]) -> bool:
        values = self._values(cells)
        has_numbers = any(map(is_number, values)) and not any(map(is_word, values))
        return has_numbers and len(cells) == self.width

    def rows(self, lines: Iterator[Line], comments: list[Line]) -> Iterator[Line]:
        """The whole text of each row. A comment is put aside, and leaves a blank row."""
        for number, text in lines:
            if "#" in text and text.lstrip().startswith("#") and self._is_comment(text):
                comments.append((number, text))
                text = "\n"
            elif '"' in text and text.count('"') % 2:
                text = self._quoted_row(number, text, lines)
            yield number, text

    def _is_comment(self, text: str) -> bool:
        """A row may also start with #: in a label such as #12, or as the word before a vector."""
        cells = self.cells(text)
        if re.match(r"\s*#[#\s]", text):
            return not (self.delimiter == " " and self.width > 2 and self._is_row(cells))
        return len(cells) != self.width or not any(map(is_number, cells))

    def hides_row(self, comment: str) -> bool:
        return any(self._is_row(self.cells(text)) for text in (comment, comment.lstrip("# \t")))

    def _quoted_row(self, number: int, text: str, further: Iterator[Line]) -> str:
        """A quoted cell may go on over further lines, unless those are rows themselves."""
        if self.delimiter == " " and text.startswith('"'):  # it may be the word before a vector
            word, _, vector = text.replace('"', '""').partition(" ")
            if self._is_row(self.cells(escaped := f'"{word}" {vector}')):
                return escaped
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for _, line in chain([(number, text)], further):
                taken.append(line)
                yield line

        with suppress(csv.Error):  # a cell past csv's limit of size
            next(csv.reader(feed(), delimiter=self.delimiter, skipinitialspace=True))
            if sum(self._is_row(self.cells(line.replace('"', ""))) for line in taken) < 2:
                return "".join(taken)
        raise InputError(
            f'line {number} opens a quote (") that swallows the rows below it; remove or close it'
        )

    def _below_counts(self, rows: list[Row]) -> list[Row]:
        """The rows and the columns, or one count for a square. Labels may make the table wider."""
        line, cells = rows[0]
        self.stated_rows, self.labels = None, {}
        are_counts = rows[1:] and len(cells) <= 2 < self.width and all(map(str.isdecimal, cells))
        if not are_counts or int(cells[-1]) not in (self.width, self.width - 1):
            return rows
        self.stated_rows = int(cells[0])
        self.notes.append(f"Line {line} was read as the table's size.")
        if int(cells[-1]) < self.width == len(self.numeric):  # as node2vec writes them
            self.labels[0] = "the vectors' keys"
        return rows[1:]

    def _below_titles(self, rows: list[Row]) -> list[Row]:
        """From the last line of names above the numbers, or else from the first that fits."""
        fitting = [k for k, (_, cells) in enumerate(rows) if self._fits(cells)]
        narrow = enumerate(cells for _, cells in rows[: min(fitting, default=len(rows))])
        short = [k for k, cells in narrow if self._values(cells) and not any(map(is_word, cells))]
        data = next((k for k in fitting if self._is_row(rows[k][1])), len(rows))
        named = [k for k in fitting if _are_names(self._values(rows[k][1]))]
        above = [k for k in named if k < data]
        start = above[-1] if above else min(fitting + short, default=0) if self.numeric else 0
        # In a lone numeric column, a stray word in row 1 looks like a header just below a title.
        crowded = len(self.numeric) == 1 and rows[start][0] - 1 in (rows[k][0] for k in above)
        if crowded or (named and not above):
            line, cells = rows[start if crowded else named[0]]
            raise InputError(
                f"line {line}, {self._values(cells)[0]!r}, is a header below a title or a stray "
                f"word; set skip_rows to {line - 1}, or correct it or list it under missing"
            )
        for line, cells in rows[:start]:
            remark = f"Line {line} was skipped as a title: {self.delimiter.join(cells):.60}"
            (self.warnings if any(map(is_number, cells)) else self.notes).append(remark)
        return rows[start:]

    def _fits(self, cells: list[str]) -> bool:
        """Titles are narrower than the table, or fill one cell. A header may lack its corner."""
        filled = sum(map(bool, cells)) >= min(2, self.width) or (self.width == 2 and not cells[0])
        return filled and len(cells) >= self.width - 1 and not any(cells[self.width :])

    def _refuse_lone_column(self, rows: list[list[str]]) -> None:
        guessed = self.delimiter == "," and not (self.options.delimiter or self.options.decimal)
        numbers = rows and not any(is_word(",".join(cells)) for cells in rows)
        if guessed and self.width == 2 and numbers:
            raise InputError(
                f"lines such as {','.join(rows[-1])} are either one column with decimal commas, or "
                "two columns; set decimal to ',' or delimiter to ','"
            )

    def _commented_header(self, first: list[str]) -> list[str]:
        """As NumPy's savetxt writes it."""
        header = self.options.header
        cells = self.cells(self.comments[-1][1].lstrip()[1:]) if self.comments else []
        if header is False or len(cells) != self.width or any(map(is_word, self._values(first))):
            return []
        if any(map(is_number, cells)):
            return cells if header and self._is_row(cells) else []
        return cells if header or first[0] else []

    def _is_header(self, line: int, first: list[str], below: list[list[str]]) -> bool:
        """Words are names. Numbers are data, unless they head a table with labelled rows."""
        if self.options.header is not None:
            return self.options.header
        matrix, labels = holds_matrix(self.options), [cells[0] for cells in below]
        corner = bool(below) and not first[0] and all(labels)
        names = first if len(first) < self.width else first[1:]
        mirrored = names[: len(labels)] == labels and (names is first or not is_number(first[0]))
        indexed = any(cells == [*map(str, range(len(cells)))] for cells in (labels, names))
        if (corner and (matrix or indexed)) or (matrix and below and mirrored):
            return True
        words = list(filter(is_word, values := self._values(first)))
        if words and any(map(is_number, values)) and len(first) == self.width:
            raise InputError(
                f"line {line} has both numbers and the word {words[0]!r} in numeric columns; "
                "correct it or list the word under missing, or set header to true if the line "
                "holds names, or skip_rows if it is a title"
            )
        if words or not self.numeric:
            return True
        if matrix or not below or not any(map(is_number, values)):
            return False
        oddities = _oddities([first, *below], self.numeric) if len(first) == self.width else 1
        if corner and values[1:] and oddities > (0 in self.numeric):  # or else it may be a gap
            return True
        if oddities + corner > 1:
            raise InputError(
                f"line {line} may be names or data; set header to true or false, or skip_rows if "
                "it is a title"
            )
        if oddities or corner:
            self.warnings.append(
                f"Line {line} was read as data, but is unlike the rows below it and may be names; "
                "set header to true or false."
            )
        return False


def _typical(split: Iterable[list[str]]) -> list[list[str]]:
    """The rows of the commonest width among those with numbers; in a tie, of the one met last."""
    rows = list(filter(any, split))
    voters = [cells for cells in rows if any(map(is_number, cells))] or rows
    width = mode(map(len, reversed(voters))) if voters else 0
    return [cells for cells in rows if len(cells) == width]


def _are_names(cells: list[str]) -> bool:
    """Marks such as * or <0.1, or one word repeated, stand for values."""
    distinct = len(cells) == 1 or len(set(cells)) > 1
    return distinct and all(map(is_word, cells)) and any(map(str.isalpha, "".join(cells)))


def _oddities(rows: list[list[str]], numeric: list[int]) -> int:
    """How many of the traits that names have belong to the first row alone."""
    numeric = [k for k in numeric if is_number(rows[0][k])]
    texts = np.array([[cells[k].replace(",", ".") for k in numeric] for cells in rows])
    values = pd.to_numeric(texts.ravel(), errors="coerce").reshape(texts.shape).clip(-1e100, 1e100)
    if len(set(values[0])) < len(numeric):
        return 0
    low, high, steps = np.fmin.reduce(values[1:]), np.fmax.reduce(values[1:]), np.diff(values)
    whole, labels = np.char.isdecimal(texts).all(axis=1), [cells[0].lower() for cells in rows]
    traits: list[Any] = [
        # Two numbers are always evenly spaced, and a few are often in order by chance.
        np.isclose(steps, steps[0, 0], rtol=0.01, atol=0).all(axis=1)
        if len(numeric) > 2
        else whole & (steps == 1).any(axis=1),
        ((steps > 0).all(axis=1) | (steps < 0).all(axis=1)) & (len(numeric) > 5),
        np.isin(labels, _NAMES_OF_LABELS),
        whole,
        ((values < 2 * low - high) | (values > 2 * high - low)).mean(axis=1) > 0.6,
        np.char.isalpha(labels) & ~np.isin(labels, _NAMES_OF_LABELS),  # as `well` above w1, w2
    ]
    telling = traits if len(rows) > 4 else traits[:3]
    return sum(bool(first) and not any(others) for first, *others in telling)


class _Body(io.TextIOBase):
    """Hands the rows to pandas, which can't tell the line that a row came from."""

    def __init__(self, rows: Iterator[Line]) -> None:
        self._rows, self.last_line = rows, 0
        self.starts, self.round_thousands = list[int](), set[str]()

    def read(self, size: int | None = -1) -> str:
        """Whole rows, of about this many characters."""
        texts, length = [], 0
        for line, text in self._rows:
            self.starts.append(line)
            texts.append(text)
            if ".000" in text:
                self.round_thousands.update(_ROUND_THOUSAND.findall(text))
            if (length := length + len(text)) >= (size or 0) > 0:
                break
        if texts:
            self.last_line = self.starts[-1] + texts[-1].count("\n", 0, -1)
        return "".join(texts)


def _read_piece(
    file: IO[str], layout: _Layout, size: int | None, start: Place, stop: Place | None
) -> tuple[Table, Place]:
    def rows(comments: list[Line]) -> Iterator[Line]:
        file.seek(start.offset)
        lines = enumerate(iter(file.readline, ""), start.line + 1)  # iteration would disable tell
        span = max(layout.lines_above - start.line, 0), stop.line - start.line if stop else None
        return islice(layout.rows(islice(lines, *span), comments), size)

    body = _Body(rows(comments := list(layout.comments)))
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                body,
                sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                decimal=layout.options.decimal or ".",
                names=range(layout.width),
                index_col=False,
                # As numbers, the labels 1.1 and 1.10 would be one.
                dtype=dict.fromkeys(label_positions(layout.names, layout.options), str) or None,
                skipinitialspace=True,
                # Blank lines keep their place so that lines can be named, and NA stays text so
                # that a row of them isn't taken for a blank one.
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                **_EXACT_DIGITS,
            ).set_axis(layout.names, axis=1)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        for line, text in rows([]):
            if (fields := len(layout.cells(text))) > layout.width:
                raise InputError(
                    f"line {line} has {fields} fields, and most lines have {layout.width}; "
                    "correct it, or set delimiter or skip_rows"
                ) from error
        raise InputError(f"counting from line {body.starts[0]:,}: {error}") from error
    if len(frame) != len(body.starts):
        raise InputError('a stray quote (") joins lines into one row; remove or close it')

    filled = frame.notna().any(axis=1).to_numpy()
    table = Table(
        frame if filled.all() else frame[filled],
        lines=np.array(body.starts, dtype=int)[filled],
        counted_rows=np.flatnonzero(filled) + start.row + 1,
        round_thousands=sorted(map(int, body.round_thousands)),
        labels=layout.labels,
        notes=list(layout.notes),
        warnings=list(layout.warnings),
    )
    if comments:
        table.notes.append(f"{len(comments)} line(s) that start with # were skipped as comments.")
    if lost := [line for line, text in comments if layout.hides_row(text)]:
        table.warnings.append(
            f"Line {lost[0]} looks like a row, and was left out as a comment ({len(lost)} in all)."
        )
    return table, Place(start.row + len(frame), file.tell(), body.last_line)
