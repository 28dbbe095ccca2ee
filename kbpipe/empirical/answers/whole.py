"""What is known of the whole spectrum, of which a solver may have found only a part."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from kbpipe.base.arrays import EPS, Array, ratio
from kbpipe.base.limits import ALL_VALUES_ROWS, DENSE_ROWS, EXACT_ROWS
from kbpipe.base.workers import row_blocks, workers
from kbpipe.config.data import DATA_SOLVERS
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.solvers.cholesky import Goal, factored
from kbpipe.empirical.solvers.dense import every_eigenvalue
from kbpipe.empirical.solvers.eigensystem import Eigensystem, TooSlow
from kbpipe.empirical.solvers.krylov import kernel_times
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS

_PROBES = 24
#: How many standard errors of the probes' mean count as its error.
_REACH = 3.5
_MOVED_ALONE = 64
#: Values that miss less than this share of the trace are as good as all.
_TIGHT = 1e-8
#: A factor with this share of the rows as its rank costs about a quarter of all the eigenvalues.
_RANK_SHARE = 0.4
#: The budget of a deeper Cholesky factor, in rows × rank².
_FACTOR_WORK = 1e11
#: The budget of the quadrature, in entries of the matrix; this many columns double one's cost.
_PASS_WORK, _COLUMNS = 1e10, 100
_LEAST_STEPS, _MOST_STEPS = 8, 40


@dataclass(frozen=True)
class CountedValues:
    """Positive eigenvalues, decreasing, and how often each occurs. A count need not be whole."""

    values: Array
    counts: Array

    @property
    def trace(self) -> float:
        return float(self.values @ self.counts)

    def leading_sums(self, ranks: Array) -> Array:
        """The sums of this many of the largest eigenvalues."""
        return np.asarray(np.interp(ranks, *self._cumulative()))

    def rank_holding(self, total: float) -> float:
        return float(np.interp(total, *self._cumulative()[::-1]))

    def _cumulative(self) -> tuple[Array, Array]:
        masses = self.values * self.counts
        return np.append(0, np.cumsum(self.counts)), np.append(0, np.cumsum(masses))


def counted(
    singles: Array, values: Array | float = 0.0, counts: Array | float = 0.0
) -> CountedValues:
    """Eigenvalues that occur once each, and others with their counts. Zeros add to no sum."""
    values, counts = np.append(singles, values), np.append(np.ones(len(singles)), counts)
    order = np.argsort(-values, kind="stable")
    order = order[(values[order] > 0) & (counts[order] > 0)]
    return CountedValues(values[order], counts[order])


def floors(moments: Moments) -> Array:
    return np.maximum(moments.values - moments.rounding, 0)


def packed(moments: Moments, trace: float) -> tuple[Array, float]:
    """The values that put the trace as early as the errors allow, and what is left over."""
    least = floors(moments)
    room = np.maximum(moments.values + moments.errors - least, 0)
    free = max(trace - moments.rounding - least.sum(), 0.0)
    return least + np.clip(free - (np.cumsum(room) - room), 0, room), max(free - room.sum(), 0.0)


def most_concentrated(moments: Moments) -> CountedValues:
    """No spectrum within the errors has a lower sum of a rising, concave function."""
    values, beyond = packed(moments, moments.trace - moments.trace_excess)
    ceiling = moments.values[-1] + moments.errors[-1]
    return counted(values, ceiling, beyond / ceiling if ceiling > 0 else 0.0)


def most_even(moments: Moments) -> CountedValues:
    """Nor a higher one than this, in which the free trace lifts the lowest values to one level."""
    least, n = floors(moments), moments.n
    trace = moments.trace + moments.trace_shortfall + moments.rounding
    before = np.append(0, np.cumsum(least))[:n]
    level = max(float(np.min((trace - before) / (n - np.arange(len(before))))), 0.0)
    above = least[least > level]
    return counted(above, level, n - len(above))


def likeliest(moments: Moments) -> CountedValues:
    """The values found, and the trace that they miss at half the height of the last."""
    real = moments.values[moments.values > moments.rounding - moments.input_error]
    rest = moments.trace - real.sum()
    if rest <= 0:
        return counted(real)
    level = max(min(max(moments.values[-1], moments.rounding), rest) / 2, rest / moments.n)
    return counted(real, level, rest / level)


@dataclass(frozen=True)
class Quadrature:
    """An estimate of the whole spectrum, and the variants of it that show its error."""

    pooled: CountedValues
    #: From each random vector alone.
    probes: list[CountedValues]
    #: From half the steps, and with the known components moved by what their residuals allow.
    variants: list[CountedValues]

    def measure(self, quantity: Callable[[CountedValues], float]) -> tuple[float, float]:
        """A quantity of the spectrum, and its estimated error."""
        value, by_probe = quantity(self.pooled), [quantity(probe) for probe in self.probes]
        spread = _REACH * float(np.std(by_probe, ddof=1)) / len(by_probe) ** 0.5
        return value, spread + sum(abs(quantity(other) - value) for other in self.variants)


def lanczos_quadrature(system: Eigensystem, steps: int) -> Quadrature:
    """Stochastic quadrature of the eigenvalues past the known ones, in steps + 2 passes."""
    sample = system.sample
    roots = np.sqrt(sample.units.shares)[:, None]

    def centred(columns: Array) -> Array:
        return columns - roots * (roots.T @ columns) if sample.center else columns

    scores = [system.training_scores(rows)[0] for rows in row_blocks(sample.n, BLOCK_ROWS)]
    scores_kept = np.vstack(scores)
    # Scores from single precision lean towards the mean, which no residual below would show.
    basis = np.linalg.qr(centred(roots * scores_kept[:, scores_kept.any(axis=0)]))[0]

    def deflated(columns: Array) -> Array:
        return centred(columns - basis @ (basis.T @ columns))

    with workers() as team:

        def times(columns: Array) -> Array:
            return centred(roots * kernel_times(sample, roots * columns, team, "whole spectrum"))

        trace, shares = sample.mean_diagonal, sample.units.shares
        if sample.center:
            trace -= float(shares @ kernel_times(sample, shares[:, None], team, "mean")[:, 0])
        images = times(basis)
        known, rotation = np.linalg.eigh(basis.T @ images)
        residuals = np.linalg.norm(deflated(images) @ rotation, axis=0)
        generator = np.random.default_rng(sample.request.seed)
        signs = generator.choice([-1.0, 1.0], (sample.n, _PROBES))
        matrices = _tridiagonals(lambda block: deflated(times(block)), deflated(signs), steps)

    def joined(head: Array, chosen: Array) -> CountedValues:
        nodes, vectors = np.linalg.eigh(chosen)
        nodes, weights = np.maximum(nodes, 0), vectors[:, 0] ** 2
        # The trace is known, so the probes need only give the shape.
        scale = ratio(np.array(trace - head.sum()), np.sum(nodes * weights))
        return counted(head, nodes, weights * scale)

    gaps = known - np.linalg.eigvalsh(matrices).max()
    rises = ratio(residuals**2, np.maximum(gaps, residuals))
    # One at a time, since their effects on a sum could cancel.
    ranks = np.minimum(np.arange(len(known))[::-1], _MOVED_ALONE)
    moved = ranks == np.unique(ranks)[:, None]
    half = matrices[:, : steps // 2, : steps // 2]
    return Quadrature(
        joined(known, matrices),
        [joined(known, matrix[None]) for matrix in matrices],
        [joined(known, half), *(joined(known + rises * mask, matrices) for mask in moved)],
    )


def _tridiagonals(times: Callable[[Array], Array], start: Array, steps: int) -> Array:
    """One Lanczos matrix for each column of `start`."""
    matrices = np.zeros((start.shape[1], steps + 1, steps + 1))
    before, length = np.zeros_like(start), np.zeros(start.shape[1])
    current = ratio(start, np.linalg.norm(start, axis=0))
    for k in range(steps):
        image = times(current) - length * before
        matrices[:, k, k] = np.sum(image * current, axis=0)
        image -= matrices[:, k, k] * current
        length = np.linalg.norm(image, axis=0)
        matrices[:, k, k + 1] = matrices[:, k + 1, k] = length
        before, current = current, ratio(image, length)
    return matrices[:, :steps, :steps]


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

    @property
    def is_zero(self) -> bool:
        return bool(self.values[0] <= 2 * self.rounding)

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

    def likeliest(self, moments: Moments) -> CountedValues:
        return self.quadrature.pooled if self.quadrature else likeliest(self.known(moments))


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


def exact_spectrum(system: Eigensystem) -> WholeSpectrum:
    """All the eigenvalues, at the dense solver's cost."""
    values, error = every_eigenvalue(system.sample)
    errors, excess = np.full(len(values), error), system.sample.input_rounding.trace
    return WholeSpectrum("exact", values, errors, error, float(values.sum()), excess)


def whole_spectrum(moments: Moments, system: Eigensystem) -> WholeSpectrum:
    """The most that a bounded amount of further work can tell."""
    n = moments.n
    by_matrix = DATA_SOLVERS[system.solver].whole_matrix
    cheaply_finished = by_matrix and len(moments.values) < n <= EXACT_ROWS
    if is_complete(moments) and not cheaply_finished:
        return as_solved(moments)
    if by_matrix:
        return exact_spectrum(system)
    if n <= ALL_VALUES_ROWS:
        # As tight as the sum of the dense solver's n errors.
        tol, rank = (
            min(EPS * n**2, _TIGHT / 2),
            min(int(_RANK_SHARE * n), system.sample.request.max_rank),
        )
        with suppress(TooSlow):
            return _enclosed(system.sample, Goal(1, tol, rank, bearable=tol, sampled=False))
        return exact_spectrum(system)
    whole = as_solved(moments)
    rank = min(int((_FACTOR_WORK / n) ** 0.5), system.sample.request.max_rank)
    if rank >= 1.5 * len(moments.values):
        whole = _enclosed(system.sample, Goal(1, _TIGHT / 2, rank, sampled=False))
    passes = int(_PASS_WORK / (n * n * (1 + system.sample.rows.shape[1] / _COLUMNS)))
    if is_complete(whole.known(moments)) or (passes < _LEAST_STEPS and n > DENSE_ROWS):
        return whole
    steps = min(max(passes, _LEAST_STEPS), _MOST_STEPS)
    quadrature = lanczos_quadrature(system, steps)
    trace = quadrature.pooled.trace
    return replace(whole, method="estimated", trace=trace, trace_excess=0.0, quadrature=quadrature)


def _enclosed(sample: Sample, goal: Goal) -> WholeSpectrum:
    """By a Cholesky factor of its own."""
    deeper = factored(replace(sample, top=1), goal)
    diagonals = [deeper.training_scores(rows)[1] for rows in row_blocks(sample.n, BLOCK_ROWS)]
    trace = float(sample.units.mean(np.concatenate(diagonals)))
    return WholeSpectrum(
        "enclosed", deeper.values, deeper.errors, deeper.rounding, trace, deeper.trace_excess
    )
