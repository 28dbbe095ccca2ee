"""The law against closed forms, and the eigenvalues that its inversion gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from truth import assert_relative

from kbpipe import InputError, estimate_spectrum
from kbpipe.empirical.answers import quantities
from kbpipe.empirical.answers.forecast.law import Dimensions, Law, Scales, at_indices, fit_law
from kbpipe.empirical.answers.whole import counted

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")

ALIKE = Scales(np.ones(1), np.ones(1))
INDICES = np.arange(1.0, 601)


def law_of(values, scales=ALIKE, remainder=0.0, centred=False):
    distinct, counts = np.unique(values / values.sum() * (1 - remainder), return_counts=True)
    return Law(counted([], distinct, counts), remainder, 1.0, scales, centred, 1.0, 0.0)


def normal(variances, n, seed=0):
    return np.random.default_rng(seed).standard_normal((n, len(variances))) * np.sqrt(variances)


def fitted(rows, kernel="linear", **keys):
    return estimate_spectrum(rows, kernel, **{"top": 60, "interval": "chernoff"} | keys)


def log_error(values, truth):
    return np.sqrt(np.mean(np.log(values / truth[: len(values)]) ** 2))


@pytest.mark.parametrize("rows", [100, 400, 1000, 10**9])
@pytest.mark.parametrize("centred", [False, True])
def test_equal_eigenvalues_give_the_entropy_and_the_edge_of_marchenko_and_pastur(rows, centred):
    spectrum = law_of(np.ones(400), centred=centred).at(rows)
    fewer, more = sorted([400, rows - centred])
    entropy = quantities.shannon_entropy(spectrum)
    assert entropy == pytest.approx(np.log(fewer) - fewer / (2 * more), abs=0.004)
    assert_relative(spectrum.trace, 1 - centred / rows, 1e-3)
    assert_relative(spectrum.values[0], (1 + (400 / rows) ** 0.5) ** 2 / 400, 0.1)
    assert_relative(spectrum.counts.sum(), fewer, 0.02)


@given(st.floats(0, 2.5), st.floats(1, 30), st.floats(0, 0.6), st.integers(20, 10**5))
def test_the_first_two_moments_are_those_of_scaled_rows(rate, largest, remainder, rows):
    scales = Scales.of(np.append(np.full(5, largest), np.ones(95)))
    law = law_of(np.arange(1.0, 61) ** -rate, scales, remainder)
    spectrum, population = law.at(rows), law.spectrum
    squares = population.counts @ population.values**2 + scales.shares @ scales.values**2 / rows
    assert_relative(spectrum.trace, 1, 2e-3)
    # A single eigenvalue takes the mean of the law's own spread around it.
    assert_relative(spectrum.counts @ spectrum.values**2, squares, 0.02 + 2 / rows)


def test_an_exact_curve_gives_its_population_back():
    values, ridges = INDICES**-0.8, np.geomspace(3, 0.02, 40)
    curve = (values / (values + ridges[:, None])).sum(axis=1)
    own = np.linalg.svd(normal(values, 200), compute_uv=False) ** 2
    seen = Dimensions(
        ridges, curve, 200, own * values.sum() / own.sum(), ALIKE, False, 600, 0, False
    )
    assert_relative(at_indices(fit_law(seen).at(np.inf), INDICES), values, 0.02)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("rate", [0.5, 1])
def test_a_power_law_and_its_exponent_are_recovered(rate, center):
    spectrum = fitted(normal(INDICES**-rate, 200) + 3 * center, center=center)
    assert log_error(spectrum.table.eigenvalue, INDICES**-rate) > 0.25
    assert log_error(spectrum.table.estimate, INDICES**-rate) < 0.06
    assert spectrum.table.estimate.between(
        *spectrum.table[["approx_lower", "approx_upper"]].T.values
    ).all()
    decay = spectrum.decay(10, 60)
    assert abs(decay.rate - rate) < 0.06 and decay.lower < rate < decay.upper < decay.lower + 0.4
    assert (decay.first, decay.last, decay.fitted) == (10, 60, 51)


def test_the_exponent_across_a_step_has_wide_ends():
    values = np.append(np.full(25, 8.0), np.ones(275))
    truth = -np.polyfit(np.log(INDICES[9:60]), np.log(values[9:60]), 1)[0]
    decay = fitted(normal(values, 200)).decay(10, 60)
    assert decay.lower < truth < decay.upper


def test_long_rows_and_copies_do_not_spoil_the_estimates():
    generator, values = np.random.default_rng(1), INDICES**-0.7
    heavy = normal(values, 200) * np.sqrt(3 / generator.chisquare(5, (200, 1)))
    copied = normal(values, 200)
    copied[:20] = copied[20:40] + 0.01 * normal(values, 20, 2)
    for rows, most in (heavy, 0.15), (copied, 0.07):
        table = fitted(rows).table
        assert log_error(table.estimate, values) < most < log_error(table.eigenvalue, values) / 3


def test_estimates_scale_with_the_rows():
    rows = normal(INDICES[:150] ** -0.5, 80)
    tables = [fitted(scale * rows, top=10).table for scale in (1, 1e-20, 1e20)]
    assert_relative(
        [tables[1].estimate * 1e40, tables[2].estimate / 1e40], [tables[0].estimate] * 2, 1e-6
    )


def test_eigenvalues_that_stand_apart_need_no_inversion():
    spectrum = fitted(normal(0.3 ** np.arange(4), 500), top=4)
    assert spectrum._findings.inversion is None
    assert_relative(spectrum.table.estimate, spectrum.table.eigenvalue, 0.002)


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        (0, 5, "first"),
        (1, 9, "top = 8"),
        (3, 5, "at least first"),
        (2.5, 8, "first"),
        (1, 8, "7 is lost"),
    ],
)
def test_a_range_without_an_exponent_is_refused(first, last, message):
    with pytest.raises(InputError, match=message):
        fitted(normal(np.ones(6), 50), top=8).decay(first, last)


@pytest.mark.parametrize("rows", [40, 400, np.inf])
@pytest.mark.parametrize("rate", [0, 1, 4])
def test_the_leading_eigenvalues_need_none_of_the_small_ones(rate, rows):
    law = law_of(np.arange(1, 101.0) ** -rate)
    assert_relative(law.leading(rows, 21), at_indices(law.at(rows), np.arange(1, 22)), 1e-5)
