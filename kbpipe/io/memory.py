"""Tables from what Python holds: arrays, sparse matrices and data frames."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import FileOptions
from kbpipe.io.table import Table, refuse_oversized
from kbpipe.io.vectors import with_vectors_spread


def array_table(data: Any, options: FileOptions) -> Table:
    refuse_oversized(min(getattr(data, "shape", ()), default=0), options)
    if hasattr(data, "toarray"):
        data = _dense(data)
    try:
        if isinstance(data, list | tuple) and any(map(np.ma.isMA, data)):
            data = np.ma.stack(data)
        if np.ma.isMA(data):
            data = np.ma.filled(data if data.dtype.kind == "f" else data.astype(float), np.nan)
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
    refuse_oversized(min(given.shape), options)
    frame = given.copy(deep=False)
    frame.columns = [str(name) for name in frame.columns.tolist()]
    return with_vectors_spread(Table(frame), options)
