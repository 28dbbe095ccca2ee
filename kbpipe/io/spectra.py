"""The Parquet files of a dataset: its table of intervals, and its scores."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, Columns
from kbpipe.io.storage import Metadata, write_columns


def write_frame(path: str | Path, kind: str, table: pd.DataFrame, metadata: Metadata) -> None:
    columns = {name: np.array(column.tolist()) for name, column in table.items()}
    write_columns(path, kind, columns, metadata)


def write_spectrum(
    path: str | Path, table: pd.DataFrame, info: dict[str, Any], metadata: Metadata
) -> None:
    facts = {key: info[key] for key in ("solver", "numerical_error")}
    write_frame(path, "spectrum", table, metadata | facts | {"info": info})


def score_columns(row_numbers: Array, scores: Array) -> Columns:
    return {"row": row_numbers, **{f"score{k}": s for k, s in enumerate(scores.T, start=1)}}
