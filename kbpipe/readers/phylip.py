"""A matrix as PHYLIP writes it: the number of rows, then each row after its label."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.config.data import RowOptions
from kbpipe.readers.table import Table, is_word, refuse_oversized


def is_phylip(lines: Iterable[str]) -> bool:
    """A triangle or wrapped rows. A square with one line to a row is an ordinary table."""
    rows = list(islice(_rows(lines), 3))
    if len(rows) < 3 or len(rows[0]) > 1 or not rows[0][0].isdecimal():
        return False
    [count], first, second = rows
    is_plain = not any(set(cell) & set(",;") for cell in first + second)
    return is_plain and len(first) < int(count) and not any(map(is_word, first[1:]))


def phylip_table(lines: Iterable[str], options: RowOptions) -> Table:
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


def refuse_triangle(rows: list[list[str]]) -> None:
    """As a table, its short rows would pass for ones with missing values."""
    widths = list(map(len, rows[2:8]))
    if len(widths) > 3 and {b - a for a, b in pairwise(widths)} in ({1}, {-1}):
        raise InputError(
            "it holds a triangle of a matrix. Save the whole square; or, for a lower triangle "
            "with labels under a line with the number of rows, set the kernel to distances"
        )


def _rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """A label may hold a space only where tabs part the cells."""
    texts = map(str.strip, lines)
    return (text.split("\t" if "\t" in text else None) for text in texts if text[:1] not in "#")
