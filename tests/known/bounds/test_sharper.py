"""The bounds past the paper: their coverage, their tightness and their extremes."""

import numpy as np
import pandas as pd
import pytest
from project import REFERENCE
from scipy.stats import binom
from truth import assert_relative

from kbpipe import (
    KbpipeWarning,
    error_bounds,
    make_kernel,
    tail_bounds,
)
from kbpipe.known.samples import Sample
from kbpipe.known.solvers import solve
from kbpipe.studies.verdicts import misses_too_often

SHARPER = ["relative", "chernoff", "variance", "mgf", "uniform", "best"]
REPLICATES = 1000


def test_relative_is_as_tight_as_the_reference():
    reference = pd.read_csv(REFERENCE / "relative_limits.csv")
    for (name, decay, rate, terms, n), rows in reference.groupby(list(reference.columns[:5])):
        kernel = make_kernel(name, decay=decay, rate=rate, terms=terms)
        found = error_bounds(kernel, "relative", n=n, indices=rows.i)
        values = kernel.true_eigenvalues(100)[rows.i - 1]
        assert_relative(found.upper / values, rows.upper_ratio, 1e-3)
        assert (found.lower / values >= rows.lower_ratio.to_numpy() * 0.999).all()


@pytest.mark.parametrize("bound", ["relative", "chernoff"])
def test_an_infinite_series_costs_a_little_more_than_any_cut_of_it(bound):
    shared = {"decay": "polynomial", "rate": 2, "diagonal_bound": 3, "eigenfunction_bound": 2**0.5}
    whole, cut = (
        error_bounds(
            make_kernel("abstract", terms=terms, **shared), bound, 500, indices=[1, 30]
        ).upper
        for terms in (None, 2000)
    )
    # At i = 1 the far terms lie below the rounding of the first one.
    assert cut[0] <= whole[0] * (1 + 1e-9) and cut[1] < whole[1]
    assert (whole < 1.03 * cut).all()


@pytest.mark.parametrize("n", [1, 7, 300])
@pytest.mark.parametrize("delta", [0.5, 1e-4])
@pytest.mark.parametrize("bound", ["relative", "chernoff", "mgf"])
def test_exact_miss_probability_for_two_cells(bound, delta, n):
    found = error_bounds(make_kernel("indicator", values=[0.7, 0.3]), bound, n, delta)
    counts = np.arange(n + 1)
    for row, values in zip(
        found.itertuples(), np.sort([counts, n - counts], axis=0)[::-1] / n, strict=False
    ):
        for missed in (values < row.lower, values > row.upper):
            assert binom.pmf(counts, n, 0.7)[missed].sum() <= delta / 2


@pytest.mark.parametrize(
    ("spec", "n"),
    [
        ({"name": "indicator", "values": [1] * 20}, 300),
        ({"name": "sine", "values": [1, 1, 1, 0.2, 0.2]}, 400),
        ({"name": "sine", "decay": "exponential", "rate": 5, "terms": 5}, 1000),
        ({"name": "legendre", "decay": "exponential", "rate": 2, "terms": 5}, 1000),
        ({"name": "legendre", "decay": "polynomial", "rate": 2, "terms": 5}, 2),
        ({"name": "brownian"}, 40),
        ({"name": "ornstein_uhlenbeck", "length_scale": 5}, 40),
        ({"name": "periodic", "length_scale": 3}, 200),
        ({"name": "gaussian", "gamma": 0.01}, 100),
        ({"name": "sphere", "beta": 0.01}, 30),
    ],
    ids=lambda value: value["name"] if isinstance(value, dict) else value,
)
def test_coverage(spec, n):
    kernel = make_kernel(**spec)
    top = min(kernel.default_top(n), kernel.spectrum.terms or 5)
    samples = (Sample(kernel, n, kernel.sample(n, 1, k)) for k in range(REPLICATES))
    solver = "dense" if n <= 40 else "auto"  # the quicker one
    values = np.array([solve(sample, top, solver).values for sample in samples])
    truth = kernel.true_eigenvalues(top)

    def faulty(bound, delta, simultaneous=False, shrink=1):
        found = error_bounds(kernel, bound, n, delta, range(1, top + 1), simultaneous=simultaneous)
        lower, upper = (truth + (found[s].to_numpy() - truth) / shrink for s in ("lower", "upper"))
        missed = (values < lower) | (values > upper)
        misses = [missed.any(axis=1).sum()] if simultaneous else missed.sum(axis=0)
        return misses_too_often(pd.Series(misses), REPLICATES, delta)

    for bound in SHARPER:
        if bound != "variance" or spec["name"] not in ("indicator", "gaussian", "sphere"):
            assert not faulty(bound, 0.05), bound
            assert not faulty(bound, 0.5), bound
            assert not faulty(bound, 0.5, simultaneous=True), bound
    assert faulty("best", 0.05, shrink=10)


@pytest.mark.parametrize(
    "spec",
    [
        {"name": "indicator", "decay": "exponential", "rate": 2, "terms": 500},
        {"name": "sine", "decay": "exponential", "rate": 1, "terms": 1000},
        {"name": "legendre", "values": [1]},
        {"name": "gaussian", "gamma": 1e-8},
        {"name": "gaussian", "gamma": 1e4, "dim": 100},
        {"name": "sphere", "beta": 200, "dim": 2},
        {"name": "periodic", "length_scale": 1e3},
    ],
    ids=lambda spec: spec["name"],
)
@pytest.mark.parametrize("n", [1000, 10**15])
def test_limits_stay_ordered_at_the_extremes(spec, n):
    kernel, i = make_kernel(**spec), np.array([1, 2, 50, 400, 760, 1000])
    values = kernel.spectrum.values(i)
    for bound in ("relative", "chernoff", "best"):
        found = error_bounds(kernel, bound, n, 1e-12, i)
        assert ((found.lower >= 0) & (found.lower <= values) & (values <= found.upper)).all()


def test_variance_narrows_the_first_legendre_eigenvalue():
    kernel = make_kernel("legendre", decay="exponential", rate=1, terms=20)
    sharp, plain = (error_bounds(kernel, b, 1000, indices=1) for b in ("variance", "relative"))
    assert sharp.error_bound.item() < plain.error_bound.item() / 5


def test_uniform_and_tail_sum_by_hand():
    kernel = make_kernel("abstract", values=[0.6, 0.3, 0.01], diagonal_bound=2)
    found = error_bounds(kernel, "uniform", 100, np.exp(-4), simultaneous=True)
    assert_relative(found.error_bound, 0.6, 1e-14)
    bernstein = np.sqrt(2 * 2 * 0.01 * 4 / 100) + 2 * 2 * 4 / 300
    assert_relative(tail_bounds(kernel, 100, [2], np.exp(-4)).error_bound, bernstein, 1e-12)
    assert_relative(tail_bounds(kernel, 10**9, [1]).error_bound, 0.31, 1e-12)


def test_a_trace_above_k_warns_and_skips():
    with pytest.warns(KbpipeWarning, match="exceeds K"):
        kernel = make_kernel("abstract", decay="polynomial", rate=2, diagonal_bound=1)
    for bound in ("chernoff", "uniform"):
        with pytest.raises(ValueError, match="relies on trace ≤ K"):
            error_bounds(kernel, bound, 100)
    assert set(error_bounds(kernel, "best", 100).winner) <= {"bernstein", "chebyshev"}


@pytest.mark.parametrize("spec", [{"name": "gaussian"}, {"name": "sphere", "beta": 100}])
def test_upper_limit_survives_a_spectrum_too_flat_for_doubles(spec):
    kernel = make_kernel(dim=100, **spec)
    # The trace of the matrix is K, so l_1 ≥ K/n surely.
    assert error_bounds(kernel, "best", 100, indices=1).upper.item() >= kernel.diagonal_bound / 100


def test_tiny_delta_and_short_length_scale():
    assert (
        error_bounds(make_kernel("gaussian", gamma=1e-8), "best", 100, 1e-300).lower.notna().all()
    )
    assert (
        len(error_bounds(make_kernel("ornstein_uhlenbeck", length_scale=1e-3), "uniform", 9)) == 9
    )
