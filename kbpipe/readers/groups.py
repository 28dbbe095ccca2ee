"""The group of each row, from labels of any type."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.fields import listed
from kbpipe.readers.table import MISSING, Table


def column_or_labels(groups: Any, data: Any, key: str = "groups") -> tuple[Any, pd.Series | None]:
    """Python's `groups` or `target` as a column's name, or else as labels. The other is None."""
    if isinstance(groups, str) or not hasattr(groups, "__len__"):
        return groups, None
    if isinstance(groups, Mapping | Set) or getattr(groups, "ndim", 1) != 1:
        raise InputError(
            f"{key}: must be a column's name, or a flat list of one value for each row"
        )
    if isinstance(groups, pd.Series) and isinstance(data, pd.DataFrame | pd.Series):
        index, other = groups.index, data.index
        if len(index) == len(other) and not index.equals(other) and index.isin(other).all():
            raise InputError(
                f"{key}: its index is in another order than the data's; reindex it, or pass an "
                "array to match it by position"
            )
        if isinstance(data, pd.DataFrame) and groups.equals(data.get(groups.name)):
            return str(groups.name), None
    values = pd.Series(groups.to_flat_index() if isinstance(groups, pd.Index) else groups)
    if key == "groups" and values.dtype.kind == "f" and values.isna().any():
        # Beside a gap, whole numbers became floats, in which large ones merge.
        exact = groups.to_pylist() if hasattr(groups, "to_pylist") else groups
        values = pd.Series(exact.tolist() if np.ma.isMA(exact) else list(exact), dtype=object)
    return None, values


def column_labels(table: Table, positions: list[int]) -> pd.Series:
    """A column of tuples has become several columns, which name a group together."""
    cells = table.frame.iloc[:, positions]
    if len(positions) == 1:
        return cells.iloc[:, 0]
    return cells.groupby(list(cells.columns)).ngroup()


def grouping(labels: pd.Series, rows: int, missing: Sequence[str]) -> tuple[Array, list[str]]:
    """A whole number for each row, or NaN where its label is missing; and any warnings."""
    if len(labels) != rows:
        raise InputError(f"groups: there are {len(labels):,} labels for {rows:,} rows")
    try:
        numbers, distinct = pd.factorize(labels)
    except TypeError:  # lists have no hash
        numbers, distinct = pd.factorize(labels.map(str, na_action="ignore"))
    names = [str(label) for label in distinct.tolist()]
    plain = pd.Series([plain_label(name) for name in names], dtype=object)
    absent = plain.isin([plain_label(mark) for mark in (*MISSING, *missing)]).to_numpy()
    warnings = []
    if any(isinstance(label, float) and abs(label) > 2**53 for label in distinct.tolist()):
        warnings.append(
            "The labels are floats too large to hold every digit, so different ones may have "
            "merged; load them as text or as Int64."
        )
    if len(alike := plain[plain.duplicated(keep=False) & ~absent]):
        first = listed(names[k] for k in alike.index[alike == alike.iloc[0]])
        warnings.append(
            f"The labels {first} differ only in case, blanks or how a number is written, and were "
            f"taken as different groups ({len(alike):,} such labels); correct any slip."
        )
    # factorize numbers a missing label −1.
    return np.where(np.append(absent, True)[numbers], np.nan, numbers), warnings


def matched_groups(tables: Iterable[pd.DataFrame]) -> list[Array]:
    """Numbers the groups of several tables of labels together, however each writes a label."""
    numbers: dict[tuple[str, ...], int] = {}
    return [
        np.array(
            [
                numbers.setdefault(tuple(plain_label(str(cell)) for cell in row), len(numbers))
                for row in cells.itertuples(index=False)
            ]
        )
        for cells in tables
    ]


def plain_label(label: str) -> str:
    """The same for " A" and "a", and for 07 and 7.0."""
    text = label.strip().casefold()
    whole, point, fraction = text.partition(".")
    if not (whole.removeprefix("-") + fraction).isdecimal():
        return text
    return (whole.lstrip("0") or "0") + (point + fraction).rstrip("0").rstrip(".")


def copied_label_warnings(labels: pd.Series, names: list[str], values: Array) -> list[str]:
    """Labels that were given by themselves may still stand in a column."""
    if labels.dtype.kind not in "iuf":
        return []
    numbers = labels.to_numpy(float)
    copies = [k for k in np.flatnonzero(values[0] == numbers[0]) if (values[:, k] == numbers).all()]
    return [
        f"Column {names[k]!r} equals the labels under groups, and was used as a feature; give its "
        "name as groups to leave it out."
        for k in copies
    ]
