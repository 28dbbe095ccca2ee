"""The contract of a kernel whose true spectrum is known."""

from typing import Any

import numpy as np

from kbpipe.base.arrays import Array, quiet_log
from kbpipe.base.errors import InputError, NotApplicable
from kbpipe.known.kernels.measures import Measure
from kbpipe.known.kernels.spectra import TrueSpectrum


class Kernel:
    """A kernel whose true spectrum is known: k(x,y) = Σ λ_j ψ_j(x) ψ_j(y).

    The λ_j are its eigenvalues, and the eigenfunctions ψ_j are orthonormal under `measure`.
    `make_kernel` gives the built-in ones. For your own, a subclass sets `spectrum` and `measure`,
    and defines `basis`. Everything else is optional, and lets more bounds apply or a better solver
    run. See docs/known-spectra.md.

    Attributes
    ----------
    spectrum
        The λ_j, from `decay_spectrum`.
    measure
        The distribution of the points. None for a kernel that has bounds only.
    diagonal_bound
        A number K with k(x,x) ≤ K for every x, or None.
    eigenfunction_bound
        A number M with |ψ_j(x)| ≤ M for every j and x, or None.
    caveat
        What is only estimated about this kernel, in words. Empty where all is exact.

    Examples
    --------
    >>> import kbpipe
    >>> class Cosines(kbpipe.Kernel):
    ...     spectrum = kbpipe.decay_spectrum(values=[0.5, 0.25])
    ...     measure = kbpipe.Uniform(0, np.pi)
    ...
    ...     def basis(self, points, count):
    ...         return np.sqrt(2) * np.cos(np.outer(points, np.arange(1, count + 1)))
    >>> x = np.array([0, np.pi])
    >>> Cosines().gram(x, x).round(6).tolist()
    [[1.5, -0.5], [-0.5, 1.5]]
    """

    spectrum: TrueSpectrum
    measure: Measure | None = None
    diagonal_bound: float | None = None
    eigenfunction_bound: float | None = None
    caveat: str = ""
    #: Whether the ψ_j are known to have no narrow feature that a quadrature could step over.
    has_smooth_basis = False

    @property
    def structure(self) -> str:
        """What a solver can use: "factor", "cells", "markov", or only the "entries"."""
        return "entries" if self.spectrum.terms is None else "factor"

    @property
    def has_bounded_basis(self) -> bool:
        """Whether each ψ_j is known to be bounded, with or without a number M."""
        return self.eigenfunction_bound is not None

    @property
    def entry_roundings(self) -> int:
        """How many units of rounding `gram` may lose, relative to the diagonal."""
        return int(self.basis_roundings(np.array(self.spectrum.terms or 0)))

    def basis_roundings(self, j: Array) -> Array:
        """How many units of rounding ψ_j may lose, through a recurrence or a phase."""
        return 2.0 * j

    def basis(self, points: Array, count: int) -> Array:
        """Evaluate the eigenfunctions. A subclass defines this.

        Parameters
        ----------
        points
            n points, with shape (n,) or (n, dim).
        count
            How many eigenfunctions.

        Returns
        -------
        ndarray
            ψ_1 … ψ_count at the points, with shape (n, count).
        """
        raise NotApplicable("this kernel has no eigenfunctions to evaluate")

    def gram(self, x: Array, y: Array) -> Array:
        """Evaluate the kernel. An infinite series overrides this with its closed form.

        Parameters
        ----------
        x, y
            Two arrays of points.

        Returns
        -------
        ndarray
            k(x_a, y_b) with shape (len(x), len(y)), not divided by the number of points.
        """
        if self.spectrum.terms is None:
            raise NotApplicable("an infinite series needs its closed form, as the method `gram`")
        roots = np.sqrt(self.true_eigenvalues(self.spectrum.terms))
        left = self.basis(x, len(roots)) * roots
        return left @ (left if y is x else self.basis(y, len(roots)) * roots).T

    def squared_sup(self, j: Array) -> Array | None:
        """Bound each eigenfunction by itself. Override this to tighten the bound `relative`.

        Parameters
        ----------
        j
            Indices, from 1.

        Returns
        -------
        ndarray or None
            m_j ≥ sup ψ_j² for each j; by default the square of `eigenfunction_bound`, if set.
        """
        if self.eigenfunction_bound is None:
            return None
        return np.full(np.shape(j), self.eigenfunction_bound**2)

    def squared_sum_sup(self, i: Array) -> Array | None:
        """S_i ≥ sup Σ_{j≤i} ψ_j², where that is less than the sum of the m_j."""
        return None

    def fourth_moment(self, j: Array) -> Array | None:
        """Bound the eigenfunctions' fourth moments. Override this to let `variance` apply.

        Parameters
        ----------
        j
            Indices, from 1.

        Returns
        -------
        ndarray or None
            κ_j ≥ E ψ_j⁴ for each j, or None where it is unknown.
        """
        return None

    def tail_diagonal(self, points: Array, r: int) -> Array | None:
        """An upper bound on Σ_{j>r} λ_j ψ_j(x)² at each point, which lets a solver cut there."""
        if self.eigenfunction_bound is None:
            return None
        return np.full(len(points), self.eigenfunction_bound**2 * self.spectrum.tail(r))

    def log_tail_sup(self, r: Array) -> Array:
        """The logarithm of an upper bound on Σ_{j>r} λ_j ψ_j(x)² for all x. It may be infinite."""
        spectrum = self.spectrum.above
        logs = np.full(np.shape(r), np.log(self.diagonal_bound or np.inf))
        j = np.arange(1, (spectrum.terms or 0) + 1)
        if len(j) and (sups := self.squared_sup(j)) is not None:
            terms = np.append(spectrum.log_values(j) + quiet_log(sups), -np.inf)
            return np.minimum(
                logs, np.logaddexp.accumulate(terms[::-1])[::-1][np.minimum(r, len(j))]
            )
        if self.eigenfunction_bound is not None:
            return np.minimum(logs, 2 * np.log(self.eigenfunction_bound) + spectrum.log_tail(r))
        return logs

    def basis_at_atoms(self, count: int) -> tuple[Array, Array] | None:
        """Where ψ takes finitely many values: ψ_1 … ψ_count at each, and its probability."""
        if (atoms := self.required_measure().atoms()) is None:
            return None
        points, chances = map(np.asarray, atoms)
        if not (chances.min() >= 0 and abs(chances.sum() - 1) <= 1e-9):
            raise InputError("atoms: the probabilities must be at least 0, and sum to 1")
        basis = np.asarray(self.basis(points, count))
        if not abs(basis.T * chances @ basis - np.eye(count)).max() <= 1e-8:
            raise InputError("atoms: the basis is not orthonormal under these probabilities")
        return basis, chances

    def basis_moments(self, points: Array, weights: Array, count: int) -> Array | None:
        """ΨᵀΨ, where the basis has a faster way to it than the product."""
        return None

    def true_eigenvalues(self, count: int) -> Array:
        """The eigenvalues that those of the kernel matrix estimate.

        Parameters
        ----------
        count
            How many.

        Returns
        -------
        ndarray
            λ_1 … λ_count, with zeros past the last term.
        """
        self._check_count(count)
        return self.spectrum.values(np.arange(1, count + 1))

    def true_errors(self, count: int) -> Array:
        """How far `true_eigenvalues` may be from the exact ones, where they come from quadrature.

        Parameters
        ----------
        count
            How many.

        Returns
        -------
        ndarray
            An estimate of each absolute error; zeros for a spectrum in closed form.
        """
        self._check_count(count)
        return self.spectrum.errors(np.arange(1, count + 1))

    def _check_count(self, count: int) -> None:
        if not 0 <= count <= (known := self.spectrum.known):
            cause = f": {self.spectrum.reach}" if self.spectrum.estimated and count > 0 else ""
            raise InputError(f"count: must be from 0 to {known:.0f}, not {count}{cause}")

    def sample(self, n: int, seed: int = 0, replicate: int = 0) -> Array:
        """Draw independent points from `measure`: the same ones that the workflow draws.

        Parameters
        ----------
        n
            How many.
        seed
            The config's `seed`.
        replicate
            Which of that seed's independent samples, from 0.

        Returns
        -------
        ndarray
            The points, with shape (n,) or (n, dim).
        """
        for name, value, least in (("n", n, 1), ("seed", seed, 0), ("replicate", replicate, 0)):
            if not isinstance(value, int | np.integer) or value < least:
                raise InputError(f"{name}: must be a whole number from {least}, not {value!r}")
        return self.required_measure().sample(int(n), int(seed), int(replicate))

    def required_measure(self) -> Measure:
        if self.measure is None:
            raise NotApplicable("an abstract kernel has bounds only, and no points")
        return self.measure

    def checked_points(self, points: Any) -> Array:
        """The points as an array of this kernel's shape, or an error that says why not."""
        measure = self.required_measure()
        array = np.asarray(points, dtype=float)
        if measure.dim == 1 and array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        shape = () if measure.dim == 1 else (measure.dim,)
        if array.ndim == 0 or array.shape[1:] != shape or not len(array):
            raise InputError(f"points: expected rows of {measure.dim} number(s), not {array.shape}")
        outside = np.flatnonzero(~measure.contains(array))
        if outside.size:
            row = outside[0]
            raise InputError(f"points: row {row + 1}, {array[row]}, lies outside {measure}")
        return array

    def default_top(self, n: int) -> int:
        """All eigenvalues that can be nonzero, at most 1,000."""
        return int(min(n, self.spectrum.terms or n, self.spectrum.known, 1000))


def known_only(kernel: object) -> None:
    """Refuses a kernel for rows of data, such as a `Spectrum`'s, and a bare name."""
    if not isinstance(kernel, Kernel):
        raise InputError(
            "kernel: this needs a kernel whose true spectrum is known, from make_kernel, not "
            f"{kernel!r:.80}. For rows of your own, use estimate_spectrum"
        )
