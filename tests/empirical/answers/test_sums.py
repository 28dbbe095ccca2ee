import pickle
from dataclasses import replace
from types import SimpleNamespace

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel

from kbpipe import InputError, Spectrum, estimate_spectrum
from kbpipe.empirical.answers import powers, quantities, whole
from kbpipe.empirical.answers.decay import describe_decay
from kbpipe.results.storage import read_record, write_record

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")

ROWS = np.random.default_rng(0).standard_normal((400, 6))
GROUPS = np.random.default_rng(1).integers(120, size=400)


def eigenvalues(center=False, groups=None):
    weights = np.ones(len(ROWS)) if groups is None else 1 / np.bincount(groups)[groups]
    weights /= weights.sum()
    shift = np.diag(weights**0.5) @ (np.eye(len(ROWS)) - center * weights)
    return np.linalg.eigvalsh(shift @ rbf_kernel(ROWS) @ shift.T)[::-1]


def formulas(values, n, t, noise=0.1):
    values = values[values > 1e-14]
    p = values / values.sum()
    q = p[:t] + p[t:].sum() / t
    entropy, gain = -p @ np.log(p), np.log1p(n * values / noise).sum() / 2
    dimension = np.sum(values / (values + noise / n))
    truncated = np.exp(-q @ np.log(q))
    roots = np.sqrt(values) / np.sqrt(values).sum()
    counts = np.exp(entropy), truncated, 1 / (p @ p), np.exp(-roots @ np.log(roots))
    return np.array([values.sum(), dimension, gain, entropy, *counts])


def fitted(rows=ROWS, kernel="rbf", **keys):
    return estimate_spectrum(
        rows, kernel, **{"top": 3, "noise": 0.1, "interval": "chernoff"} | keys
    )


@pytest.mark.parametrize("solver", ["dense", "cholesky", "krylov"])
@pytest.mark.parametrize("keys", [{}, {"center": True, "groups": GROUPS}])
def test_values_use_the_whole_spectrum(solver, keys):
    found, values = fitted(solver=solver, **keys), eigenvalues(**keys)
    assert "_whole" not in vars(found)
    table = found.summary(truncation=50)
    np.testing.assert_allclose(table.value, formulas(values, 400, 50), rtol=1e-7)
    assert (
        table.numerical_error < np.where(table.quantity == "rankme", 1e-5, 1e-6) * table.value
    ).all()
    assert found.rank_leaving(0.001) == np.sum(np.cumsum(values) < 0.999 * values.sum()) + 1


@pytest.mark.parametrize("solver", ["cholesky", "krylov"])
@pytest.mark.parametrize("keys", [{}, {"center": True, "groups": GROUPS}])
def test_an_estimate_holds_its_stated_error(monkeypatch, tmp_path, solver, keys):
    monkeypatch.setattr(whole, "ALL_VALUES_ROWS", 0)
    found, values = fitted(solver=solver, max_rank=100, **keys), eigenvalues(**keys)
    table = found.summary()
    assert found._whole.method == "estimated"
    assert (abs(table.value - formulas(values, 400, 3)) <= table.numerical_error).all()
    assert (
        table.numerical_error < np.where(table.quantity == "rankme", 0.2, 0.1) * table.value
    ).all()
    complete = replace(found._findings, whole=found._whole, overfit=found._overfit)
    write_record(tmp_path / "findings.parquet", complete, {})
    stored = Spectrum(read_record(tmp_path / "findings.parquet")[0], found._questions)
    assert stored.summary().equals(table)
    least, enough = stored.rank_limits(0.01)
    assert least <= np.sum(np.cumsum(values) < 0.99 * values.sum()) + 1 <= enough < 1.5 * least


def test_without_a_budget_the_values_are_enclosed(monkeypatch):
    for name in ("ALL_VALUES_ROWS", "DENSE_ROWS", "_PASS_WORK", "_FACTOR_WORK"):
        monkeypatch.setattr(whole, name, 0)
    found = fitted(solver="cholesky", max_rank=60)
    table = found.summary()
    assert (abs(table.value - formulas(eigenvalues(), 400, 3)) <= table.numerical_error).all()
    assert "numerical" in table.flag[2]
    with pytest.raises(InputError, match="raise leftover"):
        found.rank_leaving(1e-4)
    assert found.rank_leaving(0.5) < 10


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([1e-6, 0.1, 1.0]))
def test_the_truncated_score_is_enclosed_whatever_the_errors(seed, t, size):
    generator = np.random.default_rng(seed)
    exact = np.sort(generator.dirichlet(np.full(12, generator.choice([0.3, 30]))))[::-1]
    found = np.sort(exact[:6] * (1 - size * generator.random(6)))[::-1]
    known = SimpleNamespace(values=found, errors=(exact[:6] - found) * 1.01, rounding=1e-15)
    known.trace, known.trace_excess, known.trace_shortfall = 1.0, 0.0, 0.0
    lower, upper = np.exp(sorted(quantities.truncated_vendi(t).ends(known)))
    kept = exact[:t] + exact[t:].sum() / t
    assert lower - 1e-13 <= np.exp(-kept @ np.log(kept)) <= upper + 1e-13


@given(st.integers(0, 10**6), st.sampled_from([1e-6, 0.1, 1.0]), st.sampled_from([12, 10**5]))
def test_so_is_rankme(seed, size, n):
    generator = np.random.default_rng(seed)
    exact = np.sort(generator.dirichlet(np.full(12, generator.choice([0.3, 30]))))[::-1]
    found = np.sort(exact[:6] * (1 - size * generator.random(6)))[::-1]
    known = SimpleNamespace(values=found, errors=(exact[:6] - found) * 1.01, rounding=1e-15, n=n)
    known.trace, known.trace_excess, known.trace_shortfall = 1.0, 0.0, 0.0
    lower, upper = powers.rankme().ends(known)
    assert lower <= np.log(formulas(exact, 12, 1)[-1]) <= upper


def test_components_without_scores_give_no_correction(monkeypatch):
    monkeypatch.setattr(whole, "ALL_VALUES_ROWS", 0)
    found = fitted(np.eye(10)[np.arange(300) % 10], gamma=50, top=2, solver="cholesky", max_rank=5)
    lines = found.summary().set_index("quantity").loc[["effective_dimension", "vendi", "rankme"]]
    np.testing.assert_allclose(lines.value[1:], 10, rtol=1e-4)
    assert (lines.lower <= 10).all() and (lines.flag == "unsettled, few_scores").all()


def test_the_orders_of_the_vendi_score():
    orders = [1e-3, 0.5, 1 - 1e-9, 1, 2, 3, 700, np.inf]
    table, p = fitted(vendi_order=orders).summary(), eigenvalues() / eigenvalues().sum()
    with mp.workdps(40):
        shares = [mp.mpf(x) / mp.fsum(p) for x in p]
        exact = [
            float(mp.fsum(x**q for x in shares) ** (1 / (1 - q)))
            for q in map(mp.mpf, orders[:3] + orders[4:7])
        ]
    exact = [*exact[:3], np.exp(-p @ np.log(p)), *exact[3:], 1 / p[0]]
    rows = table[table.quantity == "vendi_order"]
    assert rows.parameter.tolist() == orders
    np.testing.assert_allclose(rows.value, exact, rtol=1e-8)
    for order in 0, -1, np.nan, "high":
        with pytest.raises(InputError, match="vendi_order"):
            fitted(vendi_order=order)


@pytest.mark.parametrize("order", [0.5, 1 + 1e-9, 3])
def test_the_bias_of_any_order_is_that_of_equal_normal_columns(order):
    """To second order each Rényi entropy loses q/2 times the eigenvalues' relative variance."""
    found = fitted(
        np.random.default_rng(3).standard_normal((2000, 10)), "linear", vendi_order=order
    )
    rankme, renyi = found._sums(1, found._questions)[-2:]
    variance = (10 + 1 - 2 / 10) / 2000
    assert renyi.bias / renyi.value == pytest.approx(order * variance / 2, rel=0.1)
    assert rankme.bias / rankme.value == pytest.approx(variance / 8, rel=0.1)


def test_the_highest_order_holds_for_equal_centred_directions():
    rows = np.random.default_rng(0).standard_normal((300, 20))
    line = fitted(rows, "cosine", center=True, top=20, vendi_order=np.inf).summary().iloc[-1]
    assert line.value < 15 and line.lower < 20 <= line.upper < 21


def test_noise_replaces_only_the_default_ridge():
    def ridges(**keys):
        table = fitted(ROWS[:50], **keys).summary()
        return table.parameter[table.quantity == "effective_dimension"].tolist()

    assert ridges(noise=None) == [1e-3]
    assert ridges(noise=0.5) == [0.01]
    assert ridges(noise=0.5, ridge=1e-3) == [1e-3, 0.01]


@pytest.mark.parametrize("dependence", ["none", "groups", "series"])
def test_the_ends_cover_a_known_population(dependence):
    values, generator, covered = 1 / np.arange(1, 13) ** 1.5, np.random.default_rng(2), []
    copies = 1 if dependence == "none" else 2
    keys = {"groups": {"groups": np.arange(160) // 2}, "series": {"series": 2}}.get(dependence, {})
    truth = np.append(formulas(values, 80 * copies, 3), values[:3].sum() / values.sum())
    for _ in range(40):
        rows = np.repeat(generator.standard_normal((80, 12)) * values**0.5, copies, axis=0)
        found = fitted(rows, "linear", center=True, **keys)
        lower, upper = np.vstack(
            [found.summary()[["lower", "upper"]], tuple(found.variance_share(3))[1:]]
        ).T
        covered.append((lower <= truth) & (truth <= upper))
    assert np.mean(covered, axis=0).min() >= 0.85 and np.mean(covered) > 0.92


def test_the_bias_of_a_log_determinant_is_wisharts():
    rows = np.random.default_rng(3).standard_normal((1000, 10))
    found = fitted(rows, "linear", noise=1e-3)
    gain = found._sums(1, found._questions)[2]
    assert gain.bias == pytest.approx(10 * 11 / (4 * 1000), rel=0.05)
    error = found._moments.standard_error(gain.weights)
    assert error == pytest.approx((10 / (2 * 1000)) ** 0.5, rel=0.1)


def test_a_slowly_falling_spectrum_has_no_upper_end():
    vendi = fitted(gamma=1.0).summary().set_index("quantity").loc["vendi"]
    assert "unsettled" in vendi.flag and np.isnan(vendi.upper) and vendi.lower > vendi.value


def test_degenerate_matrices():
    zero = fitted(np.zeros((30, 2)), "linear").summary()
    assert (zero.flag == "noise").all() and not zero.value[:3].any() and zero.value[3:].isna().all()
    assert fitted(np.ones((30, 2))).summary().value[4:].tolist() == pytest.approx([1, 1, 1, 1])
    distances = abs(ROWS[:60, None] - ROWS[:60]).sum(axis=2)
    shift = np.eye(60) - 1 / 60
    table = fitted(distances, "distances").summary()
    values = np.linalg.eigvalsh(-shift @ distances**2 @ shift / 120)[::-1]
    np.testing.assert_allclose(table.value, formulas(values, 60, 3), rtol=1e-6)
    assert table.flag.str.contains("positive_part").all()
    with pytest.raises(InputError, match="truncation"):
        fitted(ROWS[:30]).summary(truncation=0)


def test_no_law_is_named_that_later_eigenvalues_contradict():
    decay = fitted(load_digits().data, "linear", center=True, top=30).decay()
    early, late = decay.slopes
    assert decay.law == "unclear" and late.slope > 1.5 * early.slope
    assert f"i = {decay.first} to {decay.last}" in describe_decay(decay)
    assert pickle.loads(pickle.dumps(decay)) == decay
