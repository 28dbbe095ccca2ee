"""The paper's bounds, against reference values and by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from project import REFERENCE
from truth import assert_relative

from kbpipe import (
    error_bounds,
    make_kernel,
)
from kbpipe.known.bounds.limits import BOUNDS, term_table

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


def test_yardstick_scales_with_k_and_sets_no_limits():
    kernel = make_kernel("abstract", values=[1], diagonal_bound=3)
    found = error_bounds(kernel, "hoeffding", n=50)
    assert_relative(found.error_bound, 3 * math.sqrt(math.log(40) / 100), 1e-14)
    assert found[["r", "lower", "upper"]].isna().all(axis=None)
