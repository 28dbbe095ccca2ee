"""Each solver's eigenvalues lie within its stated error of the exact ones."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from project import REFERENCE
from truth import assert_covered, assert_relative, exact_eigenvalues

from kbpipe import (
    make_kernel,
    matrix_eigenvalues,
)


@pytest.mark.parametrize(
    ("name", "decay", "rate", "terms", "accurate"),
    [
        ("legendre", "exponential", 1, 20, 20),
        ("sine", "polynomial", 2, 1000, 200),
        ("sine", "polynomial", 10, 1000, 200),
        ("sine", "exponential", 1, 1000, 150),
    ],
)
def test_reference_eigenvalues(name, decay, rate, terms, accurate):
    rows = pd.read_csv(REFERENCE / "eigenvalues.csv", dtype={"eigenvalue": str})
    rows = rows[(rows.kernel == name) & (rows.decay == decay) & (rows.rate == rate)]
    exact = np.array([float(text) for text in rows.eigenvalue])
    first = 1 if name == "legendre" else None
    kernel = make_kernel(name, decay=decay, rate=rate, terms=terms, first=first)
    points = np.loadtxt(REFERENCE / f"{name}_points.csv", skiprows=1)
    table = matrix_eigenvalues(kernel, points)
    assert len(table) == len(exact)
    assert_relative(table.eigenvalue[:accurate], exact[:accurate], 1e-10)
    assert_covered(table, exact)
    assert (table.numerical_error / table.eigenvalue)[:100].max() < 1e-8
    assert_covered(matrix_eigenvalues(kernel, points, solver="dense"), exact)


@pytest.mark.parametrize("name", ["sine", "legendre"])
@pytest.mark.parametrize("rate", [0.01, 2, 12])
@pytest.mark.parametrize("layout", ["random", "repeated", "clustered"])
def test_numerical_error_covers_awkward_points(name, rate, layout):
    kernel = make_kernel(name, decay="exponential", rate=rate, terms=16)
    points = kernel.sample(14, seed=1)
    if layout == "repeated":
        points[7:] = points[:7]
    elif layout == "clustered":
        points = 0.9 + 1e-3 * points

    def psi(j, x):
        return (
            mp.sqrt(2) * mp.sin(j * x / 2)
            if name == "sine"
            else mp.sqrt(2 * j - 1) * mp.legendre(j - 1, x)
        )

    def entry(x, y):
        return mp.fsum(mp.exp(-mp.mpf(rate) * j) * psi(j, x) * psi(j, y) for j in range(1, 17))

    exact = exact_eigenvalues(entry, points, digits=180)
    assert_covered(matrix_eigenvalues(kernel, points), exact, floor=1e-175)


@pytest.mark.parametrize("solver", ["graded", "dense"])
def test_legendre_error_covers_the_recurrence_near_one(solver):
    x = 1 - 1e-12
    with mp.workdps(40):
        exact = float(mp.fsum((2 * j + 1) * mp.legendre(j, x) ** 2 for j in range(200)))
    table = matrix_eigenvalues(make_kernel("legendre", values=[1] * 200), [x], solver=solver)
    assert_covered(table, np.array([exact]))


def test_error_covers_points_where_the_basis_fails():
    far_apart = matrix_eigenvalues(make_kernel("gaussian", gamma=900), [0, 6.5])
    assert_covered(far_apart, np.array([0.5, 0.5]))
    near_zero = matrix_eigenvalues(make_kernel("brownian"), [1e-250], solver="tridiagonal")
    assert_covered(near_zero, np.array([1e-250]))


def test_dense_solver_keeps_its_negative_noise():
    kernel = make_kernel("sine", decay="exponential", rate=1, terms=1000)
    table = matrix_eigenvalues(kernel, kernel.sample(200), solver="dense")
    assert table.eigenvalue.min() < 0
    assert (table.eigenvalue.abs() < table.numerical_error)[50:].all()


def test_underflowing_eigenvalues_come_with_an_error():
    kernel = make_kernel("sine", decay="exponential", rate=20, terms=100)
    table = matrix_eigenvalues(kernel, kernel.sample(300))
    assert len(table) == 100
    assert np.isfinite(table.to_numpy()).all()
    assert (table.numerical_error > 0).all()


def test_indicator_eigenvalues_are_cell_counts():
    kernel = make_kernel("indicator", decay="exponential", rate=1 / 3, terms=1000)
    points = kernel.sample(300)
    dense = np.linalg.eigvalsh(kernel.gram(points, points))[::-1]
    assert_relative(matrix_eigenvalues(kernel, points).eigenvalue * 300, dense.round(), 1e-14)


@pytest.mark.parametrize(
    ("points", "message"),
    [([], "points"), ([[1, 2]], "points"), ([1, 7], "row 2"), ([np.nan], "row 1")],
)
def test_bad_points_are_named(points, message):
    with pytest.raises(ValueError, match=message):
        matrix_eigenvalues(make_kernel("sine", values=[1]), points)


def test_dense_matrix_past_the_limit_is_refused():
    kernel = make_kernel("sine", values=[1])
    with pytest.raises(ValueError, match="at most 20,000 rows"):
        matrix_eigenvalues(kernel, kernel.sample(80_000), solver="dense")
