import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import REFERENCE
from truth import assert_relative

from kbpipe import error_bounds, make_kernel, tail_bounds
from kbpipe.known.bounds.limits import term_table
from kbpipe.known.bounds.registry import BOUNDS
from kbpipe.studies.coverage import theorem1

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
WITH_R = ["bounded_eigenfunctions", "bernstein", "chebyshev"]


def abstract(**decay):
    return make_kernel("abstract", diagonal_bound=1, eigenfunction_bound=2**0.5, **decay)


def test_reference_bounds_and_their_r():
    reference = pd.read_csv(REFERENCE / "paper_bounds.csv")
    for (bound, decay, rate, n), rows in reference.groupby(["bound", "decay", "rate", "n"]):
        found = error_bounds(abstract(decay=decay, rate=rate), bound, n=n, indices=rows.i)
        assert found.r.tolist() == rows.r.tolist()
        assert_relative(found.error_bound, rows.error_bound, 1e-9)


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


@pytest.mark.parametrize("bound", WITH_R)
def test_underflow_gives_no_nan_and_overflow_is_infinite(bound):
    kernel = abstract(decay="exponential", rate=1)
    terms = term_table(kernel, BOUNDS[bound], 10_000, 0.05)
    assert len(terms["r"]) == 10_000
    assert not any(np.isnan(column).any() for column in terms.values())
    found = error_bounds(kernel, bound, n=10_000, indices=[1, 800, 10_000], r=10_000)
    assert found.notna().all(axis=None)
    assert math.isinf(found.error_bound[0]) == (bound != "bounded_eigenfunctions")
    assert math.isfinite(found.error_bound[2])


def test_equation_6_by_hand():
    kernel = make_kernel("indicator", values=[0.5, 0.3, 0.2])
    found = error_bounds(kernel, "indicator", n=1000, delta=0.1, indices=[1], r=2)
    expected = 0.5 * math.sqrt(4 / 30) + 0.3 + 0.2 + math.sqrt(0.4 / 100)
    assert_relative(found.error_bound, expected, 1e-13)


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


def test_yardstick_scales_with_k_and_sets_no_limits():
    kernel = make_kernel("abstract", values=[1], diagonal_bound=3)
    found = error_bounds(kernel, "hoeffding", n=50)
    assert_relative(found.error_bound, 3 * math.sqrt(math.log(40) / 100), 1e-14)
    assert found[["r", "lower", "upper"]].isna().all(axis=None)


@pytest.mark.parametrize("terms", [None, 15])
def test_summed_tail_adds_the_bounds_and_what_lies_past_n(terms):
    kernel = abstract(decay="polynomial", rate=2, terms=terms)
    each = error_bounds(kernel, "chebyshev", n=40, indices=range(1, 41)).error_bound
    rest = 0 if terms else math.pi**2 / 6 - sum(j**-2 for j in range(1, 41))
    found = tail_bounds(kernel, 40, [10, 20], bound="chebyshev")
    assert_relative(found.error_bound, [each[10:].sum() + rest, each[20:].sum() + rest], 1e-12)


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


def test_theorem1_takes_each_samples_best_r():
    errors = pd.DataFrame({"n": 5, "replicate": [0, 0, 1, 1], "true_eigenvalue": [1, 0, 1, 0.0]})
    terms = {"relative_term": [0.5, np.inf], "absolute_term": [0.25, 0.125]}
    rows = theorem1(errors, pd.DataFrame({"n": 5, "replicate": 1, **terms}))
    assert rows.replicate.tolist() == [1, 1]
    assert rows.error_bound.tolist() == [0.75, 0.125]
