"""A Gauss rule on [0, 1] in panels, whose edges find the kinks and short scales of a function."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev
from numpy.polynomial.legendre import leggauss

from kbpipe.base.arrays import Array

_NODES = 16
#: These include a panel's ends, so that no kink hides beside one.
_PROBES = chebyshev.chebpts2(_NODES + 1)
_LAST_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_PROBES, _NODES))[-3:].T
_HALVINGS = 48

#: Whether each panel, given by its left and right ends, is too rough for one rule.
Roughness = Callable[[Array, Array], Array]


def roughness(function: Callable[[Array], Array], tolerance: float, noise: float) -> Roughness:
    """`tolerance` is the error allowed in a panel's integral, and `noise` that of one value."""

    def rough(left: Array, right: Array) -> Array:
        width = right - left
        values = function((left[:, None] + width[:, None] * (_PROBES + 1) / 2).ravel())
        unresolved = abs(values.reshape(len(left), -1) @ _LAST_COEFFICIENTS).max(axis=1)
        return (unresolved > noise) & (unresolved * width > tolerance)

    return rough


def panel_rule(rough: Roughness, degree: int, graded: int, most: int) -> tuple[Array, Array]:
    """Nodes and weights for the function times any polynomial of this degree.

    The first panel is quartered `graded` times towards 0. At most `most` edges are added.
    """
    # A polynomial oscillates evenly in the angle, and a panel takes as many radians as nodes.
    fixed = np.sin(np.linspace(0, np.pi / 2, int(np.pi * degree / _NODES) + 2)) ** 2
    fixed = np.union1d(fixed, fixed[1] / 4.0 ** np.arange(graded + 1))
    for halvings in range(_HALVINGS, -1, -4):
        edges = _merged(rough, _halved(rough, fixed, halvings, 8 * most), fixed)
        if len(edges) <= len(fixed) + most:
            break
    nodes, weights = leggauss(_NODES)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()


def _halved(rough: Roughness, edges: Array, halvings: int, most: int) -> Array:
    left, right, added = edges[:-1], edges[1:], np.empty(0)
    for _ in range(halvings):
        split = rough(left, right)
        if not split.any() or len(added) + split.sum() > most:
            break
        middle = (left + right)[split] / 2
        added = np.append(added, middle)
        left, right = np.append(left[split], middle), np.append(middle, right[split])
    return np.union1d(edges, added)


def _merged(rough: Roughness, edges: Array, fixed: Array) -> Array:
    """Halving leaves a trail of edges on its way to a kink, and only the last are needed."""
    kept = [edges[0]]
    for edge, following in pairwise(edges[1:]):
        if edge in fixed or rough(np.array(kept[-1:]), np.array([following]))[0]:
            kept.append(edge)
    return np.array([*kept, edges[-1]])
