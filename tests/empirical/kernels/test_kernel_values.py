"""Data kernels as values: their algebra, scikit-learn's kernels, and sharing between samples."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp
from sklearn.metrics.pairwise import rbf_kernel
from truth import assert_relative

from kbpipe import InputError, KbpipeWarning, data_kernel, estimate_spectrum
from kbpipe.config.data import Request
from kbpipe.config.fields import validated

X, Y = np.random.default_rng(0).standard_normal((2, 70, 2)) * [1, 3] + [0, 5]
FRAME = pd.DataFrame(X, columns=["a", "b"])


def assert_spectrum(found, gram):
    exact = np.linalg.eigvalsh(gram / len(gram))[::-1][: len(found.table)]
    assert (abs(found.table.eigenvalue - exact) <= found.table.numerical_error + 1e-13).all()
    assert_relative(found.table.eigenvalue, exact, 0.011)


@pytest.mark.parametrize("solver", ["dense", "cholesky", "krylov"])
@pytest.mark.parametrize(
    "peer",
    [
        3 * gp.RBF([1, 2]) + 0.5,
        gp.Matern(2, nu=0.8) * gp.RationalQuadratic(1.5, 0.7),
        (2 * gp.RBF(2) * gp.RationalQuadratic(2, 3) * gp.Matern(3, nu=0.5)) ** 0.7,
        gp.Matern(2, nu=np.inf) ** 2.5,
        (gp.Matern([1, 4], nu=2.5) + 2) ** 3,
        gp.DotProduct(2) ** 2 + gp.RBF(),
    ],
    ids=str,
)
def test_a_scikit_learn_kernel_keeps_its_entries_and_its_bound(peer, solver):
    kernel, bounded = data_kernel(peer), "Dot" not in str(peer)
    assert_relative(kernel(X, Y), peer(X, Y), 1e-10)
    assert kernel.diagonal_bound == (pytest.approx(peer.diag(X)[0]) if bounded else None)
    found = estimate_spectrum(X, peer, top=3, solver=solver)
    assert_spectrum(found, peer(X, X))
    if solver == "dense":
        assert found.info["guarantee"] == ("proved" if bounded else "none")


def test_a_fitted_model_loses_its_noise_with_a_note():
    start = 2 * gp.RBF() * gp.ExpSineSquared(1.5, 3) ** 2 + gp.WhiteKernel(0.1)
    peer = GaussianProcessRegressor(start, optimizer=None).fit(X[:, :1], X[:, 1]).kernel_
    found = estimate_spectrum(X[:, :1], peer, top=3)
    assert_spectrum(found, peer(X[:, :1], X[:, :1]))
    assert "WhiteKernel" in str(found.info["notes"]) and found.info["guarantee"] == "proved"
    with pytest.warns(KbpipeWarning, match="left out"):
        assert data_kernel(peer).diagonal_bound == 2


@pytest.mark.parametrize(
    ("peer", "message"),
    [
        (gp.ExpSineSquared() + gp.RBF(), "not positive semidefinite in 2 columns"),
        (gp.RBF() ** -1, "not positive semidefinite"),
        (gp.RBF() + gp.ConstantKernel(-1), "not positive semidefinite"),
        (gp.DotProduct(100) ** 0.5, "not positive semidefinite"),
        (gp.WhiteKernel() * gp.RBF(), "noise alone"),
        (gp.RBF([1, 2, 3]), "3 values for 2 columns"),
    ],
)
def test_an_invalid_scikit_learn_kernel_is_refused(peer, message):
    with pytest.raises(InputError, match=message):
        estimate_spectrum(X * 10, peer)


def test_operators_and_mappings_give_the_same_kernel():
    first = data_kernel("rbf", gamma=2, columns="a")
    second = {"name": "matern", "nu": "inf", "columns": ["b"]}
    scaled = {"name": "product", "parts": [{"name": "constant", "variance": 3}, second]}
    spec = {"name": "sum", "parts": [{"name": "rbf", "gamma": 2, "columns": "a"}, scaled]}
    gram = rbf_kernel(X[:, :1], gamma=2) + 3 * rbf_kernel(X[:, 1:], gamma=0.5)
    once = validated(Request, {"kernel": spec}).model_dump()
    again = validated(Request, json.loads(json.dumps(once))).model_dump()
    assert again == once
    mixed = {"name": "sum", "parts": [first, scaled]}
    for kernel in (first + 3 * data_kernel(second), spec, again["kernel"], mixed):
        found = estimate_spectrum(FRAME.assign(unused=np.nan), kernel, top=4)
        assert_spectrum(found, gram)
        assert found.kernel.diagonal_bound == 4


def test_a_fitted_kernel_takes_nothing_from_the_next_sample():
    start = data_kernel("rbf", gamma="median")
    pilot = estimate_spectrum(X, start, standardize=True)
    assert pilot.info["guarantee"] == "conditional" and start.parameters["gamma"] == "median"
    assert pilot.kernel == start.fitted(X, standardize=True)
    found = estimate_spectrum(Y, pilot.kernel, top=4)
    assert_spectrum(found, rbf_kernel(Y / X.std(axis=0), gamma=pilot.info["width"]["gamma"]))
    assert found.info["guarantee"] == "proved"
    with pytest.raises(InputError, match="fitted to 2 columns"):
        estimate_spectrum(np.hstack([Y, Y]), pilot.kernel)


@pytest.mark.parametrize("own", [{}, {"columns": ["b", "a"]}])
def test_fixed_scales_follow_their_columns(own):
    kernel = data_kernel("rbf", gamma=1, **own)
    shared = estimate_spectrum(FRAME, kernel, standardize=True).kernel
    gram = rbf_kernel(X / X.std(axis=0), gamma=1)
    for frame in (FRAME, FRAME[["b", "a"]]):
        assert_spectrum(estimate_spectrum(frame, shared, top=4), gram)
        assert_relative(shared(FRAME, frame), gram, 1e-10)


@pytest.mark.parametrize("rows", [[], [1, np.nan], FRAME.assign(text="x")])
def test_fitting_refuses_what_is_not_numbers(rows):
    with pytest.raises(InputError, match="rows: must"):
        data_kernel("rbf").fitted(rows)
