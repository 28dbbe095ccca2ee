import warnings
from functools import cached_property
from typing import Any

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.empirical.kernels.build import build_kernel
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Box, Uniform
from kbpipe.known.kernels.spectra import EstimatedSpectrum
from kbpipe.known.quadrature.refine import (
    Eigensystem,
    diagonal_range,
    probe_points,
    settled_eigensystem,
)
from kbpipe.known.quadrature.rules import KernelOnBox, grid

#: By dimension: the steps along each axis of the grid on which a tail's peak is looked for.
_PEAK_STEPS = {1: 1024, 2: 48, 3: 14}


class Covariance(Kernel):
    """Any data kernel, uniform on an interval or a box: the Karhunen–Loève problem.

    The spectrum is estimated by quadrature when it is first needed, so drawing points costs none.
    """

    structure = "entries"
    has_bounded_basis = True

    def __init__(
        self,
        kernel: dict[str, Any],
        low: list[float],
        high: list[float],
        resolve: int | None = None,
        diagonal_bound: float | None = None,
    ) -> None:
        dim = len(low)
        self.measure = Uniform(low[0], high[0]) if dim == 1 else Box(tuple(low), tuple(high), dim)
        self._wanted = resolve or (50 if dim == 1 else 20)
        notes: list[str] = []
        given = KernelOnBox(build_kernel(kernel, notes), np.array(low), np.subtract(high, low))
        if given.kernel.width_from_data:
            raise InputError("kernel: a median width needs rows, and a box has none; give a number")
        rows, names = given.placed(probe_points(dim)), [str(axis + 1) for axis in range(dim)]
        self._on_box = given._replace(kernel=given.kernel.bound_to(rows, names))
        for note in notes:
            warnings.warn(note, KbpipeWarning, stacklevel=1)
        self.caveat = "The true eigenvalues and their errors are estimates, from quadrature."
        self.diagonal_bound = self._diagonal_bound(diagonal_bound)

    def _diagonal_bound(self, stated: float | None) -> float:
        known = self._on_box.kernel.diagonal_bound
        if stated is None and known is not None:
            return known
        seen, raised = diagonal_range(self._on_box)
        slack = 1 + EPS * (4 + self.entry_roundings)
        if stated is None:
            self.caveat += " So is K, from k(x,x) on a grid; give diagonal_bound if you know it."
            return raised * slack
        if seen > stated * slack:
            raise InputError(f"diagonal_bound: is {stated:g}, but k(x,x) reaches {seen:.6g}")
        return min(stated, known or stated)

    @cached_property
    def _eigensystem(self) -> Eigensystem:
        return settled_eigensystem(self._on_box, self._wanted)

    @cached_property
    def spectrum(self) -> EstimatedSpectrum:  # type: ignore[override]
        solved = self._eigensystem
        count = len(solved.values)
        if solved.exhausted:
            cause = (
                f"the later ones are 0, or too close to the rounding error, {solved.rounding:.1g}"
            )
        elif count < self._wanted:
            cause = "the later ones had not settled at its highest degree"
        else:
            cause = "raise the kernel's `resolve` for more"
        reach = f"the quadrature resolves {count} eigenvalue{'s' * (count > 1)}; {cause}"
        if count < self._wanted and not solved.exhausted:
            warnings.warn(reach, KbpipeWarning, stacklevel=1)
        return EstimatedSpectrum(
            solved.values, solved.errors, solved.trace, solved.trace_error, reach
        )

    @property
    def entry_roundings(self) -> int:
        return int(self._on_box.kernel.roundings(self._on_box.dim)) + 1

    def _rows(self, points: Array) -> Array:
        return np.asarray(points, dtype=float).reshape(len(points), self._on_box.dim)

    def gram(self, x: Array, y: Array) -> Array:
        return self._on_box.kernel.entries(self._rows(x), self._rows(y))

    def basis(self, points: Array, count: int) -> Array:
        self._check_count(count)
        # Outside the box a polynomial says nothing of the eigenfunction.
        rows = self._rows(self.checked_points(points))
        return self._eigensystem.eigenfunctions(
            (rows - self._on_box.low) / self._on_box.width, count
        )

    @cached_property
    def _tail_sups(self) -> Array:
        """The largest k(x,x) − Σ_{j≤r} λ_j ψ_j(x)² on a grid, plus its gain over half the grid."""
        dim, j = self._on_box.dim, np.arange(1, int(self.spectrum.known) + 1)
        # Tails peak at the edges, where these nodes crowd.
        axis = np.sin(np.linspace(0, np.pi / 2, _PEAK_STEPS[dim] + 1)) ** 2
        unit = grid([axis] * dim)
        terms = self._eigensystem.eigenfunctions(unit, len(j)) ** 2 * self.spectrum.below.values(j)
        diagonal = self._on_box.diagonal(unit)[:, None]
        tails = diagonal - np.cumsum(np.column_stack([np.zeros(len(unit)), terms]), axis=1)
        halved = tails.reshape(*[len(axis)] * dim, -1)[(slice(None, None, 2),) * dim]
        fine, coarse = tails.max(axis=0), halved.reshape(-1, len(j) + 1).max(axis=0)
        return 2 * fine - coarse + EPS * (len(j) + self.entry_roundings) * diagonal.max()

    def log_tail_sup(self, r: Array) -> Array:
        sups = self._tail_sups[np.minimum(r, len(self._tail_sups) - 1)]
        # No supremum is below the mean.
        return np.log(np.maximum(sups, self.spectrum.above.tail(r)))
