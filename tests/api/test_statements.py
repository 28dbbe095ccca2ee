"""What a result claims of itself, and rows or kernels at the edge of what can be computed."""

import re
import tracemalloc
import warnings

import numpy as np
import pytest
from project import ROOT
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics.pairwise import rbf_kernel
from truth import assert_covered, assert_relative

from kbpipe import InputError, estimate_spectrum
from kbpipe.empirical.solvers.certificate import FAILURE, scheduled_risk

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")

CLOUD = np.random.default_rng(0).standard_normal((2100, 3))
WIDE = np.random.default_rng(1).standard_normal((300, 64))
UNIT = WIDE / np.linalg.norm(WIDE, axis=1, keepdims=True)
PENGUINS = {"data": "kbpipe:penguins.csv", "drop_missing": True}
PENGUINS |= {"columns": ["bill_length_mm", "body_mass_g"]}


def assumed(rows, **options):
    return " ".join(estimate_spectrum(rows, **options).info["assumptions"])


def test_a_stated_bound_and_dropped_rows_are_assumptions():
    rows = CLOUD[:50]
    assert re.search("≤ 99 .*whole population", assumed(rows, kernel="linear", diagonal_bound=99))
    assert "complete rows" in assumed(rows, drop_missing=True)
    assert not re.search("diagonal_bound|complete rows", assumed(rows, diagonal_bound=99))
    with pytest.raises(InputError, match="population") as refusal:
        estimate_spectrum([1, 27], "linear", diagonal_bound=3)
    assert "729" not in str(refusal.value)


@pytest.mark.parametrize("rank", [3, 8, 15, 30])
def test_centred_totals_enclose_the_dense_ones_at_a_low_rank(rank):
    options = {"center": True, "top": 3, "gamma": 0.05}
    truth = estimate_spectrum(CLOUD[:400], **options)
    for seed in range(8):
        found = estimate_spectrum(
            CLOUD[:400], solver="cholesky", max_rank=rank, seed=seed, **options
        )
        for ridge in (100, 1, 1e-2):
            _, lower, upper = found.effective_dimension(ridge)
            assert lower <= truth.effective_dimension(ridge) <= upper


def test_the_certificates_risk_is_the_same_however_many_tests_ran():
    assert 0.999 * FAILURE < sum(map(scheduled_risk, range(1, 10_000))) <= FAILURE
    runs = [
        # Its rank is exact, so nothing is tested.
        estimate_spectrum(CLOUD, "linear", top=2, solver="cholesky"),
        estimate_spectrum(CLOUD),
        estimate_spectrum(CLOUD, max_rank=25),
    ]
    assert [run.info["solver"] for run in runs] == ["cholesky", "cholesky", "dense"]
    assert {run.info["certificate_failure"] for run in runs} == {FAILURE}


def width_warning(**options):
    found = estimate_spectrum(top=2, **options).info["warnings"]
    return " ".join(text for text in found if "nearly" in text)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "matern"])
@pytest.mark.parametrize(
    ("options", "finding"),
    [
        (PENGUINS, "identity"),
        ({"data": load_wine().data}, "identity"),
        ({"data": CLOUD[:300] * 1e3}, "identity"),
        ({"data": CLOUD[:300] * 1e-3}, "constant"),
    ],
)
def test_a_useless_width_is_named_with_a_remedy_that_works(kernel, options, finding):
    message = width_warning(kernel=kernel, **options)
    assert finding in message
    key, value = re.search(r"set (gamma|length_scale) to ([^,]+?)(?:,|\.$)", message).groups()
    remedy = {key: value if key == "gamma" else float(value)}
    assert not width_warning(
        kernel=kernel, standardize="standardize" in message, **remedy, **options
    )


def test_unit_length_embeddings_are_warned_of_and_ordinary_rows_are_not():
    assert re.search("constant.*gamma to median", width_warning(data=UNIT))
    assert not width_warning(data=UNIT, gamma="median")
    assert not width_warning(**PENGUINS, standardize=True)
    assert not width_warning(data=load_digits().data[:500] / 16)
    assert not width_warning(data=WIDE)


def test_a_column_that_is_constant_up_to_rounding():
    path = ROOT / "tests" / "inputs" / "summed_shares.csv"
    with pytest.raises(InputError, match="'total' is constant up to rounding"):
        estimate_spectrum(path, gamma=0.5, standardize=True)
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    single = 1 + 2.0**-23 * (np.arange(24) % 3 - 1)
    for total in (rows[:, 3] * 1e-18, rows[:, 3] * 1e30, rows[:, 3] - 1, single):
        with pytest.raises(InputError, match="'4' is constant"):
            estimate_spectrum(np.column_stack([rows[:, :3], total]), standardize=True)
    for real in (rows[:, :3], rows[:, :3] * 1e-18, rows[:, :3] + 1e9):
        first = estimate_spectrum(real, gamma=0.5, standardize=True).table.eigenvalue[0]
        assert first == pytest.approx(0.27976, abs=1e-5)


def test_ties_at_the_cut_of_a_partial_eigendecomposition():
    table = estimate_spectrum(np.arange(2500) * 100.0, center=True, solver="dense").table
    assert_relative(table.eigenvalue, np.full(20, 1 / 2500), 1e-10)


def test_a_large_budget_reserves_no_memory():
    tracemalloc.start()
    estimate_spectrum(np.tile(CLOUD[:, 0], 10), max_rank=10_000, top=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8


SINGLE = {
    "throughout": lambda x, y: rbf_kernel(x.astype("f4"), y.astype("f4"), gamma=0.2),
    "its result": lambda x, y: rbf_kernel(x, y, gamma=0.2).astype("f4"),
    "its distances": lambda x, y: np.exp(
        -0.2 * ((x.astype("f4")[:, None] - y.astype("f4")) ** 2).sum(axis=2).astype(float)
    ),
}


@pytest.mark.parametrize("solver", ["cholesky", "krylov", "dense"])
@pytest.mark.parametrize("how", SINGLE)
def test_a_kernel_in_single_precision(how, solver):
    rows = CLOUD[: 300 if solver == "dense" else None, :2]
    with warnings.catch_warnings(action="ignore"):
        table = estimate_spectrum(rows, SINGLE[how], solver=solver, diagonal_bound=1, top=30).table
    truth = estimate_spectrum(rows, gamma=0.2, top=30, tol=1e-6).table
    assert_covered(table, truth.eigenvalue.to_numpy(), truth.numerical_error.max())
    assert 1e-7 < table.numerical_error[0] < 1e-2 * table.eigenvalue[0]


def by_median(x, y):
    squares = cdist(x, y, "sqeuclidean")
    return np.exp(-squares / np.median(squares))


@pytest.mark.parametrize("solver", ["auto", "dense", "cholesky", "krylov"])
@pytest.mark.parametrize(
    "kernel",
    [
        by_median,
        lambda x, y: by_median(x, y).astype("f4"),
        lambda x, y: (x - x.mean(axis=0)) @ (y - y.mean(axis=0)).T,
        lambda x, y: rbf_kernel(x, y, gamma=1 / y.var()),
    ],
)
def test_a_kernel_that_depends_on_its_block_is_refused(kernel, solver):
    for rows in (CLOUD[:12], CLOUD):
        with pytest.raises(InputError, match="depends on the other rows"):
            estimate_spectrum(rows, kernel, solver=solver)
