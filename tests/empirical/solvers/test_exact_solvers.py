"""The solver `features` and the dense solver's leading pairs, and the shortcuts after them."""

import pickle
from dataclasses import replace

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from kbpipe import InputError, data_kernel, estimate_spectrum
from kbpipe.base.workers import workers
from kbpipe.empirical.intervals.split import directions
from kbpipe.empirical.intervals.split import interval as split
from kbpipe.empirical.intervals.split.held_out import HeldOut
from kbpipe.empirical.solvers import dense, features
from kbpipe.empirical.units import held_out_batches, pilot_batch
from kbpipe.sklearn import KernelPCA

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")

ROWS = np.random.default_rng(0).standard_normal((12_500, 6)) * [3, 2, 1.5, 1, 0.5, 0.2] + 0.5
FEW = ROWS[:11, :2]
SHAPES = {
    "plain": FEW,
    "offset": FEW + 1e7,
    "outlier": np.vstack([FEW, [[1e7, -1e6]]]),
    "collinear": FEW[:, :1] * [1e-9, 2e-9],
}
FORMULAS = {
    "linear": lambda x, y: mpmath.fdot(x, y),
    "cosine": lambda x, y: mpmath.fdot(x, y) / mpmath.sqrt(mpmath.fdot(x, x) * mpmath.fdot(y, y)),
    "poly": lambda x, y: (mpmath.fdot(x, y) / 2 + 1) ** 3,
}


def misses(table, matrix):
    """Of each eigenvalue from the exact one, in units of its stated error."""
    exact = sorted(mpmath.eigsy(matrix, eigvals_only=True), reverse=True)
    pairs = zip(table.eigenvalue, exact, table.numerical_error, strict=False)
    return [abs(value - own) / error for value, own, error in pairs]


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", FORMULAS)
@mpmath.workdps(80)
def test_features_enclose_the_exact_values(kernel, shape, center):
    rows, n = SHAPES[shape].tolist(), len(SHAPES[shape])
    found = estimate_spectrum(rows, kernel, solver="features", center=center, interval="chernoff")
    matrix = mpmath.matrix([[FORMULAS[kernel](x, y) for y in rows] for x in rows]) / n
    centring = mpmath.eye(n) - mpmath.ones(n) * center / n
    assert max(misses(found.table, centring * matrix * centring)) <= 1


@pytest.mark.parametrize("offset", [0, 10**12])
@mpmath.workdps(80)
def test_many_rows_lose_nothing_to_an_offset(offset, monkeypatch):
    monkeypatch.setattr("kbpipe.empirical.sample._MOVED_CELLS", 0)
    whole = np.rint(100 * ROWS[:, :3]).astype(int).astype(object) + offset
    n, sums = len(whole), whole.sum(axis=0)
    exact = mpmath.matrix((n * whole.T @ whole - np.outer(sums, sums)).tolist()) / n**2
    table = estimate_spectrum(whole.astype(float), "linear", center=True, top=3).table
    assert max(misses(table, exact)) <= 1
    assert (table.numerical_error < 1e-10 * table.eigenvalue).all()


@pytest.mark.parametrize(
    "kernel",
    [
        data_kernel("poly", degree=2, coef0=0),
        data_kernel("poly", degree=4, gamma=0.3, coef0=2, columns=["1", "3"]),
        2 * data_kernel("linear", columns="2") + data_kernel("cosine") + 3,
        data_kernel("cosine") * data_kernel("linear", columns=["4", "5"]),
        data_kernel("poly", degree=2).fitted(ROWS, standardize=True),
    ],
    ids=repr,
)
def test_features_multiply_to_the_kernel(kernel):
    rows = np.vstack([ROWS[:20], np.zeros(6)])
    bound = kernel.bound_to(rows, list("123456"))
    found = bound.features(rows)
    assert found.shape == (21, bound.feature_count(6))
    np.testing.assert_allclose(found @ found.T, kernel(rows), rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("units", [{}, {"groups": np.arange(300) ** 2 // 1500}, {"series": 5}])
@pytest.mark.parametrize("kernel", FORMULAS)
def test_features_answer_as_the_whole_matrix_does(kernel, units, monkeypatch):
    monkeypatch.setattr(features, "_BLOCK_ROWS", 64)
    monkeypatch.setattr(features, "_HELD_SCORES", 0)
    options = {"center": True, "top": 3} | units
    found = estimate_spectrum(ROWS[:300, :4], kernel, **options)
    whole = estimate_spectrum(ROWS[:300, :4], kernel, solver="dense", **options)
    assert found.info["solver"] == "features"
    columns = ["eigenvalue", "lower", "upper", "approx_lower", "approx_upper", "flag"]
    pd.testing.assert_frame_equal(found.table[columns], whole.table[columns], rtol=1e-3)
    np.testing.assert_allclose(found.transform(ROWS[-9:, :4]), whole.transform(ROWS[-9:, :4]), 1e-7)


def test_features_give_the_whole_spectrum_of_many_rows():
    rows = np.random.default_rng(1).standard_normal((9000, 90)) / np.arange(1, 91)
    found = estimate_spectrum(rows, "linear", center=True, top=2, ridge=1e-4)
    values = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) ** 2 / 9000
    dimension = found.summary().set_index("quantity").loc["effective_dimension"]
    assert dimension.value == pytest.approx(np.sum(values / (values + 1e-4)), rel=1e-9)
    assert dimension.numerical_error < 1e-5
    assert found.rank_leaving(1e-3) == np.sum(np.cumsum(values) < 0.999 * values.sum()) + 1


def test_features_are_refused_with_the_reason_and_skipped_where_dearer():
    with pytest.raises(InputError, match="finitely many features"):
        estimate_spectrum(FEW, data_kernel("linear") + data_kernel("rbf"), solver="features")
    with pytest.raises(InputError, match="at most 5,000 features"):
        estimate_spectrum(ROWS[:20], "poly", degree=30, solver="features")
    assert estimate_spectrum(ROWS[:20], "poly", top=1).info["solver"] == "dense"


def test_a_transformer_on_features_survives_pickling():
    model = KernelPCA(2, kernel="poly").fit(ROWS[:200] + 9)
    scores = pickle.loads(pickle.dumps(model)).transform(ROWS[:200] + 9)
    np.testing.assert_allclose(scores, model.eigenvectors_ * model.eigenvalues_**0.5, atol=1e-8)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
@pytest.mark.parametrize("kernel", ["linear", "cosine"])
def test_the_pilots_covariance_gives_the_ends_that_pivots_give(kernel, scale, monkeypatch):
    rows = np.column_stack([ROWS[:3000], ROWS[:3000, 0]]) * scale
    found = estimate_spectrum(rows, kernel, center=True, top=7, interval="split").table
    monkeypatch.setattr(directions, "suits_covariance", lambda kernel, rows: False)
    slow = estimate_spectrum(rows, kernel, center=True, top=7, interval="split").table
    np.testing.assert_allclose(found[["lower", "upper"]], slow[["lower", "upper"]], rtol=1e-3)
    assert found.lower[5] > 0 and found.lower[6] == 0


@pytest.mark.parametrize("kernel", ["linear", "cosine"])
def test_floors_only_raise_the_weights(kernel):
    stated = {"diagonal_bound": 400} if kernel == "linear" else {}
    model = estimate_spectrum(ROWS, kernel, center=True, top=4, **stated)._system
    sample = model.sample
    with workers() as team:
        plan = split.plan_split(sample, pilot_batch(sample.units, 0), sample.n, team)
    held = HeldOut(sample, model.training_scores, 6, plan.directions, plan.feature_size)
    design, batch = plan.designs[-1], held_out_batches(sample.units, 0, 500)[0][0]
    scores, shifts = plan.directions.scores(sample, batch.rows)
    rest = np.maximum(sample.diagonal[batch.rows] - 2 * shifts - (scores**2).sum(axis=1), 0)
    q = np.column_stack([scores**2, rest]) @ design.inverses.T
    weights, z = -np.log1p(-q) / q, held.columns(batch, scores, shifts)
    assert 0.2 < np.mean(weights < design.floors) < 1
    for floors, own in ((None, weights), (design.floors, np.maximum(weights, design.floors))):
        sums = held.sums(batch, [replace(design, floors=floors)])
        expected = np.einsum("ab,aj,ak->bjk", own, z, z)
        np.testing.assert_allclose(sums.weighted[0], expected, rtol=1e-9, atol=1e-8)
        np.testing.assert_allclose(sums.heaviest, own.max(axis=0))


def test_floors_cost_little_width(monkeypatch):
    found = estimate_spectrum(ROWS, "cosine", center=True, top=6).table
    monkeypatch.setattr(split, "_FLOORED_UNITS", np.inf)
    plain = estimate_spectrum(ROWS, "cosine", center=True, top=6).table
    widening = (found.upper - found.lower) / (plain.upper - plain.lower)
    assert 1 < widening.max() < 1.05


SPECTRA = {
    "falling": 1 / np.arange(1, 501) ** 2,
    "low rank": np.r_[3, 2, 2, np.zeros(497)],
    "tied": np.r_[np.full(30, 2.0), 1 / np.arange(1, 471)],
    "flat": np.ones(500),
}
AXES = np.linalg.qr(np.random.default_rng(2).standard_normal((500, 500)))[0]


@pytest.mark.parametrize("name", SPECTRA)
def test_leading_pairs_are_exact_or_hand_over(name, monkeypatch):
    monkeypatch.setattr(dense, "ALL_PAIRS_ROWS", 0)
    matrix = 500 * (AXES * SPECTRA[name]) @ AXES.T
    found = estimate_spectrum(matrix, "precomputed", top=5, rounding=0, interval="chernoff")
    table = found.table
    assert (abs(table.eigenvalue - SPECTRA[name][:5]) <= table.numerical_error).all()
    assert table.numerical_error.max() < 1e-10
    assert name == "tied" or len(found._system.values) == 40
    assert found._whole.method == "exact"


def test_a_missed_eigenvalue_is_noticed(monkeypatch):
    values = SPECTRA["falling"]
    for kept, complete in (([0, 1, 2, 3], True), ([0, 1, 3, 4], False)):
        pairs = dense.Eigenpairs(values[kept], AXES[:, kept])
        monkeypatch.setattr(dense, "_lanczos", lambda *_, pairs=pairs: pairs)
        assert (dense.leading_pairs((AXES * values) @ AXES.T, 3, 0) is not None) == complete


@pytest.mark.parametrize("delta", [0.05, 0.001])
def test_the_transformer_keeps_the_last_safe_cut(delta):
    model = KernelPCA("stable", delta=delta).fit(ROWS[:150] / [1, 1, 1, 1, 1, 0.4])
    assert model.n_components_ == max(model.spectrum_.safe_cuts)


@pytest.mark.parametrize(
    ("n", "columns", "solver", "method"),
    [
        (1000, 2, "cholesky", "enclosed"),
        (1000, 6, "dense", "exact"),
        (2100, 2, "cholesky", "enclosed"),
        (2100, 5, "cholesky", "exact"),
    ],
)
def test_a_factor_stands_in_for_the_whole_matrix_only_where_it_is_as_good(
    n, columns, solver, method
):
    rows = np.random.default_rng(4).standard_normal((n, columns))
    found = estimate_spectrum(rows, top=5, ridge=1e-5, interval="chernoff")
    exact = np.linalg.eigvalsh(np.exp(-cdist(rows, rows, "sqeuclidean") / columns) / n)[::-1]
    assert (found.info["solver"], found._whole.method) == (solver, method)
    errors = found.table.numerical_error
    assert (abs(found.table.eigenvalue - exact[:5]) <= errors).all()
    assert n > 2000 or (errors.max() < 1e-11 and found.info["certificate_failure"] == 0)
    sums, real = found.summary().set_index("quantity"), exact[exact > 0]
    truths = {"effective_dimension": exact @ (1 / (exact + 1e-5)), "entropy": -real @ np.log(real)}
    for name, truth in truths.items():
        assert abs(sums.value[name] - truth) <= sums.numerical_error[name] <= 1e-5 * truth
