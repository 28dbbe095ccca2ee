import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import ive
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from truth import assert_relative

import kbpipe
from kbpipe import estimate_spectrum, make_kernel

BROWNIAN = make_kernel("brownian")
GENERATOR = np.random.default_rng(0)
ROWS = GENERATOR.standard_normal((60, 3))
TARGET = np.sin(ROWS[:, 0]) + 0.1 * GENERATOR.standard_normal(60) + 2
FRAME = pd.DataFrame(ROWS, columns=list("abc")).assign(y=TARGET)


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


def test_the_free_minimiser_finds_scikit_learns_solutions():
    features = kbpipe.feature_map(BROWNIAN, np.linspace(0.1, 1, 10), 60)
    labels = np.resize([1.0, 1.0, -1.0], 10)
    peers = {
        "squared": Ridge(alpha=10 * 0.01, fit_intercept=False),
        "logistic": LogisticRegression(C=1 / (2 * 10 * 0.01), fit_intercept=False, tol=1e-12),
    }
    for loss, peer in peers.items():
        found = kbpipe.free_minimiser(features, labels, 0.01, loss)
        expected = peer.fit(features, labels).coef_.ravel()
        assert np.linalg.norm(found.weights - expected) < 1e-6 * np.linalg.norm(expected)
        assert found.outside[0] > 0.5 and found.outside[-1] < 1e-6


def test_dual_primal_and_filtered_fits_agree():
    expected = Ridge(alpha=60 * 0.1, fit_intercept=False).fit(ROWS, TARGET)
    gram = ROWS @ ROWS.T
    assert_relative(kbpipe.ridge_in_features(ROWS, TARGET, 0.1), expected.coef_, 1e-10)
    assert_relative(ROWS.T @ kbpipe.ridge_coefficients(gram, TARGET, 0.1), expected.coef_, 1e-10)
    assert_relative(kbpipe.filtered_fit(gram, TARGET, 0.1), expected.predict(ROWS), 1e-9)


def test_rademacher_complexity_against_all_sign_patterns():
    gram = rbf_kernel(ROWS[:10], gamma=0.05)
    signs = np.array(list(itertools.product([-1, 1], repeat=10)))
    exact = 3 / 10 * np.sqrt(np.einsum("ij,jk,ik->i", signs, gram, signs)).mean()
    found = kbpipe.rademacher_complexity(gram, radius=3, draws=20_000)
    assert abs(found.value - exact) < 4 * found.standard_error < 0.02 * exact
    assert found.lower < exact < found.upper == pytest.approx(3 / 10**0.5)


def test_fourier_coefficients_and_modes():
    kernel = make_kernel("periodic", length_scale=0.5)
    assert_relative(kbpipe.fourier_coefficients(kernel, 8), ive(range(8), 4), 1e-11)
    assert kbpipe.fourier_angles(kernel, np.arange(32) * np.pi / 16, 5).max() < 1e-10
    assert kbpipe.fourier_angles(kernel, kernel.sample(32), 5).min() > 0.01
    with pytest.raises(ValueError, match="not shift invariant"):
        kbpipe.fourier_coefficients(make_kernel("sine", values=[1, 0.5]), 3)


def test_the_operator_and_the_extension():
    at, grid = np.array([0.2, 0.9]), (np.arange(500) + 0.5) / 500
    for points in (None, grid):
        found = kbpipe.apply_operator(BROWNIAN, np.ones_like, at, points)
        assert_relative(found, at - at**2 / 2, 1e-4)
    extended = kbpipe.extend_eigenfunctions(BROWNIAN, grid, 2, at)
    assert_relative(extended, 2**0.5 * np.sin(np.outer(at, [0.5, 1.5]) * np.pi), 1e-4)


def test_the_spectral_norm_is_the_sobolev_norm():
    assert_relative(
        kbpipe.squared_norm_sums(BROWNIAN, lambda x: x - x**2 / 2, 100)[-1], 1 / 3, 1e-6
    )


def test_a_noiseless_target_in_a_finite_space_is_learnt_exactly():
    kernel = make_kernel("legendre", values=[1, 0.5, 0.2])
    curve = kbpipe.learning_curve(kernel, np.square, [2, 30], noise=0, replicates=3)
    few, many = curve.groupby("n").error.mean()
    assert many < 1e-12 < 1e-3 < few


@pytest.mark.parametrize(
    "kernel",
    [BROWNIAN, make_kernel("gaussian"), make_kernel("indicator", values=[1] * 6)],
    ids=["brownian", "gaussian", "flat"],
)
def test_limits_on_the_effective_dimension_cover_all_ridges(kernel):
    ridges = np.logspace(-5, 0, 6)
    limits = kbpipe.effective_dimension_limits(kernel, 80, ridges, delta=0.3)
    misses = 0
    for replicate in range(300):
        points = kernel.sample(80, replicate=replicate)
        values = np.linalg.eigvalsh(kernel.gram(points, points) / 80)
        found = (values / (values + ridges[:, None])).sum(axis=1)
        misses += ((found < limits.lower - 1e-8) | (found > limits.upper + 1e-8)).any()
    assert misses <= 90
    assert (limits.lower > 0).all() and (limits.upper < 80).all()


def test_predictions_agree_with_kernel_ridge():
    spectrum = estimate_spectrum(FRAME, gamma=0.3, target="y")
    new = ROWS[:7] + 0.3
    peer = KernelRidge(alpha=60 * 1e-3, kernel="rbf", gamma=0.3).fit(ROWS, TARGET)
    assert_relative(spectrum.predict(new, ridge=1e-3), peer.predict(new), 1e-8)
    assert spectrum.info["columns"] == list("abc")
    assert_relative(spectrum.target_weights.share.sum(), 1, 1e-12)


@pytest.mark.parametrize("center", [False, True])
def test_leave_one_out_equals_refitting(center):
    row = estimate_spectrum(FRAME, gamma=0.3, target="y", center=center).ridge_path.iloc[22]
    gram, errors = rbf_kernel(ROWS, gamma=0.3), []
    for a in range(60):
        rest = np.arange(60) != a
        # A last equation gives the centred fit its free intercept.
        system = np.pad(
            gram[rest][:, rest] + 60 * row.ridge * np.eye(59), (0, int(center)), constant_values=1
        )
        system[59:, 59:] = 0
        alpha = np.linalg.solve(system, np.pad(TARGET[rest], (0, int(center))))
        errors.append(
            np.pad(gram[a, rest], (0, int(center)), constant_values=1) @ alpha - TARGET[a]
        )
    assert_relative(row.leave_one_out, np.mean(np.square(errors)), 1e-8)


def test_a_target_past_the_dense_limit_is_refused():
    with pytest.raises(ValueError, match=r"target: .*at most 20,000 rows"):
        estimate_spectrum(np.ones((20_001, 2)), target="2")


def test_a_ridge_lost_in_rounding_is_reported():
    with pytest.warns(kbpipe.KbpipeWarning, match="smaller ridge"):
        spectrum = estimate_spectrum(FRAME * [1, 1e7, 1, 1], "linear", target="y", center=True)
    with pytest.raises(ValueError, match="ridge: below"):
        spectrum.predict(ridge=1e-3)


def test_arrays_of_new_rows_keep_their_columns():
    swapped = estimate_spectrum(ROWS, columns=["3", "2", "1"])
    assert np.array_equal(swapped.transform(ROWS), swapped.transform())
    first_is_target = estimate_spectrum(pd.DataFrame(ROWS), target="0")
    for rows in (ROWS, ROWS[:, 1:]):
        assert np.array_equal(first_is_target.predict(rows), first_is_target.predict())
