"""The solvers for many rows, against the whole matrix or a closed form."""

import tracemalloc
import warnings

import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from truth import assert_covered, assert_relative

from kbpipe import KbpipeWarning, estimate_spectrum, make_kernel, matrix_eigenvalues
from kbpipe.empirical.solvers import certificate, cholesky

CLOUD = np.random.default_rng(2).standard_normal((1500, 3))
NOISY = np.random.default_rng(3).standard_normal((1500, 64))
SHAPES = {
    "cloud": CLOUD,
    "far outliers": np.vstack([CLOUD, [[1e9, 0, 0]] * 30, [[1e9 + 1, 0, 0]] * 20]),
    "far clusters": CLOUD + 1e8 * (np.arange(1500) % 2)[:, None],
    "duplicates": np.repeat(CLOUD[:100], 15, axis=0),
}


def exact(rows, **options):
    return estimate_spectrum(rows, solver="dense", **options)


@pytest.fixture(params=["in memory", "streamed"])
def either_path(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(cholesky, "POOL_ROWS", 1024)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_cholesky_encloses_the_exact_values(either_path, shape, center):
    found = estimate_spectrum(SHAPES[shape], solver="cholesky", center=center)
    table, truth = found.table, exact(SHAPES[shape], center=center).table
    assert_covered(table, truth.eigenvalue.to_numpy(), 1e-13)
    assert (table.numerical_error <= 0.01 * table.eigenvalue).all()
    assert (found.info["solver"], found.info["guarantee"]) == ("cholesky", "proved")
    assert (table.lower <= truth.lower + 1e-11).all() and (table.upper >= truth.upper - 1e-11).all()
    plain = truth.flag.isin(["", "tie"])
    assert_relative(table.approx_upper[plain], truth.approx_upper[plain], 0.03)


@pytest.mark.parametrize("solver", ["cholesky", "krylov"])
def test_scores_and_answers_on_the_approximate_paths(solver):
    rows = CLOUD * [1.5, 1, 0.6]
    found = estimate_spectrum(rows, solver=solver, center=True, top=4, tol=1e-5)
    truth = exact(rows, center=True, top=4)
    np.testing.assert_allclose(
        found.transform(rows[:9] + 0.1), truth.transform(rows[:9] + 0.1), atol=1e-4
    )
    with warnings.catch_warnings(action="ignore", category=KbpipeWarning):
        _, lower, upper = found.effective_dimension(1e-4)
    assert lower <= truth.effective_dimension(1e-4) <= upper


def test_the_certificates_eigenvalue_is_an_upper_bound_even_from_a_poor_guess():
    values = np.append(0.01, np.linspace(0, 0.0093, 199))
    for seed in range(20):
        bound = certificate._largest_eigenvalue_bound(-np.diag(values), np.random.default_rng(seed))
        assert 0.01 <= bound < 0.014


@pytest.mark.parametrize("center", [False, True])
def test_krylov_is_within_its_estimated_error(center):
    found = estimate_spectrum(NOISY, solver="krylov", center=center, top=50)
    assert_covered(found.table, exact(NOISY, center=center, top=50).table.eigenvalue.to_numpy())
    assert (found.table.numerical_error <= 0.01 * found.table.eigenvalue).all()
    assert (found.info["numerical_error"], found.info["guarantee"]) == ("estimated", "conditional")


@pytest.mark.parametrize(("solver", "budget"), [("cholesky", "max_rank"), ("krylov", "max_passes")])
def test_a_spent_budget_returns_the_enclosure_with_a_warning(solver, budget):
    with pytest.warns(KbpipeWarning, match=f"not reached.*raise {budget}"):
        table = estimate_spectrum(NOISY, solver=solver, tol=1e-6, max_rank=100, max_passes=2).table
    assert_covered(table, exact(NOISY).table.eigenvalue.to_numpy())


def test_a_slow_spectrum_goes_to_krylov_by_itself():
    assert estimate_spectrum(np.tile(NOISY, (3, 1)), max_rank=600).info["solver"] == "krylov"


def test_80000_rows_in_bounded_memory_agree_with_the_closed_form():
    kernel = make_kernel("gaussian", gamma=1 / 3, dim=3)
    tracemalloc.start()
    table = estimate_spectrum(kernel.sample(80_000), simultaneous=True).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    truth = kernel.true_eigenvalues(20)
    assert peak < 6e8 and ((table.lower <= truth) & (truth <= table.upper)).all()
    assert_relative(table.eigenvalue, truth, 0.05)


def test_threads_do_not_change_the_result(either_path):
    tables = []
    for count in (1, 2):
        with threadpool_limits(count):
            tables.append(estimate_spectrum(CLOUD, solver="cholesky").table)
    assert tables[0].equals(tables[1])


@pytest.mark.parametrize("name", ["brownian", "bridge"])
def test_the_string_solver_with_repeated_and_nearly_repeated_points(name):
    kernel = make_kernel(name)
    few = np.append(kernel.sample(298), [0, 1])
    expected = matrix_eigenvalues(kernel, few, top=100, solver="dense")
    repeated = np.repeat(few, 1000)
    nearly = repeated * (1 - 1e-13 * np.random.default_rng(0).random(len(repeated)))
    for points in (few, repeated, nearly):
        found = matrix_eigenvalues(kernel, points, top=100, solver="tridiagonal")
        assert_relative(found.eigenvalue, expected.eigenvalue, 1e-9)


def test_the_string_solver_on_a_million_grid_points():
    n, j = 10**6, np.arange(1, 101)
    found = matrix_eigenvalues(make_kernel("brownian"), np.arange(1, n + 1) / n, top=100)
    truth = (2 * n * np.sin((2 * j - 1) * np.pi / (4 * n + 2))) ** -2.0
    assert_covered(found, truth)
    assert (found.numerical_error < 1e-10 * truth).all()


def test_a_long_sum_of_equal_masses_is_within_its_error():
    kernel, n = make_kernel("brownian"), 200_000
    clustered = matrix_eigenvalues(kernel, 0.5 + np.arange(n) * 2.0**-53, top=1)
    assert_covered(clustered, np.array([0.5 + n * 2.0**-53 / 3]))
    assert_covered(
        matrix_eigenvalues(kernel, np.full(n, 0.5), np.full(n, 1 / n), top=1), np.array([0.5])
    )


@pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
@pytest.mark.parametrize("options", [{"top": 1}, {"top": 5, "max_rank": 10}, {"top": 20}])
def test_totals_of_a_partial_spectrum_are_enclosed(options):
    found, truth = estimate_spectrum(CLOUD, solver="cholesky", **options), exact(CLOUD)
    for ridge in (1, 1e-2, 1e-5):
        _, lower, upper = found.effective_dimension(ridge)
        assert lower <= truth.effective_dimension(ridge) <= upper
    leftover = 0.5 if "max_rank" in options else 0.01
    least, enough = found.rank_limits(leftover)
    assert least <= truth.rank_leaving(leftover) <= enough


@pytest.mark.filterwarnings("ignore:tol = 0.01 was not reached")
@pytest.mark.parametrize("solver", ["dense", "cholesky", "krylov"])
def test_rounding_is_not_taken_for_structure(solver):
    with pytest.warns(KbpipeWarning, match="known only as"):
        _, lower, upper = estimate_spectrum(
            CLOUD + 1e7, "linear", solver=solver
        ).effective_dimension(1e-3)
    assert lower <= 2.997 <= upper
    assert (
        not estimate_spectrum(np.full((400, 2), 0.1), center=True, solver=solver).transform().any()
    )
