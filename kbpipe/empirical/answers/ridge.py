"""A target column seen through the spectrum: its weights, and the ridge path."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from kbpipe.base.arrays import EPS, Array, Columns
from kbpipe.base.limits import DENSE_ROWS
from kbpipe.base.workers import row_blocks
from kbpipe.empirical.answers.filter import trace_bound
from kbpipe.empirical.answers.leave_one_out import HeldOut, LeaveOneOut, by_unit, standard_error
from kbpipe.empirical.intervals.moments import independent_units
from kbpipe.empirical.solvers.dense import dense_rounding
from kbpipe.empirical.solvers.eigensystem import Eigensystem, Projection
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS

#: Ridges below this many times the eigenvalues' numerical error would fit that error. A factor's
#: bound lies further above its real error than the dense solver's does.
_SAFE_RIDGE, _SAFE_FOR_FACTOR = 1e3, 1e2
#: A path that a factor's rank cuts short must go on for so many ridges past the best.
_BEYOND_BEST = 4


@dataclass(frozen=True)
class RidgeFit:
    #: A row for each eigenvector, and a row for each ridge.
    weights: Columns
    path: Columns
    #: Each independent unit's share of the leave-one-out error at the best ridge.
    unit_errors: Array
    #: Fits with equal checksums have the same target and units, so their errors can be paired.
    checksum: int

    def best(self) -> dict[str, float]:
        """The row of the path with the least leave-one-out error."""
        place = np.nanargmin(self.path["leave_one_out"])
        return {name: float(column[place]) for name, column in self.path.items()}

    @property
    def best_is_inside(self) -> bool:
        return bool(np.nanargmin(self.path["leave_one_out"]) >= _BEYOND_BEST)


def least_ridge(system: Eigensystem) -> float:
    """An input's error is a worst case that it comes nowhere near, so it needs less margin."""
    error, margin = system.errors[0], _SAFE_FOR_FACTOR if system.all_scores else _SAFE_RIDGE
    return float(max(margin * (error - system.input_error), 10 * error, 1e-100))


def _ridges(first_value: float, least: float, of_factor: bool) -> Array:
    highest = np.ceil(np.log10(max(first_value, least))) + 1
    lowest = np.ceil(4 * np.log10(least)) / 4 if of_factor else np.ceil(np.log10(least))
    return 10 ** np.arange(max(highest - 10, lowest), highest + 0.1, 0.25)


def ridge_fit(system: Eigensystem) -> RidgeFit:
    """A centred matrix goes with a free intercept."""
    model, independent = LeaveOneOut.of(system), independent_units(system)
    values, squares = model.values, np.vecdot(model.weights, model.weights)
    ridges = _ridges(system.values[0], least_ridge(system), bool(system.all_scores))
    held_out = model.fits([ridges[:, None]], with_leverage=True)
    errors, inverses = by_unit(held_out.squares, independent), 1 / (values + ridges[:, None])
    norms = np.sqrt(np.maximum(inverses**2 @ (values * squares), 0))
    path = {
        "ridge": ridges,
        "effective_dimension": inverses @ values,
        "training_error": held_out.training,
        "leave_one_out": errors.sum(axis=1),
        "norm": norms,
        "rademacher_bound": trace_bound(values.sum(), model.units.count, norms),
        "standard_error": standard_error(errors),
    } | model.columns(held_out.wrong)
    path["numerical_error"] = _numerical_errors(system, model, held_out, ridges)
    known_by = system.sample.chunk.row_numbers, model.target, independent.labels
    checksum = zlib.crc32(b"".join(part.tobytes() for part in known_by if part is not None))
    best = errors[np.nanargmin(path["leave_one_out"])].copy()
    return RidgeFit(_weights(model), path, best, checksum)


def _length(model: LeaveOneOut) -> float:
    """The root mean square of the target about its level."""
    return float(model.units.mean((model.target - model.level) ** 2).sum() ** 0.5)


def _weights(model: LeaveOneOut) -> Columns:
    """Of a factor, one more row holds all of the target that lies along the eigenvalues of 0."""
    values, squares = model.values, np.vecdot(model.weights, model.weights)
    if not model.complete and len(values) < model.units.n:
        values = np.append(values, 0)
        squares = np.append(squares, max(_length(model) ** 2 - squares.sum(), 0))
    shares = squares / (squares.sum() or 1.0)
    return {
        "i": np.arange(1, len(values) + 1),
        "eigenvalue": values,
        "weight": np.sqrt(squares),
        "share": shares,
        "cumulative_share": np.cumsum(shares),
    }


def _matrix_error(system: Eigensystem) -> float:
    """A bound on the norm of what the eigenpairs leave of the matrix."""
    return float(system.errors[0] + system.rounding * bool(system.all_scores))


def _disturbance(system: Eigensystem, model: LeaveOneOut, training: Array, ridges: Array) -> Array:
    """The solver's error moves the fit no more than a change of this length in the target can."""
    share, length = _matrix_error(system) / ridges, _length(model)
    of_sums = EPS * (model.units.n + 64) * (length + np.linalg.norm(model.level))
    of_factor = system.rounding / ridges * length * (not model.complete)
    return np.asarray((share * np.sqrt(training) + of_sums + of_factor) / (1 - share))


def _numerical_errors(
    system: Eigensystem, model: LeaveOneOut, held_out: HeldOut, ridges: Array
) -> Array:
    """Bounds on the errors of leave_one_out."""
    share, roots = _matrix_error(system) / ridges, np.sqrt(held_out.squares.sum(axis=0))
    gain = np.sqrt(4 + held_out.leverage)
    # The block of a single row is a number, which can't turn its residual.
    of_blocks = share * roots * (1 if model.units.sizes is None else gain)
    moved = of_blocks + (1 + share) * gain * _disturbance(system, model, held_out.training, ridges)
    return np.asarray(moved * (2 * roots + moved))


def needs_higher_rank(fit: RidgeFit, system: Eigensystem) -> bool:
    """Whether a factor's rank leaves the best ridge, or its error, in doubt."""
    if system.limited_by != "max_rank":
        return False
    best = fit.best()
    allowed = max(system.sample.request.tol * best["leave_one_out"], best["standard_error"])
    return not (fit.best_is_inside and best["numerical_error"] <= allowed)


def dense_would_do_better(fit: RidgeFit, system: Eigensystem) -> bool:
    """Whether a factor's rank or its rounding ends the path too soon."""
    if not system.all_scores:
        return False
    least = max(_SAFE_RIDGE * dense_rounding(system.sample, system.values[0]), 1e-100)
    goes_lower = _ridges(system.values[0], least, False)[0] < 0.9 * fit.path["ridge"][0]
    return needs_higher_rank(fit, system) or bool(goes_lower and not fit.best_is_inside)


def predictions(system: Eigensystem, rows: Array, ridge: float) -> Array:
    """For rows as the kernel sees them, with a column for each of the target's."""
    model = LeaveOneOut.of(system)
    return _fitted(system, model, ridge)(rows)


def _fitted(system: Eigensystem, model: LeaveOneOut, ridge: float) -> Projection:
    sample, units, level = system.sample, model.units, model.level
    shrunk = model.weights / (model.values + ridge)[:, None]
    if system.all_scores:
        every, slopes = system.all_scores.projection, shrunk * np.sqrt(model.values)[:, None]
        coefficients, offset = every.coefficients[:, :-1] @ slopes, every.offset[:-1] @ slopes
        return Projection(every.basis, coefficients, offset - level)
    assert system.vectors is not None
    alpha = np.sqrt(units.shares)[:, None] * (system.vectors @ shrunk)
    alpha -= np.outer(units.shares, alpha.sum(axis=0)) * sample.center
    fit = replace(system.projection, coefficients=alpha, offset=np.zeros(1))
    return replace(fit, offset=units.mean(fit(sample.rows)) - level) if sample.center else fit


def prediction_errors(system: Eigensystem, rows: Array, ridge: float) -> Array:
    """For each of those rows, a bound on how far its prediction lies from the exact matrix's."""
    sample, model = system.sample, LeaveOneOut.of(system)
    residuals = _fitted(system, model, ridge)(sample.rows) - model.target
    training, error = model.units.mean(residuals**2).sum(), _matrix_error(system)
    if sample.kernel.is_matrix:  # a new row's k(x,x) is unknown, but its entries are at hand
        entries = sample.kernel.entries(rows, sample.rows)
        middle = sample.units.mean(sample.kernel.entries(sample.rows, sample.rows)) * sample.center
        reach = np.sqrt((entries - middle) ** 2 @ model.units.shares) / ridge + 1
    else:
        lengths = np.sqrt(sample.kernel.diagonal(rows)) + sample.mean_diagonal**0.5 * sample.center
        reach = lengths / np.sqrt(ridge) + 1
    bound = reach * _disturbance(system, model, training, np.array(ridge))
    if system.all_scores:
        scores = replace(system.all_scores, sample=sample.of_seen(rows))
        pairs = map(scores, row_blocks(max(len(rows), 1), BLOCK_ROWS))
        unseen = np.concatenate([diagonal - np.vecdot(each, each) for each, diagonal in pairs])
        bound += (
            (np.sqrt(np.maximum(unseen, 0)) + 2 * error**0.5) * (error * training) ** 0.5 / ridge
        )
    return np.asarray(bound)


def path_remarks(fit: RidgeFit, system: Eigensystem) -> tuple[list[str], list[str]]:
    """Warnings and notes."""
    sample, errors = system.sample, fit.path["leave_one_out"]
    ends = f"The ridge path ends at {fit.path['ridge'][0]:.2g}"
    if system.limited_by == "max_rank":
        cause = f"{ends}, the least that a factor of rank {system.details['rank']:,} resolves."
        remedy = "set solver to dense" if sample.n <= DENSE_ROWS else "raise max_rank"
        if not needs_higher_rank(fit, system):
            return [], [f"{cause} For the rest of it, {remedy}."]
        best = fit.best()
        known = f"{best['leave_one_out']:.4g} ± {best['numerical_error']:.2g}"
        doubt = f"A smaller ridge may be better, and the least leave_one_out is known as {known}"
        return [f"{cause} {doubt}; {remedy}, or take a random subset."], []
    spreads = np.ptp(sample.rows, axis=0)
    uneven = spreads.max() > 1e4 * spreads.min(where=spreads > 0, initial=np.inf)
    still_falling = errors[0] < 0.99 * errors[1:].min()
    advice = "and a smaller ridge may be better. If the columns differ in scale, try standardize."
    return [f"{ends}, {advice}"] * bool(
        (uneven or still_falling) and not sample.kernel.is_matrix
    ), []
