"""From two tables to two fitted sides, under one kernel wherever they have the same columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import Request
from kbpipe.config.fields import listed
from kbpipe.empirical.contrast.sides import (
    FittedSide,
    PairFindings,
    common_blocks,
    compare_sides,
    fit_side,
    share_of,
)
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.setting import Setting, fit_kernel, read_rows
from kbpipe.empirical.units import Units
from kbpipe.readers.files import as_table
from kbpipe.readers.groups import matched_groups
from kbpipe.readers.rows import Prepared, some_rows
from kbpipe.readers.table import Table

NAMES = ("A", "B")
_OWN_KERNELS = (
    "No test: A and B have different columns, so their operators act on different spaces. Each "
    "got its own scaling and its own default or median width, by the same rule."
)
_MATRICES = (
    "No test: it needs the kernel between A's rows and B's, which two given matrices lack. The "
    "ratios assume that both matrices were made by the same rule."
)


class GivenSample(NamedTuple):
    data: Any
    request: Request
    #: The groups, where no column names them.
    labels: pd.Series | None


def fit_pair(samples: Sequence[GivenSample], paired: bool) -> tuple[list[FittedSide], PairFindings]:
    tables, prepared = [], []
    for name, sample in zip(NAMES, samples, strict=True):
        with blamed_on(name):
            tables.append(as_table(sample.data, sample.request))
            own, kernel = read_rows(tables[-1], sample.request, sample.labels)
        prepared.append(own)
    if paired:
        _refuse_unpaired(samples, tables)
        prepared = _in_step(prepared, samples[0].request)
    settings, no_test = _settings(prepared, kernel, samples[0].request, paired)
    sides = []
    for name, setting, sample in zip(NAMES, settings, samples, strict=True):
        with blamed_on(name):
            sides.append(fit_side(setting, sample.request))
    if samples[0].request.series:
        units = _blocks(sides, paired)
    elif prepared[0].groups is None:
        units = [
            np.arange(p.facts.n) + k * prepared[0].facts.n * (not paired)
            for k, p in enumerate(prepared)
        ]
    elif paired:
        units = [prepared[0].groups] * 2
    else:
        units = matched_groups(map(_label_cells, samples, tables, prepared))
    return sides, compare_sides(sides, units, no_test)


def _refuse_unpaired(samples: Sequence[GivenSample], tables: Sequence[Table]) -> None:
    first, second = (table.row_numbers for table in tables)
    if len(first) != len(second):
        raise InputError(f"paired: A has {len(first):,} rows, but B has {len(second):,}")
    if not np.array_equal(first, second):
        raise InputError("paired: A and B have empty lines in different places; remove them")
    if all(isinstance(sample.data, pd.DataFrame | pd.Series) for sample in samples):
        own, other = (sample.data.index for sample in samples)
        if not own.equals(other) and own.isin(other).all():
            raise InputError(
                "paired: B's index is in another order than A's; reindex it, or pass arrays to "
                "pair the rows by position"
            )


def _in_step(prepared: Sequence[Prepared], request: Request) -> list[Prepared]:
    """The rows that are complete on both sides."""
    _, *kept = np.intersect1d(prepared[0].row_numbers, prepared[1].row_numbers, return_indices=True)
    with blamed_on("paired"):
        both = [
            some_rows(own, rows, request.series, own.facts.dropped_rows + own.facts.n - len(rows))
            for own, rows in zip(prepared, kept, strict=True)
        ]
    groups = [np.asarray(Units.of_groups(p.groups).labels) for p in both if p.groups is not None]
    if groups and not np.array_equal(groups[0], groups[1]):
        raise InputError("groups: paired rows must be grouped in the same way in A and B")
    return both


def _settings(
    prepared: Sequence[Prepared], kernel: DataKernel, request: Request, paired: bool
) -> tuple[list[Setting], str | None]:
    """Also why there is no test, if the two can't share a kernel."""
    first, second = prepared
    matched = None if kernel.is_matrix else _matched(second, first.facts.columns)
    if matched is not None:
        rows = np.vstack([first.rows, matched.rows])
        pooled = fit_kernel(replace(first, rows=rows, groups=None), kernel, request)
        positions = np.split(np.arange(len(rows)), [first.facts.n])
        return [
            share_of(pooled, *own) for own in zip((first, matched), positions, strict=True)
        ], None
    if not (paired or kernel.is_matrix):
        own, other = first.facts.columns, second.facts.columns
        odd = [name for name in dict.fromkeys(own + other) if (name in own) != (name in other)]
        raise InputError(
            f"A and B must have the same columns, but only one has {listed(odd)}; set columns, or "
            "paired=True if the rows are the same items under two models"
        )
    settings = []
    for name, side in zip(NAMES, prepared, strict=True):
        with blamed_on(name):
            settings.append(fit_kernel(side, kernel, request))
    return settings, _MATRICES if kernel.is_matrix else _OWN_KERNELS


def _matched(prepared: Prepared, names: list[str]) -> Prepared | None:
    """With its columns in the order of `names`. An array's have none, and keep their order."""
    own = prepared.facts.columns
    numbered = [str(k + 1) for k in range(len(own))]
    if len(own) != len(names):
        return None
    if set(own) != set(names):
        return prepared if numbered in (own, names) else None
    if own == names:
        return prepared
    if len(set(own)) < len(own):
        raise InputError("columns: some have the same name, so A's can't be matched with B's")
    order, choice = [own.index(name) for name in names], prepared.choice
    return replace(
        prepared,
        rows=prepared.rows[:, order],
        choice=replace(choice, names=names, positions=[choice.positions[k] for k in order]),
        facts=replace(prepared.facts, columns=names),
    )


def _blocks(sides: Sequence[FittedSide], paired: bool) -> list[Array]:
    moments = [side.findings.moments for side in sides]
    if paired:
        return common_blocks(sides, [np.arange(m.n) for m in moments])
    length = max(m.block_length or 1 for m in moments)
    first, second = (np.asarray(Units.of_series(m.n, length).labels) for m in moments)
    return [first, second + first[-1] + 2]  # two series: no block of one touches the other


def _label_cells(sample: GivenSample, table: Table, prepared: Prepared) -> pd.DataFrame:
    given = sample.labels
    cells = table.frame.iloc[:, prepared.choice.groups] if given is None else given.to_frame()
    return cells.iloc[np.searchsorted(table.row_numbers, prepared.row_numbers)]
