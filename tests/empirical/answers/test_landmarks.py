"""Landmarks, against the Nyström approximation formed directly."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from kbpipe import InputError, estimate_spectrum

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
ROWS = np.random.default_rng(0).standard_normal((300, 3))


def rbf(x, y):
    return np.exp(-0.3 * cdist(x, y, "sqeuclidean"))


def fit(data, kernel="rbf", **keys):
    keys |= {"gamma": 0.3} if kernel == "rbf" else {}
    return estimate_spectrum(data, kernel, top=2, interval="chernoff", **keys)


def left_by(matrix, chosen, weights=None):
    across, own = matrix[chosen], np.diag(matrix)
    held = (across * np.linalg.solve(across[:, chosen], across)).sum(axis=0)
    return np.average(own - held, weights=weights) / np.average(own, weights=weights)


@pytest.mark.parametrize("leftover", [0.2, 0.01, 1e-5])
def test_they_leave_the_share_and_no_fewer_of_them_do(leftover):
    spectrum, matrix = fit(ROWS, center=True), rbf(ROWS, ROWS)
    chosen = spectrum.landmarks(leftover)
    assert left_by(matrix, chosen) <= leftover < left_by(matrix, chosen[:-1])
    curve = spectrum.landmark_curve(leftover)
    assert curve.left.iloc[-1] == pytest.approx(left_by(matrix, chosen), rel=1e-5)
    assert curve.left[2] == pytest.approx(left_by(matrix, chosen[:3]))


def test_the_uniform_count_is_a_median_and_larger():
    gain, matrix = fit(ROWS).landmark_gain(0.01), rbf(ROWS, ROWS)
    orders = [np.random.default_rng(seed).permutation(300) for seed in range(15)]

    def typical(factor):
        return np.median([left_by(matrix, own[: int(factor * gain["uniform"])]) for own in orders])

    assert typical(1.25) < 0.01 < typical(0.75)
    assert gain["landmarks"] < 0.7 * gain["uniform"]
    assert fit(ROWS, max_rank=gain["landmarks"] + 2).landmark_gain(0.01)["uniform"] is None


def test_centring_does_not_move_a_linear_kernels_rows():
    rows = ROWS + 20
    spectrum = fit(rows, "linear", center=True)
    chosen = spectrum.landmarks(0.01)
    assert len(chosen) == 1
    assert spectrum.landmark_gain(0.01)["left"] == pytest.approx(left_by(rows @ rows.T, chosen))


def test_given_matrices_and_distances():
    same = fit(rbf(ROWS, ROWS), "precomputed").landmarks()
    assert same.tolist() == fit(ROWS).landmarks().tolist()
    spectrum, centred = fit(cdist(ROWS, ROWS), "distances"), ROWS - ROWS.mean(axis=0)
    expected = left_by(centred @ centred.T, spectrum.landmarks(0.5))
    assert spectrum.landmark_gain(0.5)["left"] == pytest.approx(expected)
    with pytest.raises(InputError, match="not Euclidean"):
        fit(cdist(ROWS, ROWS, "cityblock"), "distances").landmarks(0.01)


def test_groups_count_equally():
    labels = np.minimum(np.arange(300), 40)
    spectrum = fit(ROWS, groups=labels)
    expected = left_by(rbf(ROWS, ROWS), spectrum.landmarks(), 1 / np.bincount(labels)[labels])
    assert spectrum.landmark_gain()["left"] == pytest.approx(expected)


def test_positions_count_the_dropped_rows():
    frame = pd.DataFrame(ROWS, columns=list("abc"))
    frame.iloc[::3, 0] = np.nan
    complete = frame.dropna()
    chosen = frame.iloc[fit(frame, drop_missing=True).landmarks()]
    assert chosen.equals(complete.iloc[fit(complete).landmarks()])


def test_past_the_pool_the_share_is_that_of_all_the_rows():
    rows = np.random.default_rng(1).standard_normal((12_000, 2))
    rows[:4] += 30 * np.arange(1, 5)[:, None]  # a pool is likely to miss some of these
    spectrum = fit(rows, max_rank=300)
    chosen = rows[spectrum.landmarks(2e-4)]
    across = rbf(chosen, rows)
    left = 1 - (across * np.linalg.solve(rbf(chosen, chosen), across)).sum(axis=0).mean()
    assert left <= 2e-4
    assert spectrum.landmark_gain(2e-4)["left"] == pytest.approx(left, rel=1e-4)


@pytest.mark.parametrize("n", [300, 5000])
def test_the_advice_of_a_refusal_works(n):
    spectrum = fit(np.random.default_rng(2).standard_normal((n, 6)), max_rank=40, solver="cholesky")
    with pytest.raises(InputError, match="max_rank") as refusal:
        spectrum.landmarks(0.01)
    advised = float(re.search(r"set leftover to (\S+)", str(refusal.value))[1])
    assert spectrum.landmark_gain(advised)["left"] <= advised


@pytest.mark.parametrize("leftover", [0, 1, "a", np.nan, [0.1]])
def test_a_bad_share_is_refused(leftover):
    with pytest.raises(InputError, match="leftover"):
        fit(ROWS[:20]).landmarks(leftover)


def test_a_refusal_takes_little_memory_and_repeats_no_setting():
    rows = np.random.default_rng(0).standard_normal((5000, 30))
    spectrum = estimate_spectrum(rows, gamma="median", top=1, max_rank=50, tol=0.5)
    tracemalloc.start()
    with pytest.raises(InputError, match="make the kernel wider"):
        spectrum.landmarks(0.01)
    assert tracemalloc.get_traced_memory()[1] < 8 * 5000**2 / 4
    tracemalloc.stop()
