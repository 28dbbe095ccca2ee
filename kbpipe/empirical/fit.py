"""From a sample to its eigensystem and its findings: the work that doesn't depend on δ."""

import math
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.limits import TARGET_RANK_SHARE
from kbpipe.config.data import DATA_SOLVERS, INTERVALS, interval_module, solver_module
from kbpipe.empirical.answers.components import measure_overfit
from kbpipe.empirical.answers.forecast.inversion import invert
from kbpipe.empirical.answers.loadings import measure_loadings, plane
from kbpipe.empirical.answers.relevance import relevance
from kbpipe.empirical.answers.ridge import (
    RidgeFit,
    dense_would_do_better,
    needs_higher_rank,
    path_remarks,
    ridge_fit,
)
from kbpipe.empirical.answers.stability import resampled_angles
from kbpipe.empirical.answers.whole import as_solved, whole_spectrum
from kbpipe.empirical.diagnostics import (
    OPTIMISTIC_IN_SERIES,
    neighbour_warnings,
    tolerance_warnings,
    width_warnings,
)
from kbpipe.empirical.findings import Evidence, Findings, KernelFacts, RowFacts, SolverFacts
from kbpipe.empirical.intervals.moments import Moments, score_moments
from kbpipe.empirical.matrix import whole_matrix
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem, Solver, TooSlow
from kbpipe.readers.categories import level_name

_ROWS_CHECKED = 1000
_RANK_GROWTH = 1.5


def fit(sample: Sample) -> tuple[Findings, Eigensystem]:
    system, ridges = decompose(sample)
    moments, system.signs = score_moments(system)
    evidence = {}
    if not (sample.request.series or system.no_guarantee):
        methods = INTERVALS if sample.request.interval == "auto" else [sample.request.interval]
        evidence = {name: import_module(interval_module(name)).gather(system) for name in methods}
    findings = findings_of(system, moments, evidence, sample, ridges)
    return replace(findings, inversion=invert(moments, system)), system


def decompose(sample: Sample) -> tuple[Eigensystem, RidgeFit | None]:
    """By the first of the solvers that doesn't give up, and that resolves a target's best ridge."""
    waiting = _candidates(sample, sample.request.solver)
    failure = 0.0
    while True:
        name, solver = waiting.pop(0)
        failure += solver.failure(sample, bool(waiting))
        if not DATA_SOLVERS[name].whole_matrix:
            check_on_some_rows(sample)
        with suppress(TooSlow):
            system = solver.decompose(sample, bool(waiting))
            system.solver, system.failure = name, max(system.failure, failure)
            ridges = ridge_fit(system) if sample.has_target else None
            if not (waiting and ridges and dense_would_do_better(ridges, system)):
                return system, ridges
            rank = system.details.get("rank", 0)
            higher = int(_RANK_GROWTH * rank) + 1
            # A search that fell short of the last rank asked for has run out of pivots.
            can_grow = sample.least_rank <= rank and higher <= TARGET_RANK_SHARE * sample.n
            if can_grow and needs_higher_rank(ridges, system):
                sample = replace(sample, least_rank=higher)
                waiting.insert(0, (name, solver))


def check_on_some_rows(sample: Sample) -> None:
    """Refuses a user's kernel that is not symmetric and positive semidefinite on them."""
    if not sample.kernel.trusted:
        rows = sample.rows[:: sample.n // _ROWS_CHECKED + 1]
        whole_matrix(sample.kernel, rows, False, sample.input_rounding)


def _candidates(sample: Sample, choice: str) -> list[tuple[str, Solver]]:
    names = [name for name in DATA_SOLVERS if sample.request.can_use(name)]
    able, refusals = [], []
    for name in names if choice == "auto" else [choice]:
        solver: Solver = import_module(solver_module(name)).SOLVER
        try:
            solver.check(sample)
        except NotApplicable as reason:
            refusals.append(reason)
        else:
            able.append((name, solver))
    if not able:
        raise refusals[0]
    able.sort(key=lambda pair: pair[1].turn(sample))
    return [pair for pair in able if pair[1].turn(sample) < math.inf] or able[:1]


def findings_of(
    system: Eigensystem,
    moments: Moments,
    evidence: dict[str, Evidence | str],
    typical: Sample,
    ridges: RidgeFit | None = None,
) -> Findings:
    """Of a sharded dataset, `system` has only the first rows, and `typical` some random ones."""
    sample, chunk, request = system.sample, system.sample.chunk, system.sample.request
    warnings = [
        *chunk.warnings,
        *width_warnings(typical),
        *system.warnings,
        *tolerance_warnings(system),
    ]
    notes = chunk.notes + system.notes
    if ridges:
        doubts, remarks = path_remarks(ridges, system)
        warnings += doubts + [OPTIMISTIC_IN_SERIES] * bool(request.series)
        notes += remarks
    if chunk.groups is None and not request.series:
        warnings += neighbour_warnings(system)
    return Findings(
        kernel=_kernel_facts(sample),
        rows=_row_facts(sample, moments.n),
        solver=SolverFacts(system.solver, system.details, system.error_kind, system.failure),
        center=sample.center,
        standardize=request.standardize,
        drop_missing=request.drop_missing,
        moments=moments,
        evidence=evidence,
        no_guarantee=system.no_guarantee,
        ridge_fit=ridges,
        notes=notes,
        warnings=warnings,
    )


def completed(findings: Findings, system: Eigensystem, stands_for: Array | None = None) -> Findings:
    """With all that the answers need from the rows, so that they can be given without them.

    `stands_for` weights single rows that are a sample of many more.
    """
    moments, sample = findings.moments, system.sample
    return replace(
        with_sums(findings, system, stands_for),
        angles=resampled_angles(moments, system, stands_for),
        loadings=None if sample.kernel.is_matrix else measure_loadings(moments, system, stands_for),
        plane=plane(system, stands_for),
        relevance=relevance(system, moments.units_of(sample)) if sample.has_target else None,
    )


def with_sums(findings: Findings, system: Eigensystem, stands_for: Array | None = None) -> Findings:
    """With the part of that which the sums over the spectrum need."""
    moments = findings.moments
    whole = whole_spectrum(moments, system) if stands_for is None else as_solved(moments)
    return replace(findings, whole=whole, overfit=measure_overfit(moments, system, stands_for))


def _row_facts(sample: Sample, n: int) -> RowFacts:
    chunk, columns = sample.chunk, sample.chunk.columns
    return RowFacts(
        n,
        chunk.dropped,
        columns.names,
        columns.left_out,
        sample.request.target,
        {columns.all_names[k]: levels for k, levels in columns.levels.items()},
        list(map(level_name, chunk.classes)),
    )


def _kernel_facts(sample: Sample) -> KernelFacts:
    kernel = sample.kernel
    return KernelFacts(
        kernel=kernel.name,
        formula=kernel.formula,
        width={key: _plain(value) for key, value in kernel.parameters.items()},
        width_from_data=sample.asked.width_from_data,
        non_negative=kernel.non_negative,
        diagonal_bound=sample.diagonal_bound,
        stated_bound=_stated_bound(sample),
        tuned_on_pilot=sample.tuned_on_pilot,
        fitted_to_these_rows=sample.fitted_to_these_rows,
        counts_levels=sample.counts_levels,
    )


def _plain(value: Any) -> Any:
    """Lists in place of tuples and arrays. A user's parameter may be ragged."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _stated_bound(sample: Sample) -> str | None:
    """What a K claims that is the user's, and not the kernel's own."""
    if (limit := sample.diagonal_bound) in (None, sample.kernel.diagonal_bound):
        return None
    if sample.kernel.always_centred:
        return (
            "the distances are Euclidean over the whole population, which lies in a ball of "
            f"squared radius {limit:g}"
        )
    return f"k(x,x) ≤ {limit:g} for every row of the whole population, not only for these rows"
