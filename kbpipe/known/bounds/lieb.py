"""Lieb's bound on one block, with its moment generating function computed: the core of `mgf`.

docs/sharper-bounds.md has the proof, in these symbols. An end is a multiple t of λ_i. Any weights
u give a valid one, so only `Block.end` must be right, and `Block.search` only makes it tight.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.known.quadrature.means import Rule

#: The search keeps each u_j·ψ_j² below this at every node; for the lower end, each u_j.
_LARGEST_LOAD = 20.0
#: Newton's method gives up at a t of this size.
_HOPELESS = 1e12
_STEPS, _MEMORY = 40, 6
#: The search gives up after so many steps without a gain, or without a lower end above 0.
_PATIENCE = 7
#: The search stops when a step promises less than this share of the end's distance from λ_i.
_SETTLED = 5e-4


class _Moments(NamedTuple):
    """M = σ·E[exprel(σs)·ppᵀ], where p = U^½ψ and s = ‖p‖²."""

    p: Array
    s: Array
    #: M's eigenvalues, each raised by the most that rounding can have lowered it.
    values: Array
    vectors: Array
    #: n·log(I + M)
    cumulant: Array


class _Trial(NamedTuple):
    end: float
    #: Of σt, by log u.
    gradient: Array
    #: A guess at the inverse of the second derivatives.
    scales: Array


@dataclass(frozen=True)
class Block:
    """The terms j ≥ i with the sign σ = +1 for the upper end, or j ≤ i with σ = −1."""

    rule: Rule
    #: λ_i/λ_j
    ratios: Array
    sign: int
    n: float
    #: The probability with which the end may fail.
    level: float
    #: How many units of rounding a value of ψ may have lost.
    roundings: float

    def _overflows(self, u: Array) -> bool:
        return self.sign > 0 and (self.rule.basis**2 @ u).max() > 10 * _LARGEST_LOAD

    def _moments(self, u: Array) -> _Moments:
        p = self.rule.basis * np.sqrt(u)
        s = np.einsum("aj,aj->a", p, p)
        rooted = p * np.sqrt(self.rule.weights * _exprel(self.sign * s))[:, None]
        size = rooted.T @ rooted
        values, vectors = np.linalg.eigh(self.sign * size)
        # Near I + M = 0 the search would otherwise make its gain from rounding.
        roundings = (len(s) + 8 * len(u) + 4 * self.roundings) * (1 + max(self.sign * s.max(), 0))
        values = values + EPS * roundings * np.trace(size)
        return _Moments(p, s, values, vectors, self.n * (vectors * np.log1p(values)) @ vectors.T)

    def _excess(self, moments: _Moments, pull: Array, t: float) -> tuple[float, Array]:
        """log(tr exp(Z)/level), which is at most 0 for a valid end, and the root of exp(Z)/tr."""
        values, vectors = np.linalg.eigh(moments.cumulant - np.diag(t * pull))
        shares = np.exp(values - values[-1])
        size = self.n * abs(np.log1p(moments.values)).max() + abs(t * pull).max()
        log_trace = values[-1] + np.log(shares.sum()) + 16 * len(pull) * EPS * size
        return log_trace - np.log(self.level), vectors * np.sqrt(shares / shares.sum())

    def end(self, u: Array, guess: float) -> float:
        """A t at which the inequality was seen to hold, or σ·∞."""
        if self._overflows(u):
            return np.inf
        moments, pull = self._moments(u), self.sign * self.n * u * self.ratios
        t, valid = guess, self.sign * np.inf
        for _ in range(30):
            excess, root = self._excess(moments, pull, t)
            if excess <= 0:
                valid = t
                if excess > -1e-3:
                    break
            # Newton's iterates fall short of their aim, so it lies a little past the root.
            t += (excess + 1e-5) / (pull @ (root**2).sum(axis=1))
            if not abs(t) < _HOPELESS:
                break
        return float(valid)

    def _trial(self, u: Array, t: float) -> _Trial | None:
        """None where these weights give no end worth having."""
        if self._overflows(u):
            return None
        moments, pull = self._moments(u), self.sign * self.n * u * self.ratios
        for _ in range(30):
            excess, root = self._excess(moments, pull, t)
            shares = (root**2).sum(axis=1)
            t += (change := excess / (pull @ shares))
            if not abs(t) < _HOPELESS:
                return None
            if abs(change * pull).max() < 0.3:
                break
        p, s, values, vectors, cumulant = moments
        # Q, the logarithm's derivative at I + M applied to exp(Z)/tr, in M's eigenvectors.
        turned = vectors.T @ root
        q = turned @ turned.T * _log_differences(values)
        left = vectors @ q
        own = self.n * np.einsum("jk,k,jk->j", left, values, vectors)
        forms = np.einsum("aj,aj->a", p @ (left @ vectors.T), p)
        cost = self.n * (self.rule.weights * _exprel_slope(self.sign * s) * forms) @ p**2
        gain = t * pull * shares - own
        # A term's share of the trace falls exponentially with its weight, at this rate.
        rate = np.minimum(abs(np.diag(cumulant) - t * pull) + 1, 30)
        cost = np.maximum(cost, 1e-100)
        log_balance = np.log(np.maximum(gain, cost * np.exp(-rate)) / cost)
        slope = abs(pull @ shares)
        return _Trial(t, (cost - gain) / slope, slope / (cost * _exprel(log_balance) * rate))

    def _start(self) -> tuple[Array, float]:
        """Weights that give each term an equal share of the level, at a rough end."""
        squares, surprise = self.rule.basis**2, np.log(len(self.ratios) / self.level)
        nearness = self.ratios**-self.sign
        own = squares[:, 0 if self.sign > 0 else -1]
        variance = max(self.rule.weights @ (own * (squares @ nearness)) - 1, 0)
        distance = np.sqrt(2 * surprise * variance / self.n) + surprise * nearness.sum() / self.n
        t = (1 + max(distance, 4 * EPS)) ** self.sign
        u = surprise / (self.n * (abs(self.ratios - 1) + abs(t - 1) * self.ratios))
        # Too small a weight costs the search many more steps than too large a one.
        if self.sign < 0:
            return np.minimum(1.5 * (1 + distance) * u, 2), t
        return u * min(2, 6 / (squares @ u).max()), t

    def search(self) -> tuple[Array, float]:
        """Good weights u and roughly their end, by L-BFGS on log u."""
        peaks = (self.rule.basis**2).max(axis=0) if self.sign > 0 else 1.0
        highest = np.log(_LARGEST_LOAD / np.maximum(peaks, 1e-100))
        u, t = self._start()
        x, best = np.log(u), self._trial(u, t)
        if best is None:
            return u, t
        history: list[tuple[Array, Array]] = []
        damping, ends = 1.0, []
        for _ in range(_STEPS):
            ends.append(best.end)
            enough = _SETTLED * abs(best.end - 1)
            stalled = len(ends) > _PATIENCE and abs(ends[-_PATIENCE] - best.end) <= 4 * enough
            if stalled or (len(ends) > _PATIENCE and best.end <= 0):
                break
            free = (x < highest) | (best.gradient > 0)
            direction = -_quasi_newton(best.gradient * free, best.scales, history) * free
            step = np.minimum(x + damping * np.clip(direction, -1.5, 1.5), highest) - x
            small = 0 <= -step @ best.gradient <= enough and abs(step).max() < 0.2
            # Without a history, a small step may come from poor scales.
            if (small and history) or not step.any():
                break
            trial = self._trial(np.exp(x + step), best.end)
            if trial and self.sign * (trial.end - best.end) < 0:
                if step @ (change := trial.gradient - best.gradient) > 0:
                    history = [*history[1 - _MEMORY :], (step, change)]
                x, best, damping = x + step, trial, min(2 * damping, 1)
            else:
                history, damping = [], damping / (1.5 if history else 3)
        return np.exp(x), best.end


def _quasi_newton(gradient: Array, scales: Array, history: list[tuple[Array, Array]]) -> Array:
    """The inverse Hessian of L-BFGS times the gradient, from pairs (step, change of gradient)."""
    if not history:
        return scales * gradient
    step, change = history[-1]
    curvature = step @ change
    along = step @ gradient / curvature
    inner = _quasi_newton(gradient - along * change, scales, history[:-1])
    return inner + (along - change @ inner / curvature) * step


def _exprel(t: Array) -> Array:
    """(eᵗ − 1)/t"""
    return np.divide(np.expm1(t), t, out=np.ones_like(t), where=t != 0)


def _exprel_slope(t: Array) -> Array:
    return np.divide(np.exp(t) - _exprel(t), t, out=0.5 + t / 3, where=abs(t) > 1e-4)


def _log_differences(values: Array) -> Array:
    """The divided differences of log(1 + x) between every two of the values."""
    logs = np.log1p(values)
    return 1 / ((1 + values) * _exprel(logs[:, None] - logs))
