"""Drawn and designed points."""

import numpy as np
from truth import assert_relative

from kbpipe import make_kernel, matrix_eigenvalues
from kbpipe.known.samples import choose_points

DECAY = {"decay": "exponential", "rate": 0.3, "terms": 12}


def test_samples_do_not_depend_on_how_rows_are_divided():
    measure = make_kernel("sine", values=[1]).measure
    whole = measure.sample(150_000, seed=3, replicate=2)
    parts = [measure.sample(150_000, 3, 2, *rows) for rows in [(0, 70_001), (70_001, 150_000)]]
    assert np.array_equal(whole, np.concatenate(parts))
    assert len(np.unique(whole)) == len(whole)
    assert not np.array_equal(whole, measure.sample(150_000, seed=3, replicate=3))


def test_designed_points():
    kernel = make_kernel("legendre", **DECAY)
    assert choose_points(kernel, "grid", 4)[0].tolist() == [-0.75, -0.25, 0.25, 0.75]
    table = matrix_eigenvalues(kernel, *choose_points(kernel, "gauss", 12))
    assert_relative(table.eigenvalue, kernel.true_eigenvalues(12), 1e-12)
    sobol, _ = choose_points(kernel, "sobol", 64)
    assert sorted(np.floor((sobol + 1) * 32)) == list(range(64))
