"""Rules for the mean of a function of ψ_1 … ψ_J under a kernel's measure."""

import math
from contextlib import suppress
from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import TINY, Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.limits import BOX_AXES
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Box, Measure, Normal, Uniform, UnitSphere, product

#: By the number of axes: the nodes along each, in rules that at least double in size.
_NODES = {
    1: (96, 192, 384, 768, 1536, 3072, 6144),
    2: (16, 23, 33, 47, 67, 95, 135),
    3: (10, 14, 18, 24, 31),
}
#: A user's Gauss rule may cost the cube of its nodes.
_MOST_USERS_NODES = 1536
#: A rule whose means of ψ_jψ_k may be further off than this is of no use.
_USELESS = 0.02
#: Doubles next to 1 are too sparse for a box that leaves out less of the unit cube.
_LEAST_OUTSIDE = 1e-12
#: In normal scores: how far past a box the mass of the ψ_j is looked for.
_FAR_NORMAL, _FAR_IN_CUBE = 14.0, 8.1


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
    #: How far the ψ_j are from orthonormal under the finer rule, with what lies past a box.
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
        self._nodes = cache(self._placed_nodes)
        # Rising indices need one rule for each end at a time, and a rule may be large.
        self.for_terms = lru_cache(3)(self._refined)

    def _placed_nodes(self, per_axis: int) -> tuple[Array, Array, Array]:
        """Points, weights, and which of them lie in the box."""
        if self.boxed:
            beyond = 0 if self.kernel.has_smooth_basis else per_axis // 4
            return _box_rule(self.measure, per_axis, beyond, self.outside)
        if isinstance(self.measure, UnitSphere):
            points, weights = _sphere_rule(self.measure.dim, per_axis)
        else:
            points, weights = self.measure.quadrature(per_axis)
        return points, weights, np.ones(len(weights), bool)

    def _rule(self, per_axis: int, terms: int) -> tuple[Rule, Array, Array]:
        """Also its means of the ψ_jψ_k, and what the nodes past the box add to those."""
        points, weights, inside = self._nodes(per_axis)
        basis = np.asarray(self.kernel.basis(points, terms))
        rule = Rule(basis, weights) if inside.all() else Rule(basis[inside], weights[inside])
        return rule, rule.moments(), Rule(basis[~inside], weights[~inside]).moments()

    def _refined(self, terms: int) -> Quadrature | None:
        """Adds nodes until the means of ψ_jψ_k settle. None if they never do."""
        if atoms := self.kernel.basis_at_atoms(terms):
            return Quadrature(Rule(*atoms)) if np.isfinite(atoms[0]).all() else None
        own_rule = self.boxed or isinstance(self.measure, Uniform | Box | UnitSphere)
        sizes = [size for size in _NODES[self.axes] if own_rule or size <= _MOST_USERS_NODES]
        too_few = sum(size < 1.9 * terms ** (1 / self.axes) for size in sizes[:-2])
        # Two rules may both step over a narrow feature. Only its missing mass then shows it.
        checked = not (self.boxed and self.kernel.has_smooth_basis)
        finer, moments, _ = self._rule(sizes[too_few], terms)
        for per_axis in sizes[too_few + 1 :]:
            rule, earlier = finer, moments
            finer, moments, beyond = self._rule(per_axis, terms)
            if not np.isfinite(earlier + moments + beyond).all():
                return None
            defect = checked * _norm(moments + beyond - np.eye(terms))
            if (error := max(_norm(moments - earlier), defect)) <= self.tolerance:
                break
        return Quadrature(rule, finer, defect) if error <= _USELESS else None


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


def _box_rule(
    measure: Measure, per_axis: int, beyond: int, outside: float
) -> tuple[Array, Array, Array]:
    """Gauss rules in normal scores, which follow a tail. The weights in the box sum to its mass.

    Each axis has so many further nodes `beyond` either side.
    """
    from scipy.special import ndtr

    reach = -NormalDist().inv_cdf(outside / (2 * measure.dim))
    far = max(reach + 1, _FAR_NORMAL) if isinstance(measure, Normal) else _FAR_IN_CUBE
    panels = [(-reach, reach, per_axis), (-far, -reach, beyond), (reach, far, beyond)]
    rules = [(*Uniform(a, b).quadrature(count), b - a) for a, b, count in panels if count]
    scores = np.concatenate([nodes for nodes, _, _ in rules])
    weights = np.concatenate([shares * width for _, shares, width in rules])
    weights *= np.exp(-(scores**2) / 2) / math.sqrt(2 * math.pi)
    scores, weights = product(scores, measure.dim), product(weights, measure.dim).prod(axis=1)
    inside = abs(scores).max(axis=1) < reach
    if isinstance(measure, Normal):  # a probability near 1 would lose its digits
        return measure.from_scores(scores), weights, inside
    return measure.from_unit_cube(ndtr(scores)), weights, inside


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
