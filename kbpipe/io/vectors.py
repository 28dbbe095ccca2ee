"""Columns with a vector in each cell, such as embeddings. Each entry becomes a column."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.config.data import FileOptions
from kbpipe.io.cells import LIST, MISSING
from kbpipe.io.table import Table, label_positions

_SPARK_FIELDS = {"type", "size", "indices", "values"}


def with_vectors_spread(table: Table, options: FileOptions) -> Table:
    untyped = (k for k in range(len(table.names)) if not table.is_typed(k))
    blocks = {k: block for k in untyped if (block := _stacked(table, k, options)) is not None}
    if not blocks:
        return table
    parts, lists, width = [], {}, 0
    for k, name in enumerate(table.names):
        if k in blocks:
            lists[name] = range(width, width + blocks[k].shape[1])
            names = [f"{name}[{j + 1}]" for j in range(len(lists[name]))]
            parts.append(pd.DataFrame(blocks[k], columns=names, copy=False))
        else:
            parts.append(table.frame.iloc[:, [k]].reset_index(drop=True))
        width += parts[-1].shape[1]
    return replace(table, frame=pd.concat(parts, axis=1), lists=lists)


def _stacked(table: Table, position: int, options: FileOptions) -> Array | None:
    """None unless the cells are vectors of numbers, all of one length."""
    column = table.frame.iloc[:, position]
    present = column.notna().to_numpy()
    first = column.iloc[present.argmax()] if present.any() else None
    if isinstance(first, str) and LIST.fullmatch(first.strip()):
        if position in label_positions(table.names, options):
            return None
        marks = [*MISSING, *(mark.strip().lower() for mark in options.missing)]
        present = present & ~column.str.strip().str.lower().isin(marks).to_numpy()
    elif not isinstance(first, list | tuple | np.ndarray | dict):
        return None
    try:
        block = np.array(list(map(_entries, column[present].tolist())))
    except (ValueError, TypeError):
        return None
    if block.ndim != 2 or block.dtype.kind not in "biuf" or not block.size:
        return None
    if present.all():
        return block
    gapped = np.full((len(column), block.shape[1]), np.nan, np.result_type(block, np.float32))
    gapped[present] = block
    return gapped


def _entries(cell: Any) -> Any:
    """Of a list as pandas, NumPy or PostgreSQL print it, or of a vector as Spark ML stores it."""
    if isinstance(cell, str) and LIST.fullmatch(cell := cell.strip()):
        return np.array(re.sub(r"np\.\w+|[(),]", " ", cell[1:-1]).split(), dtype=float)
    if isinstance(cell, dict) and set(cell) == _SPARK_FIELDS:
        if cell["indices"] is None:
            return cell["values"]
        dense = np.zeros(int(cell["size"]))
        dense[cell["indices"]] = cell["values"]
        return dense
    return np.ma.filled(cell.astype(float), np.nan) if np.ma.isMA(cell) else cell
