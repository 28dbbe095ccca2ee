"""One contract for every registered kernel, and the check of a user's own."""

import numpy as np
import pytest
from project import ROOT
from truth import assert_covered, assert_relative

from kbpipe import make_kernel, matrix_eigenvalues
from kbpipe.config.kernels import KERNELS
from kbpipe.known.kernels.load import check_kernel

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
