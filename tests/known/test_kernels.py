"""One contract for every registered kernel, and the check of a user's own."""

import mpmath as mp
import numpy as np
import pytest
from project import ROOT
from scipy.special import eval_gegenbauer, gamma, iv
from truth import assert_covered, assert_relative, exact_eigenvalues

from kbpipe import make_kernel, matrix_eigenvalues
from kbpipe.config.kernels import KERNELS
from kbpipe.known.kernels.contract import check_kernel
from kbpipe.known.kernels.points import choose_points

DECAY = {"decay": "exponential", "rate": 0.3, "terms": 12}
CASES = {
    "legendre": [DECAY],
    "sine": [DECAY, {"decay": "polynomial", "rate": 2, "terms": 100}],
    "indicator": [DECAY],
    "brownian": [{}],
    "bridge": [{}],
    "gaussian": [
        {},
        {"gamma": 0.02, "sigma": 3},
        {"gamma": 0.3, "dim": 2},
        {"gamma": 0.05, "dim": 3},
    ],
    "ornstein_uhlenbeck": [{}, {"length_scale": 0.1}, {"length_scale": 50}],
    "periodic": [{}, {"length_scale": 0.1}],
    "sphere": [{}, {"dim": 2, "beta": 3}, {"dim": 5}],
}
EXAMPLE = ROOT / "config" / "examples" / "cosine_kernel.py"


def test_every_registered_kernel_has_a_case():
    assert set(CASES) == set(KERNELS) - {"abstract", "population", "covariance"}


def sphere_rule(dim, count=9):
    """A product Gauss rule, built up one polar angle at a time."""
    from scipy.special import roots_gegenbauer

    angles = np.arange(4 * count) * np.pi / (2 * count)
    angles = angles if dim == 2 else angles[::2]
    points, weights = np.column_stack([np.cos(angles), np.sin(angles)]), np.ones(len(angles))
    for d in range(3, dim + 1):
        t, w = roots_gegenbauer(count if dim == 3 else 5, d / 2 - 1)
        points = np.vstack(
            [np.column_stack([0 * weights + z, np.sqrt(1 - z * z) * points]) for z in t]
        )
        weights = np.outer(w, weights).ravel()
    return points, weights / weights.sum()


@pytest.mark.parametrize(("name", "parameters"), [(n, p) for n in CASES for p in CASES[n]])
def test_contract(name, parameters):
    kernel = make_kernel(name, **parameters)
    check_kernel(kernel)  # the stated bounds, and the Mercer sum within its tail

    if name == "sphere":
        points, weights = sphere_rule(kernel.measure.dim)
    else:
        points, weights = kernel.measure.quadrature({1: 1500, 2: 40, 3: 12}[kernel.measure.dim])
    smooth = {"indicator": 0.1, "brownian": 1e-3, "bridge": 1e-3, "ornstein_uhlenbeck": 1e-3}
    tolerance = smooth.get(name, 1e-6)
    basis = kernel.basis(points, 10)
    assert abs(basis.T * weights @ basis - np.eye(10)).max() < (
        0.1 if name == "indicator" else 1e-6
    )
    quadrature = matrix_eigenvalues(kernel, points, weights, top=8, solver="dense")
    assert_relative(quadrature.eigenvalue, kernel.true_eigenvalues(8), tolerance)
    assert_relative(kernel.spectrum.trace, weights @ np.diag(kernel.gram(points, points)), 1e-8)

    x, terms = kernel.sample(30), kernel.spectrum.terms or 2000
    terms = min(terms, 300) if kernel.measure.dim == 1 and name == "gaussian" else terms
    psi = kernel.basis(x, terms)
    mercer = psi * kernel.true_eigenvalues(terms) @ psi.T
    allowed = 0 if kernel.spectrum.terms else kernel.tail_diagonal(x, terms).max()
    assert abs(mercer - kernel.gram(x, x)).max() <= allowed + 1e-12 * kernel.diagonal_bound

    auto, dense = (matrix_eigenvalues(kernel, x, top=2, solver=s) for s in ("auto", "dense"))
    assert_covered(
        auto.assign(numerical_error=auto.numerical_error + dense.numerical_error), dense.eigenvalue
    )


@pytest.mark.parametrize("dim", [3, 4, 7])
def test_sphere_by_bessel_functions_and_the_addition_theorem(dim):
    kernel, order = make_kernel("sphere", beta=2.5, dim=dim), dim / 2 - 1
    x, start = kernel.sample(6), 0
    for m in range(5):
        count = round((2 * m + dim - 2) * gamma(m + dim - 2) / (gamma(m + 1) * gamma(dim - 1)))
        block = kernel.basis(x, start + count)[:, start:]
        zonal = count * eval_gegenbauer(m, order, x @ x.T) / eval_gegenbauer(m, order, 1)
        np.testing.assert_allclose(block @ block.T, zonal, atol=1e-11 * count)
        value = gamma(dim / 2) * (2 / 2.5) ** order * iv(m + order, 2.5)
        assert_relative(kernel.true_eigenvalues(start + count)[start:], value, 1e-12)
        start += count


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("gaussian", lambda x, y: mp.exp(-((x - y) ** 2) / 16)),
        ("periodic", lambda x, y: mp.exp(-2 * mp.sin((x - y) / 2) ** 2)),
    ],
)
def test_fast_series_keep_relative_accuracy_far_below_rounding(name, entry):
    kernel = make_kernel(name, **({"gamma": 1 / 16} if name == "gaussian" else {}))
    points = kernel.sample(50)
    exact = exact_eigenvalues(entry, points, digits=130)
    table = matrix_eigenvalues(kernel, points)
    assert_relative(table.eigenvalue[exact > 1e-28], exact[exact > 1e-28], 1e-8)
    assert_covered(table, exact)


def test_gaussian_sups_are_attained():
    kernel = make_kernel("gaussian", gamma=0.3)
    peaks = (kernel.basis(np.linspace(0, 20, 400_001), 20) ** 2).max(axis=0)
    assert_relative(kernel.squared_sup(np.arange(1, 21)), peaks, 1e-6)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("gaussian", {"gamma": 1e4, "dim": 100}),
        ("gaussian", {"gamma": 1e-8}),
        ("periodic", {"length_scale": 1e-3}),
        ("periodic", {"length_scale": 1e3}),
        ("sphere", {"beta": 200, "dim": 100}),
        ("ornstein_uhlenbeck", {"length_scale": 1e-3}),
    ],
)
def test_extreme_parameters_keep_the_trace(name, parameters):
    kernel = make_kernel(name, **parameters)
    assert_relative(kernel.spectrum.trace, kernel.diagonal_bound, 1e-6)
    table = matrix_eigenvalues(kernel, kernel.sample(5))
    assert_relative(table.eigenvalue.sum(), kernel.diagonal_bound, 1e-9)


def test_designed_points():
    kernel = make_kernel("legendre", **DECAY)
    assert choose_points(kernel, "grid", 4)[0].tolist() == [-0.75, -0.25, 0.25, 0.75]
    table = matrix_eigenvalues(kernel, *choose_points(kernel, "gauss", 12))
    assert_relative(table.eigenvalue, kernel.true_eigenvalues(12), 1e-12)
    sobol, _ = choose_points(kernel, "sobol", 64)
    assert sorted(np.floor((sobol + 1) * 32)) == list(range(64))


def test_the_example_kernel_passes():
    assert make_kernel(EXAMPLE, smoothness=2).true_eigenvalues(2).tolist() == [1, 0.25]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("np.sqrt(2) * np.cos", "np.cos", "not orthonormal.*ψ_1·ψ_1 is 0.5"),
        ("np.pi * np.outer", "3.1 * np.outer", "not orthonormal"),
        ("bound = np.sqrt(2)", "bound = 1.4", "eigenfunction_bound is false"),
        ("2 * self.spectrum.trace", "1.9 * self.spectrum.trace", "diagonal_bound is false"),
        (
            "    def basis",
            "    def gram(self, x, y):\n        return np.minimum.outer(x, y) / 9\n\n    def basis",
            "Mercer sum",
        ),
        ("count + 1", "count", "shaped"),
        ("(kbpipe.Kernel)", "", "one subclass"),
        ("import kbpipe", "import kbpipe as", "SyntaxError"),
    ],
)
def test_a_users_faulty_kernel_gets_a_clear_message(tmp_path, old, new, message):
    path = tmp_path / "mine.py"
    path.write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"mine.py: .*{message}"):
        make_kernel(path)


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
