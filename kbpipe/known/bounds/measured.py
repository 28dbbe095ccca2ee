"""The terms of Theorem 1, measured on a sample: C = ‖Ψ_rᵀΨ_r − I‖, E = λ_r + ‖K_n − K_n^[r]‖."""

import numpy as np

from kbpipe.base.arrays import EPS, Array, quiet_exp, quiet_log
from kbpipe.base.limits import EXACT_ROWS, SERIES_TERMS
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.samples import Sample, columns_needed
from kbpipe.known.solvers import weighted_matrix


def largest_measured_r(kernel: Kernel, n: int) -> int:
    """0 where the tail's norm would need a large dense matrix."""
    if kernel.structure not in ("cells", "factor") and n > EXACT_ROWS:
        return 0
    return int(min(n, kernel.spectrum.terms or min(SERIES_TERMS, kernel.spectrum.known)))


def measured_terms(sample: Sample, r: Array) -> tuple[Array, Array]:
    """C and E at increasing truncation points, none past n or the last term."""
    by_structure = {"cells": _from_cells, "factor": _from_factor}
    relative, tail_norms = by_structure.get(sample.kernel.structure, _from_entries)(sample, r)
    spectrum = sample.kernel.spectrum
    # The theorem holds around estimated eigenvalues as they stand; their error extends it.
    error = sample.kernel.true_errors(int(spectrum.known)).max() if spectrum.estimated else 0.0
    return relative, spectrum.values(r) + tail_norms + error


def _from_cells(sample: Sample, r: Array) -> tuple[Array, Array]:
    observed = sample.cell_eigenvalues()
    log_values = sample.kernel.spectrum.log_values(np.arange(1, len(observed) + 1))
    ratios = quiet_exp(quiet_log(observed) - log_values)
    largest_after = np.maximum.accumulate(np.append(observed, 0)[::-1])[::-1]
    return np.maximum.accumulate(abs(ratios - 1))[r - 1], largest_after[r]


def _non_orthogonality(basis: Array, r: Array) -> Array:
    leading = basis[:, : r[-1]]
    defect = leading.T @ leading - np.eye(r[-1])
    return np.array([abs(np.linalg.eigvalsh(defect[:k, :k])).max() for k in r])


def _from_factor(sample: Sample, r: Array) -> tuple[Array, Array]:
    factor = sample.factor(max(columns_needed(sample.kernel, int(r[-1])), int(r[-1])))
    scaled = factor.rows * np.sqrt(sample.kernel.true_eigenvalues(factor.rows.shape[1]))
    # The tail matrix is built up from its small end, so it keeps its relative accuracy.
    tail = np.zeros((len(scaled), len(scaled)))
    norms, end = [], scaled.shape[1]
    for k in r[::-1]:
        tail += scaled[:, k:end] @ scaled[:, k:end].T
        norms.append(np.linalg.eigvalsh(tail)[-1] + factor.dropped)
        end = k
    return _non_orthogonality(factor.rows, r), np.array(norms[::-1])


def _from_entries(sample: Sample, r: Array) -> tuple[Array, Array]:
    points, weights = sample.weighted_points()
    tail = weighted_matrix(sample.kernel, points, sample.weights)
    cancellation = EPS * (32 + sample.n) * np.trace(tail)
    basis = sample.kernel.basis(points, int(r[-1])) * np.sqrt(weights)[:, None]
    scaled = basis * np.sqrt(sample.kernel.true_eigenvalues(int(r[-1])))
    norms = []
    for start, k in zip(np.append(0, r[:-1]), r, strict=True):
        tail -= scaled[:, start:k] @ scaled[:, start:k].T
        norms.append(abs(np.linalg.eigvalsh(tail)).max() + cancellation)
    return _non_orthogonality(basis, r), np.array(norms)
