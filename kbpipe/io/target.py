"""A target that Python gives as values rather than as a column."""

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError

#: What stands for its name.
GIVEN_TARGET = "the given values"


def target_column(values: pd.Series, rows: int) -> Array:
    """NaN where one is missing."""
    if len(values) != rows:
        raise InputError(f"target: has {len(values):,} values for {rows:,} rows")
    if values.infer_objects().dtype.kind not in "biuf":
        raise InputError("target: must hold real numbers")
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    if np.any(abs(numbers) > 1e100):
        raise InputError(f"target: value {np.argmax(abs(numbers) > 1e100) + 1} is past 1e100")
    return np.asarray(numbers[:, None])
