"""The Sobolev spaces and their kernels."""

import itertools
from functools import partial

import numpy as np
import pytest
from truth import assert_relative

import kbpipe


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("x", [0.01, 0.4, 1.0])
def test_the_kernels_reproduce(order, x):
    k_x = partial(kbpipe.sobolev_kernel, x, order=order)
    found = kbpipe.sobolev_product(lambda z: 1 - np.cos(5 * z), k_x, order, [x])
    assert_relative(found, 1 - np.cos(5 * x), 1e-7)
    assert_relative(kbpipe.sobolev_product(k_x, k_x, order, [x]), k_x(x), 1e-9)


def test_a_kink_that_was_not_named_is_refused():
    with pytest.raises(ValueError, match="not smooth"):
        kbpipe.sobolev_product(np.sin, partial(kbpipe.sobolev_kernel, 0.3))


def test_greens_functions_converge_at_second_order():
    errors = []
    for cells in (20, 40):
        z, solved = kbpipe.greens_function(2, cells)
        errors.append(abs(solved - kbpipe.sobolev_kernel(z[:, None], z, 2)).max())
    assert 3.9 < errors[0] / errors[1] < 4.1
    z, solved = kbpipe.greens_function(1, 30)
    assert_relative(solved, np.minimum.outer(z, z), 1e-11)


def test_lattice_sums_against_brute_force_and_a_closed_form():
    squares = (np.array(list(itertools.product(range(-5, 6), repeat=3))) ** 2).sum(axis=1)
    expected = ((1.0 + squares[squares <= 25]) ** -2).sum()
    assert_relative(kbpipe.sobolev_diagonal(2, 3, [5]), expected, 1e-13)
    assert_relative(kbpipe.sobolev_diagonal(1, 1, [500]), np.pi / np.tanh(np.pi) - 2 / 500.5, 1e-7)
