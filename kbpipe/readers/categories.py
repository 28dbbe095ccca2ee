"""Columns of labels as 0/1 columns: one for each distinct label, which is a *level*."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import CATEGORY_LEVELS
from kbpipe.config.data import RowOptions
from kbpipe.config.fields import listed
from kbpipe.readers.columns import ColumnChoice
from kbpipe.readers.groups import plain_label
from kbpipe.readers.table import MISSING, Table

#: Past this many levels, a column needs two rows for each on average.
_FEW_LEVELS = 10
#: Among labels, as in none, mild and severe, that word is a level.
_MISSING = [mark for mark in MISSING if mark != "none"]


def level_name(label: object) -> str:
    """The same however a file's format stores the label: 2007.0 is 2007, and TRUE is true."""
    text = str(label).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def _factorised(labels: pd.Series, missing: Sequence[str]) -> tuple[Array, list[str | None]]:
    """Each row's place among some names, of which None is a missing label."""
    try:
        places, distinct = pd.factorize(labels)
    except TypeError:  # lists have no hash
        places, distinct = pd.factorize(labels.map(str, na_action="ignore"))
    marks = {plain_label(mark) for mark in (*_MISSING, *missing)}
    names = [None if plain_label(name) in marks else name for name in map(level_name, distinct)]
    return places, [*names, None]  # factorize gives a missing label the place −1


def levels_in(labels: pd.Series, missing: Sequence[str]) -> set[str]:
    return set(filter(None, _factorised(labels, missing)[1]))


def in_order(levels: Collection[str]) -> list[str]:
    """Whole numbers by size, then words. So the rows' order decides nothing."""
    return sorted(levels, key=lambda name: (name.zfill(30) if name.isdecimal() else name, name))


def refuse_identifiers(levels: Collection[str], rows: float, column: str, key: str) -> None:
    count = len(levels)
    if count > min(CATEGORY_LEVELS, max(rows / 2, _FEW_LEVELS)):
        raise InputError(
            f"{key}: column {column!r} has {count:,} levels or more, as identifiers do. The limit "
            f"is {CATEGORY_LEVELS}, or half of the rows; merge rare levels, or leave it out"
        )


def spelling_warnings(levels: Sequence[str], column: str) -> list[str]:
    plain = pd.Series(list(map(plain_label, levels)), dtype=object)
    if not len(alike := plain[plain.duplicated(keep=False)]):
        return []
    first = listed(levels[k] for k in alike.index[alike == alike.iloc[0]])
    return [
        f"In column {column!r}, the labels {first} differ only in case or in how a number is "
        "written, and were taken as different levels; correct any slip."
    ]


def indicators(
    labels: pd.Series, levels: Sequence[str], missing: Sequence[str]
) -> tuple[Array, list[str]]:
    """A column for each level, and the labels that are none of them.

    Such a label's row is all 0, and that of a missing label is NaN.
    """
    places, names = _factorised(labels, missing)
    # Another spelling serves where it can mean only one level.
    plain = list(map(plain_label, levels))
    loose = {name: k for k, name in enumerate(plain) if plain.count(name) == 1}
    exact = {name: k for k, name in enumerate(levels)}
    table, unseen = np.zeros((len(names), len(levels))), []
    for row, name in zip(table, names, strict=True):
        if name is None:
            row[:] = np.nan
        elif (place := exact.get(name, loose.get(plain_label(name)))) is None:
            unseen.append(name)
        else:
            row[place] = 1
    return table[places], in_order(set(unseen))


def with_levels(
    columns: ColumnChoice, tables: Iterable[Table], options: RowOptions
) -> ColumnChoice:
    """The levels are those of all the rows, whichever are dropped or drawn later."""
    if not columns.levels:
        return columns
    seen: dict[int, set[str]] = {k: set() for k in columns.levels}
    rows, names = 0, columns.all_names
    for table in tables:
        rows += len(table.frame)
        for k, levels in seen.items():
            levels |= levels_in(table.frame.iloc[:, k], options.missing)
            refuse_identifiers(levels, np.inf, names[k], "categorical")
    warnings = list(columns.warnings)
    for k, levels in seen.items():
        if not levels:
            raise InputError(f"categorical: column {names[k]!r} is empty")
        refuse_identifiers(levels, rows, names[k], "categorical")
        warnings += spelling_warnings(in_order(levels), names[k])
    return replace(columns, levels={k: in_order(seen[k]) for k in seen}, warnings=warnings)
