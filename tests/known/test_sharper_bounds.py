import numpy as np
import pandas as pd
import pytest
from project import REFERENCE, experiment, rules
from scipy.stats import binom
from truth import assert_relative

from kbpipe import (
    KbpipeWarning,
    error_bounds,
    make_kernel,
    samples_needed,
    tail_bounds,
)
from kbpipe.known.solvers.auto import solve
from kbpipe.known.solvers.sample import Sample
from kbpipe.studies.coverage import misses_too_often

NEW = ["relative", "chernoff", "variance", "uniform", "best"]
REPLICATES = 2000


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
@pytest.mark.parametrize("bound", ["relative", "chernoff"])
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
    values = np.array([solve(sample, top).values for sample in samples])
    truth = kernel.true_eigenvalues(top)

    def faulty(bound, delta, simultaneous=False, shrink=1):
        found = error_bounds(kernel, bound, n, delta, range(1, top + 1), simultaneous=simultaneous)
        lower, upper = (truth + (found[s].to_numpy() - truth) / shrink for s in ("lower", "upper"))
        missed = (values < lower) | (values > upper)
        misses = [missed.any(axis=1).sum()] if simultaneous else missed.sum(axis=0)
        return misses_too_often(pd.Series(misses), REPLICATES, delta)

    for bound in NEW:
        if bound != "variance" or spec["name"] not in ("indicator", "gaussian", "sphere"):
            assert not faulty(bound, 0.05), bound
            assert not faulty(bound, 0.5), bound
            assert not faulty(bound, 0.5, simultaneous=True), bound
    assert faulty("best", 0.05, shrink=10)


@pytest.mark.parametrize("n", [3, 200, 10**6])
def test_best_is_at_least_as_tight_as_each_and_names_it(n):
    kernel = make_kernel("sine", decay="polynomial", rate=2, terms=50)
    best = error_bounds(kernel, "best", n)
    names = ["bounded_eigenfunctions", "bernstein", "chebyshev", *NEW[:-1]]
    each = {name: error_bounds(kernel, name, n) for name in names}
    assert all((best.error_bound <= other.error_bound).all() for other in each.values())
    for row in best.itertuples():
        source = each[row.winner].iloc[row.Index]
        assert row.lower == source.lower or row.upper == source.upper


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


def test_samples_needed_is_the_least_that_is_enough():
    kernel = make_kernel("bridge")
    alone = samples_needed(kernel, [1, 4])
    for row in alone.itertuples():
        enough, fewer = (
            error_bounds(kernel, "best", n, indices=row.i).error_bound.item() * (np.pi * row.i) ** 2
            for n in (row.n, int(row.n * 0.997))
        )
        assert enough <= 0.1 < fewer
    assert samples_needed(kernel, [1, 4], simultaneous=True).n.min() > alone.n.max()


@pytest.mark.long
def test_own_kernel_own_bound_and_designed_points_in_the_workflow(project):
    kernel, bound = "config/examples/cosine_kernel.py", "config/examples/normal_guess.py"
    own = experiment("own", kernel=kernel, bounds=["relative", bound], replicates=40)
    project.configure(experiments=[own, experiment("grid", points="grid")]).run()
    table = pd.read_csv(project.results / "experiments" / "own" / "table.csv")
    rates = table.groupby("bound").miss_rate.max()
    assert rates.normal_guess > 0.5 > rates.relative

    skipped = pd.read_csv(project.results / "experiments" / "grid" / "skipped.csv")
    assert "best" in set(skipped.bound) and skipped.reason.str.contains("independent").all()
    assert project.table("grid", "optimal").empty
    # The midpoint rule integrates these products of sines exactly.
    assert project.table("grid", "measured").relative_term.max() < 1e-13

    project.edit(bound)
    assert {"bounds"} == rules(project.jobs_of_run()) & {"samples", "eigenvalues", "bounds"}
    project.edit(kernel)
    jobs = project.jobs_of_run()
    assert "eigenvalues" in rules(jobs) and not [job for job in jobs if "grid" in job]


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
