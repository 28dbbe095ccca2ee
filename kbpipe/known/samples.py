"""A sample of a known-spectrum kernel: how its points are chosen, and what they are reduced to."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, cast

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import SERIES_TERMS
from kbpipe.base.plugins import blamed_on
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Measure, product


def choose_points(
    kernel: Kernel,
    scheme: str,
    n: int,
    seed: int = 0,
    replicate: int = 0,
    start: int = 0,
    end: int | None = None,
) -> tuple[Array, Array | None]:
    """Points, and their quadrature weights where those aren't all 1/n.

    Only independent points can be drawn in part, as the rows start…end.
    """
    if scheme == "iid":
        return kernel.required_measure().sample(n, seed, replicate, start, end), None
    if scheme not in ("grid", "gauss", "sobol"):
        return _points_from_file(kernel, scheme, n)
    return _designed_points(kernel.required_measure(), scheme, n, seed, replicate)


def _points_from_file(kernel: Kernel, path: str, n: int) -> tuple[Array, Array | None]:
    """The first n rows. A column named `weight` holds quadrature weights."""
    from kbpipe.readers.rows import plain_numbers  # pandas is slow to import

    names, values = plain_numbers(path)
    weighted = np.array([name.lower() == "weight" for name in names])
    if n > len(values) or (weighted.any() and n != len(values)):
        raise InputError(f"sizes: {path} has {len(values)} points, which can't serve n = {n}")
    weights = values[:, weighted.argmax()] if weighted.any() else None
    if weights is not None and (weights.min() < 0 or abs(weights.sum() - 1) > 1e-4):
        raise InputError(f"{path}: the weights must be non-negative and sum to 1")
    with blamed_on(path):
        return kernel.checked_points(values[:n, ~weighted]), weights


def _designed_points(
    measure: Measure, scheme: str, n: int, seed: int, replicate: int
) -> tuple[Array, Array | None]:
    if scheme == "gauss":
        return measure.quadrature(_per_axis(measure, n))
    if scheme == "grid":
        count = _per_axis(measure, n)
        return measure.from_unit_cube(product((np.arange(count) + 0.5) / count, measure.dim)), None
    from scipy.stats import qmc

    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(n, replicate)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")  # any n is valid for Theorem 1
        unit = qmc.Sobol(measure.dim, rng=generator).random(n)
    # The points are multiples of 2^−30; the middle of that cell keeps them off the edge.
    return measure.from_unit_cube(unit + 2.0**-31), None


def _per_axis(measure: Measure, n: int) -> int:
    count = round(n ** (1 / measure.dim))
    if count**measure.dim != n:
        raise InputError(
            f"a grid in {measure.dim} dimensions needs m^{measure.dim} points, not {n}"
        )
    return int(count)


# The eigenfunction matrix Ψ, reduced to at most as many rows as it has columns

_BLOCK_ENTRIES = 4_000_000
#: Cholesky of ΨᵀΨ squares the condition number, so it is used only above this eigenvalue.
_MOMENT_FLOOR = 1e-3
#: The series is cut where its tail is this far below the last eigenvalue wanted.
_LOG_CUT = np.log(1e-48)


class Factor(NamedTuple):
    """Any B with BᵀB = ΨᵀΨ gives the same eigenvalues and the same terms of Theorem 1.

    So blocks and shards are reduced one by one and then stacked, and memory doesn't grow with n.
    """

    rows: Array
    #: Bounds the trace of the terms that were left out.
    dropped: float
    #: How much the way to `rows` may have magnified the basis's rounding.
    magnification: float = 1.0


def columns_needed(kernel: Kernel, top: int) -> int:
    """How many terms decide the first `top` eigenvalues to working precision."""
    spectrum = kernel.spectrum
    available = spectrum.terms or int(min(SERIES_TERMS, spectrum.known))
    r = np.arange(1, available + 1)
    # Below e^−800 a term can't show in a double, however many are asked for.
    floor = max(spectrum.log_values(np.array(min(top, available))) + _LOG_CUT, -800.0)
    negligible = np.flatnonzero(spectrum.log_tail(r) <= floor)
    return int(r[negligible[0]]) if negligible.size else available


def _reduce_basis(kernel: Kernel, points: Array, weights: Array, count: int) -> Factor:
    """Ψ for the first `count` terms, with row a weighted by √weights[a]."""
    dropped = 0.0
    if count != kernel.spectrum.terms:
        tail = kernel.tail_diagonal(points, count)
        if tail is None:
            count = kernel.spectrum.terms or 0
        else:
            dropped = float(weights @ tail)
    if len(points) >= 6 * count > 200:
        moments = kernel.basis_moments(points, weights, count)
        smallest = 0 if moments is None else np.linalg.eigvalsh(moments)[0] / weights.sum()
        if moments is not None and smallest > _MOMENT_FLOOR:
            return Factor(np.linalg.cholesky(moments).T, dropped, max(smallest**-0.5, 1.0))
    step = max(_BLOCK_ENTRIES // count, 2 * count)
    blocks = (slice(start, start + step) for start in range(0, len(points), step))
    pieces = (kernel.basis(points[b], count) * np.sqrt(weights[b])[:, None] for b in blocks)
    return merge(Factor(piece, 0.0) for piece in pieces)._replace(dropped=dropped)


def merge(factors: Iterable[Factor]) -> Factor:
    """The factor of all the points of several factors."""
    rows, dropped, magnification = None, 0.0, 1.0
    for factor in factors:
        rows = factor.rows if rows is None else np.vstack([rows, factor.rows])
        if len(rows) > rows.shape[1]:
            rows = np.asarray(np.linalg.qr(rows, mode="r"))
        dropped += factor.dropped
        magnification = max(magnification, factor.magnification)
    assert rows is not None
    return Factor(rows, dropped, magnification)


class _HasCells(Protocol):
    diagonal_bound: float

    def cell_weights(self, points: Array, weights: Array | None) -> Array: ...


@dataclass(frozen=True)
class Sample:
    """Either points, with quadrature weights or none, or what their shards were reduced to."""

    kernel: Kernel
    n: int
    points: Array | None = None
    weights: Array | None = None
    shards: Sequence[Factor] = ()

    def weighted_points(self) -> tuple[Array, Array]:
        assert self.points is not None
        if self.weights is None:
            return self.points, np.full(len(self.points), 1 / self.n)
        return self.points, self.weights

    def factor(self, count: int) -> Factor:
        if self.points is None:
            return merge(self.shards)
        return _reduce_basis(self.kernel, *self.weighted_points(), count)

    def cell_eigenvalues(self) -> Array:
        """Those of a kernel with cells, in the cells' order."""
        return self._cell_weights() * cast(_HasCells, self.kernel).diagonal_bound

    def _cell_weights(self) -> Array:
        if self.points is None:
            return np.sum([shard.rows[0] for shard in self.shards], axis=0)
        shares = cast(_HasCells, self.kernel).cell_weights(self.points, self.weights)
        return shares if self.weights is not None else shares * (len(self.points) / self.n)

    def reduced(self, count: int) -> Factor:
        """This sample as one shard of n points; for cells, a single row of their weights."""
        if self.kernel.structure == "cells":
            return Factor(self._cell_weights()[None, :], 0.0)
        return self.factor(count)
