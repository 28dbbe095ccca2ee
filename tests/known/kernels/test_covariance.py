"""The kernel covariance, against closed forms."""

from functools import cache, reduce

import numpy as np
import pytest
from project import ROOT
from scipy.optimize import brentq

import kbpipe
from kbpipe import InputError, KbpipeWarning, NotApplicable, make_kernel
from kbpipe.known.bounds.evaluation import Evaluation
from kbpipe.known.bounds.measured import measured_terms
from kbpipe.known.kernels.spectra import EstimatedSpectrum
from kbpipe.known.quadrature import refine, rules
from kbpipe.known.samples import Sample, choose_points
from kbpipe.pipeline.parts import Part
from kbpipe.pipeline.plan import Plan
from kbpipe.results.compare import differences
from kbpipe.results.storage import write_columns

EXPONENTIAL = {"name": "matern", "nu": 0.5}


def covariance(kernel, **keys):
    return make_kernel("covariance", kernel=kernel, **keys)


@cache
def exponential():
    return covariance(EXPONENTIAL)


@cache
def exact(name, **parameters):
    return make_kernel(name, **parameters).true_eigenvalues(500)


def products(*factors):
    return np.sort(reduce(np.multiply.outer, [values[:60] for values in factors]).ravel())[::-1]


def check(kernel, truth, digits, top=20):
    """The top has these digits, and every stated error covers the real one."""
    count = int(kernel.spectrum.known)
    values, stated = kernel.true_eigenvalues(count), kernel.true_errors(count)
    real = abs(values - truth[:count])
    assert count >= top
    assert (real / values)[:top].max() < 10.0**-digits
    assert np.all(real <= stated)
    assert np.all(stated <= 1e-4 * values)


@pytest.mark.parametrize("scale", [1, 0.001])
def test_exponential_kernel(scale):
    kernel = covariance(EXPONENTIAL | {"length_scale": scale})
    check(kernel, exact("ornstein_uhlenbeck", length_scale=scale), 11)


def test_brownian_motion_with_its_eigenfunctions_tail_and_estimated_bound():
    kernel, truth = covariance(lambda x, y: np.minimum(x, y.T), low=0), make_kernel("brownian")
    check(kernel, exact("brownian"), 10)
    x = np.linspace(0, 1, 50)
    found, expected = kernel.basis(x, 20), truth.basis(x, 20)
    np.testing.assert_allclose(found * np.sign(found[1]), expected, atol=1e-8)
    r = np.array([0, 5, kernel.spectrum.known])
    np.testing.assert_allclose(kernel.spectrum.tail(r), truth.spectrum.tail(r), rtol=1e-8)
    assert np.all(kernel.spectrum.above.tail(r) >= truth.spectrum.tail(r))
    assert 1 <= kernel.diagonal_bound < 1 + 1e-12
    assert "So is K" in kernel.caveat


def test_smooth_kernel_with_ties():
    periodic = kbpipe.data_kernel("exp_sine_squared", periodicity=2 * np.pi, length_scale=0.3)
    check(covariance(periodic, low=0, high=2 * np.pi), exact("periodic", length_scale=0.3), 11)


def test_triangular_kernel():
    def triangle(x, y, reach):
        return np.maximum(1 - abs(x - y.T) / reach, 0)

    # 1 − |x − y| on [0, 1] has λ = 2/ω², for odd multiples of π and where tan(ω/2) = 2/ω.
    starts = 2 * np.pi * np.arange(100)
    roots = [brentq(lambda w: w * np.tan(w / 2) - 2, s, s + 3, xtol=1e-15) for s in starts]
    truth = 2 / np.sort([*roots, *(starts + np.pi)]) ** 2
    check(covariance({"name": triangle, "reach": 1}, low=0), truth, 10)
    # A kink inside the range of lags has no closed form, so a much finer run stands in.
    inside = {"name": triangle, "reach": 0.7}
    check(covariance(inside), covariance(inside, resolve=140).true_eigenvalues(140), 7)


def test_separable_exponential_on_boxes():
    line = {scale: exact("ornstein_uhlenbeck", length_scale=scale) for scale in (1, 0.05)}
    plate = covariance({"name": "laplacian", "gamma": 2}, low=0, high=[1, 20])
    check(plate, products(line[1], line[0.05]), 10)
    cube = covariance({"name": "laplacian", "gamma": 20}, low=[-1] * 3)
    check(cube, products(*[line[0.05]] * 3), 10)
    for kernel in (plate, cube):
        nodes, weights = choose_points(kernel, "gauss", 3600 if kernel is plate else 4096)
        basis = kernel.basis(nodes, 20)
        np.testing.assert_allclose(basis.T * weights @ basis, np.eye(20), atol=1e-10)


def test_the_two_rules_agree_on_an_isotropic_kernel(monkeypatch):
    by_lags = covariance(EXPONENTIAL, low=[0, -1])
    monkeypatch.setattr(refine, "_STATIONARY", -1)
    monkeypatch.setitem(rules._GENERAL_DEGREES, 2, (18, 27))
    general = covariance(EXPONENTIAL, low=[0, -1], resolve=10)
    check(general, by_lags.true_eigenvalues(100), 5, top=10)
    points = by_lags.sample(20)
    np.testing.assert_allclose(
        abs(general.basis(points, 3)), abs(by_lags.basis(points, 3)), atol=1e-3
    )


def test_an_eigenvalue_that_both_degrees_miss_shortens_the_table(monkeypatch):
    def hidden_wave(x, y):
        return np.exp(-abs(x - y.T)) + 0.05 * np.cos(600 * (x - y.T))

    # The wave adds two eigenvalues of 0.025, after the exponential kernel's fourth.
    monkeypatch.setitem(rules._LAG_DEGREES, 1, (64, 96))
    with pytest.warns(KbpipeWarning, match="had not settled"):
        kernel = covariance(hidden_wave)
    assert 1 <= kernel.spectrum.known <= 4


def test_unresolved_indices_are_refused():
    linear = covariance("linear")
    np.testing.assert_allclose(linear.true_eigenvalues(1), [1 / 3], rtol=1e-13)
    with pytest.raises(InputError, match="resolves 1 eigenvalue; the later ones are 0"):
        linear.true_eigenvalues(2)
    for ask in (
        lambda kernel: kernel.basis(np.zeros(1), 500),
        lambda kernel: kbpipe.error_bounds(kernel, n=1000, indices=[500]),
        lambda kernel: kbpipe.samples_needed(kernel, [500]),
    ):
        with pytest.raises(InputError, match="raise the kernel's `resolve`"):
            ask(exponential())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kernel": lambda x, y: np.tanh(x @ y.T)}, "not positive semidefinite"),
        ({"kernel": lambda x, y: np.exp(x - y.T)}, "not symmetric"),
        ({"kernel": lambda x, y: np.exp(x @ y.T) + (x == y.T)}, "nugget"),
        ({"kernel": {"name": "rbf", "gamma": "median"}}, "needs rows"),
        ({"kernel": "precomputed"}, "no values on a box"),
        ({"kernel": "rbf", "low": [0] * 4}, "past the limit of 3"),
        ({"kernel": "rbf", "low": [0, 0], "high": [1, 1, 1]}, "has 2 numbers"),
        ({"kernel": "rbf", "low": 1}, "must be below high"),
        ({"kernel": "linear", "high": 2, "diagonal_bound": 3}, "reaches 4"),
    ],
)
def test_bad_input_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        make_kernel("covariance", **keys)


def test_kernels_from_scikit_learn_and_sums():
    from sklearn.gaussian_process.kernels import Matern, WhiteKernel

    with pytest.warns(KbpipeWarning, match="is noise"):
        fitted = covariance(2 * Matern(nu=0.5) + WhiteKernel())
    summed = covariance({"name": "sum", "parts": [EXPONENTIAL, kbpipe.data_kernel("laplacian")]})
    for kernel in (fitted, summed):
        assert kernel.diagonal_bound == 2
        check(kernel, 2 * exact("ornstein_uhlenbeck", length_scale=1), 11)


@pytest.mark.parametrize("bound", ["bernstein", "chebyshev", "chernoff", "uniform", "best"])
@pytest.mark.parametrize("sign", [-1, 1])
def test_bounds_from_wrong_estimates_contain_those_from_the_truth(bound, sign):
    truth, rough = (
        make_kernel("abstract", decay="polynomial", rate=3, diagonal_bound=2) for _ in "ab"
    )
    values = truth.true_eigenvalues(30)
    wrong = values * (1 + sign * 0.05)
    rough.spectrum = EstimatedSpectrum(wrong, 0.05 * values, truth.spectrum.trace, 1e-15, "")
    asked = {"n": 10**6, "indices": range(1, 31), "r": [3, 30]}
    inner, outer = (kbpipe.error_bounds(kernel, bound, **asked) for kernel in (truth, rough))
    slack = 1 + 1e-9
    assert np.all(outer.lower <= inner.lower * slack)
    assert np.all(outer.upper * slack >= inner.upper)
    assert np.all(outer.error_bound * slack >= inner.error_bound)
    inner, outer = (kbpipe.tail_bounds(kernel, 100, [0, 3, 30, 50]) for kernel in (truth, rough))
    assert np.all(outer.error_bound * slack >= inner.error_bound)


def test_bounds_match_the_closed_form_and_theorem_1_holds():
    kernel, truth = exponential(), make_kernel("ornstein_uhlenbeck")
    found, expected = (
        kbpipe.error_bounds(k, "chernoff", 1000, indices=[1, 2, 5]) for k in (kernel, truth)
    )
    np.testing.assert_allclose(found[["lower", "upper"]], expected[["lower", "upper"]], rtol=1e-3)
    assert "estimates" in found.attrs["caveat"]
    with pytest.raises(NotApplicable, match="eigenfunction"):
        kbpipe.error_bounds(kernel, "relative", 1000)
    points, r = kernel.sample(60), np.array([2, 10])
    measured = [measured_terms(Sample(k, 60, points), r) for k in (kernel, truth)]
    np.testing.assert_allclose(*measured, rtol=1e-5)


def test_stored_bounds_name_a_short_table_and_compare_within_their_error(tmp_path):
    evaluation = Evaluation(exponential(), [500], 0.05, ["chernoff"], top=500)
    table = evaluation.optimal(evaluation.direct(), "best")
    [(_, reason)] = evaluation.skipped
    assert reason.startswith(f"past i = {table['i'].max()}:")
    table["true_error"] = np.full(len(table["i"]), 1e-5)
    for name, shift in {"first": 0, "near": 1e-5, "far": 1e-3}.items():
        path = tmp_path / name / "experiments" / "a" / "optimal.parquet"
        path.parent.mkdir(parents=True)
        write_columns(path, "optimal", table | {"upper": table["upper"] + shift}, {})
    assert not list(differences(tmp_path / "first", tmp_path / "near"))
    assert list(differences(tmp_path / "first", tmp_path / "far"))


def test_an_edit_of_the_inner_kernel_reruns_all_but_the_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entry = {"name": "a", "kernel": {"name": "covariance", "kernel": "k.py"}, "sizes": [9]}

    def settings(code):
        (tmp_path / "k.py").write_text(code)
        plan = Plan({"studies": [], "experiments": [entry]}, ROOT)
        jobs, part = plan.experiments["a"], Part(9, 0, 1, 0, 9)
        tasks = jobs.samples(part), jobs.eigenvalues(part), jobs.bounds(), jobs.preflight()
        return [plan.settings(task) for task in tasks]

    before, after = settings("# one"), settings("# another")
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, False, False, False]
    entry |= {"kernel": {"name": "covariance", "kernel": "rbf", "low": [0, 0]}, "points": "grid"}
    with pytest.raises(InputError, match="a grid in 2 dimensions"):
        Plan({"studies": [], "experiments": [entry | {"sizes": [10]}]}, ROOT)
