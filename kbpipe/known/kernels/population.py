import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kbpipe.base.arrays import EPS, Array, quiet_log
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.limits import POPULATION_ROWS
from kbpipe.base.matrices import rounding_error
from kbpipe.config.data import PopulationOptions
from kbpipe.config.fields import validated
from kbpipe.empirical.matrix import whole_matrix
from kbpipe.empirical.sample import fit_kernel, read_rows
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Measure
from kbpipe.known.kernels.spectra import listed


@dataclass(frozen=True)
class RowNumbers(Measure):
    """Uniform on 0, 1, …, count − 1."""

    count: int

    def draw(self, generator: np.random.Generator, count: int) -> Array:
        return generator.integers(self.count, size=count).astype(float)

    def contains(self, points: Array) -> Array:
        return (points >= 0) & (points < self.count) & (points == np.round(points))

    def atoms(self) -> tuple[Array, Array]:
        return np.arange(float(self.count)), np.full(self.count, 1 / self.count)


class Population(Kernel):
    """Any data kernel, uniform on the N rows of a file. A point is a row's position, from 0.

    The true spectrum is that of the N×N matrix over N, so real data gets an exact truth.
    """

    structure = "entries"

    def __init__(self, **keys: Any) -> None:
        options = validated(PopulationOptions, keys)
        chunk, kernel = read_rows(options.path, options.request)
        count = len(chunk.rows)
        if count > POPULATION_ROWS:
            raise InputError(
                f"path: a population has at most {POPULATION_ROWS:,} rows, not {count:,}"
            )
        sample = fit_kernel(chunk, kernel, options.request)
        sample.check_diagonal()
        #: The rows as the kernel sees them.
        self.rows = sample.rows
        kernel, given = sample.kernel, sample.input_rounding
        whole = whole_matrix(kernel, self.rows, sample.center, given)
        if whole.indefinite:
            raise InputError("path: a population's distances must be Euclidean, and these are not")
        self._matrix = whole.entries
        scale = sample.diagonal.mean() if kernel.trusted else whole.scale
        arithmetic = rounding_error(count, scale, scale, kernel.roundings(self.rows.shape[1]))
        self._noise = arithmetic + whole.defect + given.norm
        self.measure = RowNumbers(count)
        self.diagonal_bound = float(np.diag(self._matrix).max())
        values, self._basis = self._eigenpairs()
        self.spectrum = listed(values)
        self._sups = (self._basis**2).max(axis=0) * (1 + 1e-9)
        self.eigenfunction_bound = float(np.sqrt(self._sups.max()))

    def _eigenpairs(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self._matrix / len(self.rows))
        real = values > self._noise
        if not real.any():
            raise InputError("the population's kernel matrix is 0")
        if not real.all():
            message = (
                f"{(~real).sum()} of the population's eigenvalues lie within their rounding error, "
                f"{self._noise:.1g}, of 0, and count as 0."
            )
            warnings.warn(message, KbpipeWarning, stacklevel=1)
        return values[real][::-1], vectors[:, real][:, ::-1] * np.sqrt(len(self.rows))

    @property
    def entry_roundings(self) -> int:
        return int(self._noise / (EPS * self.spectrum.trace)) + 1

    def basis(self, points: Array, count: int) -> Array:
        return self._basis[points.astype(int), :count]

    def gram(self, x: Array, y: Array) -> Array:
        return self._matrix[np.ix_(x.astype(int), y.astype(int))]

    def squared_sup(self, j: Array) -> Array:
        return self._sups[np.minimum(j, len(self._sups)).astype(int) - 1]

    @cached_property
    def _tail_sups(self) -> Array:
        terms = self._basis**2 * self.true_eigenvalues(len(self._sups))
        return np.append(np.cumsum(terms[:, ::-1], axis=1).max(axis=0)[::-1], 0) * (1 + 1e-9)

    def log_tail_sup(self, r: Array) -> Array:
        return quiet_log(self._tail_sups[np.minimum(r, len(self._sups))])

    def fourth_moment(self, j: Array) -> Array:
        return (self._basis[:, j - 1] ** 4).mean(axis=0) * (1 + 1e-9)
