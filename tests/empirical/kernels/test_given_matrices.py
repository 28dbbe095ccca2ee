"""Matrices that a user brings: their rounding, their definiteness, and distances."""

import io

import numpy as np
import pytest
from project import ROOT
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from truth import assert_covered, assert_relative

from kbpipe import InputError, KbpipeWarning, estimate_spectrum, make_kernel

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")

INPUTS = ROOT / "tests" / "inputs"
POINTS = np.random.default_rng(0).standard_normal((60, 3))
DISTANCES = cdist(POINTS, POINTS)
GRAMS = {"singular": POINTS @ POINTS.T, "definite": np.exp(-DISTANCES)}


def spectrum_of(gram, center=False):
    if center:
        gram = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    return np.linalg.eigvalsh(gram / len(gram))[::-1]


def written(matrix, form):
    text = io.StringIO()
    np.savetxt(text, matrix, fmt=form)
    return np.loadtxt(io.StringIO(text.getvalue()))


#: Each way to lose digits, with a bound on the error relative to the largest entry.
ROUNDINGS = {
    "2 decimals": (lambda m: m.round(2), 1e-2),
    "6 decimals": (lambda m: written(m, "%.6f"), 1e-6),
    "4 digits": (lambda m: written(m, "%.4g"), 1e-3),
    "10 digits": (lambda m: written(m, "%.9e"), 1e-9),
    "float32": (lambda m: m.astype(np.float32), 1e-7),
    "float16": (lambda m: m.astype(np.float16), 1e-3),
    "float32 as text": (lambda m: m.astype(np.float32).astype(str).astype(float), 2e-7),
    "float16 as text": (lambda m: m.astype(np.float16).astype(str).astype(float), 1e-3),
    "decimals as float32": (lambda m: m.round(3).astype(np.float32), 1e-3),
}


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("gram", GRAMS)
@pytest.mark.parametrize("how", ROUNDINGS)
def test_rounding_is_found_and_enters_the_error(how, gram, center):
    (rounded, limit), exact = ROUNDINGS[how], GRAMS[gram]
    found = estimate_spectrum(rounded(exact), "precomputed", center=center, top=60)
    truth = spectrum_of(exact, center)
    assert_covered(found.table, truth)
    assert found.table.numerical_error.max() < limit * exact.max()
    _, lower, upper = found.effective_dimension(0.01)
    assert lower <= np.sum(truth / (truth + 0.01)) <= upper


@pytest.mark.parametrize("unit", [1e-18, 1e12])
@pytest.mark.parametrize("how", ["4 digits", "float32"])
def test_rounding_is_found_in_any_unit(how, unit):
    exact = GRAMS["singular"] * unit
    table = estimate_spectrum(ROUNDINGS[how][0](exact), "precomputed").table
    assert_covered(table, spectrum_of(exact))
    assert table.numerical_error.max() < 1e-3 * unit


def test_the_worst_rounding_is_covered():
    given = GRAMS["definite"].round(3)
    for options, shift in (({}, 0.000499), ({"rounding": 0.01}, 0.00999)):
        table = estimate_spectrum(given, "precomputed", **options).table
        assert_covered(table, spectrum_of(given + shift))


def test_three_decimals_from_a_file():
    path = INPUTS / "matrix_3_decimals.txt"
    with pytest.warns(KbpipeWarning, match="rounded"):
        first = estimate_spectrum(path, "precomputed").table.iloc[0]
    assert abs(first.eigenvalue - 0.22762) <= first.numerical_error < 6e-4
    with pytest.raises(InputError, match="set rounding"):
        estimate_spectrum(path, "precomputed", rounding=0)


@pytest.mark.parametrize("unit", [1, 0.5, 1000])
def test_whole_numbers_are_exact(unit):
    with pytest.raises(InputError, match="not positive semidefinite"):
        estimate_spectrum(unit * np.array([[1, 2], [2, 1]]), "precomputed")
    table = estimate_spectrum(unit * np.array([[2, 1], [1, 2]]), "precomputed").table
    assert table.numerical_error.max() < 1e-13 * unit


def test_half_squared_distances_are_definite_after_centring():
    path = INPUTS / "half_squared_distances.csv"
    found = estimate_spectrum(path, "precomputed", center=True, diagonal_bound=1)
    assert found.table.eigenvalue[0] == pytest.approx(1.58173, abs=1e-5)
    assert found.info["guarantee"] == "none" and found.table.upper.isna().all()
    with pytest.raises(InputError, match="set center"):
        estimate_spectrum(path, "precomputed")


def test_distances_give_principal_coordinates():
    given = DISTANCES.copy()
    given.flags.writeable = False
    found, peer = estimate_spectrum(given, "distances", top=3), PCA(3).fit(POINTS)
    assert_relative(found.table.eigenvalue, peer.explained_variance_ * 59 / 60, 1e-12)
    new = POINTS[:7] * 1.3 + 0.2
    assert_relative(abs(found.transform(cdist(new, POINTS))), abs(peer.transform(new)), 1e-9)
    assert found.info["center"] and found.variance_share(3) == pytest.approx(1)
    rounded = estimate_spectrum(DISTANCES.round(2), "distances")
    assert_covered(rounded.table, spectrum_of(GRAMS["singular"], center=True))
    assert "negative_part" not in rounded.info["solver_details"]


def test_the_bound_for_distances_is_a_squared_radius():
    points = np.random.default_rng(1).uniform(-1, 1, (400, 1))
    found = estimate_spectrum(cdist(points, points), "distances", diagonal_bound=1, top=1)
    peer = estimate_spectrum(points, "linear", center=True, diagonal_bound=1, top=1)
    assert_relative(found.table[["lower", "upper"]], peer.table[["lower", "upper"]], 1e-6)
    assert "squared radius 1" in found.info["assumptions"][-1]
    with pytest.raises(InputError, match="no ball"):
        estimate_spectrum(cdist(points, points), "distances", diagonal_bound=0.5)


@pytest.mark.parametrize("kernel", ["distances", "precomputed"])
def test_distances_that_are_not_euclidean(kernel):
    counts = np.random.default_rng(2).poisson(3, (24, 8))
    given = cdist(counts, counts, "braycurtis")
    truth = spectrum_of(-(given**2) / 2, center=True)
    given = given if kernel == "distances" else -(given**2) / 2
    with pytest.warns(KbpipeWarning, match="not Euclidean"):
        found = estimate_spectrum(given, kernel, center=True, diagonal_bound=1, top=24)
    assert_covered(found.table, truth)
    assert_relative(found.info["solver_details"]["negative_part"], -truth[truth < 0].sum(), 1e-9)
    assert_relative(found.variance_share(2), truth[:2].sum() / truth[truth > 0].sum(), 1e-9)
    assert found.info["guarantee"] == "none" and found.table.flag.iloc[-1] == "negative"


def test_a_population_of_distances(tmp_path):
    np.save(tmp_path / "d.npy", DISTANCES)
    kernel = make_kernel("population", path=tmp_path / "d.npy", kernel="distances")
    assert_relative(kernel.true_eigenvalues(3), spectrum_of(GRAMS["singular"], True)[:3], 1e-12)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (GRAMS["definite"], {"kernel": "distances"}, "from itself"),
        (-DISTANCES + 9 * (DISTANCES > 3), {"kernel": "distances"}, "is negative"),
        (np.triu(DISTANCES), {"kernel": "distances"}, "not symmetric"),
        (DISTANCES, {"kernel": "precomputed", "center": True}, "use the kernel distances"),
        ([[1, 2], [2, 1]], {"kernel": "precomputed", "center": True}, "not positive"),
        (POINTS, {"rounding": 0.1}, "applies only"),
    ],
)
def test_a_wrong_matrix_names_its_cause(matrix, options, message):
    with pytest.raises(InputError, match=message):
        estimate_spectrum(matrix, **options)
