"""The approximate interval at ties, under heavy tails, and over groups and blocks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from truth import assert_relative

from kbpipe import estimate_spectrum
from kbpipe.api.estimate import request_from
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.moments import (
    _by_pairs,
    _by_units,
    band_edges,
    memory,
    score_moments,
)
from kbpipe.empirical.sample import read_sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.studies.data import scenarios


def explicit(rows, top, center=False, groups=None, series=False, kernel="linear"):
    """The moments under the linear kernel, from the columns' own small matrix."""
    assert kernel == "linear"
    rows = rows.reshape(len(rows), -1)
    request = request_from("linear", None, center=center, top=top, series=series)
    sample = read_sample(rows, request, None if groups is None else pd.Series(groups))
    rows = rows - center * rows.mean(axis=0)
    values, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
    scores, diagonal = rows @ vectors[:, ::-1][:, : top + 30], (rows**2).sum(axis=1)

    def training_scores(some):
        return scores[some], diagonal[some]

    found = Eigensystem(sample, values[::-1], 0 * values, 1e-14, "proved", training_scores, None)
    return score_moments(found)[0]


def simulate(scenario, replicates, **changes):
    """For each sample and index: whether the truth is held, and the flags."""
    generator, truth, held, flags = np.random.default_rng(0), scenario.truth, [], []
    for _ in range(replicates):
        found = Approximation(explicit(scenario.draw(generator), **scenario.keywords | changes))
        lower, upper = (end[: len(truth)] for end in found.interval(0.05))
        held.append((lower <= truth) & (truth <= upper))
        flags.append(found.flags()[: len(truth)])
    return np.array(held), np.array(flags)


def holds(scenario, rows):
    table = estimate_spectrum(rows, **scenario.keywords).table
    return (table.approx_lower <= scenario.truth) & (scenario.truth <= table.approx_upper)


@pytest.mark.parametrize("changes", [{}, {"top": 5, "center": True}, {"count": 80, "top": 3}])
def test_equal_eigenvalues_are_covered(changes):
    held, flags = simulate(scenarios.equal(**changes), 60)
    assert held.mean(axis=0).min() >= 0.9 and (flags == "tie").mean() > 0.9


def test_the_sphere_is_covered():
    scenario, generator = scenarios.sphere(150), np.random.default_rng(0)
    held = [holds(scenario, scenario.draw(generator)) for _ in range(60)]
    assert np.mean(held, axis=0).min() >= 0.9


@pytest.mark.parametrize("center", [False, True])
def test_a_fair_coin_is_covered_at_every_likely_split(center):
    scenario = scenarios.coin(center=center)
    for ones in (150, 151, 152, 155, 160, 170):
        assert holds(scenario, 1.0 * (np.arange(300) < ones)).all()
    even = estimate_spectrum(np.arange(300) % 2.0, **scenario.keywords).table
    # l_1 is λ_1 + bias·χ²₁, as the eigenvalues of the 2 × 2 matrix show.
    bias = (1 - np.e**-1) / 2 / 300 if center else (np.e - np.e**-1) / 4 / 300
    assert_relative(even.approx_upper[0] - even.approx_lower[0], 2 * 1.97 * 2**0.5 * bias, 0.02)


def test_separated_eigenvalues_have_the_textbook_width():
    rows = np.random.default_rng(0).standard_normal((20_000, 3)) * [4, 2, 1]
    found = Approximation(explicit(rows, 3))
    lower, upper = found.interval(0.05)
    assert_relative(np.log(upper / lower), np.full(3, 2 * 1.96 * (2 / 20_000) ** 0.5), 0.04)
    assert found.flags() == [""] * 3


@pytest.mark.parametrize("scenario", [scenarios.student(), scenarios.lognormal(1000)])
def test_heavy_tails_are_flagged(scenario):
    assert (simulate(scenario, 100)[1] == "heavy_tails").mean() >= 0.9


def test_light_tails_are_covered_and_rarely_flagged():
    held, flags = simulate(scenarios.equal(200, count=1, top=1), 200)
    assert 0.91 <= held.mean() <= 0.98 and (flags != "").mean() <= 0.08


def test_skewness_moves_the_interval_up():
    rows = scenarios.lognormal(5000).draw(np.random.default_rng(0))
    found = Approximation(explicit(rows, 1))
    assert_relative(found.moments.skewness, [stats.skew(rows**2)], 1e-9)
    assert_relative(found.moments.kurtosis, [stats.kurtosis(rows**2, fisher=False)], 1e-9)
    lower, upper = found.interval(0.05)
    # Cornish and Fisher's expansion moves both ends of a mean's interval up by this much.
    moved = stats.skew(rows**2) * (2 * 1.96**2 + 1) / 6 / len(rows) * np.std(rows**2)
    assert_relative((lower + upper) / 2 - found.values, [moved], 0.1)


@pytest.mark.parametrize(
    ("scenario", "ignored"),
    [
        (scenarios.groups(center=True), {"groups": None}),
        (scenarios.autoregressive(), {"series": False}),
    ],
)
def test_dependent_rows_are_covered_by_units_alone(scenario, ignored):
    coverage = simulate(scenario, 150)[0].mean(axis=0)
    assert coverage.min() >= 0.9 and coverage.mean() <= 0.98
    assert simulate(scenario, 20, **ignored)[0].mean() < 0.8


def test_copies_within_a_group_add_nothing():
    rows = np.random.default_rng(0).standard_normal((60, 3))
    options = {"top": 6, "center": True}
    single = estimate_spectrum(rows, **options).table
    copied = estimate_spectrum(np.tile(rows, (3, 1)), groups=np.arange(180) % 60, **options).table
    for column in ("estimate", "approx_lower", "approx_upper"):
        assert_relative(copied[column], single[column], 1e-6)


def test_few_units_are_flagged():
    for scenario in (scenarios.groups(10), scenarios.autoregressive(400, 0.98)):
        assert all("few_units" in flag for flag in simulate(scenario, 5)[1].ravel())


def test_a_series_reports_its_blocks_and_answers_in_rows():
    rows = scenarios.autoregressive(1000, 0.7).draw(np.random.default_rng(0))
    plain, blocked = (estimate_spectrum(rows, "linear", top=2, series=s) for s in (False, 25))
    assert (plain.info["block_length"], blocked.info["block_length"]) == (None, 25)
    # The squares have the autocorrelation 0.49, which triples the variance of their mean.
    assert 2 < blocked.rows_needed(1) / plain.rows_needed(1) < 4.5


def test_the_memory_of_an_autoregression():
    rows = scenarios.autoregressive(100_000, 0.8).draw(np.random.default_rng(0))
    assert_relative(memory(rows[:, 0]), 2 * 0.8 / (1 - 0.8**2), 0.25)


@pytest.mark.parametrize("form", [_by_pairs, _by_units])
def test_both_forms_of_the_cross_moments_match_the_definition(form):
    units, edges = np.random.default_rng(0).standard_normal((7, 4, 6)), np.array([0, 1, 2, 6])
    squares = sum((unit.T @ unit) ** 2 for unit in units)
    member = np.eye(3)[[0, 1, 2, 2, 2, 2]]
    assert_relative(form(units, edges), member.T @ squares @ member, 1e-12)


def test_bands_gather_near_values_and_all_the_noise():
    values = np.array([9, 8.9, 4, 3.9, 3.6, 2, 1e-17, 0, -1e-17])
    assert band_edges(values, 2, 1e-15).tolist() == [0, 1, 2, 5, 6, 9]


def test_the_estimate_removes_the_bias():
    generator, scales = np.random.default_rng(0), np.append(2.0, np.ones(24))
    samples = (generator.standard_normal((100, 25)) * scales for _ in range(200))
    found = [Approximation(explicit(rows, 1)) for rows in samples]
    assert np.mean([one.values[0] for one in found]) > 4.2
    assert abs(np.mean([one.estimates[0] for one in found]) - 4) < 0.12


@pytest.mark.parametrize("n", [5, 100, 1000])
def test_the_quantile_is_students(n):
    found = Approximation(explicit(np.arange(1.0, n + 1), 1))
    for delta in (0.5, 0.05, 1e-9):
        assert_relative(found.quantile(delta), stats.t.isf(delta / 2, n - 1), 5e-6)
