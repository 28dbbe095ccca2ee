"""Bounds from the variance of ψ_i², for eigenvalues that stand apart from their neighbours.

Term i is split from the rest of its block. Its own entry is a plain mean, and its coupling to the
rest enters only squared. docs/sharper-bounds.md has the proof.
"""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.optimise import last_valid
from kbpipe.known.bounds import relative
from kbpipe.known.bounds.base import Direct, Ends
from kbpipe.known.kernels.base import Kernel

#: The shares of a side's level for the own entry, the coupling, and the rest of the block.
_OWN, _COUPLING, _REST = 0.7, 0.2, 0.1
#: Further out the coupling outweighs the gain, so the ends are those of `relative`.
_LEADING = 64
#: Moments are summed exactly this far, and bounded by M beyond.
_SUMMED = 256
_OUTWARD = 1e-12


def variance(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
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
        sides = _Sides(kernel, n, delta / 2, i[leading], moments, sups)
        lower[leading] = sides.lower() * (1 - _OUTWARD)
        upper[leading] = sides.upper() * (1 + _OUTWARD)
    lower[~leading], upper[~leading], _ = relative.relative(kernel, n, delta, i[~leading])
    return Ends.between(values, lower, upper)


def _bennett(variance: Array, reach: Array, n: float, level: Array | float) -> Array:
    """t with exp(−n·σ²/b²·h(bt/σ²)) ≤ level, where h(u) = (1+u)·log(1+u) − u."""
    variance, reach = np.maximum(variance, 1e-30), np.maximum(reach, 1e-15)
    needed = -np.log(level) * reach**2 / (n * variance)
    bernstein = np.sqrt(2 * needed) + 2 * needed / 3
    u = last_valid(lambda u: (1 + u) * np.log1p(u) - u >= needed, bernstein, 0 * needed, 30)
    return u * variance / reach


class _Sides:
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
        kernel, i, own_value = self.kernel, self.i, self.values[self.i - 1]
        assert kernel.eigenfunction_bound is not None
        far = kernel.eigenfunction_bound**2 * kernel.spectrum.tail(len(self.values))
        later = (np.arange(1, len(self.values) + 1) > i[:, None]) * self.values
        coupling = self._coupling(
            (later @ np.sqrt(self.moments) + far) / own_value, (later @ self.sups + far) / own_value
        )
        own = 1 + _bennett(self.spread, self.sups[i - 1] - 1, self.n, _OWN * self.level)
        rest = relative.upper_limit(kernel, self.n, _REST * self.level, i + 1) / own_value
        return own_value * ((own + rest) / 2 + np.hypot((own - rest) / 2, np.sqrt(coupling)))

    def lower(self) -> Array:
        i, own_value = self.i, self.values[self.i - 1]
        level = np.where(i == 1, 1, _OWN) * self.level
        own = np.maximum(1 - _bennett(self.spread, np.ones(len(i)), self.n, level), 0)

        # The earlier terms have ΨᵀΨ ⪰ floor·I, by the matrix Chernoff bound.
        earlier = np.arange(1, len(self.values) + 1) < i[:, None]
        size = np.maximum(earlier @ self.sups, 1)
        needed = np.log(np.maximum(i - 1, 1) / (_REST * self.level)) * size / self.n
        zeros = np.zeros(len(i))
        floor = last_valid(lambda g: 1 - g + g * np.log(g) >= needed, zeros, zeros + 1, 40)

        coupling = self._coupling(earlier @ np.sqrt(self.moments), size)
        # The smaller root x of (own − x)·(floor − x·λ_i/λ_{i−1}) = coupling.
        ratio = own_value / self.values[np.maximum(i - 2, 0)]
        surplus = np.maximum(own * floor - coupling, 0)
        root = np.sqrt((own * ratio - floor) ** 2 + 4 * ratio * coupling)
        return own_value * np.where(i == 1, own, 2 * surplus / (own * ratio + floor + root))


VARIANCE = Direct(variance, spends="each side")
