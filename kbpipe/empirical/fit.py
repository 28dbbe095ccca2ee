"""From a user's rows to their eigenvalues and moments: the work that doesn't depend on δ."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import DENSE_ROWS
from kbpipe.config.data import DataOptions
from kbpipe.empirical.answers.filter import spectral_coefficients
from kbpipe.empirical.answers.ridge import target_tables
from kbpipe.empirical.intervals.moments import Moments, score_moments
from kbpipe.empirical.kernels.build import Linear, Precomputed, checked_diagonal, fit_kernel
from kbpipe.empirical.solvers.auto import decompose
from kbpipe.empirical.solvers.decomposition import Problem, Projection
from kbpipe.empirical.solvers.dense import exact_decomposition
from kbpipe.io.prepare import Prepared, prepare


@dataclass
class Fit:
    moments: Moments
    #: What was done, in plain values.
    facts: dict[str, Any]
    #: For a target: its weights and its ridge path.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    prepared: Prepared | None = None
    projection: Projection | None = None
    #: The eigenvectors, kept where there is a target to predict.
    vectors: Array | None = None

    def predictor(self, ridge: float) -> Projection:
        """The ridge fit of the target; with centring, it has a free intercept."""
        assert self.prepared and self.projection and self.vectors is not None
        target, centred = self.prepared.target, self.facts["center"]
        assert target is not None
        level = target.mean() * centred
        alpha = spectral_coefficients(self.moments.values, self.vectors, target - level, ridge)
        alpha -= alpha.mean() * centred
        plain = replace(self.projection, coefficients=alpha, offset=np.zeros(1))
        return replace(plain, offset=plain(self.prepared.rows).mean() - level) if centred else plain


def _path_warnings(path: pd.DataFrame, rows: Array) -> list[str]:
    spreads = np.ptp(rows, axis=0)
    uneven = spreads.max() > 1e4 * spreads.min(where=spreads > 0, initial=np.inf)
    still_falling = path.leave_one_out[0] < 0.99 * path.leave_one_out[1:].min()
    message = (
        f"The ridge path ends at {path.ridge[0]:.2g}, and a smaller ridge may be better. "
        "If the columns differ in scale, try standardize."
    )
    return [message] if uneven or still_falling else []


def fit_rows(data: Any, options: DataOptions, seed: int = 0) -> Fit:
    prepared = prepare(data, options)
    n = len(prepared.rows)
    if prepared.target is not None and n > DENSE_ROWS:
        raise InputError(
            f"target: the exact ridge path needs every eigenvector, so the dense solver, which "
            f"takes at most {DENSE_ROWS:,} rows, not {n:,}"
        )
    kernel = fit_kernel(options.kernel, prepared.rows)
    diagonal, bound = checked_diagonal(kernel, prepared.rows, options.diagonal_bound)
    if options.center and type(kernel) is Linear:
        # The same centred matrix, without the cancellation that a large offset would bring.
        middle = prepared.rows.mean(axis=0)
        prepared.rows -= middle
        prepared.shift = prepared.shift + middle * prepared.scale
        diagonal = kernel.diagonal(prepared.rows)
    top = min(options.top, n)
    problem = Problem(kernel, prepared.rows, diagonal, options.center, top, options.tol, seed)
    tables, vectors = {}, None
    if prepared.target is None:
        solver = "dense" if isinstance(kernel, Precomputed) else options.solver
        found = decompose(problem, solver, options.max_rank, options.max_passes)
    else:
        found = exact_decomposition(problem, every_vector=True)
        vectors = found.vectors
        assert vectors is not None
        tables = target_tables(found.values, found.errors, vectors, prepared.target, options.center)
        if not isinstance(kernel, Precomputed):
            found.warnings += _path_warnings(tables["ridge"], prepared.rows)
    moments, signs = score_moments(problem, found)
    projection = found.projection
    projection = replace(
        projection, coefficients=projection.coefficients * signs, offset=projection.offset * signs
    )
    name = options.kernel["name"]
    facts = {
        "kernel": name if isinstance(name, str) else kernel.formula,
        "formula": kernel.formula,
        "width": {key: np.asarray(value).tolist() for key, value in kernel.parameters.items()},
        "width_from_data": kernel.width_from_data,
        "non_negative": kernel.non_negative,
        "diagonal_bound": bound,
        "n": n,
        "dropped_rows": prepared.dropped,
        "columns": prepared.columns,
        "left_out": prepared.left_out,
        "target": options.target,
        "center": options.center,
        "standardize": options.standardize,
        "solver": found.solver,
        "solver_details": found.details,
        "numerical_error": found.error_kind,
        "certificate_failure": found.failure,
        "notes": prepared.notes,
        "warnings": prepared.warnings + found.warnings,
    }
    return Fit(moments, facts, tables, prepared, projection, vectors)
