"""How the lines of a text file split into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from kbpipe.base.errors import InputError
from kbpipe.io.cells import LIST, is_number, is_word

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
