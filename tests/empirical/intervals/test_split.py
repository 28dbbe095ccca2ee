"""The split interval: equal to its formulas on explicit features, and covering under attack."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from truth import assert_relative

import kbpipe
from kbpipe.empirical.intervals.split import held_out
from kbpipe.empirical.intervals.split import interval as split
from kbpipe.empirical.units import pilot_units
from kbpipe.studies.data.scenarios import ATTACKS, misses

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")


def unit_rows(n, columns, power=1.0, seed=0):
    rows = np.random.default_rng(seed).standard_normal((n, columns))
    rows = (rows + 0.5) / np.arange(1, columns + 1) ** power
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def by_formula(rows, labels, center, design, i, price):
    """Either end from the features themselves, for the product's choice of D and k."""
    side, band = design.side, np.searchsorted(design.edges, i) - 1
    k, inverses = design.windows[band], design.inverses[band]
    sizes = np.bincount(labels)
    in_pilot = np.isin(labels, pilot_units(len(sizes), 0))
    shares = in_pilot / sizes[labels]
    moved = rows - center * np.average(rows, axis=0, weights=shares)
    g = moved @ np.linalg.eigh((moved.T * shares) @ moved)[1][:, ::-1]
    known = len(inverses) - 1
    if side == 1:
        g = np.column_stack([g[:, :known], np.full(len(g), center)])
        kept = [*range(min(i + k - 1, known)), *[known] * center]
        k, metric = min(k, known - i + 1), np.append(np.ones(known), 0)
    else:
        inverses = np.append(inverses, np.full(g.shape[1] - known - 1, inverses[-1]))
        kept, k, metric = list(range(max(i - k, 0), g.shape[1])), min(k, i), np.ones(g.shape[1])
    q = (np.bincount(labels, g**2 @ inverses) / sizes)[labels]
    weights = ~in_pilot * np.log1p(side * q) / (side * q) / sizes[labels]
    matrix = (g.T * weights) @ g / len(np.unique(labels[~in_pilot]))

    def excess(t, x):
        pencil = (matrix - t / (1 + x) * np.diag(metric)) * np.sqrt(np.outer(inverses, inverses))
        total = np.sort(side * np.linalg.eigvalsh(pencil[np.ix_(kept, kept)]))[:k].sum()
        return total - price - np.log1p(x) + x / (1 + x)

    grid = side * np.geomspace(1e-3, 0.95, 14)
    ends = [brentq(excess, 0, 1e4, (x,)) for x in grid if excess(0, x) * excess(1e4, x) < 0]
    return side * max(side * np.array(ends))


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(
    ("solver", "columns", "size"),
    [("dense", 24, 1), ("dense", 24, 3), ("dense", 90, 1), ("cholesky", 90, 2), ("krylov", 90, 1)],
)
def test_both_ends_equal_the_formulas_on_explicit_features(solver, columns, size, center):
    rows = unit_rows(700, columns, power=0.7)
    labels = np.unique(np.arange(700) ** 1.1 // size, return_inverse=True)[1]
    keys = {"groups": labels} if size > 1 else {}
    spectrum = kbpipe.estimate_spectrum(
        rows, "cosine", center=center, top=6, interval="split", solver=solver, delta=0.3, **keys
    )
    evidence = spectrum._findings.evidence["split"]
    for i in (1, 3, 6):
        own = spectrum.table.iloc[i - 1]
        lower, upper = (
            by_formula(rows, labels, center, part.design, i, -np.log(risk) / evidence.m)
            for part, risk in ((evidence.usual, 0.1), (evidence.upper, 0.2))
        )
        # The grid of x is coarse, so the product may be a little sharper.
        assert 0.985 * lower <= own.lower <= 1.004 * lower
        assert 0.996 * upper <= own.upper <= (1.04 if columns < 40 else 1.15) * upper


@pytest.mark.parametrize("attack", ATTACKS, ids=lambda attack: attack.name)
def test_it_covers_at_a_level_where_misses_show(attack):
    below, above = misses(attack, delta=0.8, replicates=30, seed=1, interval="split")
    allowed = 0.8 if attack.keys.get("kernel") == "linear" else 0.8 / 3
    assert below.max() <= 30 * allowed
    assert above.max() <= 30 * 0.8 * 2 / 3


def test_without_the_price_of_the_risk_it_misses(monkeypatch):
    solve = split.solve
    monkeypatch.setattr(split, "solve", lambda pencil, price: solve(pencil, 1e-9))
    unseen = next(attack for attack in ATTACKS if attack.name == "a rare cluster")
    assert misses(unseen, 0.8, 30, seed=1, interval="split")[1].max() > 30 * 0.8 * 2 / 3


def test_without_the_weights_it_misses(monkeypatch):
    monkeypatch.setattr(held_out, "row_weights", lambda q, side: np.ones_like(q))
    heavy = next(attack for attack in ATTACKS if attack.name == "a rare large value")
    assert misses(heavy, 0.05, 40, seed=1, interval="split")[0].max() > 40 * 0.1


def test_the_reach_bounds_every_possible_row():
    rows = np.random.default_rng(0).standard_normal((300, 2)) / 3
    pilot = rows[pilot_units(300, 0)]
    far = 1 + np.exp(-0.5 * cdist(pilot, pilot, "sqeuclidean")).mean()
    found = kbpipe.estimate_spectrum(rows, center=True)._findings.evidence["split"]
    assert_relative(found.reach, far, 1e-9)
    assert found.upper.design.inverses.max() < 1 / far
    rows = unit_rows(300, 5)
    opposite = (1 + np.linalg.norm(rows[pilot_units(300, 0)].mean(axis=0))) ** 2
    found = kbpipe.estimate_spectrum(rows, "cosine", center=True)._findings
    assert_relative(found.evidence["split"].reach, opposite, 1e-9)


@pytest.mark.parametrize("n", [60, 3000])
@pytest.mark.parametrize("center", [False, True])
def test_a_kernel_of_rank_one_has_no_second_eigenvalue(n, center):
    rows = np.outer(np.random.default_rng(0).standard_normal(n) + 1e3 * center, [1.0, 2.0, 3.0])
    spectrum = kbpipe.estimate_spectrum(rows, "linear", center=center, top=3)
    assert 4 < spectrum.table.lower[0] < 14
    assert (spectrum.table.lower[1:] == 0).all() and spectrum.table.upper.isna().all()
    assert (spectrum.info["guarantee"], spectrum.info["lower_guarantee"]) == ("none", "proved")


def test_many_rows_with_tied_eigenvalues_get_a_sharp_interval():
    rows = np.random.default_rng(0).standard_normal((30_000, 2))
    truth = kbpipe.make_kernel("gaussian", gamma=0.5, dim=2).true_eigenvalues(10)
    table = kbpipe.estimate_spectrum(rows, top=10, interval="split").table
    assert ((table.lower <= truth) & (truth <= table.upper)).all()
    assert ((table.upper - table.lower) / truth).max() < 0.3


def test_a_given_matrix_gets_the_interval_of_its_rows():
    rows = unit_rows(300, 8)
    plain = kbpipe.estimate_spectrum(rows, "linear", center=True, top=4).table
    for matrix, kernel in ((rows @ rows.T, "precomputed"), (cdist(rows, rows), "distances")):
        given = kbpipe.estimate_spectrum(matrix, kernel, center=True, top=4).table
        assert_relative(given.lower, plain.lower, 1e-6)


@pytest.mark.parametrize("interval", ["split", "chernoff"])
def test_tuning_on_the_pilot_sees_no_other_row(interval):
    rows = np.random.default_rng(0).standard_normal((400, 3)) * [1, 10, 100]
    keys = {"gamma": "median", "standardize": True, "interval": interval, "top": 3}
    tuned = kbpipe.estimate_spectrum(rows, tune_on="pilot", **keys)
    pilot = pilot_units(400, 0)
    assert tuned.kernel == kbpipe.data_kernel("rbf", gamma="median").fitted(rows[pilot], True)
    assert tuned.info["guarantee"] == "proved"
    assert kbpipe.estimate_spectrum(rows, **keys).info["guarantee"] == "conditional"
    seen = rows if interval == "split" else np.delete(rows, pilot, axis=0)
    fixed = kbpipe.estimate_spectrum(seen, tuned.kernel, interval=interval, top=3).table
    assert_relative(tuned.table[["lower", "upper"]], fixed[["lower", "upper"]], 1e-3)


def test_the_methods_share_delta_and_simultaneous_divides_it():
    rows = unit_rows(300, 8)

    def ends(**keys):
        return kbpipe.estimate_spectrum(rows, top=4, **keys).table[["lower", "upper"]].to_numpy()

    own = ends(interval="split", delta=0.18), ends(interval="chernoff", delta=0.02)
    best = np.column_stack([np.maximum(*own)[:, 0], np.minimum(*own)[:, 1]])
    assert_relative(ends(delta=0.2), best, 1e-9)
    assert_relative(ends(delta=0.8, simultaneous=True), best, 1e-9)


def test_the_rows_needed_give_about_the_precision():
    rows = np.random.default_rng(0).standard_normal((40_000, 1))
    needed = kbpipe.estimate_spectrum(rows[:1000], top=4).rows_needed(3, 0.1, guaranteed=True)
    own = kbpipe.estimate_spectrum(rows[:needed], top=4).table.iloc[2]
    assert 0.07 < max(own.upper / own.eigenvalue - 1, 1 - own.lower / own.eigenvalue) < 0.13


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("error", "angle"), [(0.002, 0.2), (0.01, 0.5)])
def test_rounding_takes_no_row_past_the_reach(error, angle):
    signs = np.zeros(10)
    signs[pilot_units(10, 0)] = 1, -1
    angles, held = np.where(signs, signs * angle, np.pi / 2), 1 - abs(signs)
    # The pilot's second direction looks shorter than it is, and the others' scores on it longer.
    errors = np.outer(signs, held) + np.outer(held, signs) - np.outer(signs, signs)
    matrix = np.cos(angles - angles[:, None]) + error * errors
    keys = {"top": 2, "diagonal_bound": 1, "rounding": error, "interval": "split"}
    table = kbpipe.estimate_spectrum(matrix, "precomputed", **keys).table
    assert (table.eigenvalue < table.upper).all()


def test_the_sizes_of_held_out_groups_choose_nothing():
    rows, in_pilot = unit_rows(100, 20), np.isin(np.arange(100), pilot_units(100, 0))

    def design(size):
        groups = np.repeat(np.arange(100), np.where(in_pilot, 2, size))
        spectrum = kbpipe.estimate_spectrum(rows[groups], "cosine", top=30, groups=groups)
        return spectrum._findings.evidence["split"].upper.design

    np.testing.assert_array_equal(design(2).inverses, design(50).inverses)


@pytest.mark.parametrize("size", [1e-12, 1e-7])
def test_noise_that_no_rounding_explains_gets_no_lower_end(size):
    rows, noise = unit_rows(300, 2), np.random.default_rng(1).standard_normal((300, 300))
    matrix = rows @ rows.T + size * (noise + noise.T)
    noisy = kbpipe.estimate_spectrum(matrix, "precomputed", top=4).table.lower
    assert (noisy[2:] == 0).all()
    assert_relative(
        noisy[:2], kbpipe.estimate_spectrum(rows, "linear", top=4).table.lower[:2], 0.05
    )
