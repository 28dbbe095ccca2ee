"""Check the kernel, raise the degree until its eigenvalues settle, and keep those that have."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.matrices import rounding_error
from kbpipe.known.quadrature.rules import (
    Block,
    Discretisation,
    GeneralRule,
    KernelOnBox,
    LagRule,
    QuadratureRule,
    below,
    grid,
    legendre,
)

#: An eigenvalue is resolved if its error is at most this share of it.
_RESOLVED = 1e-4
#: By dimension, the relative error at which the leading eigenvalues count as settled.
_SETTLED = {1: 1e-10, 2: 1e-7, 3: 1e-6}
_LEADING = 20
#: Twice the last change covers the error that is left, if that falls at least as 1/degree.
_SAFETY = 2
_NEIGHBOURS = 8
_TERMS_AT_ONCE = 4_000_000


class Eigensystem(NamedTuple):
    """The resolved eigenvalues with their estimated errors, and their eigenfunctions."""

    values: Array
    errors: Array
    trace: float
    trace_error: float
    #: The error that no degree can lower.
    rounding: float
    #: Whether rounding alone hides the later eigenvalues.
    exhausted: bool
    discretisation: Discretisation
    #: For each eigenvalue, its block and its place in that block.
    places: Array

    def eigenfunctions(self, unit: Array, count: int) -> Array:
        """At points of the unit cube. The largest coefficient of each is positive."""
        result = np.empty((len(unit), count))
        block_of, place_of = self.places[:count].T
        step = _TERMS_AT_ONCE // max(len(block.degrees) for block in self.discretisation.blocks)
        for start in range(0, len(unit), step):
            rows = slice(start, start + step)
            tables = legendre(unit[rows].T, self.discretisation.degree)
            for b in np.unique(block_of):
                block = self.discretisation.blocks[b]
                vectors = block.eigenpairs[1][:, place_of[block_of == b]]
                signs = np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
                factors = [table[:, k] for table, k in zip(tables, block.degrees.T, strict=True)]
                result[rows, block_of == b] = np.prod(factors, axis=0) @ vectors * signs
        return result


def settled_eigensystem(kernel: KernelOnBox, wanted: int) -> Eigensystem:
    """It has fewer than `wanted` eigenvalues where rounding or the highest degree stops it."""
    rule = _checked_rule(kernel)
    for coarse, fine in pairwise(map(rule.project, rule.degrees)):
        solved = _compared(rule, coarse, fine, kernel.kernel.roundings(kernel.dim))
        allowed = _SETTLED[kernel.dim] * solved.values + 2 * solved.rounding
        precise = fine.degree >= rule.ample or (solved.errors <= allowed)[:_LEADING].all()
        if precise and (len(solved.values) >= wanted or solved.exhausted):
            break
    if not len(solved.values):
        raise InputError(
            f"kernel: the quadrature can't resolve even its first eigenvalue, at degree "
            f"{fine.degree}. It may have a jump, or be too narrow for this domain"
        )
    return solved


def _block_errors(coarse: Block, fine: Block, degree: int, floor: float) -> Array:
    """For each eigenvalue of the fine block. Those that the coarse one lacks are unknown."""
    (before, vectors), after = coarse.eigenpairs, fine.eigenpairs[0]
    shared = below(fine.degrees, degree)
    change = vectors.T @ (fine.matrix[np.ix_(shared, shared)] - coarse.matrix) @ vectors
    if max(before[-1], after[-1]) < -10 * (np.linalg.norm(change) + floor):
        raise _not_semidefinite(after[-1])
    # Two rules can agree on one eigenvalue by chance, but hardly on its coupling to the others.
    moved = np.linalg.norm(np.tril(change, _NEIGHBOURS), axis=1)
    errors = np.full(len(after), np.inf)
    errors[: len(before)] = _SAFETY * (abs(after[: len(before)] - before) + moved) + floor
    return errors


def _largest_missed(rule: QuadratureRule, coarse: Discretisation, fine: Discretisation) -> float:
    """An eigenfunction that both degrees miss shows in no change, but it does in Σλ and Σλ²."""
    values = np.concatenate([block.eigenpairs[0] for block in fine.blocks])
    trace = abs(fine.trace - values.sum()) + abs(fine.trace - coarse.trace)
    squares = abs(fine.squares - values @ values) + abs(fine.squares - coarse.squares)
    by_squares = np.sqrt(squares + 16 * EPS * fine.squares)
    return float(min(trace, by_squares, rule.largest_beyond(fine.degree)))


def _compared(
    rule: QuadratureRule, coarse: Discretisation, fine: Discretisation, roundings: float
) -> Eigensystem:
    rounding = EPS * (16 + roundings) * np.sqrt(fine.squares) + rule.defect
    by_block, lower, upper, places = [], [], [], []
    for b, (before, after) in enumerate(zip(coarse.blocks, fine.blocks, strict=True)):
        block_values = after.eigenpairs[0]
        errors = _block_errors(before, after, coarse.degree, rounding)
        by_block.append(block_values)
        lower.append(block_values - errors)
        upper.append(np.minimum.accumulate(block_values + errors))
        places += [(b, place) for place in range(len(block_values))]
    # Eigenvalues of different blocks may swap places within their errors; their sorted ends hold.
    values, lowest, highest = (np.sort(np.concatenate(x))[::-1] for x in (by_block, lower, upper))
    errors = np.maximum(np.maximum(values - lowest, highest - values), rounding)
    missed = max(_largest_missed(rule, coarse, fine), 0)
    count = int(np.argmin((errors <= _RESOLVED * values) & (values > missed)))
    order = np.argsort(-np.concatenate(by_block), kind="stable")[:count]
    return Eigensystem(
        values[:count],
        errors[:count],
        fine.trace,
        _SAFETY * abs(fine.trace - coarse.trace) + EPS * (16 + roundings) * fine.trace,
        rounding,
        exhausted=max(values[count], missed) <= 4 * rounding / _RESOLVED,
        discretisation=fine,
        places=np.array(places)[order],
    )


# What a few points show of a kernel: that it is a covariance, its form, and its K

_PROBES = 128
_DIAGONAL_NODES = {1: 4097, 2: 129, 3: 33}
#: A kernel within this share of a function of the lags is integrated as one.
_STATIONARY = 1e-11


def probe_points(dim: int) -> Array:
    """Points in the unit cube, then a neighbour of each, at distances of every size."""
    generator = np.random.default_rng(0)
    points, targets = generator.random((2, _PROBES, dim))
    return np.vstack(
        [points, points + np.geomspace(1e-7, 1, _PROBES)[:, None] * (targets - points)]
    )


def _not_semidefinite(eigenvalue: float) -> InputError:
    return InputError(
        f"kernel: is not positive semidefinite on this domain; an eigenvalue is {eigenvalue:.3g}"
    )


def _checked_rule(kernel: KernelOnBox) -> QuadratureRule:
    """The rule that suits the kernel, or an error if it is no covariance."""
    points = probe_points(kernel.dim)
    matrix = kernel.entries(points, points)
    scale = abs(matrix).max()
    if not 1e-70 <= scale <= 1e70:
        raise InputError(f"kernel: its values reach {scale:.3g}, outside 1e-70 to 1e70")
    noise = 100 * rounding_error(len(points), scale, scale, kernel.kernel.roundings(kernel.dim))
    if abs(matrix - matrix.T).max() > noise:
        raise InputError("kernel: is not symmetric; k(x,y) differs from k(y,x)")
    if (least := np.linalg.eigvalsh(matrix / len(points))[0]) < -noise:
        raise _not_semidefinite(least)
    _refuse_nugget(kernel, points[:_PROBES], noise)
    lags = abs(points[:, None] - points).reshape(-1, kernel.dim)
    departure = matrix - kernel.at_lags(lags).reshape(matrix.shape)
    if abs(departure).max() > _STATIONARY * scale:
        return GeneralRule(kernel)
    return LagRule(kernel, defect=float(np.sqrt(np.mean(departure**2))))


def _refuse_nugget(kernel: KernelOnBox, points: Array, noise: float) -> None:
    """A jump at x = y would count in the trace and the matrix, but not in the operator."""
    step = 4 * EPS * (1 + abs(kernel.low) / kernel.width)
    near, far = (
        np.median(kernel.diagonal(points) - np.diag(kernel.entries(points, points + size * step)))
        for size in (1, 1e4)
    )
    if near > noise and near > 0.99 * far:
        raise InputError(
            "kernel: jumps at x = y. Such a nugget is noise, which has no eigenvalues; leave it out"
        )


def diagonal_range(kernel: KernelOnBox) -> tuple[float, float]:
    """The largest k(x,x) on a grid, and that with a margin for a peak between its nodes."""
    nodes = np.linspace(0, 1, _DIAGONAL_NODES[kernel.dim])
    values = kernel.diagonal(grid([nodes] * kernel.dim)).reshape([len(nodes)] * kernel.dim)
    raised = values.copy()
    for axis in range(kernel.dim):
        bend = np.maximum(-np.diff(values, 2, axis=axis), 0)
        raised += np.take(bend, np.arange(-1, len(nodes) - 1), axis=axis, mode="clip")
    return float(values.max()), float(raised.max())
