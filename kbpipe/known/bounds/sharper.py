"""The bounds that go past the paper. docs/sharper-bounds.md has the proofs.

`level` is the probability that one side of a bound may fail.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from kbpipe.base.arrays import TINY, Array, quiet_exp
from kbpipe.base.errors import NotApplicable
from kbpipe.base.optimise import last_valid, minimise_each
from kbpipe.base.tail_inequalities import bernoulli_divergence, log_expm1_exp, log_log1p_exp
from kbpipe.known.bounds.base import Direct, Ends, need_consistent_diagonal_bound
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.spectra import TrueSpectrum

#: Each end is moved outward by this share, which covers its rounding.
_OUTWARD = 1e-12


def uniform(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    """The non-scaling bound to beat, from Hoffman–Wielandt and McDiarmid's inequality.

    Σ_i (l_i − λ_i)² ≤ K²(1 + √log(1/δ))²/n.
    """
    width = need_consistent_diagonal_bound(kernel) * (1 + np.sqrt(-np.log(delta))) / np.sqrt(n)
    return Ends.around(kernel.spectrum.values(i), width + kernel.spectrum.errors(i))


def tail_sum(kernel: Kernel, n: float, delta: float, q: Array) -> Array:
    """Bounds |Σ_{i>q} l_i − Λ_{>q}|. By Ky Fan, the sum lies between 0 and the tail's trace."""
    tail = kernel.spectrum.above.tail(q)
    excess = []
    if kernel.eigenfunction_bound is not None:
        excess.append((kernel.eigenfunction_bound**2 - 1) * tail)
    if kernel.diagonal_bound is not None:
        scale, surprise = kernel.diagonal_bound / n, -np.log(delta)
        excess.append(np.sqrt(2 * scale * tail * surprise) + 2 * scale * surprise / 3)
        excess.append(np.sqrt(scale * tail / delta))
    if not excess:
        raise NotApplicable("needs K or M (diagonal_bound or eigenfunction_bound)")
    return np.maximum(tail, np.min(excess, axis=0) + (tail - kernel.spectrum.tail(q)))


# chernoff: bounds that need only K


def chernoff(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    values = kernel.spectrum.values(i)
    lower = _chernoff_lower(kernel, n, delta / 2, i)
    upper = _chernoff_upper(kernel, n, delta / 2, i)
    return Ends.between(values, lower, upper, kernel.spectrum.errors(i))


def _chernoff_lower(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    bound = need_consistent_diagonal_bound(kernel)
    share = np.minimum(kernel.spectrum.below.values(i) / bound, 1)
    needed = (np.log(i) - np.log(level)) / n
    ends = last_valid(lambda a: bernoulli_divergence(a, share) >= needed, 0 * share, share)
    return bound * ends * (1 - _OUTWARD)


def _chernoff_upper(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    bound = need_consistent_diagonal_bound(kernel)
    return np.minimum(_chernoff_norm(kernel, n, level, i, bound), bound / i * (1 + _OUTWARD))


def _chernoff_norm(kernel: Kernel, n: float, level: float, i: Array, bound: float) -> Array:
    """Bounds the norm of the block j ≥ i, whose terms sum to at most `bound` at any point."""
    logs = _in_chunks(
        lambda part: _chernoff_log_upper(kernel, n, level, part, bound), kernel, i, -np.inf
    )
    limits = bound * np.exp(np.minimum(logs, 0) + _OUTWARD)
    return np.where(logs > -np.inf, np.maximum(limits, TINY), 0.0)


def _chernoff_log_upper(kernel: Kernel, n: float, level: float, i: Array, bound: float) -> Array:
    """min over R of log1p(Σ_{j≥i} expm1(n·λ_j·expm1(R)) / level) / (nR), with K = 1."""
    spectrum = kernel.spectrum.above
    first, _, end = _blocks_from(spectrum, i)
    first = np.append(first, end[:, None] + 1, axis=1)
    # Terms far below λ_i form one last block. Within a block expm1(cλ)/λ is largest at its start.
    logs = spectrum.log_values(first) - np.log(bound)
    width = int((logs > logs[:, :1] - 30).any(axis=0).sum())
    first, logs = first[:, : width + 1], logs[:, : width + 1]
    log_from = spectrum.log_tail(first - 1) - np.log(bound)
    masses = np.exp(log_from - log_from[:, :1])
    # A difference of tails can cancel, so it is widened, and capped by the block's own bound.
    capped = np.diff(first) * np.exp(logs[:, :-1] - log_from[:, :1])
    masses[:, :-1] = np.minimum(masses[:, :-1] * (1 + 1e-10) - masses[:, 1:], capped)

    def loss(log_rate: Array) -> Array:
        log_gain = np.log(n) + log_expm1_exp(log_rate)
        exponents = np.maximum(log_gain[:, None] + logs, -30)
        growth = log_expm1_exp(exponents) - exponents
        total = np.log((masses * np.exp(growth - growth[:, :1])).sum(axis=1)) + growth[:, 0]
        log_mean = total + log_gain + log_from[:, 0]
        return log_log1p_exp(log_mean - np.log(level)) - np.log(n) - log_rate

    # For a tiny tail the best R is small; for a large one it is near log(1/λ_i). Try both.
    top = np.log(np.maximum(-logs[:, 0], 0) + 10)
    return np.minimum(
        minimise_each(loss, -22, 1, len(i), 18), minimise_each(loss, 0, top, len(i), 12)
    )


# relative: fully relative bounds, from the matrix Chernoff bound

#: Keeps w·log w finite for terms that have underflowed. A larger m_j is always allowed.
_SMALLEST_WEIGHT = 1e-250
_LARGEST_SUP = 1e100


def relative(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    """Every trial value t gives a valid end, so the search over t affects only the tightness."""
    values = kernel.spectrum.values(i)
    lower = _relative_lower(kernel, n, delta / 2, i)
    return Ends.between(values, lower, _relative_upper(kernel, n, delta / 2, i))


def _need_squared_sup(kernel: Kernel, j: Array) -> Array:
    sups = kernel.squared_sup(j)
    if sups is None:
        raise NotApplicable("needs bounds m_j on the eigenfunctions (eigenfunction_bound)")
    return sups


def _relative_lower(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    """a with P(l_i < a) ≤ level."""
    ratios = _in_chunks(lambda part: _relative_lower_ratio(kernel, n, level, part), kernel, i, 0.0)
    return kernel.spectrum.values(i) * ratios * (1 - _OUTWARD)


def _bounds_all_terms(kernel: Kernel) -> bool:
    return kernel.spectrum.terms is not None or kernel.eigenfunction_bound is not None


def _relative_upper(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    """b with P(l_i > b) ≤ level."""
    _need_squared_sup(kernel, np.array([1]))
    if not _bounds_all_terms(kernel):
        return _chernoff_upper(kernel, n, level, i)
    logs = _in_chunks(lambda part: _relative_log_upper(kernel, n, level, part), kernel, i, -np.inf)
    return np.where(logs > -np.inf, np.maximum(quiet_exp(logs + _OUTWARD), TINY), 0.0)


def _cost(weights: Array, counts: Array, level: float) -> tuple[Array, Array]:
    """Σ w_j·log(1/δ_j) with δ_j = level·w_j/Σw, and each log(1/δ_j)."""
    counted = weights * counts
    surprises = np.log(counted.sum(axis=1, keepdims=True)) - np.log(level) - np.log(weights)
    return np.einsum("ij,ij->i", counted, surprises), surprises


def _relative_lower_ratio(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    j = np.arange(1, i.max() + 1)
    # Past this size a sup forces the end to 0 anyway.
    sups = np.minimum(_need_squared_sup(kernel, j), _LARGEST_SUP)
    inside = (j <= i[:, None]).astype(float)
    logs = kernel.spectrum.log_values(j)
    shrink = np.exp(np.minimum(logs[i - 1, None] - logs, 0))
    joint = kernel.squared_sum_sup(i)
    overlap = 0 if joint is None else np.maximum(inside @ sups - np.minimum(joint, _LARGEST_SUP), 0)
    hopeless = inside @ sups >= _LARGEST_SUP

    def loss(log_odds: Array) -> Array:
        t = 1 / (1 + np.exp(-log_odds))
        margins = 1 - t[:, None] * shrink
        cost, surprises = _cost(sups / margins, inside, level)
        # The part of the weights that all terms share needs only the sup of the sum.
        common = np.where(inside > 0, surprises / margins, np.inf).min(axis=1)
        load = np.maximum(cost - common * overlap, 1e-300) / n
        feasible = np.minimum(load, 1 - 1e-16)
        return np.where(load < 1, t * feasible / np.log1p(-feasible), np.log(load) + t)

    return np.where(hopeless, 0.0, np.maximum(-minimise_each(loss, -12, 25, len(i)), 0))


def _relative_log_upper(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    spectrum = kernel.spectrum
    first, counts, end = _blocks_from(spectrum, i)
    log_lead = spectrum.log_values(i)
    log_shrink = np.minimum(spectrum.log_values(first) - log_lead[:, None], 0)
    if spectrum.terms is None:
        assert kernel.eigenfunction_bound is not None
        log_square = 2 * np.log(kernel.eigenfunction_bound)
        log_sups = np.where(counts == 1, np.log(_need_squared_sup(kernel, first)), log_square)
        log_rest = log_square + spectrum.log_tail(end)
    else:
        log_sups, log_rest = np.log(_need_squared_sup(kernel, first)), np.full(len(i), -np.inf)
        if kernel.diagonal_bound is not None:  # Lemma 9, for an m_j that has overflowed
            log_sups = np.minimum(
                log_sups, np.log(kernel.diagonal_bound) - spectrum.log_values(first)
            )
    # Weights are relative to the largest, since m_j can pass the range of doubles.
    log_scale = np.where(counts > 0, log_sups + log_shrink, -np.inf).max(axis=1)
    scaled = np.exp(np.minimum(log_sups + log_shrink - log_scale[:, None], 0))
    used = (scaled * counts > 1e-30).any(axis=0)
    width = np.flatnonzero(used)[-1] + 1
    # Terms too small to matter leave the block, and are added to the end whole, by Weyl.
    dropped = (scaled[:, width:] * counts[:, width:]).sum(axis=1) + _SMALLEST_WEIGHT
    log_rest = np.logaddexp(log_rest, log_lead + log_scale + np.log(dropped))
    scaled, counts = np.maximum(scaled[:, :width], _SMALLEST_WEIGHT), counts[:, :width]
    gaps = -np.expm1(log_shrink[:, :width])

    def loss(log_excess: Array) -> Array:
        excess = np.exp(log_excess)
        cost, _ = _cost(scaled / (gaps + excess[:, None]), counts, level)
        log_load = np.log(cost / n) + log_scale
        return np.log1p(excess) + log_load - np.log(np.logaddexp(0, log_load))

    return np.logaddexp(log_lead + minimise_each(loss, -25, 25, len(i)), log_rest)


# variance: from the variance of ψ_i², for eigenvalues that stand apart from their neighbours

#: The shares of a side's level for the diagonal entry, the coupling, and the rest of the block.
_DIAGONAL, _COUPLING, _REST = 0.7, 0.2, 0.1
#: Further out the coupling outweighs the gain, so the ends are those of `relative`.
_LEADING = 64
#: Moments are summed exactly this far, and bounded by M beyond.
_SUMMED = 256


def variance(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    """Term i is set apart from the rest of its block.

    Its diagonal entry is a plain mean, and its coupling to the rest enters only squared.
    """
    spectrum = kernel.spectrum
    count = min(spectrum.terms or _SUMMED, _SUMMED)
    j = np.arange(1, count + 1)
    moments, sups = kernel.fourth_moment(j), kernel.squared_sup(j)
    if moments is None or sups is None or kernel.eigenfunction_bound is None:
        raise NotApplicable("needs M and the fourth moments of the eigenfunctions")
    values = spectrum.values(i)
    lower, upper = np.empty(len(i)), np.empty(len(i))
    leading = (i <= min(_LEADING, count)) & (values > 1e-150)
    if leading.any():
        sides = _VarianceSides(kernel, n, delta / 2, i[leading], moments, sups)
        lower[leading] = sides.lower() * (1 - _OUTWARD)
        upper[leading] = sides.upper() * (1 + _OUTWARD)
    lower[~leading], upper[~leading], _ = relative(kernel, n, delta, i[~leading])
    return Ends.between(values, lower, upper)


def _bennett(variance: Array, reach: Array, n: float, level: Array | float) -> Array:
    """t with exp(−n·σ²/b²·h(bt/σ²)) ≤ level, where h(u) = (1+u)·log(1+u) − u."""
    variance, reach = np.maximum(variance, 1e-30), np.maximum(reach, 1e-15)
    needed = -np.log(level) * reach**2 / (n * variance)
    bernstein = np.sqrt(2 * needed) + 2 * needed / 3
    u = last_valid(lambda u: (1 + u) * np.log1p(u) - u >= needed, bernstein, 0 * needed, 30)
    return u * variance / reach


class _VarianceSides:
    def __init__(
        self, kernel: Kernel, n: float, level: float, i: Array, moments: Array, sups: Array
    ) -> None:
        self.kernel, self.n, self.level, self.i = kernel, n, level, i
        self.moments, self.sups = moments, sups
        self.values = kernel.true_eigenvalues(len(moments))
        self.spread = moments[i - 1] - 1

    def _coupling(self, moment_sum: Array, sup_sum: Array) -> Array:
        """Bounds the square of a mean of vectors ψ_i·(√w_j ψ_j)_j, from Σ w_j√κ_j and Σ w_j m_j."""
        second = np.sqrt(self.moments[self.i - 1]) * moment_sum
        reach = np.sqrt(self.sups[self.i - 1] * sup_sum)
        # Pinelis's form of Bennett's inequality in a Hilbert space carries a factor 2.
        return _bennett(second, reach, self.n, _COUPLING * self.level / 2) ** 2

    def upper(self) -> Array:
        kernel, i, value = self.kernel, self.i, self.values[self.i - 1]
        assert kernel.eigenfunction_bound is not None
        far = kernel.eigenfunction_bound**2 * kernel.spectrum.tail(len(self.values))
        later = (np.arange(1, len(self.values) + 1) > i[:, None]) * self.values
        coupling = self._coupling(
            (later @ np.sqrt(self.moments) + far) / value, (later @ self.sups + far) / value
        )
        diagonal = 1 + _bennett(self.spread, self.sups[i - 1] - 1, self.n, _DIAGONAL * self.level)
        rest = _relative_upper(kernel, self.n, _REST * self.level, i + 1) / value
        return value * ((diagonal + rest) / 2 + np.hypot((diagonal - rest) / 2, np.sqrt(coupling)))

    def lower(self) -> Array:
        i, value = self.i, self.values[self.i - 1]
        level = np.where(i == 1, 1, _DIAGONAL) * self.level
        diagonal = np.maximum(1 - _bennett(self.spread, np.ones(len(i)), self.n, level), 0)

        # The earlier terms have ΨᵀΨ ⪰ floor·I, by the matrix Chernoff bound.
        earlier = np.arange(1, len(self.values) + 1) < i[:, None]
        size = np.maximum(earlier @ self.sups, 1)
        needed = np.log(np.maximum(i - 1, 1) / (_REST * self.level)) * size / self.n
        zeros = np.zeros(len(i))
        floor = last_valid(lambda g: 1 - g + g * np.log(g) >= needed, zeros, zeros + 1, 40)

        coupling = self._coupling(earlier @ np.sqrt(self.moments), size)
        # The smaller root x of (diagonal − x)·(floor − x·λ_i/λ_{i−1}) = coupling.
        ratio = value / self.values[np.maximum(i - 2, 0)]
        surplus = np.maximum(diagonal * floor - coupling, 0)
        root = np.sqrt((diagonal * ratio - floor) ** 2 + 4 * ratio * coupling)
        return value * np.where(i == 1, diagonal, 2 * surplus / (diagonal * ratio + floor + root))


# What the terms past r can add, for the bound `mgf`


def tail_trace(kernel: Kernel, n: float, level: float, r: Array) -> Array:
    """T with P(tr(K_n − K_n^[r]) > T) ≤ level.

    That trace is the mean of n values between 0 and the tail's supremum. T is the least of that
    supremum, Chernoff's bound and Markov's.
    """
    log_means, log_sups = kernel.spectrum.above.log_tail(r), kernel.log_tail_sup(r)
    present = log_means > -np.inf
    expected = n * np.exp(np.minimum(log_means - np.where(present, log_sups, 0), 0))
    surprise = np.full(len(r), -np.log(level))

    def unlikely(log_factor: Array) -> Array:
        divergence = (log_factor - 1) * np.expm1(log_factor) + log_factor
        # The two terms cancel for a factor near 1, where their first order is a lower bound.
        return np.where(log_factor < 1e-4, log_factor**2 / 2, divergence) >= surprise / expected

    with np.errstate(divide="ignore", over="ignore"):
        logs = np.minimum(log_means + last_valid(unlikely, surprise, 0 * surprise, 48), log_sups)
    return np.where(present, np.maximum(quiet_exp(logs + _OUTWARD), TINY), 0.0)


def tail_norm(kernel: Kernel, n: float, level: float, r: int) -> float:
    """η with P(‖K_n − K_n^[r]‖ > η) ≤ level. An end on l_{r+1} alone would not do."""
    last = np.array([r])
    norms = [tail_trace(kernel, n, level, last)]
    # The tail is a kernel too, and its supremum is its K.
    if 1e-200 < (sup := float(quiet_exp(kernel.log_tail_sup(last))[0])) < np.inf:
        norms.append(_chernoff_norm(kernel, n, level, last + 1, sup))
    if _bounds_all_terms(kernel):
        with suppress(NotApplicable):
            norms.append(_relative_upper(kernel, n, level, last + 1))
    return float(np.min(norms))


# Sums over the terms j ≥ i, for many indices i at once

_SINGLE_TERMS = 256
_GROWTH = 1.05
_FARTHEST = 2.0**48
_INDICES_AT_ONCE = 32


def _blocks_from(spectrum: TrueSpectrum, i: Array) -> tuple[Array, Array, Array]:
    """Divide the terms from each i on into blocks: their first indices, sizes, and where they end.

    A finite series has one term in each block. An infinite one has growing blocks, in which the
    first eigenvalue stands for all; the caller must bound what lies past the end.
    """
    if spectrum.terms is not None:
        last: float = spectrum.terms
        offsets = np.arange(spectrum.terms - i.min() + 2.0)
    else:
        last = min(spectrum.known, _FARTHEST)
        steps = np.arange(np.log(last / _SINGLE_TERMS) / np.log(_GROWTH) + 2)
        offsets = np.append(np.arange(_SINGLE_TERMS), np.ceil(_SINGLE_TERMS * _GROWTH**steps))
    edges = np.minimum(i[:, None] + offsets, last + 1)
    return np.minimum(edges[:, :-1], last), np.diff(edges), edges[:, -1] - 1


def _in_chunks(compute: Callable[[Array], Array], kernel: Kernel, i: Array, absent: float) -> Array:
    """`compute` on a few indices at a time, and `absent` for indices past the last term."""
    result = np.full(len(i), absent)
    present = np.flatnonzero(i <= (kernel.spectrum.terms or np.inf))
    for start in range(0, len(present), _INDICES_AT_ONCE):
        rows = present[start : start + _INDICES_AT_ONCE]
        result[rows] = compute(i[rows])
    return result


# `BOUNDS` in limits.py finds these by the names in config/bounds.py.
RELATIVE = Direct(relative, spends="each side")
CHERNOFF = Direct(chernoff, spends="each side")
VARIANCE = Direct(variance, spends="each side")
UNIFORM = Direct(uniform, spends="all indices")
