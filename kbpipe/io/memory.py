"""Tables from what Python holds: arrays, sparse matrices and data frames."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions
from kbpipe.io.table import Table, refuse_oversized


def array_table(data: Any, options: FileOptions) -> Table:
    refuse_oversized(min(getattr(data, "shape", ()), default=0), options)
    if hasattr(data, "toarray"):
        data = _dense(data)
    if np.ma.isMA(data):
        data = np.ma.filled(data if data.dtype.kind == "f" else data.astype(float), np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("the rows differ in length") from None
    if array.ndim not in (1, 2):
        raise InputError(f"expected rows and columns, not an array of shape {array.shape}")
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    frame = pd.DataFrame(array, copy=False)
    if array.dtype.names:
        return Table(frame)
    frame.columns = [str(k + 1) for k in range(frame.shape[1])]
    return Table(frame, array.reshape(frame.shape) if array.dtype.kind in "biuf" else None)


def _dense(matrix: Any) -> Array:
    try:
        return np.asarray(matrix.tocsr().toarray() if matrix.ndim == 2 else matrix.toarray())
    except MemoryError:
        raise InputError(
            f"the sparse matrix of shape {matrix.shape} doesn't fit in memory as a dense one; "
            "use fewer rows or columns"
        ) from None


def frame_table(given: pd.DataFrame, options: FileOptions) -> Table:
    """A column of lists of one length, such as embeddings, becomes one column for each entry."""
    refuse_oversized(min(given.shape), options)
    frame = given.copy(deep=False)
    frame.columns = [str(name) for name in frame.columns.tolist()]
    table = Table(frame)
    untyped = (k for k in range(frame.shape[1]) if not table.is_typed(k))
    blocks = {k: block for k in untyped if (block := _stacked(frame.iloc[:, k])) is not None}
    if not blocks:
        return table
    parts, lists, width = [], {}, 0
    for k, name in enumerate(table.names):
        if k in blocks:
            lists[name] = range(width, width + blocks[k].shape[1])
            names = [f"{name}[{j + 1}]" for j in range(len(lists[name]))]
            parts.append(pd.DataFrame(blocks[k], columns=names, copy=False))
        else:
            parts.append(frame.iloc[:, [k]].reset_index(drop=True))
        width += parts[-1].shape[1]
    return Table(pd.concat(parts, axis=1), lists=lists)


def _stacked(column: pd.Series) -> Array | None:
    """None unless the cells are lists of numbers, all of one length."""
    present = column.notna().to_numpy()
    if not present.any() or not isinstance(
        column.iloc[present.argmax()], list | tuple | np.ndarray
    ):
        return None
    try:
        block = np.array(column[present].tolist())
    except ValueError:
        return None
    if block.ndim != 2 or block.dtype.kind not in "biuf" or not block.size:
        return None
    if present.all():
        return block
    gapped = np.full((len(column), block.shape[1]), np.nan, np.result_type(block, np.float32))
    gapped[present] = block
    return gapped
