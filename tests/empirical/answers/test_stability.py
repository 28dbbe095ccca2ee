"""The angle of the top q space, against populations whose true space is known."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.datasets import load_digits

from kbpipe import estimate_spectrum
from kbpipe.empirical.answers.stability import resampled_angles, stability
from kbpipe.results.storage import read_record, write_record

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")


def normal(n, scales, seed=0):
    return np.random.default_rng(seed).standard_normal((n, len(scales))) * scales


def linear(rows, **keys):
    return estimate_spectrum(rows, "linear", **{"top": 1, "center": True} | keys)


def angle(rows, **keys):
    return linear(rows, **keys).stability().angle[0]


def test_the_clear_cuts_of_the_digits_are_safe():
    cuts = set(linear(load_digits().data, top=12).safe_cuts)
    assert {2, 3, 4, 6, 7, 10} <= cuts and not {8, 9, 11} & cuts


def test_two_dimensions_give_the_normal_approximation():
    # The angle's variance is λ₁λ₂/(n(λ₁ − λ₂)²).
    expected = np.degrees(1.96 * 2 / 3 / np.sqrt(20_000))
    assert angle(normal(20_000, [2, 1]) + 50) == pytest.approx(expected, rel=0.15)


def test_the_components_that_are_not_kept_count():
    # Nearly all of the turn is towards 300 weak directions, of which 30 are kept.
    ratios = []
    for seed in range(5):
        rows = normal(400, [8] + [1] * 300, seed)
        first = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2][:1].T
        ratios.append(angle(rows) / np.degrees(subspace_angles(first, np.eye(301, 1))[0]))
    assert min(ratios) > 1 and max(ratios) < 1.5


def test_a_tie_is_no_safe_cut():
    assert linear(normal(1000, [3, 3, 1, 1]), top=3).safe_cuts == [2]


@pytest.mark.parametrize("keys", [{"groups": np.repeat(np.arange(300), 9)}, {"series": 9}])
def test_repeated_rows_add_nothing_where_that_is_said(keys):
    rows = normal(300, [2, 1])
    repeated = np.repeat(rows, 9, axis=0)
    assert angle(repeated, **keys) == pytest.approx(angle(rows), rel=0.01)
    assert angle(repeated) < angle(rows) / 2


def test_groups_count_equally():
    rows, labels = normal(300, [2, 1]), np.repeat(np.arange(300), [50] * 10 + [1] * 290)
    assert angle(rows[labels], groups=labels) == pytest.approx(angle(rows), rel=0.01)


def test_a_smaller_delta_never_gives_a_smaller_angle():
    rows = normal(5000, [2, 1])
    angles = [angle(rows, delta=delta) for delta in (0.2, 0.05, 1e-3, 1e-6, 1e-14)]
    assert np.all(np.diff(angles) > 0) and angles[-1] == 90
    assert angles[3] > np.degrees(4.89 * 2 / 3 / np.sqrt(5000))


def test_noise_few_rows_and_few_units_have_no_angle():
    assert linear(normal(500, [2, 1]), top=3).stability().angle.isna().tolist() == [0, 0, 1]
    assert linear(normal(30, [1] * 100), top=30).safe_cuts == []
    assert linear(normal(500, [9, 1]), groups=np.arange(500) % 10).safe_cuts == []


def test_the_solvers_error_widens_the_angle():
    rows = normal(600, [1] * 5) * [3, 1, 1, 1, 1]
    exact, rough = (
        estimate_spectrum(rows, top=1, interval="chernoff", **keys).stability().angle[0]
        for keys in ({}, {"solver": "cholesky", "max_rank": 30})
    )
    assert rough > exact + 5


def test_the_angles_survive_the_cache(tmp_path):
    spectrum = linear(normal(200, [2, 1]), top=2)
    angles = resampled_angles(spectrum._moments, spectrum._system)
    write_record(tmp_path / "angles.parquet", angles, {})
    stored, _ = read_record(tmp_path / "angles.parquet")
    assert stability(spectrum._approximation, stored).equals(spectrum.stability())
