"""Typed records in the cache: dataclasses of plain values, arrays and data frames."""

from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.results.storage import Metadata, read_columns, write_columns


def write_record(path: str | Path, record: Any, metadata: Metadata) -> None:
    """The arrays go into one column, and all the rest into the metadata."""
    numbers: list[Array] = [np.empty(0)]

    def encoded(value: Any) -> Any:
        if is_dataclass(value):
            members = {field.name: encoded(getattr(value, field.name)) for field in fields(value)}
            return {"record": [type(value).__module__, type(value).__name__, members]}
        if isinstance(value, pd.DataFrame):
            return {"frame": {name: encoded(column.to_numpy()) for name, column in value.items()}}
        if isinstance(value, np.ndarray):
            numbers.append(value.astype(float).ravel())
            return {"array": [value.shape, value.dtype.name]}
        if isinstance(value, dict):
            return {"mapping": {key: encoded(item) for key, item in value.items()}}
        if isinstance(value, tuple):
            return {"tuple": encoded(list(value))}
        if isinstance(value, list):
            return [encoded(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    layout = encoded(record)
    write_columns(
        path, "record", {"number": np.concatenate(numbers)}, metadata | {"layout": layout}
    )


def read_record(path: str | Path) -> tuple[Any, Metadata]:
    table, metadata = read_columns(path, "record")
    numbers = table["number"]

    def decoded(value: Any) -> Any:
        nonlocal numbers
        match value:
            case {"record": [str(module), name, members]}:
                kind = module.startswith("kbpipe.") and getattr(import_module(module), name, None)
                if not (isinstance(kind, type) and is_dataclass(kind)):
                    raise InputError(f"{path} is damaged. Delete it and run the workflow again.")
                return kind(**decoded({"mapping": members}))
            case {"frame": columns}:
                return pd.DataFrame(decoded({"mapping": columns}))
            case {"array": [shape, dtype]}:
                own, numbers = np.split(numbers, [int(np.prod(shape))])
                return own.reshape(shape).astype(dtype)
            case {"mapping": items}:
                return {key: decoded(item) for key, item in items.items()}
            case {"tuple": items}:
                return tuple(decoded(items))
            case list():
                return [decoded(item) for item in value]
        return value

    return decoded(metadata.pop("layout")), metadata
