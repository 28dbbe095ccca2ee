"""The Gaussian, periodic and sphere kernels, against special functions and exact arithmetic."""

import mpmath as mp
import numpy as np
import pytest
from scipy.special import eval_gegenbauer, gamma, iv
from truth import assert_covered, assert_relative, exact_eigenvalues

from kbpipe import (
    make_kernel,
    matrix_eigenvalues,
)


@pytest.mark.parametrize("dim", [3, 4, 7])
def test_sphere_by_bessel_functions_and_the_addition_theorem(dim):
    kernel, order = make_kernel("sphere", beta=2.5, dim=dim), dim / 2 - 1
    x, start = kernel.sample(6), 0
    for m in range(5):
        count = round((2 * m + dim - 2) * gamma(m + dim - 2) / (gamma(m + 1) * gamma(dim - 1)))
        block = kernel.basis(x, start + count)[:, start:]
        zonal = count * eval_gegenbauer(m, order, x @ x.T) / eval_gegenbauer(m, order, 1)
        np.testing.assert_allclose(block @ block.T, zonal, atol=1e-11 * count)
        value = gamma(dim / 2) * (2 / 2.5) ** order * iv(m + order, 2.5)
        assert_relative(kernel.true_eigenvalues(start + count)[start:], value, 1e-12)
        start += count


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("gaussian", lambda x, y: mp.exp(-((x - y) ** 2) / 16)),
        ("periodic", lambda x, y: mp.exp(-2 * mp.sin((x - y) / 2) ** 2)),
    ],
)
def test_fast_series_keep_relative_accuracy_far_below_rounding(name, entry):
    kernel = make_kernel(name, **({"gamma": 1 / 16} if name == "gaussian" else {}))
    points = kernel.sample(50)
    exact = exact_eigenvalues(entry, points, digits=130)
    table = matrix_eigenvalues(kernel, points)
    assert_relative(table.eigenvalue[exact > 1e-28], exact[exact > 1e-28], 1e-8)
    assert_covered(table, exact)


def test_gaussian_sups_are_attained():
    kernel = make_kernel("gaussian", gamma=0.3)
    peaks = (kernel.basis(np.linspace(0, 20, 400_001), 20) ** 2).max(axis=0)
    assert_relative(kernel.squared_sup(np.arange(1, 21)), peaks, 1e-6)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("gaussian", {"gamma": 1e4, "dim": 100}),
        ("gaussian", {"gamma": 1e-8}),
        ("periodic", {"length_scale": 1e-3}),
        ("periodic", {"length_scale": 1e3}),
        ("sphere", {"beta": 200, "dim": 100}),
        ("ornstein_uhlenbeck", {"length_scale": 1e-3}),
    ],
)
def test_extreme_parameters_keep_the_trace(name, parameters):
    kernel = make_kernel(name, **parameters)
    assert_relative(kernel.spectrum.trace, kernel.diagonal_bound, 1e-6)
    table = matrix_eigenvalues(kernel, kernel.sample(5))
    assert_relative(table.eigenvalue.sum(), kernel.diagonal_bound, 1e-9)
