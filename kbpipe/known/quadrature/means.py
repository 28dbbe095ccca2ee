"""Rules for the mean of a function of ψ_1 … ψ_J under a kernel's measure."""

import math
from contextlib import suppress
from functools import cache
from itertools import count as integers
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import TINY, Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.limits import BOX_AXES
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Box, Measure, Normal, Uniform, UnitSphere, product

#: By the number of axes: the fewest and the most nodes along each.
_NODES = {1: (96, 6144), 2: (16, 192), 3: (8, 48)}
#: A rule whose means of ψ_jψ_k may be further off than this is of no use.
_USELESS = 0.02
#: Doubles next to 1 are too sparse for a box that leaves out less of the unit cube.
_LEAST_OUTSIDE = 1e-12


class Rule(NamedTuple):
    #: ψ_1 … ψ_J at the nodes, a row for each.
    basis: Array
    weights: Array

    def moments(self) -> Array:
        rooted = self.basis * np.sqrt(self.weights)[:, None]
        return rooted.T @ rooted


class Quadrature(NamedTuple):
    rule: Rule
    #: One with at least twice the nodes. None where `rule` is exact.
    finer: Rule | None = None
    #: How far the ψ_j are from orthonormal under the finer rule, where they should be so.
    defect: float = 0.0


class BasisMeans:
    """The rules for one kernel. Each depends only on how many terms it is for.

    Where the ψ_j may be unbounded, the rules cover a box that leaves out the probability `outside`.
    """

    def __init__(self, kernel: Kernel, outside: float = 1e-6, tolerance: float = 1e-6) -> None:
        self.kernel, self.measure, self.tolerance = kernel, kernel.required_measure(), tolerance
        self.axes = self.measure.dim - isinstance(self.measure, UnitSphere)
        self.exact = kernel.basis_at_atoms(1) is not None
        if not self.exact and self.axes > BOX_AXES:
            raise NotApplicable(
                f"integrates over at most {BOX_AXES} dimensions, and this measure has {self.axes}"
            )
        self.boxed = not (self.exact or _has_whole_rule(kernel))
        least = TINY if isinstance(self.measure, Normal) else _LEAST_OUTSIDE
        self.outside = max(outside, least) if self.boxed else 0.0
        self.for_terms = cache(self._refined)

    def _rule(self, per_axis: int, terms: int) -> Rule:
        if self.boxed:
            points, weights = _box_rule(self.measure, per_axis, self.outside)
        elif isinstance(self.measure, UnitSphere):
            points, weights = _sphere_rule(self.measure.dim, per_axis)
        else:
            points, weights = self.measure.quadrature(per_axis)
        return Rule(np.asarray(self.kernel.basis(points, terms)), weights)

    def _refined(self, terms: int) -> Quadrature | None:
        """Adds nodes until the means of ψ_jψ_k settle. None if they never do."""
        if atoms := self.kernel.basis_at_atoms(terms):
            return Quadrature(Rule(*atoms)) if np.isfinite(atoms[0]).all() else None
        fewest, most = _NODES[self.axes]
        fewest = max(fewest, min(2.2 * terms ** (1 / self.axes), most / 2))
        growth = 2 if self.axes == 1 else math.sqrt(2)
        # Far outside a box, an unbounded ψ_j may keep most of its mass.
        whole = not self.boxed or isinstance(self.measure, Uniform | Box)
        finer = self._rule(round(fewest), terms)
        for step in integers(1):
            per_axis = fewest * growth**step
            rule, finer = finer, self._rule(round(per_axis), terms)
            if not (np.isfinite(rule.basis).all() and np.isfinite(finer.basis).all()):
                return None
            moments = finer.moments()
            change = _norm(rule.moments() - moments)
            defect = whole * _norm(moments - np.eye(terms))
            settled = change <= self.tolerance and defect <= _USELESS
            if settled or per_axis * growth > 1.01 * most:
                break
        return Quadrature(rule, finer, defect) if max(change, defect) <= _USELESS else None


def _norm(symmetric: Array) -> float:
    return float(abs(np.linalg.eigvalsh(symmetric)).max())


def _has_whole_rule(kernel: Kernel) -> bool:
    """Gauss–Hermite rules suit polynomials, and no bounded function."""
    measure = kernel.required_measure()
    if isinstance(measure, UnitSphere):
        return True
    if kernel.has_bounded_basis and not isinstance(measure, Normal):
        with suppress(NotApplicable):
            return bool(measure.quadrature(2))
    try:
        measure.from_unit_cube(np.full((1, measure.dim), 0.5))
    except NotApplicable:
        other = " or `quadrature`" * kernel.has_bounded_basis
        raise NotApplicable(f"needs the measure's `atoms` or `from_unit_cube`{other}") from None
    return False


def _box_rule(measure: Measure, per_axis: int, outside: float) -> tuple[Array, Array]:
    """A Gauss rule in normal scores, which follows a tail. Its weights sum to the box's mass."""
    from scipy.special import ndtr

    reach = -NormalDist().inv_cdf(outside / (2 * measure.dim))
    scores, weights = Uniform(-reach, reach).quadrature(per_axis)
    weights = weights * 2 * reach * np.exp(-(scores**2) / 2) / math.sqrt(2 * math.pi)
    scores, weights = product(scores, measure.dim), product(weights, measure.dim).prod(axis=1)
    if isinstance(measure, Normal):  # a probability near 1 would lose its digits
        return measure.from_scores(scores), weights
    return measure.from_unit_cube(ndtr(scores)), weights


def _sphere_rule(dim: int, per_axis: int) -> tuple[Array, Array]:
    """Equal steps round a circle, then a Gauss rule for each further coordinate."""
    from scipy.special import roots_gegenbauer

    angles = 2 * np.pi * (np.arange(per_axis) + 0.5) / per_axis
    points, weights = np.column_stack([np.cos(angles), np.sin(angles)]), np.ones(per_axis)
    for lower in range(2, dim):
        heights, shares = roots_gegenbauer(per_axis // 2 + 1, (lower - 1) / 2)
        shrunk = np.kron(np.sqrt(1 - heights**2)[:, None], points)
        points = np.column_stack([np.repeat(heights, len(points)), shrunk])
        weights = np.kron(shares, weights)
    return points, weights / weights.sum()
