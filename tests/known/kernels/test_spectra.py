"""True spectra and their tails."""

import mpmath as mp
import numpy as np
import pytest
from truth import assert_relative

from kbpipe import (
    decay_spectrum,
    make_kernel,
)


@pytest.mark.parametrize("rate", [1.001, 2, 10])
@pytest.mark.parametrize("r", [0, 1, 7, 10_000, 10**12])
def test_polynomial_tail_is_hurwitz_zeta(rate, r):
    with mp.workdps(200):
        exact = float(mp.zeta(rate, r + 1))
    assert_relative(decay_spectrum("polynomial", rate).tail(r), exact, 1e-12)


@pytest.mark.parametrize("r", [0, 10, 500])
def test_steep_tail_does_not_underflow(r):
    exact = mp.log(mp.fsum(mp.mpf(j) ** -400 for j in range(r + 1, r + 400)))
    found = decay_spectrum("polynomial", 400).log_tail(np.array(r))
    assert abs(found - float(exact)) < 1e-11


def test_cut_tail_is_summed_from_the_small_end():
    spectrum = decay_spectrum("exponential", 1, terms=1000)
    exact = mp.log(mp.fsum(mp.exp(-j) for j in range(901, 1001)))
    assert_relative(spectrum.log_tail(np.array(900)), float(exact), 1e-14)
    assert spectrum.tail(1000) == spectrum.tail(5000) == 0


def test_first_rescales_and_terms_cut():
    kernel = make_kernel("legendre", values=[4, 2, 1], first=1, terms=2)
    assert kernel.true_eigenvalues(4).tolist() == [1, 0.5, 0, 0]


def test_indicator_masses_sum_to_one_unless_first_is_given():
    assert_relative(
        make_kernel("indicator", values=[3, 1]).true_eigenvalues(2), [0.75, 0.25], 1e-15
    )
    scaled = make_kernel("indicator", values=[3, 1], first=6)
    assert_relative([*scaled.true_eigenvalues(2), scaled.diagonal_bound], [6, 2, 8], 1e-15)
