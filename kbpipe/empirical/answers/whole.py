"""What is known of the whole spectrum, of which a solver may have found only a part."""

from dataclasses import dataclass, replace

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.limits import ALL_VALUES_ROWS, DENSE_ROWS, EXACT_ROWS
from kbpipe.base.workers import row_blocks
from kbpipe.config.methods import DATA_SOLVERS
from kbpipe.empirical.answers.levels import CountedValues, likeliest
from kbpipe.empirical.answers.quadrature import Quadrature, lanczos_quadrature
from kbpipe.empirical.answers.quantities import Quantity
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.model import Model
from kbpipe.empirical.solvers.cholesky import cholesky_decomposition
from kbpipe.empirical.solvers.dense import every_eigenvalue
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS

#: Values that miss less than this share of the trace are as good as all.
_TIGHT = 1e-8
#: The budget of a deeper Cholesky factor, in rows × rank².
_FACTOR_WORK = 1e11
#: The budget of the quadrature, in entries of the matrix; this many columns double one's cost.
_PASS_WORK, _COLUMNS = 1e10, 100
_LEAST_STEPS, _MOST_STEPS = 8, 40


@dataclass(frozen=True)
class WholeSpectrum:
    """The eigenvalues found, as in `Moments`, and perhaps an estimate of all the others."""

    #: "exact", "enclosed" by the values and the trace, or "estimated" by quadrature.
    method: str
    values: Array
    errors: Array
    rounding: float
    trace: float
    trace_excess: float
    quadrature: Quadrature | None = None

    def known(self, moments: Moments) -> Moments:
        """The moments with these values, for what depends on the eigenvalues and trace alone."""
        return replace(
            moments,
            values=self.values,
            errors=self.errors,
            rounding=self.rounding,
            trace=self.trace,
            trace_excess=self.trace_excess,
        )

    def levels(self, moments: Moments) -> CountedValues:
        return self.quadrature.pooled if self.quadrature else likeliest(self.known(moments))

    def measure(self, moments: Moments, quantity: Quantity) -> tuple[float, float, float]:
        """Its value, and the ends that the numerical error leaves."""
        value = quantity.value(self.levels(moments))
        lower, upper = quantity.enclosure(self.known(moments))
        if self.quadrature:
            value = float(np.clip(value, lower, upper))
            error = self.quadrature.measure(quantity.value)[1]
            lower, upper = max(lower, value - error), min(upper, value + error)
        summing = moments.n * EPS * abs(value)
        return value, min(lower, value) - summing, max(upper, value) + summing


def as_solved(moments: Moments) -> WholeSpectrum:
    """What the solver has found, with no more work."""
    method = "exact" if len(moments.values) == moments.n else "enclosed"
    return WholeSpectrum(
        method,
        moments.values,
        moments.errors,
        moments.rounding,
        moments.trace,
        moments.trace_excess,
    )


def is_complete(moments: Moments) -> bool:
    """Whether more work could add nothing to the values."""
    missing = moments.trace - np.maximum(moments.values, 0).sum()
    arithmetic = moments.rounding - moments.input_error
    return len(moments.values) == moments.n or missing <= _TIGHT * moments.trace + arithmetic


def exact_spectrum(model: Model) -> WholeSpectrum:
    """All the eigenvalues, at the dense solver's cost."""
    values, error = every_eigenvalue(model.problem)
    errors, excess = np.full(len(values), error), model.problem.input_rounding.trace
    return WholeSpectrum("exact", values, errors, error, float(values.sum()), excess)


def whole_spectrum(findings: Findings, model: Model) -> WholeSpectrum:
    """The most that a bounded amount of further work can tell."""
    moments, n = findings.moments, findings.moments.n
    by_matrix = DATA_SOLVERS[findings.solver.solver].whole_matrix
    cheaply_finished = by_matrix and len(moments.values) < n <= EXACT_ROWS
    if is_complete(moments) and not cheaply_finished:
        return as_solved(moments)
    if n <= ALL_VALUES_ROWS or by_matrix:
        return exact_spectrum(model)
    whole = _deeper(moments, model)
    passes = int(_PASS_WORK / (n * n * (1 + model.problem.rows.shape[1] / _COLUMNS)))
    if is_complete(whole.known(moments)) or (passes < _LEAST_STEPS and n > DENSE_ROWS):
        return whole
    steps = min(max(passes, _LEAST_STEPS), _MOST_STEPS)
    quadrature = lanczos_quadrature(model, steps)
    trace = quadrature.pooled.trace
    return replace(whole, method="estimated", trace=trace, trace_excess=0.0, quadrature=quadrature)


def _deeper(moments: Moments, model: Model) -> WholeSpectrum:
    """A Cholesky factor of the highest rank within the budget, if that is higher than before."""
    problem = model.problem
    rank = min(int((_FACTOR_WORK / problem.n) ** 0.5), problem.max_rank)
    if rank < 1.5 * len(moments.values):
        return as_solved(moments)
    deep = replace(problem, top=1, tol=_TIGHT / 2, max_rank=rank)
    found = cholesky_decomposition(deep, sampled=False)
    diagonals = [found.training_scores(rows)[1] for rows in row_blocks(problem.n, BLOCK_ROWS)]
    trace = float(problem.units.mean(np.concatenate(diagonals)))
    return WholeSpectrum(
        "enclosed", found.values, found.errors, found.rounding, trace, found.trace_excess
    )
