"""Ridge fits and Rademacher complexity, against scikit-learn and brute force."""

import itertools

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from truth import assert_relative

import kbpipe
from kbpipe import make_kernel

BROWNIAN = make_kernel("brownian")
GENERATOR = np.random.default_rng(0)
ROWS = GENERATOR.standard_normal((60, 3))
TARGET = np.sin(ROWS[:, 0]) + 0.1 * GENERATOR.standard_normal(60) + 2


def test_the_free_minimiser_finds_scikit_learns_solutions():
    features = kbpipe.feature_map(BROWNIAN, np.linspace(0.1, 1, 10), 60)
    labels = np.resize([1.0, 1.0, -1.0], 10)
    peers = {
        "squared": Ridge(alpha=10 * 0.01, fit_intercept=False),
        "logistic": LogisticRegression(C=1 / (2 * 10 * 0.01), fit_intercept=False, tol=1e-12),
    }
    for loss, peer in peers.items():
        found = kbpipe.free_minimiser(features, labels, 0.01, loss)
        expected = peer.fit(features, labels).coef_.ravel()
        assert np.linalg.norm(found.weights - expected) < 1e-6 * np.linalg.norm(expected)
        assert found.outside[0] > 0.5 and found.outside[-1] < 1e-6


def test_dual_primal_and_filtered_fits_agree():
    expected = Ridge(alpha=60 * 0.1, fit_intercept=False).fit(ROWS, TARGET)
    gram = ROWS @ ROWS.T
    assert_relative(kbpipe.ridge_in_features(ROWS, TARGET, 0.1), expected.coef_, 1e-10)
    assert_relative(ROWS.T @ kbpipe.ridge_coefficients(gram, TARGET, 0.1), expected.coef_, 1e-10)
    assert_relative(kbpipe.filtered_fit(gram, TARGET, 0.1), expected.predict(ROWS), 1e-9)


def test_rademacher_complexity_against_all_sign_patterns():
    gram = rbf_kernel(ROWS[:10], gamma=0.05)
    signs = np.array(list(itertools.product([-1, 1], repeat=10)))
    exact = 3 / 10 * np.sqrt(np.einsum("ij,jk,ik->i", signs, gram, signs)).mean()
    found = kbpipe.rademacher_complexity(gram, radius=3, draws=20_000)
    assert abs(found.value - exact) < 4 * found.standard_error < 0.02 * exact
    assert found.lower < exact < found.upper == pytest.approx(3 / 10**0.5)
