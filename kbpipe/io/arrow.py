"""From an Arrow table to a user's table. Parquet, Feather and polars all come this way."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from kbpipe.config.data import FileOptions
from kbpipe.io.memory import frame_table
from kbpipe.io.table import Table

#: As floats, large whole numbers beside a null would merge.
_WHOLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


class PandasMarks(NamedTuple):
    """What pandas noted of the columns. Left to itself, it applies one file's notes to all."""

    #: The name of each level of the index, by the column that holds it.
    levels: dict[str, str]
    #: A named index that is evenly spaced is stored as its start and its step alone.
    ranges: dict[str, tuple[int, int]]
    categorical: set[str]

    @classmethod
    def of(cls, schema: pa.Schema) -> Self:
        noted = schema.pandas_metadata or {}
        columns = {own.get("field_name"): own for own in noted.get("columns", ())}
        index, ranges = {}, {}
        for level in noted.get("index_columns", ()):
            if isinstance(level, str):
                index[level] = str(columns[level]["name"] or "index")
            elif level["name"] is not None:
                field = "__range__" if level["name"] in schema.names else str(level["name"])
                index[field], ranges[field] = str(level["name"]), (level["start"], level["step"])
        labels = {name for name, own in columns.items() if own["pandas_type"] == "categorical"}
        labels |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
        return cls(index, ranges, labels)

    @classmethod
    def joined(cls, marks: Iterable[Self]) -> Self:
        whole = cls({}, {}, set())
        for own in marks:
            whole.levels.update(own.levels)
            whole.categorical.update(own.categorical)
        return whole

    def with_ranges(self, table: pa.Table, first: int) -> pa.Table:
        """For a file's rows from `first` on."""
        for name, (start, step) in self.ranges.items():
            table = table.append_column(name, [start + step * (first + np.arange(len(table)))])
        return table


def lone_table(stored: pa.Table, options: FileOptions) -> Table:
    marks = PandasMarks.of(stored.schema)
    return arrow_table(marks.with_ranges(stored, 0), options, marks, {})


def arrow_table(
    stored: pa.Table, options: FileOptions, marks: PandasMarks, labels: dict[str, str]
) -> Table:
    """A stored index, and the columns under `labels`, are used only when they are chosen."""
    gapped = any(column.null_count and column.type in _WHOLE for column in stored.columns)
    frame = stored.to_pandas(ignore_metadata=True, types_mapper=_WHOLE.get if gapped else None)
    for name in marks.categorical.intersection(frame.columns):
        frame[name] = frame[name].astype("category")
    plain = set(frame.columns) - set(marks.levels)
    names = {
        own: f"{name} (index)" if name in plain else name for own, name in marks.levels.items()
    }
    labels = labels | dict.fromkeys(names.values(), "the stored index")
    table = frame_table(frame.rename(columns=names), options)
    table.labels = {k: labels[name] for k, name in enumerate(table.names) if name in labels}
    return table
