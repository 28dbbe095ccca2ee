"""From a kernel's description in the config to the kernel. A user's own is checked first."""

from importlib import import_module
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, NotApplicable
from kbpipe.base.limits import TERMS
from kbpipe.base.plugins import blamed_on, load_file, sole_subclass
from kbpipe.known.kernels import markov, series, smooth
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Measure
from kbpipe.known.kernels.spectra import TrueSpectrum

_SLACK = 1 + 1e-9
_INFINITE_SERIES_TERMS = 64
_PROBES = 2048
_MONTE_CARLO_POINTS = 40_000


def load_kernel(spec: dict[str, Any]) -> Kernel:
    parameters = dict(spec)
    name = parameters.pop("name")
    if not name.endswith(".py"):
        return _built_in(name)(**parameters)
    with blamed_on(name):
        kernel: Kernel = sole_subclass(load_file(name), Kernel)(**parameters)
        check_kernel(kernel)
    return kernel


def _built_in(name: str) -> type[Kernel]:
    """A kernel that wraps a data kernel has a module of its own, which is slow to import."""
    classes, camel_case = vars(series) | vars(markov) | vars(smooth), name.title().replace("_", "")
    return classes.get(camel_case) or getattr(import_module(f"{__package__}.{name}"), camel_case)


def check_kernel(kernel: Kernel) -> None:
    """Raise an InputError that says which promise the kernel breaks. Passing is no proof."""
    if not isinstance(getattr(kernel, "spectrum", None), TrueSpectrum):
        raise InputError("set `spectrum`, with kbpipe.decay_spectrum")
    if not isinstance(kernel.measure, Measure):
        raise InputError("set `measure`, such as kbpipe.Uniform(0, 1)")
    count = kernel.spectrum.terms or _INFINITE_SERIES_TERMS
    if count > TERMS:
        raise InputError(f"{count:,} terms are past the limit of {TERMS:,}")
    points = _probes(kernel.measure)
    basis = np.asarray(kernel.basis(points, count))
    if basis.shape != (len(points), count) or not np.isfinite(basis).all():
        raise InputError(f"basis(points, {count}) must give finite values, shaped (n, {count})")
    _check_orthonormal(kernel, kernel.measure, count)
    kernel.basis_at_atoms(count)  # it checks a finite measure exactly
    _check_stated_bounds(kernel, points, basis)
    _check_mercer_sum(kernel, points[:200], basis[:200])


def _probes(measure: Measure) -> Array:
    """Random points, then a grid out to the edges, where eigenfunctions often peak."""
    points = measure.sample(_PROBES, seed=0)
    if measure.dim > 1:
        return points
    try:
        edge_to_edge = np.linspace(1e-15, 1 - 1e-15, _PROBES + 1)
        return np.append(points, measure.from_unit_cube(edge_to_edge[:, None]))
    except NotApplicable:
        return points


def _rule(measure: Measure, count: int, refinement: int) -> tuple[Array, Array, bool]:
    """Nodes and weights, and whether they are random."""
    per_axis = refinement * max(2 * count, 256) if measure.dim == 1 else refinement * 24
    if per_axis**measure.dim <= 40_000:
        try:
            return (*measure.quadrature(per_axis), False)
        except NotApplicable:
            pass
    points = measure.sample(_MONTE_CARLO_POINTS, seed=refinement)
    return points, np.full(len(points), 1 / len(points)), True


def _check_orthonormal(kernel: Kernel, measure: Measure, count: int) -> None:
    # A basis with kinks or jumps is integrated only roughly; two rules show how roughly.
    products = []
    for refinement in (1, 2):
        points, weights, random = _rule(measure, count, refinement)
        basis = kernel.basis(points, count)
        products.append(basis.T * weights @ basis)
    fourth = weights @ basis**4
    tolerance = 1e-8 + 4 * abs(products[0] - products[1]).max()
    if random:
        tolerance = 1e-8 + 7 * np.sqrt(np.sqrt(np.outer(fourth, fourth)) / len(points))
    excess = abs(products[1] - np.eye(count)) - tolerance
    if excess.max() > 0:
        j, k = np.unravel_index(np.argmax(excess > 0), excess.shape)
        raise InputError(
            f"the basis is not orthonormal under {measure}: the mean of ψ_{j + 1}·ψ_{k + 1} is "
            f"{products[1][j, k]:.6g}, and should be {int(j == k)}"
        )
    stated = kernel.fourth_moment(np.arange(1, count + 1))
    if stated is not None:
        _refute("fourth_moment", "E ψ_j⁴", fourth, stated * (1.1 if random else 1 + 1e-3))


def _refute(name: str, quantity: str, observed: Array, stated: Array | float) -> None:
    observed, stated = np.broadcast_arrays(np.atleast_1d(observed), stated)
    broken = np.flatnonzero(~(observed <= stated * _SLACK))
    if broken.size:
        j = broken[0]
        where = f" at j = {j + 1}" if len(observed) > 1 else ""
        raise InputError(
            f"{name} is false: {quantity} reaches {observed[j]:.6g}{where}, "
            f"above the stated {stated[j]:.6g}"
        )


def _check_stated_bounds(kernel: Kernel, points: Array, basis: Array) -> None:
    j, squares = np.arange(1, basis.shape[1] + 1), basis**2
    if kernel.eigenfunction_bound is not None:
        _refute("eigenfunction_bound", "|ψ_j|", abs(basis).max(axis=0), kernel.eigenfunction_bound)
    if (sups := kernel.squared_sup(j)) is not None:
        _refute("squared_sup", "ψ_j²", squares.max(axis=0), sups)
    if (sums := kernel.squared_sum_sup(j)) is not None:
        _refute("squared_sum_sup", "the sum of ψ²", squares.cumsum(axis=1).max(axis=0), sums)
    if kernel.diagonal_bound is not None:
        blocks = np.array_split(points, len(points) // 128)
        diagonal = np.concatenate([np.diag(kernel.gram(block, block)) for block in blocks])
        _refute("diagonal_bound", "k(x,x)", diagonal.max(), kernel.diagonal_bound)


def _check_mercer_sum(kernel: Kernel, points: Array, basis: Array) -> None:
    """What the closed form has beyond the first terms must be the kernel of the tail."""
    count, gram = basis.shape[1], kernel.gram(points, points)
    rest = (gram - basis * kernel.true_eigenvalues(count) @ basis.T) / len(points)
    slack = 1e-9 * np.trace(gram) / len(points)
    # Without a bound on the tail's diagonal, Markov's inequality gives a rough one.
    tail = kernel.tail_diagonal(points, count)
    allowed = 100 * kernel.spectrum.tail(count) if tail is None else tail.mean()
    if np.linalg.eigvalsh(rest)[0] < -slack or np.trace(rest) > allowed + slack:
        raise InputError("gram(x, y) is not the Mercer sum of the stated spectrum and basis")
