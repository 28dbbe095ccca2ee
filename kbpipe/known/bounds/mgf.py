"""The bound `mgf`, which uses the kernel's measure. docs/sharper-bounds.md has the proof.

This file divides an end's probability, cuts the series and allows for the quadrature. Every
choice depends on the kernel, n, δ and the one index alone.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.known.bounds.base import Direct, Ends
from kbpipe.known.bounds.lieb import Block
from kbpipe.known.bounds.sharper import chernoff, relative, tail_norm, tail_trace
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.quadrature.means import BasisMeans, Quadrature, Rule

#: Later indices gain little from a search, unless n is very large.
LEADING = 32
#: Past this n, rounding leaves nothing of the search's gain.
_LARGEST_N = 1e20
#: Where a series may be cut. Indices that share a cut share its rule.
_CUTS = (2, 4, 6, 9, 12, 16, 20, 25, 30, 36, 42, 49, 64, 81, 100, 120)
#: The block is cut where the tail adds this share of the end's distance from λ_i, or this far on.
_NEGLIGIBLE, _MOST_TERMS = 0.01, 100
#: The shares of δ/2 for the tail's norm, and for a point outside the box.
_TAIL, _OUTSIDE = 0.02, 0.2
#: The numbers of eigenvalues among which a tail's trace may be divided.
_DIVISORS = np.unique(np.geomspace(1, 1e4, 80).round()).astype(int)
_OUTWARD = 1e-12


def mgf(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    """Each end is the best of several that may each fail with probability δ/2."""
    sides = _Sides(kernel, n, delta / 2)
    lower, upper = np.zeros(len(i)), _upper_by_trace(kernel, n, delta / 2, i)
    for bound in (relative, chernoff):
        with suppress(NotApplicable):
            ends = bound(kernel, n, delta, i)
            lower, upper = np.maximum(lower, ends.lower), np.minimum(upper, ends.upper)
    values = kernel.spectrum.values(i)
    searched = (values > 1e-100 * kernel.spectrum.trace) & (n <= _LARGEST_N)
    for row in np.flatnonzero(searched & (i <= LEADING)):
        lower[row] = max(lower[row], sides.lower(int(i[row])))
        upper[row] = min(upper[row], sides.upper(int(i[row]), upper[row]))
    # The eigenvalues are in order, so the last upper end that is searched serves the later ones.
    if (later := searched & (i > LEADING)).any():
        upper[later] = np.minimum(upper[later], sides.upper(LEADING, upper[later].max()))
    return Ends.between(values, lower, upper, kernel.spectrum.errors(i))


def caveat(kernel: Kernel) -> str:
    """What is only estimated about the ends, beyond the kernel's own caveat."""
    if BasisMeans(kernel).exact:
        return ""
    text = "The bound mgf uses a quadrature, whose error is estimated, not proved."
    return text + " So are its eigenfunctions, and their tail's peak." * kernel.spectrum.estimated


def _upper_by_trace(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    """For any r < i, l_i is at most the trace of the terms past r, over i − r."""
    starts = np.maximum(i[:, None] - _DIVISORS, 0)
    distinct, places = np.unique(starts, return_inverse=True)
    traces = tail_trace(kernel, n, level, distinct)[places]
    return np.asarray((traces / (i[:, None] - starts)).min(axis=1))


class _Sides:
    """The ends from Lieb's bound. Where it has nothing to offer, they are 0 and ∞."""

    def __init__(self, kernel: Kernel, n: float, level: float) -> None:
        self.kernel, self.n, self.level = kernel, n, level
        tolerance = max(1e-3 / np.sqrt(n), 1e-11)
        self.means = BasisMeans(kernel, _OUTSIDE * level / n, tolerance)
        last = min(kernel.spectrum.terms or np.inf, kernel.spectrum.known)
        self.cuts = np.unique(np.minimum(_CUTS, last)).astype(int)
        self.tail_traces = tail_trace(kernel, n, _TAIL * level, self.cuts)
        self.tail_norm = cache(partial(tail_norm, kernel, n, _TAIL * level))
        if self.means.for_terms(1) is None:
            raise NotApplicable("its quadrature does not settle, even on the first eigenfunction")

    def lower(self, i: int) -> float:
        # Even at best, each point can fill only one of the i directions.
        if i > 1 and np.log(i) + self.n * np.log1p(-1 / i) >= np.log(self.level):
            return 0.0
        quadrature = self.means.for_terms(int(self.cuts[self.cuts >= i][0]))
        if quadrature is None:
            return 0.0
        values = self.kernel.spectrum.below.values(np.arange(1, i + 1))
        end = self._end(quadrature, 1, values, -1, self.level)
        return end if 0 < end <= values[-1] else 0.0

    def upper(self, i: int, to_beat: float) -> float:
        spectrum = self.kernel.spectrum.above
        value = float(spectrum.values(np.array(i)))
        rough_distance = value * np.sqrt(-np.log(self.level) / self.n)
        usable = (self.cuts >= i) & (self.cuts <= i + _MOST_TERMS)
        enough = self.cuts[usable & (self.tail_traces <= _NEGLIGIBLE * rough_distance)]
        cut = int(enough[0] if len(enough) else self.cuts[usable][-1])
        tail = self.tail_norm(cut)
        level = self.level * (1 - _TAIL * (tail > 0)) - self.n * self.means.outside
        if level <= 0 or value + tail >= to_beat or not (quadrature := self.means.for_terms(cut)):
            return np.inf
        values = spectrum.values(np.arange(i, cut + 1))
        # A box can hide most of a late ψ_i. Like every other bound's, the ends still hold λ_i.
        return max(self._end(quadrature, i, values, 1, level) + tail, value)

    def _end(
        self, quadrature: Quadrature, first: int, values: Array, sign: int, level: float
    ) -> float:
        """For the block of the terms from `first` on that have these eigenvalues."""
        last = first + len(values) - 1
        value = values[0 if sign > 0 else -1]
        # Moving a λ_j towards λ_i can only move the end outward.
        ratios = value / np.clip(values, 1e-30 * value, 1e30 * value)

        def of_block(rule: Rule) -> Rule:
            return Rule(np.ascontiguousarray(rule.basis[:, first - 1 : last]), rule.weights)

        roundings = float(self.kernel.basis_roundings(np.array(last)))
        block = Block(of_block(quadrature.rule), ratios, sign, self.n, level, roundings)
        weights, guess = block.search()
        end = block.end(weights, guess)
        if quadrature.finer and np.isfinite(end):
            finer = replace(block, rule=of_block(quadrature.finer)).end(weights, end)
            # Mass that no node saw may lie in a tall spike, of which only Markov's bound is known.
            unseen = quadrature.defect / (level if sign > 0 else 1)
            end = finer + sign * (abs(finer - end) + unseen * abs(end))
        return float(value * end * (1 + sign * _OUTWARD))


MGF = Direct(mgf, spends="each side", caveat=caveat)
