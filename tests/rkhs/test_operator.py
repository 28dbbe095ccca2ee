"""The integral operator and its Fourier modes."""

import numpy as np
import pytest
from scipy.special import ive
from truth import assert_relative

import kbpipe
from kbpipe import make_kernel

BROWNIAN = make_kernel("brownian")


def test_the_operator_and_the_extension():
    at, grid = np.array([0.2, 0.9]), (np.arange(500) + 0.5) / 500
    for points in (None, grid):
        found = kbpipe.apply_operator(BROWNIAN, np.ones_like, at, points)
        assert_relative(found, at - at**2 / 2, 1e-4)
    extended = kbpipe.extend_eigenfunctions(BROWNIAN, grid, 2, at)
    assert_relative(extended, 2**0.5 * np.sin(np.outer(at, [0.5, 1.5]) * np.pi), 1e-4)


def test_fourier_coefficients_and_modes():
    kernel = make_kernel("periodic", length_scale=0.5)
    assert_relative(kbpipe.fourier_coefficients(kernel, 8), ive(range(8), 4), 1e-11)
    assert kbpipe.fourier_angles(kernel, np.arange(32) * np.pi / 16, 5).max() < 1e-10
    assert kbpipe.fourier_angles(kernel, kernel.sample(32), 5).min() > 0.01
    with pytest.raises(ValueError, match="not shift invariant"):
        kbpipe.fourier_coefficients(make_kernel("sine", values=[1, 0.5]), 3)
