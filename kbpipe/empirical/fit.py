"""From a user's rows to their eigenvalues and moments: the work that doesn't depend on δ."""

from dataclasses import replace
from typing import Any

from kbpipe.base.arrays import Array
from kbpipe.config.data import Request
from kbpipe.empirical.answers.ridge import least_ridge, path_warnings, target_tables
from kbpipe.empirical.dependence import OPTIMISTIC_IN_SERIES, neighbour_warnings
from kbpipe.empirical.findings import Findings, SolverFacts
from kbpipe.empirical.intervals.guaranteed import gather_evidence
from kbpipe.empirical.intervals.moments import score_moments
from kbpipe.empirical.kernels.scaling import Scaling
from kbpipe.empirical.model import Model, Regression
from kbpipe.empirical.offsets import far_from_origin, spread_out
from kbpipe.empirical.setting import Setting, fit_kernel, read_rows
from kbpipe.empirical.solvers.auto import decompose
from kbpipe.empirical.solvers.decomposition import Problem
from kbpipe.empirical.width import width_warnings

_FREELY_COPIED = 2**22


def fit_rows(
    data: Any, options: Request, labels: Any = None, target: Any = None
) -> tuple[Findings, Model]:
    setting = fit_kernel(*read_rows(data, options, labels, target), options, options.seed)
    return fit_setting(setting, options)


def fit_setting(setting: Setting, options: Request) -> tuple[Findings, Model]:
    prepared = setting.prepared
    if setting.kernel.always_centred:
        options = options.model_copy(update={"center": True})
    problem, scaling = _problem(setting, options)
    solver, found = decompose(problem, options.solver)
    moments, signs = score_moments(problem, found, options.series)
    tables = regression = None
    if prepared.target is not None and found.vectors is not None:
        regression = Regression(prepared.target, found.values, found.vectors)
        tables = target_tables(
            found.values,
            least_ridge(found),
            found.vectors,
            prepared.target,
            options.center,
            problem.units,
        )
        if not setting.kernel.is_matrix:
            found.warnings += path_warnings(tables.ridge, problem.rows)
        found.warnings += [OPTIMISTIC_IN_SERIES] if options.series else []
    if problem.groups is None and not options.series:
        found.warnings += neighbour_warnings(problem, found)
    of_width = [] if prepared.like_matrix else width_warnings(setting.kernel, prepared.rows)
    findings = Findings(
        setting.facts,
        prepared.facts,
        SolverFacts(solver, found.details, found.error_kind, found.failure),
        options.center,
        options.standardize,
        moments,
        {} if options.series else gather_evidence(options.interval, problem, found),
        tables,
        prepared.notes + found.notes,
        prepared.warnings + of_width + found.warnings,
        options.drop_missing,
        found.no_guarantee,
    )
    plain = found.projection
    projection = replace(
        plain, coefficients=plain.coefficients * signs, offset=plain.offset * signs
    )
    model = Model(
        problem,
        found,
        setting.reusable,
        prepared.choice,
        scaling,
        prepared.row_numbers,
        projection,
        regression,
    )
    return findings, model


def posed(data: Any, options: Request) -> tuple[Problem, Array]:
    """The problem without its solution, and the numbers of its rows."""
    setting = fit_kernel(*read_rows(data, options), options, options.seed)
    return _problem(setting, options)[0], setting.prepared.row_numbers


def _problem(setting: Setting, options: Request) -> tuple[Problem, Scaling]:
    rows, diagonal, scaling = setting.prepared.rows, setting.diagonal, setting.scaling
    has_target = setting.prepared.target is not None
    options.refuse_too_many(len(rows))
    middle = None
    if options.center and setting.kernel.centres_by_shift and _worth_moving(rows):
        # The same centred matrix, without the cancellation that a large offset would bring.
        middle = setting.groups.mean(rows) if setting.groups else rows.mean(axis=0)
        rows, scaling = rows - middle, scaling.then_shifted(middle)
        diagonal = setting.kernel.diagonal(rows)
    problem = Problem(
        setting.kernel,
        rows,
        diagonal,
        options.center,
        min(options.top, len(rows)),
        options.tol,
        options.seed,
        options.max_rank,
        options.max_passes,
        every_vector=has_target,
        input_rounding=setting.input_rounding,
        groups=setting.groups,
        tuned_on_pilot=setting.facts.tuned_on_pilot,
        diagonal_bound=setting.facts.diagonal_bound,
        moved_by=middle,
    )
    return problem, scaling


def _worth_moving(rows: Array) -> bool:
    """Many rows are not copied to take away an offset that costs less than a digit."""
    return rows.size <= _FREELY_COPIED or far_from_origin(spread_out(rows))
