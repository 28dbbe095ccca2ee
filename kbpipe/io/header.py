"""Whether the first row of a text table names its columns. Names may be numbers."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.io.cells import is_number, is_word
from kbpipe.io.lines import Rows, Shape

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
