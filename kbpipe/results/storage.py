"""Parquet files: their columns, and the format version and provenance in their metadata.

Columns cross between NumPy and Arrow as raw buffers: Arrow's own converters import pandas, which
would cost each small job more than its work does.
"""

import io
import json
import pickle
import sys
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kbpipe.base.arrays import Array, Columns
from kbpipe.base.errors import InputError
from kbpipe.base.files import atomic
from kbpipe.base.version import VERSION

FORMAT_VERSION = 1

CLAIM_COLUMNS = ["study", "id", "source", "claim", "measured", "criterion", "verdict"]


def _required(name: str, dtype: pa.DataType) -> pa.Field:
    return pa.field(name, dtype, nullable=False)


def _optional(name: str, dtype: pa.DataType) -> pa.Field:
    return pa.field(name, dtype, nullable=True)


_N = _required("n", pa.int64())
_I = _required("i", pa.int64())
_REPLICATE = _required("replicate", pa.int64())
_BOUND = _required("bound", pa.string())
_DELTA = _required("delta", pa.float64())
_ERROR_BOUND = _required("error_bound", pa.float64())
_EIGENVALUE = [
    _I,
    _required("eigenvalue", pa.float64()),
    _required("numerical_error", pa.float64()),
]
_INTERVAL = [_optional("lower", pa.float64()), _optional("upper", pa.float64())]
_TRUE_ERROR = _optional("true_error", pa.float64())
_FLAG = _required("flag", pa.string())
_LIMITS = [_I, _optional("r", pa.int64()), _ERROR_BOUND, *_INTERVAL]
_TERMS = [
    _required("r", pa.int64()),
    _required("relative_term", pa.float64()),
    _required("absolute_term", pa.float64()),
]

SCHEMAS: dict[str, pa.Schema] = {
    "eigenvalues": pa.schema(
        [_N, _REPLICATE, *_EIGENVALUE, _required("true_eigenvalue", pa.float64()), _TRUE_ERROR]
    ),
    "measured": pa.schema([_N, _REPLICATE, *_TERMS]),
    "bounds": pa.schema([_N, _BOUND, _DELTA, *_TERMS]),
    "optimal": pa.schema(
        [
            _N,
            _BOUND,
            _DELTA,
            _required("simultaneous", pa.bool_()),
            *_LIMITS,
            _optional("winner", pa.string()),
            _TRUE_ERROR,
        ]
    ),
    "tails": pa.schema([_N, _BOUND, _DELTA, _required("q", pa.int64()), _ERROR_BOUND]),
    "spectrum": pa.schema(
        [
            *_EIGENVALUE,
            *_INTERVAL,
            _optional("approx_lower", pa.float64()),
            _optional("approx_upper", pa.float64()),
            _required("resolved", pa.bool_()),
            _FLAG,
            _required("guarantee", pa.string()),
            _optional("estimate", pa.float64()),
        ]
    ),
    "summary": pa.schema(
        [
            _required("quantity", pa.string()),
            *(_optional(name, pa.float64()) for name in ("value", "numerical_error", "estimate")),
            *_INTERVAL,
            _FLAG,
            _optional("parameter", pa.float64()),
        ]
    ),
    "forecast": pa.schema(
        [
            _required("rows", pa.float64()),
            _required("quantity", pa.string()),
            *(_optional(name, pa.float64()) for name in ("parameter", "estimate")),
            *_INTERVAL,
            _FLAG,
        ]
    ),
    "stability": pa.schema(
        [
            _required("q", pa.int64()),
            _optional("angle", pa.float64()),
            _required("stable", pa.bool_()),
        ]
    ),
    "landmarks": pa.schema(
        [
            *(_required(name, pa.int64()) for name in ("count", "row")),
            *(_optional(name, pa.float64()) for name in ("left", "uniform_left")),
        ]
    ),
    "loadings": pa.schema(
        [
            _I,
            _required("column", pa.string()),
            _optional("correlation", pa.float64()),
            *_INTERVAL,
            _FLAG,
        ]
    ),
    "contrast": pa.schema(
        [
            *(_required(name, pa.string()) for name in ("level", "reference")),
            _I,
            _optional("ratio", pa.float64()),
            *_INTERVAL,
            _FLAG,
            _optional("p_value", pa.float64()),
        ]
    ),
    # The rest live in the cache.
    "direct": pa.schema([_N, _BOUND, *_LIMITS]),
}

#: Columns that came after the first files of this format. Reading one of those adds them as nulls.
LATER_COLUMNS = {"spectrum": {"estimate"}, "eigenvalues": {"true_error"}, "optimal": {"true_error"}}
#: Kinds that came later. An older file may have one of these names, and hold something else.
LATER_KINDS = {"summary", "stability", "landmarks", "contrast", "forecast", "loadings"}


Metadata = dict[str, Any]

_DTYPES = {pa.int64(): np.int64, pa.float64(): np.float64, pa.bool_(): np.bool_}
_ARRAY_PARTS = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.numeric", "_frombuffer"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
}
_REMEDY = "Delete it and run the workflow again."


def write_columns(path: str | Path, kind: str, table: Columns, metadata: Metadata) -> None:
    """In a nullable column, NaN and the empty text are stored as null. Elsewhere NaN is a fault."""
    schema = SCHEMAS[kind] if kind in SCHEMAS else _numeric_schema(table)
    arrays = [_to_arrow(field, table[field.name] if table else np.empty(0)) for field in schema]
    # Format 1 marks every column as nullable, and two tables join only if their marks agree.
    write_table(path, kind, pa.Table.from_arrays(arrays, names=schema.names), metadata)


def write_table(path: str | Path, kind: str, table: pa.Table, metadata: Metadata) -> None:
    versions = {"kbpipe": VERSION, **metadata.get("versions", {})}
    for library in ("numpy", "scipy", "pandas", "pyarrow"):
        if library in sys.modules:
            versions[library] = sys.modules[library].__version__
    record = metadata | {"format_version": FORMAT_VERSION, "kind": kind, "versions": versions}
    table = table.replace_schema_metadata({"kbpipe": json.dumps(record)})
    repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    with atomic(path) as partial, pa.OSFile(str(partial), "wb") as file:
        pq.write_table(
            table, file, use_dictionary=kind != "record" and repeating, write_page_checksum=True
        )


def read_table(path: str | Path, kind: str | None = None) -> tuple[pa.Table, Metadata]:
    try:
        # Arrow's own file: its I/O threads can abort a process that exits while they hold Python's.
        with pa.OSFile(str(path)) as file:
            reader = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            table = reader.read(use_threads=False)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is truncated, damaged or not Parquet. {_REMEDY}") from error
    try:
        metadata = json.loads((table.schema.metadata or {})[b"kbpipe"])
        newer = metadata["format_version"] > FORMAT_VERSION
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} was not written by kbpipe. {_REMEDY}") from None
    if newer:
        raise InputError(
            f"{path} has format version {metadata['format_version']}, and this kbpipe reads up to "
            f"{FORMAT_VERSION}. Upgrade kbpipe, or use another results folder."
        )
    if kind is not None and metadata.get("kind") != kind:
        raise InputError(f"{path} holds {metadata.get('kind')}, not {kind}. {_REMEDY}")
    table = _migrated(table, metadata.get("kind"))
    if kind in SCHEMAS and not set(SCHEMAS[kind].names) <= set(table.column_names):
        raise InputError(f"{path} lacks columns of {kind}. {_REMEDY}")
    return table, metadata


def _migrated(table: pa.Table, kind: Any) -> pa.Table:
    """A file that was written before a column existed gets that column, as nulls."""
    for name in LATER_COLUMNS.get(kind, ()):
        if name not in table.column_names:
            table = table.append_column(name, pa.nulls(len(table), SCHEMAS[kind].field(name).type))
    return table


def write_record(path: str | Path, record: Any, metadata: Metadata) -> None:
    """For the cache: kbpipe's dataclasses, of arrays and plain values."""
    pickled = io.BytesIO()
    pickle.dump(record, pickled, protocol=5)
    pickled.write(bytes(-pickled.tell() % 8))
    # As one cell of bytes, it would be copied many times over on its way to the file.
    write_columns(path, "record", {"word": np.frombuffer(pickled.getbuffer(), np.int64)}, metadata)


def read_record(path: str | Path) -> tuple[Any, Metadata]:
    table, metadata = read_columns(path, "record")
    pa.default_memory_pool().release_unused()
    try:
        return _RecordUnpickler(pa.BufferReader(pa.py_buffer(table["word"]))).load(), metadata
    except (pickle.UnpicklingError, KeyError, AttributeError, ImportError) as error:
        raise InputError(f"{path} is damaged, or of another version. {_REMEDY}") from error


class _RecordUnpickler(pickle.Unpickler):
    """A results folder may be someone else's, so a record can name no code to run."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _ARRAY_PARTS:
            return super().find_class(module, name)
        if module.startswith(("kbpipe.empirical.", "kbpipe.readers.")):
            kind = super().find_class(module, name)
            if isinstance(kind, type) and is_dataclass(kind) and kind.__module__ == module:
                return kind
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a record")


def read_columns(path: str | Path, kind: str) -> tuple[Columns, Metadata]:
    """Nulls come back as NaN."""
    table, metadata = read_table(path, kind)
    return {name: _from_arrow(table[name]) for name in table.column_names}, metadata


def _numeric_schema(table: Columns) -> pa.Schema:
    """For a kind whose columns vary, such as points of any dimension."""
    return pa.schema(
        pa.field(name, pa.int64() if values.dtype.kind == "i" else pa.float64(), nullable=False)
        for name, values in table.items()
    )


def _bits(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _to_arrow(field: pa.Field, values: Array) -> pa.Array:
    if field.type == pa.string():
        values = values.astype(str)
        texts = [text.encode() for text in values.tolist()]
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
        valid = _bits(values != "") if field.nullable else None
        buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
        return pa.Array.from_buffers(pa.string(), len(values), buffers)
    missing = np.isnan(values)
    if missing.any():
        if not field.nullable:
            raise FloatingPointError(f"NaN in the column {field.name}")
        values = np.where(missing, 0, values)
    typed: Array = np.ascontiguousarray(values, dtype=_DTYPES[field.type])
    data = _bits(typed) if field.type == pa.bool_() else pa.py_buffer(typed)
    valid = _bits(~missing) if field.nullable else None
    return pa.Array.from_buffers(field.type, len(values), [valid, data])


def _from_arrow(column: pa.ChunkedArray) -> Array:
    if column.type in (pa.float64(), pa.int64()) and not column.null_count and len(column):
        return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])
    return np.array([np.nan if value is None else value for value in column.to_pylist()])
