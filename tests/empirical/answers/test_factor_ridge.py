"""A target under a low-rank factor, against linear systems that are solved outright."""

import pickle
import warnings

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kbpipe import InputError, KbpipeWarning, estimate_spectrum
from kbpipe.empirical.solvers import cholesky
from kbpipe.sklearn import KernelPCA

N, GAMMA = 400, 0.5
NORMAL, NOISE = np.random.default_rng(0).standard_normal((2, 3000, 3))
SHAPES = {
    "normal": NORMAL[:N, :2],
    "heavy tails": NORMAL[:N, :2] / abs(NOISE[:N, 1:2]) ** 0.5,
    "clusters": 0.4 * NORMAL[:N, :2] + 5 * (np.arange(N) % 3)[:, None],
    "repeats": NORMAL[np.random.default_rng(1).integers(150, size=N), :2],
    "far away": NORMAL[:N, :2] + 1e4,
}
GROUPS = {"rows": None, "small": np.arange(N) % 130, "tall": np.arange(N) ** 2 // 60_000}


def target_of(rows, noise=0.1):
    return np.sin(2 * rows[:, 0]) + noise * NOISE[: len(rows), 0]


def quietly(*arguments, **keys):
    with warnings.catch_warnings(action="ignore", category=KbpipeWarning):
        return estimate_spectrum(*arguments, top=3, interval="chernoff", **keys)


def rbf(x, y):
    return np.exp(-GAMMA * cdist(x, y, "sqeuclidean"))


def solved(rows, y, ridge, new, center=False, groups=None, kernel=rbf):
    """The leave-one-out error, and the predictions for new rows."""
    n, labels = len(rows), np.arange(len(rows)) if groups is None else groups
    weights = 1 / (np.bincount(labels)[labels] * (labels.max() + 1))
    ones = np.full((n, 1), float(center))
    system = np.block([[kernel(rows, rows) + np.diag(ridge / weights), ones], [ones.T, 1 - center]])
    inverse = np.linalg.inv(system)
    alpha, error = inverse[:, :n] @ y, 0.0
    for label in range(labels.max() + 1):
        own = np.flatnonzero(labels == label)
        error += np.sum(weights[own] @ np.linalg.solve(inverse[np.ix_(own, own)], alpha[own]) ** 2)
    return error, kernel(new, rows) @ alpha[:n] + alpha[n]


def shares_of_the_bounds(rows, y, center=False, groups=None, **keys):
    """The real errors over the stated ones, at the least ridge, the best and the largest."""
    found = quietly(rows, gamma=GAMMA, target=y, center=center, groups=groups, **keys)
    path, new = found.ridge_path, np.vstack([rows[:40], rows[:40] + 2 * NOISE[:40, :2]])
    shares = []
    for line in path.iloc[[0, path.leave_one_out.idxmin(), -1]].itertuples():
        error, predicted = solved(rows, y, line.ridge, new, center, groups)
        apart = abs(found.predict(new, line.ridge) - predicted)
        shares.append(abs(line.leave_one_out - error) / line.numerical_error)
        shares.append((apart / found.predict_error(new, line.ridge)).max())
    return np.reshape(shares, (3, 2)), found


@pytest.mark.parametrize("max_rank", [40, 2000])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_stated_errors_cover_the_real_ones(shape, center, max_rank):
    rows = SHAPES[shape]
    shares, _ = shares_of_the_bounds(
        rows, target_of(rows), center, solver="cholesky", max_rank=max_rank
    )
    assert shares.max() <= 1
    assert max_rank > 40 or shares.max() > 1e-3  # or this would pass any formula


@pytest.mark.parametrize("solver", ["cholesky", "dense"])
@pytest.mark.parametrize("groups", GROUPS)
def test_groups_are_left_out_whole(groups, solver):
    rows = SHAPES["normal"] / 3
    shares, found = shares_of_the_bounds(rows, target_of(rows), True, GROUPS[groups], solver=solver)
    best = found.ridge_path.iloc[found.ridge_path.leave_one_out.idxmin()]
    assert shares.max() <= 1 and best.numerical_error < 1e-3 * best.leave_one_out


def test_streamed_rows_and_a_target_without_noise(monkeypatch):
    monkeypatch.setattr(cholesky, "POOL_ROWS", 128)
    rows = SHAPES["heavy tails"]
    assert shares_of_the_bounds(rows, target_of(rows, 0), solver="cholesky")[0].max() <= 1


@pytest.mark.parametrize("offset", [0, 100])
def test_explicit_features_serve_class_labels(offset):
    rows, labels = (
        NORMAL[:900] + offset,
        np.array(list("abc"))[(NORMAL + NOISE)[:900].argmax(axis=1)],
    )
    found, dense = (
        quietly(rows, "linear", center=True, target=labels, solver=one) for one in ("auto", "dense")
    )
    assert found.info["solver"] == "features"
    line = found.ridge_path.iloc[-12]
    coded = np.equal.outer(labels, list("abc")).astype(float)
    moved = NORMAL[:900]
    error, scores = solved(moved, coded, line.ridge, moved, True, kernel=lambda x, y: x @ y.T)
    assert line.leave_one_out == pytest.approx(error, rel=1e-9)
    assert line.misclassified == pytest.approx(dense.ridge_path.misclassified.iloc[-12], rel=1e-12)
    assert (found.predict(ridge=line.ridge) == np.array(list("abc"))[scores.argmax(axis=1)]).all()


@pytest.fixture(scope="module")
def both():
    rows = NORMAL[:1000, :1]
    return [quietly(rows, center=True, target=target_of(rows), solver=s) for s in ("auto", "dense")]


def test_every_answer_is_that_of_the_dense_solver(both):
    factor, dense = both
    assert factor.info["solver"] == "cholesky" and factor.info["certificate_failure"] == 0
    assert factor.relevant_dimension == dense.relevant_dimension
    for table, rows in (("ridge_path", slice(-30, None)), ("component_path", slice(12))):
        ours, theirs = (getattr(one, table).iloc[rows].filter(regex="^(?!num)") for one in both)
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_the_forecast_is_that_of_the_dense_solver():
    rows, keys = NORMAL[:80, :2], {"gamma": 0.01, "target": target_of(NORMAL[:80] / 5)}
    pair = [quietly(rows, solver=solver, **keys) for solver in ("cholesky", "dense")]
    assert len(pair[0].target_weights) < 50
    errors = [one.forecast(500).query("quantity == 'prediction_error'") for one in pair]
    np.testing.assert_allclose(*(table[["estimate", "lower", "upper"]] for table in errors), 1e-2)


def test_the_last_weight_holds_the_rest_of_the_target(both):
    factor, dense = (one.target_weights for one in both)
    np.testing.assert_allclose(factor.weight[:10], dense.weight[:10], rtol=1e-6)
    assert factor.eigenvalue.iloc[-1] == 0 and factor.cumulative_share.iloc[-1] == pytest.approx(1)
    assert factor.share.iloc[-1] == pytest.approx(dense.share[len(factor) - 1 :].sum(), rel=1e-2)


def test_a_factor_pickles(both):
    assert (pickle.loads(pickle.dumps(both[0])).predict() == both[0].predict()).all()


def test_a_ridge_too_small_for_the_factor_is_solved_whole(monkeypatch):
    rows = SHAPES["normal"]
    found = quietly(rows, gamma=GAMMA, target=target_of(rows), solver="cholesky", max_rank=30)
    assert found.ridge_path.ridge[0] > 1e-3
    exact = solved(rows, target_of(rows), 1e-7, rows)[1]
    np.testing.assert_allclose(found.predict(ridge=1e-7), exact, atol=1e-7)
    monkeypatch.setattr("kbpipe.api.spectrum.DENSE_ROWS", 100)
    with pytest.raises(InputError, match=r"ridge: the solver resolves none below .*raise max_rank"):
        found.predict(ridge=1e-7)


def test_the_rank_rises_while_the_best_ridge_is_in_doubt_and_then_dense_takes_over():
    def info(columns, noise):
        rows = NORMAL[:2001, :columns]
        return quietly(rows, gamma=GAMMA, target=target_of(rows, noise), max_rank=150).info

    noisy, clean = info(2, 1), info(2, 0)
    assert noisy["solver"] == clean["solver"] == "cholesky"
    assert 150 <= noisy["solver_details"]["rank"] < clean["solver_details"]["rank"]
    assert any("set solver to dense" in note for note in noisy["notes"]) and not clean["notes"]
    assert info(3, 0)["solver"] == "dense"


def test_where_it_cannot_a_warning_says_so():
    rows, keys = SHAPES["normal"], {"solver": "cholesky", "max_rank": 30}
    with pytest.warns(KbpipeWarning, match="factor of rank 30 .* smaller ridge may be better"):
        estimate_spectrum(rows, target=target_of(rows), top=1, tol=0.5, **keys)


def test_a_target_past_the_dense_limit():
    x, noise = np.random.default_rng(2).standard_normal((2, 25_000))
    found = quietly(x, target=np.sin(x) + noise / 10)
    assert found.ridge_path.leave_one_out.min() == pytest.approx(np.mean(noise**2) / 100, rel=2e-3)
    np.testing.assert_allclose(found.predict([-1.0, 0, 1]), np.sin([-1, 0, 1]), atol=0.005)
    model = KernelPCA("relevant", kernel="linear").fit(np.column_stack([2 * x, noise]), x)
    assert model.n_components_ in (1, 2)


@pytest.mark.parametrize("keys", [{"top": 300, "tol": 0.01}, {"top": 20, "tol": 1e-8}])
def test_a_target_leaves_top_and_tol_in_force(keys):
    rows = NORMAL[:2300]
    with warnings.catch_warnings(action="ignore", category=KbpipeWarning):
        found = estimate_spectrum(rows, target=target_of(rows, 1), interval="chernoff", **keys)
    assert (found.table.numerical_error <= keys["tol"] * found.table.eigenvalue).all()


def test_the_relevant_components_are_within_tol():
    rows = NORMAL[:2300]
    with warnings.catch_warnings(action="error"):
        model = KernelPCA("relevant", kernel="rbf", tol=1e-8).fit(rows, target_of(rows, 1))
    matrix = np.exp(-cdist(rows, rows, "sqeuclidean") / 3)
    matrix -= matrix.mean(axis=0)
    exact = np.linalg.eigvalsh(matrix - matrix.mean(axis=1, keepdims=True))[::-1]
    np.testing.assert_allclose(model.eigenvalues_, exact[: model.n_components_], rtol=1e-8)


@pytest.mark.parametrize("n", [1200, 2100])
def test_a_wide_centred_kernel_keeps_the_ridges_that_only_the_dense_solver_resolves(n):
    rows = NORMAL[:n, :2]
    y = rows[:, 0] ** 2 * rows[:, 1] + 0.1 * NOISE[:n, 0]
    assert quietly(rows, gamma=3e-4, center=True, target=y).ridge_path.leave_one_out.min() < 0.03


def test_few_rows_keep_the_dense_solvers_digits_under_a_wide_centred_kernel():
    table = quietly(NORMAL[:900, :2], gamma=1e-6, center=True).table
    assert table.numerical_error.max() < 1e-13


@pytest.mark.parametrize("solver", ["cholesky", "dense"])
def test_the_error_of_a_prediction_covers_the_rounding_of_a_large_mean(solver):
    rows = SHAPES["normal"]
    y = target_of(rows) + 1e6
    found = quietly(rows, gamma=GAMMA, target=y, center=True, solver=solver)
    apart = found.predict(ridge=10) - 1e6 - solved(rows, y - 1e6, 10, rows, True)[1]
    assert (abs(apart) <= found.predict_error(ridge=10)).all()


def test_a_rank_that_cannot_rise_hands_over_to_the_dense_solver(monkeypatch):
    grow, searches = cholesky.Search.grow, set()

    def stalling(search):
        searches.add(search)
        assert len(searches) <= 2
        return search.pivots.rank < 130 and grow(search)

    monkeypatch.setattr(cholesky.Search, "grow", stalling)
    rows = NORMAL[:2001, :2]
    found = quietly(rows, gamma=GAMMA, target=target_of(rows, 0))
    assert (found.info["solver"], len(searches)) == ("dense", 2)
