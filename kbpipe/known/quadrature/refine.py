"""Raise the degree until the eigenvalues settle, and keep those that have."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.known.quadrature.galerkin import (
    Discretisation,
    GalerkinBlock,
    KernelOnBox,
    QuadratureRule,
    below,
    legendre,
)
from kbpipe.known.quadrature.probes import checked_rule, not_semidefinite

#: An eigenvalue is resolved if its error is at most this share of it.
RESOLVED = 1e-4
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
    homes: Array

    def eigenfunctions(self, unit: Array, count: int) -> Array:
        """At points of the unit cube. The largest coefficient of each is positive."""
        result = np.empty((len(unit), count))
        owners, places = self.homes[:count].T
        step = _TERMS_AT_ONCE // max(len(block.degrees) for block in self.discretisation.blocks)
        for start in range(0, len(unit), step):
            rows = slice(start, start + step)
            tables = legendre(unit[rows].T, self.discretisation.degree)
            for owner in np.unique(owners):
                block = self.discretisation.blocks[owner]
                vectors = block.eigenpairs[1][:, places[owners == owner]]
                signs = np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
                factors = [table[:, k] for table, k in zip(tables, block.degrees.T, strict=True)]
                result[rows, owners == owner] = np.prod(factors, axis=0) @ vectors * signs
        return result


def settled_eigensystem(kernel: KernelOnBox, wanted: int) -> Eigensystem:
    """It has fewer than `wanted` eigenvalues where rounding or the highest degree stops it."""
    rule = checked_rule(kernel)
    for coarse, fine in pairwise(map(rule.project, rule.degrees)):
        found = _compared(rule, coarse, fine, kernel.kernel.roundings(kernel.dim))
        allowed = _SETTLED[kernel.dim] * found.values + 2 * found.rounding
        precise = fine.degree >= rule.ample or (found.errors <= allowed)[:_LEADING].all()
        if precise and (len(found.values) >= wanted or found.exhausted):
            break
    if not len(found.values):
        raise InputError(
            f"kernel: the quadrature can't resolve even its first eigenvalue, at degree "
            f"{fine.degree}. It may have a jump, or be too narrow for this domain"
        )
    return found


def _block_errors(coarse: GalerkinBlock, fine: GalerkinBlock, degree: int, floor: float) -> Array:
    """For each eigenvalue of the fine block. Those that the coarse one lacks are unknown."""
    (before, vectors), after = coarse.eigenpairs, fine.eigenpairs[0]
    shared = below(fine.degrees, degree)
    change = vectors.T @ (fine.matrix[np.ix_(shared, shared)] - coarse.matrix) @ vectors
    if max(before[-1], after[-1]) < -10 * (np.linalg.norm(change) + floor):
        raise not_semidefinite(after[-1])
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
    each, lower, upper, homes = [], [], [], []
    for owner, (before, after) in enumerate(zip(coarse.blocks, fine.blocks, strict=True)):
        own, errors = after.eigenpairs[0], _block_errors(before, after, coarse.degree, rounding)
        each.append(own)
        lower.append(own - errors)
        upper.append(np.minimum.accumulate(own + errors))
        homes += [(owner, place) for place in range(len(own))]
    # Eigenvalues of different blocks may swap places within their errors; their sorted ends hold.
    values, lowest, highest = (np.sort(np.concatenate(x))[::-1] for x in (each, lower, upper))
    errors = np.maximum(np.maximum(values - lowest, highest - values), rounding)
    missed = max(_largest_missed(rule, coarse, fine), 0)
    count = int(np.argmin((errors <= RESOLVED * values) & (values > missed)))
    order = np.argsort(-np.concatenate(each), kind="stable")[:count]
    return Eigensystem(
        values[:count],
        errors[:count],
        fine.trace,
        _SAFETY * abs(fine.trace - coarse.trace) + EPS * (16 + roundings) * fine.trace,
        rounding,
        exhausted=max(values[count], missed) <= 4 * rounding / RESOLVED,
        discretisation=fine,
        homes=np.array(homes)[order],
    )
