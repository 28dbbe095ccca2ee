"""The solver follows from the structure that a kernel offers."""

from collections.abc import Callable
from typing import cast

import numpy as np

from kbpipe.base.arrays import EPS
from kbpipe.base.errors import InputError
from kbpipe.base.limits import EXACT_ROWS
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.solvers.dense import dense_eigenvalues
from kbpipe.known.solvers.factor import columns_needed
from kbpipe.known.solvers.result import Eigenvalues
from kbpipe.known.solvers.sample import HasCells, IsString, Sample
from kbpipe.known.solvers.string import string_eigenvalues


def _graded(sample: Sample, top: int) -> Eigenvalues:
    from kbpipe.known.solvers.graded import graded_eigenvalues  # SciPy is slow to import

    factor = sample.factor(columns_needed(sample.kernel, top))
    return graded_eigenvalues(sample.kernel, factor, sample.n, top)


def _cells(sample: Sample, top: int) -> Eigenvalues:
    values = np.sort(sample.cell_weights())[::-1] * cast(HasCells, sample.kernel).diagonal_bound
    roundings = 4 + 2 * len(sample.shards) if sample.weights is None else sample.n
    return Eigenvalues(values, EPS * roundings * values, "cells", "proved").resized(top)


def _dense(sample: Sample, top: int) -> Eigenvalues:
    assert sample.points is not None
    return dense_eigenvalues(sample.kernel, sample.points, sample.weights).resized(top)


def _tridiagonal(sample: Sample, top: int) -> Eigenvalues:
    assert sample.points is not None
    pinned = cast(IsString, sample.kernel).pinned
    return string_eigenvalues(sample.points, sample.weights, pinned, top)


SOLVERS: dict[str, Callable[[Sample, int], Eigenvalues]] = {
    "graded": _graded,
    "cells": _cells,
    "tridiagonal": _tridiagonal,
    "dense": _dense,
}
_FOR_STRUCTURE = {"factor": "graded", "cells": "cells", "markov": "tridiagonal", "entries": "dense"}


def chosen_solver(kernel: Kernel, solver: str) -> str:
    """The one that was asked for, or else the one for the kernel's structure."""
    natural = _FOR_STRUCTURE[kernel.structure]
    if solver not in ("auto", "dense", natural):
        choices = ", ".join(dict.fromkeys(["auto", natural, "dense"]))
        raise InputError(f"solver: this kernel takes {choices}, not {solver!r}")
    return natural if solver == "auto" else solver


def solve(sample: Sample, top: int, solver: str = "auto") -> Eigenvalues:
    """The first `top` ≤ n eigenvalues of the sample's kernel matrix."""
    chosen = chosen_solver(sample.kernel, solver)
    # Bisection costs n·top, which for a small sample is more than the whole matrix does.
    if (solver, chosen) == ("auto", "tridiagonal") and sample.n <= min(10 * top, EXACT_ROWS):
        chosen = "dense"
    return SOLVERS[chosen](sample, top)
