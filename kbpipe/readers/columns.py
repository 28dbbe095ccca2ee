"""Which columns of a table are used, why the others are not, and which look suspect."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import GIVEN_LABELS, DataOptions, RowOptions
from kbpipe.config.fields import column_position, listed
from kbpipe.readers.table import Table, holds_matrix
from kbpipe.readers.values import (
    CUT_SHORT,
    NOT_NUMBERS,
    RECORDS,
    WITH_DIGITS,
    WITH_UNITS,
    NumberReader,
)

_ROW_NUMBER, _MATRIX_LABELS, _LEVELS = "a row number", "the matrix's labels", "the levels"
#: Reasons that lose no number, or that the user gave.
_HARMLESS = ("text", "empty", "not chosen", "the target", "the groups", _LEVELS, _MATRIX_LABELS)
#: A target that is no number for these reasons holds class labels.
_LABELS = ("text", "categories")
_REMEDIES = {
    WITH_UNITS: "remove its units to use it",
    WITH_DIGITS: (
        "make its cells plain numbers or list its words under missing, or name it under "
        "categorical if it holds labels, to use it"
    ),
    "categories": "name it under categorical to use it as labels, or under columns as numbers",
    CUT_SHORT: "save them as lists to use it",
    RECORDS: "make each field a column to use it",
    NOT_NUMBERS: "convert it to numbers to use it",
}
#: Identifiers are recognised from this many rows.
_SAMPLE = 500
_NAME = re.compile(
    r"unnamed.*|index|idx|row.*|sample|subject|patient|participant|serial|zip|date|timestamp"
    r"|(.*[\W_])?(id|code|key|no\.?|nr)|id[\W_].*|#"
)


@dataclass(frozen=True)
class ColumnChoice:
    """Which columns are in use. The first chunk of a file decides that for all of it."""

    all_names: list[str]
    #: Positions among all the columns: of the numeric features, the target, and the groups' labels.
    features: list[int]
    target: list[int]
    groups: list[int]
    #: The other columns, each with the reason.
    left_out: dict[str, str]
    warnings: list[str]
    #: The levels of each categorical feature, by its position. Their 0/1 columns come last.
    levels: dict[int, list[str]] = field(default_factory=dict)
    #: Whether the target's column holds class labels.
    target_has_labels: bool = False
    #: The position of the column under `by`.
    by: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        """Those of the features."""
        coded = (f"{self.all_names[k]}={one}" for k, each in self.levels.items() for one in each)
        return [*(self.all_names[k] for k in self.features), *coded]

    def taking(self, places: Iterable[int]) -> Self:
        """With only these of the numeric features, in this order."""
        return replace(self, features=[self.features[k] for k in places if k < len(self.features)])

    def positions_in(self, table: Table) -> list[int]:
        """Of the same numeric features, and then the categorical ones, among new rows' columns.

        An array has either all the columns of the fitted table, with or without the groups, or
        those in use, in their order.
        """
        used = [*self.features, *self.levels]
        width, fitted_width = len(table.names), len(self.all_names)
        if table.names != [str(k + 1) for k in range(width)]:
            return [column_position(table.names, self.all_names[k], "the new rows") for k in used]
        if width == fitted_width:
            return used
        if width == len(used):
            return [sorted(used).index(k) for k in used] if self.levels else list(range(width))
        if width == fitted_width - len(self.groups):
            return [k - sum(label < k for label in self.groups) for k in used]
        raise InputError(f"the new rows have {width} column(s), not {len(used)}")


def choose_columns(numbers: NumberReader, options: RowOptions) -> ColumnChoice:
    table, names = numbers.table, numbers.table.names
    target = [] if options.target is None else [column_position(names, options.target, "target")]
    groups = []
    if options.groups not in (None, GIVEN_LABELS):
        groups = list(_positions(table, str(options.groups), "groups"))
    if set(groups) & set(target):
        raise InputError("groups: the column is also the target")
    by = options.by if isinstance(options, DataOptions) else None
    levels = [] if by is None else [column_position(names, by, "by")]
    if set(levels) & {*target, *groups}:
        raise InputError("by: the column is also the target, or names the groups")
    named = [column_position(names, name, "categorical") for name in options.categorical or ()]
    if set(named) & {*groups, *levels}:
        raise InputError("categorical: a column under groups or by is no feature")
    coded = [k for k in dict.fromkeys(named) if k not in target]
    classes = any(k in named or numbers.not_numeric([k]).get(k) in _LABELS for k in target)
    others = [k for k in range(len(names)) if k not in target + groups + levels + coded]
    warnings = []
    if options.columns is None:
        reasons = _row_labels(table) | table.labels
        if holds_matrix(options):
            reasons = dict.fromkeys(reasons, _MATRIX_LABELS)
        reasons |= numbers.not_numeric([k for k in others if k not in reasons])
        features = [k for k in others if k not in reasons]
        if holds_matrix(options) and _starts_with_labels(table, features):
            reasons[features.pop(0)] = _MATRIX_LABELS
        if not features and not coded:
            for k in (k for k, why in reasons.items() if why in (CUT_SHORT, RECORDS)):
                numbers.column(k).values(".")  # its own error says more
            raise InputError(
                f"no column is numeric among {listed(names)}; if they were split wrongly, set "
                "delimiter; if a word stands for no value, list it under missing; and if they hold "
                "labels, name them under categorical"
            )
        warnings = _mixed_kinds(numbers, features)
    else:
        features = [k for name in options.columns for k in _positions(table, name, "columns")]
        features = [k for k in features if k not in coded]
        if set(groups) & set(features):
            raise InputError(f"columns: {options.groups!r} names the groups, so it is no feature")
        if set(levels) & set(features):
            raise InputError(f"columns: {by!r} names the levels under by, so it is no feature")
        if len({*features, *target}) < len(features) + len(target):
            raise InputError("columns: a column is named twice, or is also the target")
        reasons = dict.fromkeys(set(others) - set(features), "not chosen")
    reasons |= dict.fromkeys(target, "the target") | dict.fromkeys(groups, "the groups")
    reasons |= dict.fromkeys(levels, _LEVELS)
    left_out = {names[k]: reasons[k] for k in sorted(reasons)}
    for reason in dict.fromkeys(why for why in left_out.values() if why not in _HARMLESS):
        lost = listed(name for name, why in left_out.items() if why == reason)
        remedy = _REMEDIES.get(reason, "name it under columns to use it")
        warnings.append(f"Column {lost} was left out as {reason}; {remedy}.")
    texts = listed(name for name, why in left_out.items() if why == "text")
    note = f"Column {texts} holds text, and was left out; name it under categorical to use it."
    notes = [note] if texts and not holds_matrix(options) else []
    unlearnt: dict[int, list[str]] = {k: [] for k in coded}
    return ColumnChoice(
        names, features, target, groups, left_out, warnings, unlearnt, classes, levels, notes
    )


def _positions(table: Table, name: str, key: str) -> range | list[int]:
    every = [*table.names, *table.lists]
    position = column_position(every, name, key)
    return [position] if position < len(table.names) else table.lists[every[position]]


def _row_labels(table: Table) -> dict[int, str]:
    """pandas and R write the index first, without a name; pandas reads it back as Unnamed: 0."""
    labels = {}
    for k, name in enumerate(table.names[:-1]):
        if not re.fullmatch(r"unnamed:? [\d.]+", name.lower()):
            break
        if table.is_typed(k) and table.frame.iloc[:, k].notna().any():
            labels[k] = _ROW_NUMBER
    return labels


def _starts_with_labels(table: Table, features: list[int]) -> bool:
    """One column too many, and the rest starts as a symmetric matrix does."""
    if table.array is not None or len(features) != len(table.frame) + 1:
        return False
    across = pd.to_numeric(table.frame.iloc[0, features[1:]], errors="coerce").to_numpy(float)
    down = pd.to_numeric(table.frame.iloc[:, features[1]], errors="coerce").to_numpy(float)
    labels = table.frame.iloc[:, features[0]]
    same_names = labels.astype(str).tolist() == [table.names[k] for k in features[1:]]
    return same_names or (labels.is_unique and np.allclose(across, down, rtol=1e-3, atol=0))


def _mixed_kinds(numbers: NumberReader, features: list[int]) -> list[str]:
    """Beside other columns, lists and truth values may or may not be meant as features."""
    table, warnings = numbers.table, []
    truths = [table.names[k] for k in features if numbers.holds_truths(k)]
    if 0 < len(truths) < len(features):
        warnings.append(
            f"Column {listed(truths)} holds true and false, and was used as 1 and 0; "
            "set columns to choose."
        )
    for name, spread in table.lists.items():
        if spread[0] in features and (
            others := [table.names[k] for k in features if k not in spread]
        ):
            warnings.append(
                f"The lists in column {name!r} were used together with {listed(others)}; "
                f"set columns to {name!r} to use them alone."
            )
    return warnings


def suspect_warnings(
    columns: ColumnChoice, rows: Array, typical: Array, options: RowOptions
) -> list[str]:
    """About numbers that are in use, but may be no measurements.

    Of a file that is read in chunks, `rows` are the first ones, and `typical` a random sample.
    """
    if holds_matrix(options) or not (count := len(columns.features)):
        return []
    names, rows, typical = columns.names[:count], rows[:, :count], typical[:, :count]
    return [
        *matrix_warnings(rows),
        *_identifier_warnings(names, rows, options.columns is not None),
        *(_summed_share_warnings(names, typical) if options.standardize else []),
    ]


def _is_named_as_identifier(name: str) -> bool:
    return _NAME.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()) is not None


def _identifier_warnings(names: list[str], values: Array, chosen_by_name: bool) -> list[str]:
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
        f"Column {listed(names[k] for k in whole[suspect])} looks like {what}; "
        "leave it out with columns."
        for what, suspect in (("a row number", counting), ("an identifier or a date", identifying))
        if suspect.any()
    ]


def _summed_share_warnings(names: list[str], values: Array) -> list[str]:
    """Rounded shares sum to a few values around 1 or 100, which may also be measurements."""
    low, high = values.min(axis=0), values.max(axis=0)
    around = ((low <= 1) & (high >= 1)) | ((low <= 100) & (high >= 100))
    close = np.flatnonzero(around & (low < high) & (high - low < 0.05 * high))
    suspects = [names[k] for k in close if len(np.unique(values[:, k])) <= min(7, len(values) / 2)]
    if not suspects:
        return []
    return [
        f"Column {listed(suspects)} looks like a sum of rounded shares, whose rounding standardize "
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
