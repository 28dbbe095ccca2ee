"""Stored results as data frames."""

import csv
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kbpipe.base.arrays import Array, Columns
from kbpipe.base.paths import paths_shown
from kbpipe.results.storage import (
    LATER_KINDS,
    SCHEMAS,
    Metadata,
    read_table,
    write_columns,
    write_table,
)


def read_result(path: str | Path) -> pd.DataFrame:
    """Read a Parquet file that the workflow wrote, in this or any earlier release.

    Parameters
    ----------
    path
        Such as results/experiments/NAME/optimal.parquet. docs/results.md describes each file.

    Returns
    -------
    DataFrame
        The file's table. `attrs` holds its metadata, such as the parameters that produced it and
        the libraries' versions.

    Examples
    --------
    In the folder of an experiment with samples of 12 points:

    >>> table = read_result("eigenvalues.parquet")
    >>> list(table.columns)
    ['n', 'replicate', 'i', 'eigenvalue', 'numerical_error', 'true_eigenvalue', 'true_error']
    >>> table.attrs["parameters"]["sizes"]
    [12]
    """
    stem = Path(path).stem
    table, metadata = read_table(path, stem if stem in SCHEMAS.keys() - LATER_KINDS else None)
    frame = table.to_pandas()
    frame.attrs = metadata
    return frame


def write_parts(path: str | Path, parts: Mapping[str, pd.DataFrame], metadata: Metadata) -> None:
    """Several small tables in one file, so that a rule has one output however many there are."""
    tables = [
        pa.Table.from_pandas(frame.add_prefix(f"{name}/"), preserve_index=False)
        for name, frame in parts.items()
    ]
    lengths = {name: len(frame) for name, frame in parts.items()}
    joined = pa.concat_tables(tables, promote_options="default") if tables else pa.table({})
    write_table(path, "parts", joined, metadata | {"parts": lengths})


def read_parts(path: str | Path) -> dict[str, pd.DataFrame]:
    return split_parts(*read_table(path, "parts"))


def split_parts(table: pa.Table, metadata: Metadata) -> dict[str, pd.DataFrame]:
    parts, start = {}, 0
    for name, length in metadata["parts"].items():
        columns = [column for column in table.column_names if column.startswith(f"{name}/")]
        plain = [column.removeprefix(f"{name}/") for column in columns]
        piece = table.select(columns).slice(start, length).rename_columns(plain)
        parts[name] = piece.to_pandas(ignore_metadata=True)
        start += length
    return parts


class Results:
    """A job's input files, found by the name of their folder and their own."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        self._paths = {(path.parent.name, path.name): path for path in map(Path, paths)}
        self._read: dict[tuple[str, str], tuple[pd.DataFrame, Metadata]] = {}

    def path(self, entry: str, file: str) -> Path:
        return self._paths[entry, file]

    def has(self, entry: str, kind: str) -> bool:
        return (entry, f"{kind}.parquet") in self._paths

    def entries(self, kind: str) -> list[str]:
        return [entry for entry, file in self._paths if file == f"{kind}.parquet"]

    def _load(self, entry: str, kind: str) -> tuple[pd.DataFrame, Metadata]:
        if (entry, kind) not in self._read:
            frame = read_result(self.path(entry, f"{kind}.parquet"))
            # pandas would copy the attrs in every operation.
            metadata, frame.attrs = frame.attrs, {}
            self._read[entry, kind] = frame, metadata
        return self._read[entry, kind]

    def table(self, entry: str, kind: str, **equal: Any) -> pd.DataFrame:
        """The rows of one result file in which the named columns have the given values."""
        frame = self._load(entry, kind)[0]
        for column, value in equal.items():
            frame = frame[frame[column] == value]
        return frame

    def metadata(self, entry: str, kind: str) -> Metadata:
        return self._load(entry, kind)[1]

    def errors(self, entry: str, **equal: Any) -> pd.DataFrame:
        """The eigenvalue table with the column `error`, |l_i − λ_i|."""
        frame = self.table(entry, "eigenvalues", **equal)
        return frame.assign(error=(frame.eigenvalue - frame.true_eigenvalue).abs())

    def at_fixed_r(self, entry: str, bound: str, r: Iterable[int]) -> pd.DataFrame:
        """λ_i·C + E for an experiment of one size: a row for each i, a column for each r."""
        truth = self.table(entry, "eigenvalues", replicate=0).set_index("i").true_eigenvalue
        terms = self.table(entry, "bounds", bound=bound).set_index("r")
        return pd.DataFrame({k: truth * terms.relative_term[k] + terms.absolute_term[k] for k in r})

    def parts(self, entry: str, file: str = "tables") -> dict[str, pd.DataFrame]:
        """The tables of an analysis, or of a user's entry."""
        return read_parts(self.path(entry, f"{file}.parquet"))

    def skipped(self, entry: str) -> pd.DataFrame:
        with self.path(entry, "skipped.csv").open(encoding="utf-8", newline="") as file:
            return pd.DataFrame(list(csv.DictReader(file)), columns=["bound", "reason"])


def write_frame(path: str | Path, kind: str, table: pd.DataFrame, metadata: Metadata) -> None:
    columns = {name: np.array(column.tolist()) for name, column in table.items()}
    write_columns(path, kind, columns, metadata)


def write_spectrum(
    path: str | Path, table: pd.DataFrame, info: dict[str, Any], metadata: Metadata
) -> None:
    facts = {key: info[key] for key in ("solver", "numerical_error")}
    write_frame(path, "spectrum", table, metadata | facts | {"info": info})


def with_paths_shown(table: pd.DataFrame, settings: Metadata) -> pd.DataFrame:
    """A sweep's table for others to read: without the folders of its swept absolute paths."""
    texts = [key for key in settings["keys"] if table[key].dtype.kind not in "biuf"]
    shown = partial(paths_shown, names=settings["paths"])
    return table.assign(**{key: table[key].map(shown) for key in texts})


def score_columns(row_numbers: Array, scores: Array) -> Columns:
    return {"row": row_numbers, **{f"score{k}": s for k, s in enumerate(scores.T, start=1)}}
