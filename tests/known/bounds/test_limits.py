"""From a bound to its limits: the choice of r, the sharing of δ, and the best of them."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import experiment, rules
from truth import assert_relative

from kbpipe import (
    error_bounds,
    make_kernel,
    samples_needed,
    tail_bounds,
)

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
WITH_R = ["bounded_eigenfunctions", "bernstein", "chebyshev"]
SHARPER = ["relative", "chernoff", "variance", "mgf", "uniform", "best"]


def abstract(**decay):
    return make_kernel("abstract", diagonal_bound=1, eigenfunction_bound=2**0.5, **decay)


@given(
    st.lists(st.floats(1e-6, 1), min_size=1, max_size=30),
    st.integers(1, 60),
    st.sampled_from(WITH_R),
)
def test_best_r_is_the_minimum_over_every_r(values, n, bound):
    kernel = abstract(values=sorted(values, reverse=True))
    indices = range(1, n + 1)
    every = error_bounds(kernel, bound, n=n, indices=indices, r=list(indices))
    best = error_bounds(kernel, bound, n=n, indices=indices)
    assert_relative(best.error_bound, every.groupby("i").error_bound.min(), 1e-13)


def test_best_r_past_the_lookup_table():
    kernel, n = abstract(decay="polynomial", rate=2), 10**10
    r = np.arange(1.0, 400_000)
    tails = 1 / r - 1 / (2 * r**2) + 1 / (6 * r**3)
    plain = 1000.0**-2 * 2 * r * np.sqrt(2 / n * np.log(r * (r + 1) / 0.05)) + r**-2 + 2 * tails
    found = error_bounds(kernel, "bounded_eigenfunctions", n=n, indices=[1000])
    assert found.r.item() == plain.argmin() + 1 > 20_000


def test_choices_of_r():
    kernel = abstract(decay="polynomial", rate=2)

    def chosen(bound, r):
        return error_bounds(kernel, bound, n=10**8, indices=[3, 9], r=r).r.tolist()

    assert chosen("chebyshev", "index") == [3, 9]
    assert chosen("chebyshev", [4, 5]) == [4, 4, 5, 5]
    assert chosen("chebyshev", "by_n") == [10, 10]
    assert chosen("bounded_eigenfunctions", "by_n") == [100, 100]


def test_simultaneous_shares_delta_among_distinct_r():
    kernel = abstract(decay="exponential", rate=1)
    shared = {"bound": "chebyshev", "n": 500, "indices": [2, 4, 6]}
    for r, shares in (("index", 3), (5, 1)):
        together = error_bounds(kernel, r=r, delta=0.06, simultaneous=True, **shared)
        alone = error_bounds(kernel, r=r, delta=0.06 / shares, **shared)
        assert_relative(together.error_bound, alone.error_bound, 1e-13)


@pytest.mark.parametrize("terms", [None, 15])
def test_summed_tail_adds_the_bounds_and_what_lies_past_n(terms):
    kernel = abstract(decay="polynomial", rate=2, terms=terms)
    each = error_bounds(kernel, "chebyshev", n=40, indices=range(1, 41)).error_bound
    rest = 0 if terms else math.pi**2 / 6 - sum(j**-2 for j in range(1, 41))
    found = tail_bounds(kernel, 40, [10, 20], bound="chebyshev")
    assert_relative(found.error_bound, [each[10:].sum() + rest, each[20:].sum() + rest], 1e-12)


@pytest.mark.parametrize("n", [3, 200, 10**6])
def test_best_is_at_least_as_tight_as_each_and_names_it(n):
    kernel = make_kernel("sine", decay="polynomial", rate=2, terms=50)
    best = error_bounds(kernel, "best", n)
    names = ["bounded_eigenfunctions", "bernstein", "chebyshev", *SHARPER[:-1]]
    each = {name: error_bounds(kernel, name, n) for name in names}
    assert all((best.error_bound <= other.error_bound).all() for other in each.values())
    for row in best.itertuples():
        source = each[row.winner].iloc[row.Index]
        assert row.lower == source.lower or row.upper == source.upper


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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bound": "chebyshef"}, "did you mean 'chebyshev'"),
        ({"bound": "indicator"}, "indicator kernels only"),
        ({"delta": 1}, "delta"),
        ({"n": 0}, "n: "),
        ({"indices": [0]}, "indices"),
        ({"indices": [11]}, "indices"),
        ({"r": 11}, "r: "),
        ({"r": "smallest"}, "r: "),
        ({"r": "by_n"}, "decay law"),
    ],
)
def test_bad_requests_name_their_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        error_bounds(abstract(values=[0.5]), **{"bound": "chebyshev", "n": 10, **arguments})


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
