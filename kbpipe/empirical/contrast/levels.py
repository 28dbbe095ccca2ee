"""The levels of one column, each contrasted with the first, under one kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import LEVELS
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import Questions, Request
from kbpipe.config.fields import column_position, listed, validated
from kbpipe.empirical.contrast.ratios import eigenvalue_ratios, sum_ratios
from kbpipe.empirical.contrast.sides import (
    PairFindings,
    SideFindings,
    common_blocks,
    compare_sides,
    fit_side,
    share_of,
)
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.setting import fit_kernel, read_rows
from kbpipe.readers.files import as_table
from kbpipe.readers.groups import grouping
from kbpipe.readers.rows import Prepared, some_rows
from kbpipe.readers.table import Table


@dataclass(frozen=True)
class LevelFindings:
    """It holds no rows, and nothing in it depends on δ, the ridge or the noise."""

    by: str
    #: In order of first appearance. The first is the reference.
    names: list[str]
    sides: list[SideFindings]
    #: For each level after the first.
    pairs: list[PairFindings]
    warnings: list[str]


def compare_levels(data: Any, request: Request, by: str) -> LevelFindings:
    request = validated(Request, dict(request) | {"by": by})
    table = as_table(data, request)
    prepared, kernel = read_rows(table, request)
    names, positions, warnings = _levels(table, prepared, request, by)
    parts = []
    for name, own in zip(names, positions, strict=True):
        with blamed_on(f"by: level {name!r}"):
            parts.append(some_rows(prepared, own, request.series, 0))
    pooled = fit_kernel(prepared, kernel, request, request.seed)
    sides = []
    for name, part, own in zip(names, parts, positions, strict=True):
        with blamed_on(f"by: level {name!r}"):
            sides.append(fit_side(share_of(pooled, replace(part, warnings=[]), own), request))
        warnings += [f"Level {name!r}: {text}" for text in sides[-1].findings.warnings]
    pairs = []
    for side, own in zip(sides[1:], positions[1:], strict=True):
        both, units = [sides[0], side], [positions[0], own]
        if request.series:
            units = common_blocks(both, units)
        elif prepared.groups is not None:
            units = [prepared.groups[rows] for rows in units]
        pairs.append(compare_sides(both, units))
    return LevelFindings(by, names, [side.recorded() for side in sides], pairs, warnings)


def _levels(
    table: Table, prepared: Prepared, request: Request, by: str
) -> tuple[list[str], list[Array], list[str]]:
    """Their names, their positions among the prepared rows, and any warnings."""
    in_table = np.searchsorted(table.row_numbers, prepared.row_numbers)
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


def contrast_parts(level_findings: LevelFindings, questions: Questions) -> dict[str, pd.DataFrame]:
    """A p_value is NaN where there is no test; the pair's `test.note` says why."""
    names, sides, pairs = level_findings.names, level_findings.sides, level_findings.pairs
    parts = spectrum_parts(names, [Inference(side.findings, questions) for side in sides], pairs)
    sums = [
        sum_ratios(sides[0], side, pair.linkage, questions)
        for side, pair in zip(sides[1:], pairs, strict=True)
    ]
    return parts | {"contrast_summary": _stacked(sums, level=names[1:], reference=names[0])}


def spectrum_parts(
    names: Sequence[str], inferences: Sequence[Inference], pairs: Sequence[PairFindings]
) -> dict[str, pd.DataFrame]:
    """The parts that need no whole spectrum, which are those that the figure shows."""
    ratios = [
        eigenvalue_ratios(inferences[0], own, pair.linkage).assign(
            p_value=pair.test.p_value or np.nan
        )
        for own, pair in zip(inferences[1:], pairs, strict=True)
    ]
    shown = ["i", "eigenvalue", "approx_lower", "approx_upper", "flag"]
    spectra = [own.table[shown] for own in inferences]
    return {
        "contrast": _stacked(ratios, level=names[1:], reference=names[0]),
        "levels": _stacked(spectra, level=names, n=[own.moments.n for own in inferences]),
    }


def _stacked(tables: Sequence[pd.DataFrame], **leading: Any) -> pd.DataFrame:
    """The tables below each other, after columns that hold one value for each table."""
    keys = pd.DataFrame(leading)
    repeated = keys.loc[keys.index.repeat([len(table) for table in tables])]
    return repeated.reset_index(drop=True).join(pd.concat(tables, ignore_index=True))
