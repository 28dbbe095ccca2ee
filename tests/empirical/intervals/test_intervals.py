"""The intervals from data, and the answers that follow from them."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from project import REFERENCE
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer
from truth import assert_relative

from kbpipe import estimate_spectrum, make_kernel
from kbpipe.base.tail_inequalities import smallest_plausible
from kbpipe.empirical.intervals.chernoff import chernoff_interval
from kbpipe.studies.data.analyses import PENGUINS, Resampler, summarise

GAUSSIAN = make_kernel("gaussian", gamma=0.5)


@pytest.mark.parametrize("case", list(pd.read_csv(REFERENCE / "data_intervals.csv").itertuples()))
def test_the_chernoff_interval_matches_the_reference(case):
    lower, upper = chernoff_interval(
        np.array([case.eigenvalue]), 0.0, np.array([case.i]), case.n, case.delta, 1.0
    )
    assert_relative([lower[0], upper[0]], [case.lower, case.upper], 0.01)


@pytest.mark.parametrize(
    "case", list(pd.read_csv(REFERENCE / "centred_intervals.csv").itertuples())
)
def test_the_centred_interval_matches_the_reference(case):
    rows = 100.0 * (np.arange(case.n) % case.clusters) - 50
    kernel = {"name": case.kernel} | ({"variance": case.variance} if case.kernel == "rbf" else {})
    keys = {"center": True, "top": case.i, "delta": case.delta, "interval": "chernoff"}
    table = estimate_spectrum(rows, kernel, **keys).table
    assert_relative(table[["lower", "upper"]].iloc[-1], [case.lower, case.upper], 1e-4)


def test_the_certificates_risk_is_taken_out_of_delta():
    points = np.random.default_rng(0).standard_normal((1500, 3))
    found = estimate_spectrum(
        points, solver="cholesky", top=3, tol=1e-4, delta=5e-9, interval="chernoff"
    )
    risk, table = found.info["certificate_failure"], found.table
    assert 1e-10 <= risk <= 2e-9
    ends = chernoff_interval(
        *table[["eigenvalue", "numerical_error", "i"]].to_numpy().T, 1500, 5e-9 - risk, 1.0
    )
    assert_relative([table.lower, table.upper], ends, 1e-9)
    spent = estimate_spectrum(points, solver="cholesky", top=3, tol=1e-4, delta=risk)
    assert spent.info["guarantee"] == "none" and spent.table.upper.isna().all()
    assert estimate_spectrum(points[:50]).info["certificate_failure"] == 0


@pytest.mark.parametrize("center", [False, True])
def test_coverage_on_the_penguins(center):
    cases = Resampler("penguins", PENGUINS, center, 0.05, seed=1).cases(100)
    coverage = summarise(cases).set_index("interval").coverage
    assert coverage.guaranteed >= 0.95 and 0.92 <= coverage.approximate <= 0.98


@pytest.mark.filterwarnings("ignore:.*count as 0")
@pytest.mark.parametrize("center", [False, True])
def test_the_coverage_studys_truth_is_the_whole_populations_spectrum(center):
    population = make_kernel("population", kernel="rbf", center=center, **PENGUINS)
    gram = rbf_kernel(population.rows)
    gram = KernelCenterer().fit_transform(gram) if center else gram
    exact = np.linalg.eigvalsh(gram / len(gram))[::-1]
    assert_relative(population.true_eigenvalues(20), exact[:20], 1e-10)


def least_log_upper_tail(value, observed, n):
    """By brute force over R, from 1e-13 to 1,100."""

    def log_expm1(x):
        return x if x > 200 else mp.log(mp.expm1(x))

    def tail(log_rate):
        rate = mp.exp(log_rate)
        return log_expm1(n * value * mp.expm1(rate)) - log_expm1(n * rate * observed)

    best, step = min(map(mp.mpf, range(-30, 8)), key=tail), mp.mpf(1)
    for _ in range(30):
        step /= 2
        best = min((best - step, best, best + step), key=tail)
    return tail(best) - mp.log(value)


@pytest.mark.parametrize("n", [2, 30, 1000, 10**6, 10**10, 10**15])
def test_the_lower_end_is_just_below_the_true_one(n):
    observed = np.array([1.0, 0.3, 1e-3, 1e-7, 1e-13])
    with mp.workdps(50):
        for level in (0.4, 0.025, 1e-12, 1e-290):
            for seen, found in zip(observed, smallest_plausible(observed, n, level), strict=True):
                seen, found = mp.mpf(seen), mp.mpf(found)
                assert found == 0 or least_log_upper_tail(found, seen, n) <= mp.log(level)
                above = max(found + min(found, seen - found) / 100, seen * 1e-100)
                assert least_log_upper_tail(above, seen, n) > mp.log(level), (level, seen, found)
    assert not smallest_plausible(np.array([0.0, -1e-9]), n, 0.4).any()


@pytest.mark.parametrize("center", [False, True])
def test_the_guarantee_holds_where_a_rare_point_carries_the_variance(center):
    generator, share, misses = np.random.default_rng(0), 0.03, 0
    truth = 4 * share * (1 - share) if center else 1.0
    for _ in range(150):
        signs = np.where(generator.random(40) < share, -1.0, 1.0)
        row = estimate_spectrum(signs, "cosine", top=1, center=center, delta=0.2).table.iloc[0]
        misses += not row.lower <= truth <= row.upper
    assert misses <= 30


def test_simultaneous_intervals_share_delta():
    points = GAUSSIAN.sample(300)
    together = estimate_spectrum(points, top=5, simultaneous=True).table
    assert together.equals(estimate_spectrum(points, top=5, delta=0.01).table)


def test_ties_and_rare_rows_are_flagged():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 600)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    table = estimate_spectrum(circle, top=5).table
    assert table.flag.tolist() == ["", *["tie"] * 4]
    assert table.resolved.tolist() == [True, False, True, False, True]
    with_outliers = estimate_spectrum(np.append(np.zeros(97), [50] * 3), top=2).table
    assert with_outliers.flag.tolist() == ["", "few_rows"]


def test_answers_against_the_whole_matrix():
    points = GAUSSIAN.sample(500)
    found = estimate_spectrum(points, gamma=0.5)
    values = np.linalg.eigvalsh(GAUSSIAN.gram(points, points) / 500)[::-1]
    assert_relative(found.variance_share(2).value, values[:2].sum(), 1e-12)
    assert found.rank_leaving(0.01) == np.sum(np.cumsum(values) < 0.99) + 1
    assert_relative(found.effective_dimension(1e-3).value, np.sum(values / (values + 1e-3)), 1e-9)
    assert_relative(np.mean(found.transform() ** 2, axis=0)[:8], values[:8], 1e-8)


def test_the_share_of_variance_is_covered():
    truth = GAUSSIAN.true_eigenvalues(2).sum()
    samples = (GAUSSIAN.sample(200, replicate=k) for k in range(200))
    shares = [estimate_spectrum(x, gamma=0.5, top=2).variance_share(2) for x in samples]
    assert 0.89 <= np.mean([share.lower <= truth <= share.upper for share in shares]) <= 0.99


def test_the_rows_needed_give_that_precision():
    n = estimate_spectrum(GAUSSIAN.sample(1000), gamma=0.5).rows_needed(3, 0.15)
    row = estimate_spectrum(GAUSSIAN.sample(n, seed=1), gamma=0.5).table.iloc[2]
    assert 0.12 < (row.approx_upper / row.approx_lower) ** 0.5 - 1 < 0.18


@pytest.mark.parametrize(
    ("kernel", "law", "rate"),
    [
        (GAUSSIAN, "exponential", -np.log((3 - 5**0.5) / 2)),
        (make_kernel("brownian"), "polynomial", 2),
        (make_kernel("sine", decay="polynomial", rate=4, terms=60), "polynomial", 4),
    ],
)
def test_known_decay_laws_are_recognised(kernel, law, rate):
    points = kernel.sample(1000)
    decay = estimate_spectrum(kernel.gram(points, points), "precomputed").decay()
    assert decay.law == law and decay.lower <= rate <= decay.upper < 1.4 * decay.lower


def test_a_flat_spectrum_has_no_decay_law():
    rows = np.random.default_rng(0).standard_normal((300, 10))
    assert estimate_spectrum(rows, "linear").decay().law == "unclear"


def test_eigenfunctions_in_tails_that_the_sample_missed_are_flagged():
    truth, covered = GAUSSIAN.true_eigenvalues(20), []
    for replicate in range(30):
        found = estimate_spectrum(GAUSSIAN.sample(400, replicate=replicate), gamma=0.5)
        table = found.table
        covered += list(
            ((table.approx_lower <= truth) & (truth <= table.approx_upper))[table.flag == ""]
        )
        assert found.resolved_components < 13
    assert len(covered) > 120 and np.mean(covered) > 0.9


def test_a_power_law_with_a_flat_start_is_not_called_exponential():
    points = np.random.default_rng(0).random(1000)
    for kernel, rate in ({"name": "matern", "length_scale": 0.2}, 4), ("laplacian", 2):
        decay = estimate_spectrum(points, kernel).decay()
        assert decay.law == "polynomial" and abs(decay.rate / rate - 1) < 0.15
