"""Warnings about numbers that are in use, but may be no measurements."""

import re

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.io.columns import listed
from kbpipe.io.table import Table

#: Identifiers are recognised from this many rows.
_SAMPLE = 500
_NAME = re.compile(
    r"unnamed.*|index|idx|row.*|sample|subject|patient|participant|serial|zip|date|timestamp"
    r"|(.*[\W_])?(id|code|key|no\.?|nr)|id[\W_].*|#"
)


def _is_named_as_identifier(name: str) -> bool:
    return _NAME.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()) is not None


def identifier_warnings(names: list[str], values: Array, chosen_by_name: bool) -> list[str]:
    """Whole numbers that count the rows, are dates, or are named or spread as codes are."""
    if len(values) < 3:
        return []
    whole = np.flatnonzero((values[:3] == np.rint(values[:3])).all(axis=0))
    head = values[:_SAMPLE, whole]
    varied = (head == np.rint(head)).all(axis=0) & (head != head[0]).any(axis=0)
    whole, head = whole[varied], head[:, varied]
    ordered, many = np.sort(head, axis=0), len(head) >= 10
    low, high = ordered[0], ordered[-1]
    distinct = (np.diff(ordered, axis=0) > 0).all(axis=0)
    steps = np.diff(head, axis=0)
    named = np.array([_is_named_as_identifier(names[k]) for k in whole], bool)
    counting = (steps == 1).all(axis=0) & ((low == 0) | (low == 1) | named)

    in_order = (steps > 0).all(axis=0) | (high - low < 2 * len(head))
    large = (low >= 100) & (high >= 1000) | (len(head) == _SAMPLE)
    equally_long = (low >= 1e5) & (high < 10 * low)  # dates as 20200101 and times too
    coded = many & distinct & (in_order | large) & (low >= 0) | equally_long
    if coded.sum() > max(3, len(names) / 2):
        coded[:] = False  # a table of counts
    identifying = (named | coded) & ~counting & (not chosen_by_name)
    return [
        f"Column {listed(names[k] for k in whole[found])} looks like {what}; "
        "leave it out with columns."
        for what, found in (("a row number", counting), ("an identifier or a date", identifying))
        if found.any()
    ]


def summed_share_warnings(names: list[str], values: Array) -> list[str]:
    """Rounded shares sum to a few values around 1 or 100, which may also be measurements."""
    low, high = values.min(axis=0), values.max(axis=0)
    around = ((low <= 1) & (high >= 1)) | ((low <= 100) & (high >= 100))
    close = np.flatnonzero(around & (low < high) & (high - low < 0.05 * high))
    found = [names[k] for k in close if len(np.unique(values[:, k])) <= min(7, len(values) / 2)]
    if not found:
        return []
    return [
        f"Column {listed(found)} looks like a sum of rounded shares, whose rounding standardize "
        "magnifies; leave it out with columns."
    ]


def total_warnings(table: Table) -> list[str]:
    texts = [k for k in range(len(table.names)) if not table.is_typed(k)]
    last = {str(table.frame.iat[-1, k]).strip(" :").lower() for k in texts}
    if last & {"total", "totals", "sum", "mean", "average"}:
        return [f"The last row, {table.place(len(table.frame) - 1)}, looks like a total."]
    return []


def matrix_warnings(values: Array) -> list[str]:
    """A square, symmetric table is hardly ever rows of data."""
    corner = values[:_SAMPLE, :_SAMPLE]
    if not 4 <= len(values) == values.shape[1] or not np.ptp(corner):
        return []
    if not np.allclose(corner, corner.T, rtol=1e-3, atol=1e-6 * abs(corner).max()):
        return []
    hollow = abs(np.diag(corner)).max() <= 1e-3 * abs(corner).max()
    what, kernel = ("distances", "distances") if hollow else ("similarities", "precomputed")
    return [
        f"The table is square and symmetric, but was used as rows of data. If it holds {what} "
        f"between its rows, set the kernel to {kernel}."
    ]
