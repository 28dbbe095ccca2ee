"""The samples of a contrast, each fitted by itself, and what is learnt from two together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.config.data import Request
from kbpipe.empirical.answers.shares import Overfit, measure_overfit
from kbpipe.empirical.answers.whole import WholeSpectrum, whole_spectrum
from kbpipe.empirical.contrast.linkage import Linkage, linkage
from kbpipe.empirical.contrast.permutation import OperatorTest, operator_test
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.fit import fit_setting
from kbpipe.empirical.model import Model
from kbpipe.empirical.setting import Setting
from kbpipe.empirical.units import Units
from kbpipe.readers.rows import Prepared


@dataclass(frozen=True)
class SideFindings:
    findings: Findings
    whole: WholeSpectrum
    overfit: Overfit


@dataclass(frozen=True)
class PairFindings:
    """It holds no rows, and nothing in it depends on δ, the ridge or the noise."""

    linkage: Linkage | None
    test: OperatorTest


class FittedSide(NamedTuple):
    findings: Findings
    model: Model

    def recorded(self) -> SideFindings:
        findings, model = self
        overfit = measure_overfit(findings.moments, model.problem, model.found)
        return SideFindings(findings, whole_spectrum(findings, model), overfit)


def fit_side(setting: Setting, request: Request) -> FittedSide:
    return FittedSide(*fit_setting(setting, request))


def share_of(pooled: Setting, own: Prepared, positions: Array) -> Setting:
    """The setting of the rows `own`, which stand at these positions among the pooled ones."""
    return replace(
        pooled,
        prepared=replace(own, rows=pooled.prepared.rows[positions], target=None),
        diagonal=pooled.diagonal[positions],
        # The pooled rows' pilot is not this side's, so its held-out rows have been seen.
        facts=replace(pooled.facts, tuned_on_pilot=False),
        groups=None if own.groups is None else Units.of_groups(own.groups),
    )


def compare_sides(
    sides: Sequence[FittedSide], units: Sequence[Array], no_test: str | None = None
) -> PairFindings:
    """`units` number each side's rows. A number that occurs on both sides is one unit."""
    moments = [side.findings.moments for side in sides]
    link = linkage([side.model.found for side in sides], [m.edges for m in moments], units)
    if all(m.values[0] <= m.errors[0] for m in moments):
        no_test = no_test or "No test: both matrices are 0 within their numerical error."
    if no_test:
        return PairFindings(link, OperatorTest(None, no_test))
    problems = [side.model.problem for side in sides]
    return PairFindings(link, operator_test(problems, units, moments[0].unit == "series"))


def common_blocks(sides: Sequence[FittedSide], times: Sequence[Array]) -> list[Array]:
    """Cuts one series into blocks that span a block of either side. `times` place their rows."""
    length = 1
    for side, own in zip(sides, times, strict=True):
        step = side.findings.moments.block_length or 1
        length = max(length, int(np.median(own[step:] - own[:-step])))
    start, end = min(own[0] for own in times), max(own[-1] for own in times)
    labels = np.asarray(Units.of_series(end - start + 1, length).labels)
    return [labels[own - start] for own in times]
