"""A dataset's ridge fit, against scikit-learn and refitting."""

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from truth import assert_relative

import kbpipe
from kbpipe import estimate_spectrum

GENERATOR = np.random.default_rng(0)
ROWS = GENERATOR.standard_normal((60, 3))
TARGET = np.sin(ROWS[:, 0]) + 0.1 * GENERATOR.standard_normal(60) + 2
FRAME = pd.DataFrame(ROWS, columns=list("abc")).assign(y=TARGET)


def test_predictions_agree_with_kernel_ridge():
    spectrum = estimate_spectrum(FRAME, gamma=0.3, target="y")
    new = ROWS[:7] + 0.3
    peer = KernelRidge(alpha=60 * 1e-3, kernel="rbf", gamma=0.3).fit(ROWS, TARGET)
    assert_relative(spectrum.predict(new, ridge=1e-3), peer.predict(new), 1e-8)
    assert spectrum.info["columns"] == list("abc")
    assert_relative(spectrum.target_weights.share.sum(), 1, 1e-12)


@pytest.mark.parametrize("center", [False, True])
def test_leave_one_out_equals_refitting(center):
    row = estimate_spectrum(FRAME, gamma=0.3, target="y", center=center).ridge_path.iloc[22]
    gram, errors = rbf_kernel(ROWS, gamma=0.3), []
    for a in range(60):
        rest = np.arange(60) != a
        # A last equation gives the centred fit its free intercept.
        system = np.pad(
            gram[rest][:, rest] + 60 * row.ridge * np.eye(59), (0, int(center)), constant_values=1
        )
        system[59:, 59:] = 0
        alpha = np.linalg.solve(system, np.pad(TARGET[rest], (0, int(center))))
        errors.append(
            np.pad(gram[a, rest], (0, int(center)), constant_values=1) @ alpha - TARGET[a]
        )
    assert_relative(row.leave_one_out, np.mean(np.square(errors)), 1e-8)


def test_a_target_past_its_limit_is_refused():
    with pytest.raises(ValueError, match=r"target: .*at most 1,000,000 rows"):
        estimate_spectrum(np.ones((1_000_001, 2)), target="2")


def test_a_ridge_lost_in_rounding_is_reported():
    with pytest.warns(kbpipe.KbpipeWarning, match="smaller ridge"):
        spectrum = estimate_spectrum(FRAME * [1, 1e7, 1, 1], "linear", target="y", center=True)
    with pytest.raises(ValueError, match="ridge: below"):
        spectrum.predict(ridge=1e-3)


def test_arrays_of_new_rows_keep_their_columns():
    swapped = estimate_spectrum(ROWS, columns=["3", "2", "1"])
    assert np.array_equal(swapped.transform(ROWS), swapped.transform())
    first_is_target = estimate_spectrum(pd.DataFrame(ROWS), target="0")
    for rows in (ROWS, ROWS[:, 1:]):
        assert np.array_equal(first_is_target.predict(rows), first_is_target.predict())
