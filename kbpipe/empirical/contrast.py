"""Samples that are fitted under one kernel, and each compared with the first.

They are two tables, for `contrast`, or the levels of one column, for the key `by`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import LEVELS
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import Request
from kbpipe.config.fields import column_position, listed, validated
from kbpipe.empirical.answers.forecast.growth import (
    CommonSize,
    Growth,
    at_common_size,
    measure_growth,
)
from kbpipe.empirical.answers.operator_test import OperatorTest, operator_test
from kbpipe.empirical.answers.ratios import Linkage, linkage
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.fit import fit, with_sums
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.sample import Sample, fit_kernel, read_rows
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.units import Units
from kbpipe.readers.files import as_table
from kbpipe.readers.groups import grouping, matched_groups
from kbpipe.readers.rows import Chunk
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
_BOTH_ZERO = "No test: both matrices are 0 within their numerical error."


@dataclass(frozen=True)
class Comparison:
    """It holds no rows, and nothing in it depends on δ, the ridge or the noise."""

    #: The first is the reference.
    names: list[str]
    sides: list[Findings]
    #: For each side after the first.
    links: list[Linkage | None]
    tests: list[OperatorTest]
    warnings: list[str]
    #: Likewise. Python puts this off until a sum needs it.
    common: list[CommonSize] | None = None


class GivenSide(NamedTuple):
    data: Any
    request: Request
    #: The groups, where no column names them.
    labels: pd.Series | None


class _Levels(NamedTuple):
    names: list[str]
    blames: list[str]
    samples: list[Sample]
    units: list[Array]
    warnings: list[str]


def _read_levels(data: Any, request: Request, by: str) -> _Levels:
    request = validated(Request, dict(request) | {"by": by})
    table = as_table(data, request)
    whole, kernel = read_rows(table, request)
    names, positions, warnings = _levels(table, whole, request, by)
    blames, chunks = [f"by: level {name!r}" for name in names], []
    for blame, rows in zip(blames, positions, strict=True):
        with blamed_on(blame):
            chunks.append(replace(whole.taking(rows, request.series), dropped=0, warnings=[]))
    samples = _pooled(blames, fit_kernel(whole, kernel, request), chunks)
    units = positions if whole.groups is None else [whole.groups[rows] for rows in positions]
    return _Levels(names, blames, samples, units, warnings)


def compare_levels(data: Any, request: Request, by: str) -> Comparison:
    """The levels stand in order of first appearance. Each can be stored with all its sums."""
    names, blames, samples, units, warnings = _read_levels(data, request, by)
    comparison, systems = _compare(names, blames, samples, units, one_series=True)
    for name, side in zip(names, comparison.sides, strict=True):
        warnings += [f"Level {name!r}: {text}" for text in side.warnings]
    sides = [with_sums(*side) for side in zip(comparison.sides, systems, strict=True)]
    common = [
        at_common_size([systems[0].sample, system.sample], [sides[0].moments, side.moments])
        for system, side in zip(systems[1:], sides[1:], strict=True)
    ]
    return replace(comparison, sides=sides, warnings=warnings, common=common)


def growth_of_levels(data: Any, request: Request, levels: Comparison) -> list[Growth]:
    samples = _read_levels(data, request, str(request.by)).samples
    pairs = zip(samples, levels.sides, strict=True)
    return [measure_growth(sample.for_solver(), side.moments) for sample, side in pairs]


def compare_pair(given: Sequence[GivenSide], paired: bool) -> tuple[Comparison, list[Eigensystem]]:
    tables, chunks, request = [], [], given[0].request
    for name, side in zip(NAMES, given, strict=True):
        with blamed_on(name):
            tables.append(as_table(side.data, side.request))
    for name, side, table, other in zip(NAMES, given, tables, tables[::-1], strict=True):
        # Paired sides may differ in their columns, so a column of labels may be the other's alone.
        named = side.request.categorical or []
        own = [one for one in named if not paired or _has(table, one) or not _has(other, one)]
        with blamed_on(name):
            reading = side.request.model_copy(update={"categorical": own})
            chunk, kernel = read_rows(table, reading, side.labels)
        chunks.append(chunk)
    if paired:
        _refuse_unpaired(given, tables)
        chunks = _in_step(chunks, request)
    samples, no_test = _pair_of_samples(chunks, kernel, request, paired)
    if (groups := chunks[0].groups) is None:
        units = [np.arange(s.n) + k * samples[0].n * (not paired) for k, s in enumerate(samples)]
    else:
        units = [groups] * 2 if paired else matched_groups(map(_label_cells, given, tables, chunks))
    return _compare(NAMES, NAMES, samples, units, paired, no_test)


def _has(table: Table, column: str) -> bool:
    with suppress(InputError):
        return column_position(table.names, column, "") >= 0
    return False


def _pooled(blames: Sequence[str], pooled: Sample, chunks: Sequence[Chunk]) -> list[Sample]:
    """Each side under the width and the scales of all the rows together."""
    # The pooled rows' pilot is not a side's, so its held-out rows have been seen.
    pooled, samples = replace(pooled, tuned_on_pilot=False), []
    for blame, chunk in zip(blames, chunks, strict=True):
        with blamed_on(blame):
            samples.append(pooled.of_chunk(replace(chunk, target=None)))
    return samples


def _compare(
    names: Sequence[str],
    blames: Sequence[str],
    samples: Sequence[Sample],
    units: Sequence[Array],
    one_series: bool,
    no_test: str | None = None,
) -> tuple[Comparison, list[Eigensystem]]:
    """`units` number each side's rows, and a number that occurs on two sides is one unit.

    With `series` they are the rows' times instead, within `one_series` or each in its own.
    """
    sides, systems, links, tests = [], [], [], []
    for blame, sample in zip(blames, samples, strict=True):
        with blamed_on(blame):
            findings, system = fit(sample.for_solver())
        sides.append(findings)
        systems.append(system)
    series = bool(samples[0].request.series)
    for k in range(1, len(sides)):
        moments, both = [sides[0].moments, sides[k].moments], [systems[0], systems[k]]
        labels = [units[0], units[k]]
        if series:
            labels = _common_blocks(moments, labels) if one_series else _separate_blocks(moments)
        links.append(linkage(both, [side.edges for side in moments], labels))
        nothing = all(side.values[0] <= side.errors[0] for side in moments)
        if reason := no_test or _BOTH_ZERO * nothing:
            tests.append(OperatorTest(None, reason))
        else:
            tests.append(operator_test([system.sample for system in both], labels, series))
    return Comparison(list(names), sides, links, tests, []), systems


def _common_blocks(sides: Sequence[Moments], times: Sequence[Array]) -> list[Array]:
    """Cuts one series into blocks that span a block of either side. `times` place their rows."""
    length = 1
    for side, at in zip(sides, times, strict=True):
        step = side.block_length or 1
        length = max(length, int(np.median(at[step:] - at[:-step])))
    start, end = min(at[0] for at in times), max(at[-1] for at in times)
    labels = np.asarray(Units.of_series(end - start + 1, length).labels)
    return [labels[at - start] for at in times]


def _separate_blocks(sides: Sequence[Moments]) -> list[Array]:
    length = max(side.block_length or 1 for side in sides)
    first, second = (np.asarray(Units.of_series(side.n, length).labels) for side in sides)
    return [first, second + first[-1] + 2]  # no block of one touches the other


def _levels(
    table: Table, whole: Chunk, request: Request, by: str
) -> tuple[list[str], list[Array], list[str]]:
    """Their names, their positions among the complete rows, and any warnings."""
    in_table = np.searchsorted(table.row_numbers, whole.row_numbers)
    labels = table.frame.iloc[in_table, column_position(table.names, by, "by")]
    numbers, warnings = grouping(labels, len(labels), request.missing)
    if (absent := np.isnan(numbers)).any():
        if not request.drop_missing:
            raise InputError(
                f"by: {absent.sum():,} label(s) are missing in {by!r}, first in "
                f"{table.place(in_table[absent.argmax()])}; set drop_missing to leave them out"
            )
        warnings.append(f"{absent.sum():,} row(s) have no label in {by!r}, and are in no level.")
    distinct, firsts = np.unique(numbers[~absent], return_index=True)
    names = [str(label).strip() for label in labels[~absent].iloc[firsts]]
    if not 2 <= len(names) <= LEVELS:
        raise InputError(
            f"by: a contrast takes 2 to {LEVELS} levels, and {by!r} has {len(names):,}: "
            f"{listed(names, 3)}"
        )
    if len(set(names)) < len(names):
        raise InputError(f"by: some labels differ only in blanks or type: {listed(names)}")
    return names, [np.flatnonzero(numbers == number) for number in distinct], warnings


def _refuse_unpaired(given: Sequence[GivenSide], tables: Sequence[Table]) -> None:
    first, second = (table.row_numbers for table in tables)
    if len(first) != len(second):
        raise InputError(f"paired: A has {len(first):,} rows, but B has {len(second):,}")
    if not np.array_equal(first, second):
        raise InputError("paired: A and B have empty lines in different places; remove them")
    if all(isinstance(side.data, pd.DataFrame | pd.Series) for side in given):
        index, other = (side.data.index for side in given)
        if not index.equals(other) and index.isin(other).all():
            raise InputError(
                "paired: B's index is in another order than A's; reindex it, or pass arrays to "
                "pair the rows by position"
            )


def _in_step(chunks: Sequence[Chunk], request: Request) -> list[Chunk]:
    """The rows that are complete on both sides."""
    _, *kept = np.intersect1d(chunks[0].row_numbers, chunks[1].row_numbers, return_indices=True)
    both = []
    for chunk, rows in zip(chunks, kept, strict=True):
        with blamed_on("paired"):
            part = chunk.taking(rows, request.series)
        both.append(replace(part, dropped=chunk.dropped + len(chunk.rows) - len(rows)))
    groups = [np.asarray(Units.of_groups(c.groups).labels) for c in both if c.groups is not None]
    if groups and not np.array_equal(groups[0], groups[1]):
        raise InputError("groups: paired rows must be grouped in the same way in A and B")
    return both


def _pair_of_samples(
    chunks: Sequence[Chunk], kernel: DataKernel, request: Request, paired: bool
) -> tuple[list[Sample], str | None]:
    """Also why there is no test, if the two can't share a kernel."""
    first, second = chunks[0].with_levels_of(chunks[1]), chunks[1].with_levels_of(chunks[0])
    names, others = first.columns.names, second.columns.names
    if not kernel.is_matrix and (matched := _matched(second, names)):
        together = replace(first, rows=np.vstack([first.rows, matched.rows]), groups=None)
        return _pooled(NAMES, fit_kernel(together, kernel, request), [first, matched]), None
    if not (paired or kernel.is_matrix):
        odd = [
            name for name in dict.fromkeys(names + others) if (name in names) != (name in others)
        ]
        raise InputError(
            f"A and B must have the same columns, but only one has {listed(odd)}; set columns, or "
            "paired=True if the rows are the same items under two models"
        )
    samples = []
    for name, chunk in zip(NAMES, chunks, strict=True):
        with blamed_on(name):
            samples.append(fit_kernel(chunk, kernel, request))
    return samples, _MATRICES if kernel.is_matrix else _OWN_KERNELS


def _matched(chunk: Chunk, wanted: list[str]) -> Chunk | None:
    """With its columns in the order of `wanted`. An array's have no names, and keep their order."""
    names = chunk.columns.names
    if len(names) != len(wanted):
        return None
    if set(names) != set(wanted):
        return chunk if [str(k + 1) for k in range(len(names))] in (names, wanted) else None
    if names == wanted:
        return chunk
    if len(set(names)) < len(names):
        raise InputError("columns: some have the same name, so A's can't be matched with B's")
    order = [names.index(name) for name in wanted]
    return replace(chunk, rows=chunk.rows[:, order], columns=chunk.columns.taking(order))


def _label_cells(side: GivenSide, table: Table, chunk: Chunk) -> pd.DataFrame:
    given = side.labels
    cells = table.frame.iloc[:, chunk.columns.groups] if given is None else given.to_frame()
    return cells.iloc[np.searchsorted(table.row_numbers, chunk.row_numbers)]
