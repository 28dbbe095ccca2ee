"""Which columns of a table are used, and why each of the others is not."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.config.data import GIVEN_LABELS, DataOptions, RowOptions
from kbpipe.io.columns import column_position, listed
from kbpipe.io.numbers import CUT_SHORT, NOT_NUMBERS, RECORDS, WITH_DIGITS, WITH_UNITS
from kbpipe.io.table import Table, holds_matrix
from kbpipe.io.values import Values

_ROW_NUMBER, _MATRIX_LABELS, _LEVELS = "a row number", "the matrix's labels", "the levels"
#: Reasons that lose no number, or that the user gave.
_HARMLESS = ("text", "empty", "not chosen", "the target", "the groups", _LEVELS, _MATRIX_LABELS)
_REMEDIES = {
    WITH_UNITS: "remove its units to use it",
    WITH_DIGITS: "make its cells plain numbers, or list its words under missing, to use it",
    CUT_SHORT: "save them as lists to use it",
    RECORDS: "make each field a column to use it",
    NOT_NUMBERS: "convert it to numbers to use it",
}


class Chosen(NamedTuple):
    features: list[int]
    #: Its position, or nothing.
    target: list[int]
    #: The columns of the groups' labels.
    groups: list[int]
    left_out: dict[str, str]
    warnings: list[str]


def choose(values: Values, options: RowOptions) -> Chosen:
    table, names = values.table, values.table.names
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
    others = [k for k in range(len(names)) if k not in target + groups + levels]
    warnings = []
    if options.columns is None:
        reasons = _row_labels(table) | table.labels
        if holds_matrix(options):
            reasons = dict.fromkeys(reasons, _MATRIX_LABELS)
        reasons |= values.not_numeric([k for k in others if k not in reasons])
        features = [k for k in others if k not in reasons]
        if holds_matrix(options) and _starts_with_labels(table, features):
            reasons[features.pop(0)] = _MATRIX_LABELS
        if not features:
            for k in (k for k, why in reasons.items() if why in (CUT_SHORT, RECORDS)):
                values.column(k).values(".")  # its own error says more
            raise InputError(
                f"no column is numeric among {listed(names)}; if they were split wrongly, set "
                "delimiter, and if a word stands for no value, list it under missing"
            )
        warnings = _mixed_kinds(values, features)
    else:
        features = [k for name in options.columns for k in _positions(table, name, "columns")]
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
    return Chosen(features, target, groups, left_out, warnings)


def _positions(table: Table, name: str, key: str) -> range | list[int]:
    every = [*table.names, *table.lists]
    found = column_position(every, name, key)
    return [found] if found < len(table.names) else table.lists[every[found]]


def _row_labels(table: Table) -> dict[int, str]:
    """pandas and R write the index first, without a name; pandas reads it back as Unnamed: 0."""
    found = {}
    for k, name in enumerate(table.names[:-1]):
        if not re.fullmatch(r"unnamed:? [\d.]+", name.lower()):
            break
        if table.is_typed(k) and table.frame.iloc[:, k].notna().any():
            found[k] = _ROW_NUMBER
    return found


def _starts_with_labels(table: Table, features: list[int]) -> bool:
    """One column too many, and the rest starts as a symmetric matrix does."""
    if table.array is not None or len(features) != len(table.frame) + 1:
        return False
    across = pd.to_numeric(table.frame.iloc[0, features[1:]], errors="coerce").to_numpy(float)
    down = pd.to_numeric(table.frame.iloc[:, features[1]], errors="coerce").to_numpy(float)
    labels = table.frame.iloc[:, features[0]]
    same_names = labels.astype(str).tolist() == [table.names[k] for k in features[1:]]
    return same_names or (labels.is_unique and np.allclose(across, down, rtol=1e-3, atol=0))


def _mixed_kinds(values: Values, features: list[int]) -> list[str]:
    """Beside other columns, lists and truth values may or may not be meant as features."""
    table, warnings = values.table, []
    truths = [table.names[k] for k in features if values.holds_truths(k)]
    if 0 < len(truths) < len(features):
        warnings.append(
            f"Column {listed(truths)} holds true and false, and was used as 1 and 0; "
            "set columns to choose."
        )
    for name, own in table.lists.items():
        if own[0] in features and (others := [table.names[k] for k in features if k not in own]):
            warnings.append(
                f"The lists in column {name!r} were used together with {listed(others)}; "
                f"set columns to {name!r} to use them alone."
            )
    return warnings
