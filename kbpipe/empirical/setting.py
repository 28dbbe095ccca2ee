"""The kernel and the rows that it sees, before any eigenvalue is computed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.config.data import RowOptions
from kbpipe.empirical.findings import KernelFacts
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.build import build_kernel, checked_diagonal
from kbpipe.empirical.kernels.scaled import Scaling
from kbpipe.io.prepare import Prepared, prepare


@dataclass(frozen=True)
class Setting:
    #: Its rows have been scaled.
    prepared: Prepared
    scaling: Scaling
    kernel: DataKernel
    diagonal: Array
    facts: KernelFacts


def read_rows(data: Any, options: RowOptions) -> tuple[Prepared, DataKernel]:
    """Where every part of the kernel names its columns, only those are read."""
    remarks: list[str] = []
    kernel = build_kernel(options.kernel, remarks)
    if options.columns is None and kernel.own_columns:
        options = options.model_copy(update={"columns": list(kernel.own_columns)})
    prepared = prepare(data, options)
    return replace(prepared, notes=prepared.notes + remarks), kernel


def _plain(value: Any) -> Any:
    """Lists in place of tuples and arrays. A user's parameter may be ragged."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def fit_kernel(prepared: Prepared, kernel: DataKernel, options: RowOptions) -> Setting:
    names = prepared.facts.columns
    scaling = Scaling.standardising(prepared.rows, names) if options.standardize else Scaling()
    rows = scaling(prepared.rows)
    bound = kernel.bound_to(rows, names)
    diagonal, limit = checked_diagonal(bound, rows, options.diagonal_bound)
    width = {key: _plain(value) for key, value in bound.parameters.items()}
    facts = KernelFacts(
        bound.name, bound.formula, width, kernel.width_from_data, bound.non_negative, limit
    )
    return Setting(replace(prepared, rows=rows), scaling, bound, diagonal, facts)
