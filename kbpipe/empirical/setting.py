"""The kernel and the rows that it sees, before any eigenvalue is computed."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import Request, RowOptions
from kbpipe.empirical.findings import KernelFacts
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.build import build_kernel, checked_diagonal
from kbpipe.empirical.kernels.scaling import Scaling
from kbpipe.empirical.matrix import InputRounding, input_rounding
from kbpipe.empirical.pilot import pilot_units
from kbpipe.empirical.units import Units
from kbpipe.readers.rows import Prepared, prepare, subset


@dataclass(frozen=True)
class Setting:
    #: Its rows have been scaled.
    prepared: Prepared
    scaling: Scaling
    kernel: DataKernel
    diagonal: Array
    facts: KernelFacts
    input_rounding: InputRounding
    groups: Units | None
    #: The kernel as fitted, for rows as they are read.
    reusable: DataKernel


def read_rows(
    data: Any, options: RowOptions, labels: Any = None, target: Any = None
) -> tuple[Prepared, DataKernel]:
    """Where every part of the kernel names its columns, only those are read."""
    remarks: list[str] = []
    kernel = build_kernel(options.kernel, remarks)
    if options.rounding is not None and not kernel.is_matrix:
        raise InputError("rounding: applies only to the kernels precomputed and distances")
    if options.columns is None and kernel.own_columns:
        options = options.model_copy(update={"columns": list(kernel.own_columns)})
    prepared = prepare(data, options, labels, target)
    if isinstance(options, Request):
        prepared = subset(prepared, options)
    return replace(prepared, notes=prepared.notes + remarks), kernel


def _plain(value: Any) -> Any:
    """Lists in place of tuples and arrays. A user's parameter may be ragged."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _assumed(kernel: DataKernel, limit: float | None) -> str | None:
    """What a K claims that is the user's, and not the kernel's own."""
    if limit is None or limit == kernel.diagonal_bound:
        return None
    if kernel.always_centred:
        return (
            "the distances are Euclidean over the whole population, which lies in a ball of "
            f"squared radius {limit:g}"
        )
    return f"k(x,x) ≤ {limit:g} for every row of the whole population, not only for these rows"


def kernel_facts(
    asked: DataKernel, bound: DataKernel, limit: float | None, tuned: bool
) -> KernelFacts:
    """`bound` is the kernel that was asked for, as fitted to the rows."""
    return KernelFacts(
        bound.name,
        bound.formula,
        {key: _plain(value) for key, value in bound.parameters.items()},
        asked.width_from_data,
        bound.non_negative,
        limit,
        _assumed(bound, limit),
        tuned,
    )


def tunes_on_pilot(kernel: DataKernel, options: RowOptions) -> bool:
    return options.tune_on == "pilot" and (options.standardize or kernel.width_from_data)


def fit_kernel(
    prepared: Prepared, kernel: DataKernel, options: RowOptions, seed: int = 0
) -> Setting:
    names = prepared.facts.columns
    groups = None if prepared.groups is None else Units.of_groups(prepared.groups)
    tuned = tunes_on_pilot(kernel, options)
    seen, units = prepared.rows, groups or Units(len(prepared.rows))
    if tuned:
        seen = seen[units.batch(pilot_units(units.count, seed)).rows]
    with blamed_on(f"tune_on: in the pilot's {len(seen)} rows") if tuned else nullcontext():
        if len(seen) < 2:
            raise InputError("no scale or width can be measured; at least 10 rows are needed")
        scaling = Scaling.standardising(seen, names) if options.standardize else Scaling()
        rows = scaling(prepared.rows)
        bound = kernel.bound_to(scaling(seen) if tuned else rows, names)
    given = input_rounding(bound, rows, options.rounding, units.shares)
    diagonal, limit = checked_diagonal(bound, rows, options.diagonal_bound, given.entry)
    facts = kernel_facts(kernel, bound, limit, tuned)
    facts = replace(facts, fitted_to_these_rows=bound.was_fitted_to(rows, names))
    reusable = kernel.as_fitted(bound, scaling, seen, names)
    scaled = replace(prepared, rows=rows)
    return Setting(scaled, scaling, bound, diagonal, facts, given, groups, reusable)
