"""Loadings, the relevant dimension, the leave-one-out error and the alignment, by brute force."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer
from truth import assert_relative

from kbpipe import InputError, contrast, estimate_spectrum

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
QUICK = {"interval": "chernoff"}


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.parametrize(
    ("n", "keys"),
    [
        (80, {"center": True, "standardize": True}),
        (80, {}),
        (2500, {"center": True, "tol": 1e-6}),
        (2500, {"kernel": "linear", "center": True}),
    ],
)
def test_loadings_are_the_correlations_with_the_scores(n, keys):
    rows = normal(0, n, 3) @ normal(1, 3, 3) + 5
    spectrum = estimate_spectrum(rows, top=3, **QUICK, **keys)
    table, expected = spectrum.loadings(), np.corrcoef(spectrum.transform().T, rows.T)[:3, 3:]
    assert list(table) == ["i", "column", "correlation", "lower", "upper", "flag"]
    np.testing.assert_allclose(table.correlation, expected.ravel(), atol=1e-6)
    assert ((table.lower <= table.correlation) & (table.correlation <= table.upper)).all()


def misses_of_loadings(draw, samples=150, **keys):
    """The population's components are the first two columns, whose variances are near."""
    misses = []
    for seed in range(samples):
        spectrum = estimate_spectrum(draw(seed), "linear", center=True, top=1, **QUICK, **keys)
        across = spectrum.loadings().iloc[1]
        misses.append(not across.lower <= 0 <= across.upper)
    return np.mean(misses), across


def test_the_interval_allows_for_a_component_that_chance_turns():
    missed, last = misses_of_loadings(lambda seed: normal(seed, 400, 2) * [1.3, 1])
    assert 0.005 < missed < 0.1
    # An interval for a fixed component would reach 1.96/√400, and miss a third of the time.
    assert 1.4 < (last.upper - last.lower) / 2 / 0.098 < 3


def test_loadings_count_groups_and_not_rows():
    def draw(seed):
        return np.repeat(normal(seed, 100, 2) * [2, 1], 5, axis=0)

    assert misses_of_loadings(draw, 60, groups=np.arange(500) // 5)[0] < 0.12
    assert misses_of_loadings(draw, 60)[0] > 0.25


def test_a_tie_is_flagged_and_its_ends_hold_any_mix():
    spectrum = estimate_spectrum(normal(2, 500, 3) * [3, 1, 1], "linear", center=True, top=3)
    table = spectrum.loadings().set_index(["i", "column"])
    assert (table.flag[1] == "").all() and (table.flag[[2, 3]] == "tie").all()
    assert table.lower[2, "2"] < -0.99 and table.upper[2, "3"] > 0.99
    assert table.upper[2, "1"] < 0.2


def test_what_is_constant_rare_or_noise_is_flagged():
    rows = np.column_stack([normal(0, 200) * 3, np.full(200, 0.1), np.arange(200) < 3])
    table = estimate_spectrum(rows, "linear", center=True, top=3).loadings()
    assert table.flag.tolist()[:3] == ["", "constant", "few_rows"]
    assert (table.flag[table.i == 3] == "noise").all()
    assert table.correlation.isna().tolist() == [False, True, False] * 2 + [True] * 3
    with pytest.raises(InputError, match="no columns"):
        estimate_spectrum(np.eye(5), "precomputed").loadings()


def wave(n=60):
    rows = normal(3, n, 2) * [1.5, 0.6]
    return rows, np.sin(2 * rows[:, 0]) + 0.2 * normal(4, n)


def refitted_without(left_out, rows, target, weigh):
    """Kernel PCA and a fit to its components, on all the other rows."""
    matrix = rbf_kernel(rows[~left_out], gamma=0.5)
    centring = KernelCenterer().fit(matrix)
    values, vectors = np.linalg.eigh(centring.transform(matrix) / len(rows))
    new = centring.transform(rbf_kernel(rows[left_out], rows[~left_out], gamma=0.5)) / len(rows)
    mean = target[~left_out].mean(axis=0)
    return mean + (new @ vectors * weigh(values)) @ vectors.T @ (target[~left_out] - mean)


@pytest.mark.parametrize(("size", "power"), [(1, 32), (3, 8)])
def test_the_component_path_refits_the_components_without_each_unit(size, power):
    (rows, target), units = wave(), np.arange(60) // size
    groups = units if size > 1 else None
    fit = estimate_spectrum(rows, gamma=0.5, center=True, target=target, groups=groups, top=12)
    values, path = fit.table.eigenvalue.to_numpy(), fit.component_path.set_index("components")
    of_means = [np.mean((target[units == u] - target[units != u].mean()) ** 2) for u in set(units)]
    assert_relative(path.leave_one_out[0], np.mean(of_means), 1e-12)
    for count in (1, 4, 9):
        cut = np.sqrt(values[count - 1] * values[count])

        def weigh(x, cut=cut):
            return (x / cut) ** (power - 1) / (1 + (x / cut) ** power) / cut

        errors = [
            np.mean((refitted_without(units == u, rows, target, weigh) - target[units == u]) ** 2)
            for u in np.unique(units)
        ]
        assert_relative(path.leave_one_out[count], np.mean(errors), 1e-7)
        assert_relative(path.standard_error[count], pd.Series(errors).sem(), 1e-7)


def test_the_relevant_dimension_looks_past_top_and_is_0_for_noise():
    rows = normal(5, 600, 40) * 1.15 ** -np.arange(40)
    target = rows[:, 13] * 1.15**13 + 0.3 * normal(6, 600)
    keys = {"center": True, "top": 3, **QUICK}
    assert 14 <= estimate_spectrum(rows, "linear", target=target, **keys).relevant_dimension <= 19
    assert estimate_spectrum(rows, "linear", target=normal(7, 600), **keys).relevant_dimension <= 1
    assert estimate_spectrum(rows, "linear", target=np.ones(600), **keys).relevant_dimension == 0
    assert estimate_spectrum(rows, "linear", **keys).relevant_dimension is None
    uncentred = estimate_spectrum(rows[:200, :5], target=100 + normal(8, 200), **QUICK)
    assert uncentred.relevant_dimension == 0


def test_class_labels_are_fitted_as_a_column_each():
    rows, target = wave()
    labels = np.array(["low", "middle", "high"])[np.digitize(target, [-0.4, 0.4])]
    fit = estimate_spectrum(rows, gamma=0.5, target=labels)
    coded, row = pd.get_dummies(labels, dtype=float), fit.ridge_path.iloc[25]
    model, guesses = KernelRidge(alpha=60 * row.ridge, kernel="rbf", gamma=0.5), []
    for k in range(60):
        guesses.append(model.fit(np.delete(rows, k, 0), coded.drop(k)).predict(rows[[k]])[0])
    errors = ((np.array(guesses) - coded) ** 2).sum(axis=1)
    assert_relative([row.leave_one_out, row.standard_error], [errors.mean(), errors.sem()], 1e-8)
    assert_relative(
        row.misclassified, np.mean(coded.columns[np.argmax(guesses, 1)] != labels), 1e-9
    )
    expected = coded.columns[model.fit(rows, coded).predict(rows + 0.1).argmax(axis=1)]
    assert fit.predict(rows + 0.1, row.ridge).tolist() == list(expected)
    assert fit.forecast(200).set_index("quantity").estimate["prediction_error"] > 0

    codes = pd.DataFrame(rows, columns=["a", "b"]).assign(kind=pd.factorize(labels)[0])
    named = estimate_spectrum(codes, gamma=0.5, target="kind", categorical="kind")
    assert_relative(named.ridge_path.leave_one_out, fit.ridge_path.leave_one_out, 1e-9)
    assert pickle.loads(pickle.dumps(named)).relevant_dimension == fit.relevant_dimension
    assert named.predict(codes).dtype.kind == "i"


def hsic_by_every_quadruple(a, b, units):
    """The mean of ⟨φ⊗ψ, φ⊗ψ⟩ and its centring terms, over four different units."""
    share = pd.get_dummies(units, dtype=float).pipe(lambda d: d / d.sum()).to_numpy()
    own = [(a.T * w) @ b for w in share.T]
    means = share.T @ a, share.T @ b
    terms = [
        np.sum(
            (own[g] - np.outer(means[0][g], means[1][h]))
            * (own[j] - np.outer(means[0][j], means[1][k]))
        )
        for g, h, j, k in itertools.permutations(range(len(own)), 4)
    ]
    return np.mean(terms)


@pytest.mark.parametrize("units", [np.arange(7), np.array([0, 1, 0, 2, 3, 3, 3, 4, 5, 1, 5])])
def test_the_alignment_is_the_ratio_of_unbiased_sums(units):
    a = normal(0, len(units), 3) + 40
    b = a[:, :2] + normal(1, len(units), 2)
    cross, first, second = (hsic_by_every_quadruple(*p, units) for p in ((a, b), (a, a), (b, b)))
    groups = units if len(units) > 7 else None
    found = contrast(a, b, "linear", paired=True, groups=groups, top=2).alignment
    assert_relative(found.estimate, cross / np.sqrt(first * second), 1e-7)
    assert "few_units" in found.flag
    given = contrast(a @ a.T, b @ b.T, "precomputed", paired=True, groups=groups, top=2).alignment
    assert_relative(given.estimate, found.estimate, 1e-7)


def test_unrelated_wide_sides_have_no_alignment_though_their_plain_cka_is_high():
    a, b = normal(0, 100, 800), normal(1, 100, 500)
    first, second = (KernelCenterer().fit_transform(x @ x.T).ravel() for x in (a, b))
    assert first @ second / np.sqrt((first @ first) * (second @ second)) > 0.8
    estimate, lower, upper = contrast(a, b, "linear", paired=True, **QUICK).alignment
    assert abs(estimate) < 0.04 and -0.08 < lower < 0 < upper < 0.1


@pytest.mark.parametrize("correlation", [0.1, 0.7])
def test_the_alignments_interval_holds_the_squared_correlation(correlation):
    held = []
    for seed in range(50):
        a, noise = normal(seed, 2, 150, 1)
        b = np.hstack([correlation * a + np.sqrt(1 - correlation**2) * noise, 0 * a])
        found = contrast(a, b, "linear", paired=True, top=1, **QUICK).alignment
        held.append(found.lower <= correlation**2 <= found.upper)
    assert np.mean(held) >= 0.9
    assert found.upper - found.lower < 0.3


def test_an_alignment_needs_pairs_that_vary():
    a = normal(0, 30, 2)
    assert contrast(a, a + 1, top=2).alignment is None
    assert contrast(a, np.ones((30, 3)), "linear", paired=True).alignment.flag == "noise"
    assert contrast(a[:3], a[:3], paired=True).alignment.flag == "too_few_rows"
