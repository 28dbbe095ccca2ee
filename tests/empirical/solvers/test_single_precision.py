"""The fast ways to a wide kernel matrix, against differences of coordinates and LAPACK."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from kbpipe import data_kernel, estimate_spectrum
from kbpipe.api.estimate import request_from
from kbpipe.base import limits
from kbpipe.base.arrays import EPS
from kbpipe.base.matrices import centre
from kbpipe.base.workers import workers
from kbpipe.empirical.kernels.stationary import distances
from kbpipe.empirical.sample import read_sample
from kbpipe.empirical.solvers import krylov
from kbpipe.empirical.solvers.cholesky import Goal, plainly_hopeless

N = 420
GENERATOR = np.random.default_rng(5)
WIDE = GENERATOR.standard_normal((N, 150)) * np.linspace(1.4, 0.3, 150)
FIRST, SIGNS = np.arange(N)[:, None], (-1.0) ** np.arange(N)[:, None]
SHAPES = {
    "plain": WIDE,
    "narrow": WIDE[:, :40],
    "offset": WIDE + 1e9,
    "outliers": WIDE + 1e7 * (FIRST < 9) + 1e25 * (FIRST == 20),
    "far clusters": WIDE + 300 * SIGNS,
    "duplicates": np.repeat(WIDE[:60], 7, axis=0),
    "ties": np.tile(np.eye(140), (3, 1)) * 8,
    # Equal terms all round the same way, so their errors add up.
    "equal terms": np.full(126, 1.17) * (FIRST % 3 - 1) + 1e-9 * WIDE[:, :126],
}
KERNELS = {
    "rbf": data_kernel("rbf"),
    "tiny gamma": data_kernel("rbf", gamma=1e-9),
    "huge gamma": data_kernel("rbf", gamma=1e6),
    "huge variance": data_kernel("rbf", variance=1e60),
    "tiny variance": data_kernel("rbf", variance=1e-60),
    "scales": data_kernel("rbf", length_scale=np.linspace(6, 20, 150).tolist()),
    "rational": data_kernel("rational_quadratic", alpha=0.7, length_scale=9),
    "sum": data_kernel("laplacian") + data_kernel("cosine"),
    **{nu: data_kernel("matern", nu=nu, length_scale=12) for nu in (0.5, 1.5, 2.5, np.inf)},
}
CASES = [(shape, "rbf") for shape in SHAPES] + [("plain", name) for name in list(KERNELS)[1:]]


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    """So that a few rows have several tiles, a ragged last one, and more rows than the sample."""
    monkeypatch.setattr(krylov, "TILE", 64)
    monkeypatch.setattr(krylov, "_SAMPLE_ROWS", 192)


def posed(rows, kernel="rbf", labels=None, **options):
    request = request_from(KERNELS[kernel], None, **{"center": True, "top": 10} | options)
    return read_sample(rows, request, labels)


def weighted(sample, centred):
    """From a few rows at a time, which never takes the way of inner products."""
    rows, shares = sample.rows, sample.units.shares
    matrix = np.vstack([sample.kernel.entries(some, rows) for some in np.array_split(rows, 30)])
    if centred:
        centre(matrix, shares)
    return matrix * np.sqrt(np.outer(shares, shares))


def assert_enclosed(sample):
    found = krylov.krylov_eigensystem(sample)
    truth = np.linalg.eigvalsh(weighted(sample, sample.center))[::-1][: len(found.values)]
    assert (found.values - truth <= found.rounding).all()
    assert (truth - found.values <= found.errors)[: sample.top].all()
    return found


@pytest.mark.parametrize(("shape", "kernel"), CASES)
def test_the_bound_on_single_precision_covers_the_whole_error(shape, kernel):
    sample = posed(SHAPES[shape], kernel)
    single = krylov.SingleTiles(sample, 10**5, np.arange(128))
    with workers() as team:
        error = single.times(np.eye(N), team) / N
    error -= weighted(sample, False)[np.ix_(single.order, single.order)]
    assert abs(np.linalg.eigvalsh(error)).max() <= single.rounding < 1e-4 * single.scale


@pytest.mark.parametrize(("shape", "kernel"), CASES)
def test_krylov_encloses_the_exact_values(shape, kernel):
    assert_enclosed(posed(SHAPES[shape], kernel))


def test_unequal_groups_without_centring():
    assert_enclosed(posed(WIDE, center=False, labels=pd.Series(np.sqrt(FIRST[:, 0]) // 1)))


@pytest.mark.parametrize(("tol", "single"), [(1e-2, True), (1e-4, False), (1e-7, False)])
def test_a_tight_tolerance_gets_double_precision(tol, single):
    found = assert_enclosed(posed(WIDE, tol=tol, max_passes=30))
    assert (found.errors <= tol * found.values)[:10].all()
    assert (found.rounding > 1e-9) == single


def test_a_small_cluster_outside_the_sample_is_found():
    rows = WIDE.copy()
    unseen = np.setdiff1d(FIRST, np.random.default_rng(0).choice(N, 192, replace=False))
    rows[unseen[:5]] = 50
    assert_enclosed(posed(rows))


def test_neither_threads_nor_kept_tiles_change_the_result(monkeypatch):
    tables = []
    for count, room in ((1, 10**8), (2, 10**8), (2, 10**5)):
        monkeypatch.setattr(limits, "KEPT_TILE_BYTES", room)
        with threadpool_limits(count):
            tables.append(estimate_spectrum(WIDE, gamma="median", solver="krylov", top=5).table)
    assert tables[0].equals(tables[1]) and tables[0].equals(tables[2])


@pytest.mark.parametrize("shape", SHAPES)
def test_distances_from_inner_products_keep_their_relative_accuracy(shape):
    rows = SHAPES[shape] + 1e-6 * WIDE[:, :1]
    columns = rows.shape[1]
    for x, weights in ((rows, None), (rows[:99], np.geomspace(1e-3, 1e3, columns))):
        exact = cdist(x, rows, "sqeuclidean", w=weights)
        error = abs(distances(x, rows, "sqeuclidean", weights) - exact)
        assert (error <= 2 * (columns + 8) * EPS * exact).all()


@pytest.mark.parametrize(("columns", "hopeless"), [(1, False), (5, False), (64, True)])
def test_only_a_slow_spectrum_is_given_up_at_once(columns, hopeless):
    rows = np.random.default_rng(0).standard_normal((2000, columns))
    assert plainly_hopeless(posed(rows, top=50), Goal(50, 0.01, 2000, 0.01)) == hopeless
