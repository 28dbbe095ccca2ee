"""What is to be predicted: numbers or class labels, from a column or given by themselves."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import RowOptions
from kbpipe.config.fields import listed
from kbpipe.readers.categories import (
    in_order,
    indicators,
    levels_in,
    refuse_identifiers,
    spelling_warnings,
)
from kbpipe.readers.columns import ColumnChoice
from kbpipe.readers.groups import column_labels
from kbpipe.readers.table import Table
from kbpipe.readers.values import Column, NumberReader


def read_target(
    numbers: NumberReader,
    columns: ColumnChoice,
    decimal: str,
    options: RowOptions,
    given: pd.Series | None,
) -> tuple[Array, list[Any], list[str]]:
    """No column, one of numbers, or one for each class; then the classes, and any warnings."""
    rows = len(numbers.table.frame)
    if given is None and not columns.target_has_labels:
        try:
            return numbers.read(columns.target, decimal)[0], [], []
        except InputError as error:
            if not numbers.not_numeric(columns.target):
                raise
            raise InputError(f"{error}. If it holds classes, name it under categorical") from None
    labels = column_labels(numbers.table, columns.target) if given is None else given
    if len(labels) != rows:
        raise InputError(f"target: has {len(labels):,} values for {rows:,} rows")
    if given is not None and not _holds_labels(given):
        return _given_numbers(given), [], []
    levels, name = in_order(levels_in(labels, options.missing)), str(options.target)
    refuse_identifiers(levels, rows, name, "target")
    if len(levels) < 2:
        raise InputError(f"target: at least 2 classes are needed, and there are {len(levels)}")
    coded = indicators(labels, levels, options.missing)[0]
    classes = labels.iloc[(coded == 1).argmax(axis=0)].tolist()
    warnings = spelling_warnings(levels, name)
    if lone := listed(np.array(levels)[np.nansum(coded, axis=0) == 1].tolist()):
        warnings.append(f"The target's class {lone} has a single row; correct any slip.")
    return coded, classes, warnings


def _holds_labels(values: pd.Series) -> bool:
    """Text that spells numbers could mean either, and is refused as numbers."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return True
    table = Table(pd.DataFrame({"target": values}))
    return pd.api.types.infer_dtype(values) == "string" and bool(Column(table, 0).why_not_numeric)


def _given_numbers(values: pd.Series) -> Array:
    """NaN where one is missing."""
    if values.infer_objects().dtype.kind not in "biuf":
        raise InputError(
            "target: must hold real numbers, or labels as words or a pandas Categorical"
        )
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    if np.any(abs(numbers) > 1e100):
        raise InputError(f"target: value {np.argmax(abs(numbers) > 1e100) + 1} is past 1e100")
    return np.asarray(numbers[:, None])
