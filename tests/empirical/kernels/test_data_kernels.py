"""Kernels on a user's rows: against scikit-learn, and on inputs that trip other tools."""

from functools import partial

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import kernels as gp
from sklearn.metrics.pairwise import pairwise_kernels
from truth import assert_covered, assert_relative, exact_eigenvalues

from kbpipe import estimate_spectrum

ROWS = np.random.default_rng(1).standard_normal((80, 6)) + 0.5
SOLVERS = ["dense", "cholesky", "krylov"]


def spectrum_of(gram):
    return np.linalg.eigvalsh(gram / len(gram))[::-1]


@pytest.mark.parametrize(
    ("kernel", "parameters"),
    [
        *((name, {}) for name in ("rbf", "laplacian", "linear", "poly", "cosine")),
        ("rbf", {"gamma": 0.7}),
        ("poly", {"gamma": 0.5, "degree": 2, "coef0": 0}),
    ],
)
def test_eigenvalues_and_scores_agree_with_scikit_learn(kernel, parameters):
    plain = estimate_spectrum(ROWS, kernel, top=5, **parameters)
    expected = spectrum_of(pairwise_kernels(ROWS, metric=kernel, **parameters))
    assert_relative(plain.table.eigenvalue, expected[:5], 1e-11)
    centred = estimate_spectrum(ROWS, kernel, top=5, center=True, **parameters)
    entries = partial(pairwise_kernels, Y=ROWS, metric=kernel, **parameters)
    peer = KernelPCA(5, kernel="precomputed").fit(entries(ROWS))
    assert_relative(centred.table.eigenvalue, peer.eigenvalues_ / 80, 1e-10)
    new = ROWS[:9] * 1.1
    np.testing.assert_allclose(centred.transform(new), peer.transform(entries(new)), atol=1e-9)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, 0.8, np.inf])
def test_a_fitted_gaussian_process_kernel_can_be_entered(nu):
    scales = [1, 2, 3, 4, 5, 6]
    table = estimate_spectrum(ROWS, "matern", nu=nu, length_scale=scales, variance=2.5).table
    assert_relative(table.eigenvalue, spectrum_of(2.5 * gp.Matern(scales, nu=nu)(ROWS))[:20], 1e-9)


def test_a_function_a_file_and_a_matrix_give_the_same(tmp_path):
    (tmp_path / "own.py").write_text("def kernel(x, y, power):\n    return (x @ y.T) ** power\n")
    gram = (ROWS @ ROWS.T) ** 2
    for found in (
        estimate_spectrum(ROWS, lambda x, y: (x @ y.T) ** 2),
        estimate_spectrum(ROWS, tmp_path / "own.py", power=2),
        estimate_spectrum(gram, "precomputed"),
    ):
        assert_relative(found.table.eigenvalue, spectrum_of(gram)[:20], 1e-10)
        assert found.table.upper.isna().all() and set(found.table.guarantee) == {"none"}
        assert "diagonal_bound" in found.info["reasons"][0]


@pytest.mark.parametrize("solver", SOLVERS)
@given(offset=st.floats(-1e12, 1e12).map(round))
def test_an_offset_costs_no_digits(solver, offset):
    table = estimate_spectrum([offset, offset + 1], gamma=1, solver=solver).table
    assert_relative(table.eigenvalue, [(1 + np.exp(-1)) / 2, (1 - np.exp(-1)) / 2], 1e-11)


def test_single_precision_is_widened_first():
    points = np.linspace(500, 501, 513, dtype=np.float32)
    assert estimate_spectrum(points).table.equals(estimate_spectrum(points.astype(float)).table)


@pytest.mark.filterwarnings("ignore:tol = 0.01 was not reached")
@pytest.mark.parametrize("solver", SOLVERS)
def test_identical_points_are_kept(solver):
    table = estimate_spectrum([7.0] * 4, solver=solver).table
    assert_covered(table, np.array([1.0, 0, 0, 0]))
    assert table.numerical_error.max() < 1e-11


def test_noise_is_reported_and_not_zeroed():
    points = np.linspace(0, 1, 40)
    table = estimate_spectrum(points, gamma=0.1, top=40).table
    assert_covered(table, exact_eigenvalues(lambda x, y: mp.exp(-0.1 * (x - y) ** 2), points))
    noise = table.flag == "noise"
    assert len(table) == 40 and not noise[:5].any() and noise[10:].all()
    assert (table.eigenvalue[noise] != 0).any()


def test_matern_uses_the_euclidean_distance():
    side, across = ((1 + t) * np.exp(-t) for t in 3**0.5 * np.array([0.5, 0.5**0.5]))
    expected = np.array([1 + 2 * side + across, 1 - across, 1 - across, 1 - 2 * side + across]) / 4
    corners = [[0, 0], [0, 0.5], [0.5, 0], [0.5, 0.5]]
    assert_relative(estimate_spectrum(corners, "matern").table.eigenvalue, expected, 1e-12)


def test_the_output_states_what_was_computed():
    found = estimate_spectrum([-1, 0, 1], "linear")
    assert_relative(found.table.eigenvalue[0], 2 / 3, 1e-15)
    assert "divided by n" in found.info["scaling"] and found.info["centring"] == "not centred"
    assert "time series" in found.info["assumptions"][0]
    median = estimate_spectrum([0, 1, 3], gamma="median")
    assert median.info["width"]["gamma"] == 0.25 and median.info["guarantee"] == "conditional"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([1, 2], {"kernel": "sigmoid", "gamma": 1, "coef0": 0}, "not positive semidefinite"),
        ([[1, 2], [2, 1]], {"kernel": "precomputed", "top": 1}, "not positive semidefinite"),
        ([[1, 0.5], [0, 1]], {"kernel": "precomputed"}, "not symmetric"),
        ([[1, 0, 0], [0, 1, 0]], {"kernel": "precomputed"}, "square"),
        ([1, 2], {"kernel": lambda x, y: np.tanh(x @ y.T)}, "not positive semidefinite"),
        ([1, 2], {"kernel": lambda x, y: 1.0}, "must return a finite"),
        ([1, 2], {"gamma": 1, "length_scale": 1}, "not both"),
        ([1, 2], {"kernel": "linear", "diagonal_bound": 3}, "diagonal_bound: .*row 2"),
        ([1, 2], {"gama": 1}, "did you mean 'gamma'"),
        ([1, np.inf], {}, "row 2.*infinite"),
        ([[1, 2], [1, 3]], {"standardize": True}, "'1' is constant"),
        ([[1, 2]], {}, "at least 2"),
        ([[1, 2], [np.nan, 3], [4, 5]], {}, "'1' .*drop_missing"),
        ([], {}, "no rows"),
        (np.zeros((20_001, 1)), {"solver": "dense"}, "at most 20,000 rows"),
    ],
)
def test_bad_input_names_its_cause(rows, options, message):
    with pytest.raises(ValueError, match=message):
        estimate_spectrum(rows, **options)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(("distinct", "n"), [(3, 40), (60, 300), (50, 2100)])
def test_merging_equal_rows_changes_nothing(distinct, n, center):
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((distinct, 2))[generator.integers(distinct, size=n)]
    options = {
        "center": center,
        "top": 6,
        "solver": "dense",
        "diagonal_bound": 1,
        "interval": "chernoff",
    }
    merged = estimate_spectrum(rows, gamma=0.5, **options)
    gram = partial(pairwise_kernels, metric="rbf", gamma=0.5)
    whole = estimate_spectrum(rows, gram, kernel_params={}, **options)  # this is never merged
    rank = min(distinct - center, 6)
    # Only a kernel that is known to be non-negative gets the narrower centred guarantee.
    columns = ["eigenvalue", "approx_lower", "approx_upper"] + ["lower", "upper"] * (not center)
    np.testing.assert_allclose(merged.table[columns][:rank], whole.table[columns][:rank], 1e-6)
    assert merged.table.flag.equals(whole.table.flag)
    assert merged.table.eigenvalue.is_monotonic_decreasing
    for new in (None, ROWS[:5, :2]):
        np.testing.assert_allclose(merged.transform(new), whole.transform(new), atol=1e-8)


def test_merging_past_the_size_at_which_every_eigenvalue_is_computed():
    rows = np.random.default_rng(0).standard_normal((2020, 2))
    rows = np.vstack([rows, rows[:300]])
    found = estimate_spectrum(rows, gamma=0.5, top=3, center=True, solver="dense")
    peer = KernelPCA(3, kernel="rbf", gamma=0.5, eigen_solver="arpack", random_state=0)
    np.testing.assert_allclose(found.transform(), peer.fit_transform(rows), atol=1e-8)
    assert_relative(found.table.eigenvalue, peer.eigenvalues_ / len(rows), 1e-10)
