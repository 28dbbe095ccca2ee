"""A matrix as PHYLIP writes it: the number of rows, then each row after its label."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions
from kbpipe.io.cells import is_word
from kbpipe.io.lines import Line
from kbpipe.io.table import Table, refuse_oversized


def is_phylip(head: list[Line]) -> bool:
    """A count above a matrix without labels, or with other separators, is only a title."""
    lines = [text for _, text in head if text.strip()][:3]
    if len(lines) < 3 or not lines[0].strip().isdecimal() or set("".join(lines)) & set(",;"):
        return False
    first, second = lines[1].split(), lines[2].split()
    if all(map(is_word, first[:2])) and len(first) > 1:
        return False  # a header
    return len(first) == int(lines[0]) + 1 or len(second) != len(first) or is_word(first[0])


def phylip_table(lines: Iterator[Line], options: FileOptions) -> Table:
    """Square, or a lower triangle with or without its diagonal. A row may take several lines."""
    filled = filter(None, (text.split() for _, text in lines))
    n, first = int(next(filled)[0]), next(filled)
    refuse_oversized(n, options)
    words, matrix, labels = chain(first, chain.from_iterable(filled)), np.zeros((n, n)), []
    is_triangle = len(first) <= 2
    try:
        for row in range(n):
            labels.append(next(words, ""))
            count = row + len(first) - 1 if is_triangle else n
            matrix[row, :count] = np.fromiter(map(float, islice(words, count)), float, count)
    except ValueError:
        row = len(labels) - 1
    else:
        if next(words, None) is None:
            matrix += np.tril(matrix, -1).T * is_triangle
            return Table(pd.DataFrame(matrix, columns=labels, copy=False), matrix)
    raise InputError(
        f"as a PHYLIP matrix of {n:,} rows, it does not fit at row {row + 1}; each row needs a "
        "label without spaces, then all its entries or those of the lower triangle"
    )
