"""The bound `mgf`, against closed forms, exact chances of a miss, and high precision."""

import itertools
from dataclasses import dataclass

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import i0e
from scipy.stats import binom, multinomial, norm
from truth import assert_relative

import kbpipe
from kbpipe import NotApplicable, error_bounds, make_kernel
from kbpipe.known.bounds import lieb, mgf
from kbpipe.known.bounds.sharper import tail_norm, tail_trace
from kbpipe.known.quadrature.means import BasisMeans, Rule
from kbpipe.studies.verdicts import misses_too_often

SINE = {"name": "sine", "decay": "exponential", "rate": 1, "terms": 1000}
SLOW_SINE = SINE | {"decay": "polynomial", "rate": 2}
LEGENDRE = {"name": "legendre", "decay": "exponential", "rate": 1, "terms": 20}
MATERN = {"name": "covariance", "kernel": {"name": "matern", "nu": 2.5}}
GAUSSIAN = {"name": "gaussian", "gamma": 0.5}
#: The points of a finite population, its terms, and the size of a sample from it.
POPULATIONS = [(2, 1, 200), (2, 1, 4), (2, 2, 3), (2, 2, 8), (3, 2, 5), (3, 2, 40), (4, 3, 12)]


def named(value):
    return value["name"] if isinstance(value, dict) else None


def ratios(kernel, n, indices, delta=0.05):
    found = error_bounds(kernel, "mgf", n, delta, indices)
    values = kernel.spectrum.values(found.i.to_numpy())
    return found.lower.to_numpy() / values, found.upper.to_numpy() / values


@dataclass(frozen=True)
class Die(kbpipe.Measure):
    chances: tuple

    def draw(self, generator, count):
        return generator.choice(len(self.chances), count, p=self.chances).astype(float)

    def contains(self, points):
        return points < len(self.chances)

    def atoms(self):
        return np.arange(float(len(self.chances))), np.array(self.chances)


class Finite(kbpipe.Kernel):
    """Random orthonormal functions on a few points. It states neither K nor M."""

    def __init__(self, seed, points, terms):
        generator = np.random.default_rng(seed)
        chances = generator.dirichlet(np.full(points, 1.0))
        self.measure = Die(tuple(chances))
        frame = np.linalg.qr(generator.standard_normal((points, terms)))[0]
        self.table = frame / np.sqrt(chances)[:, None]
        self.spectrum = kbpipe.decay_spectrum(
            "exponential", generator.uniform(0.05, 3), terms=terms
        )

    def basis(self, points, count):
        return self.table[points.astype(int), :count]


@dataclass(frozen=True)
class Waiting(kbpipe.Measure):
    def draw(self, generator, count):
        return generator.exponential(size=count)

    def contains(self, points):
        return points >= 0


class Exponential(Waiting):
    def from_unit_cube(self, unit):
        return -np.log1p(-unit[:, 0])


class Laguerre(kbpipe.Kernel):
    """Its eigenfunctions are unbounded, and E exp(uψ²) is infinite for every u."""

    measure = Exponential()
    spectrum = kbpipe.decay_spectrum("exponential", rate=2, terms=4)

    def basis(self, points, count):
        return np.polynomial.laguerre.lagvander(points, count - 1)


class Steps(kbpipe.Kernel):
    """Two cells, whose edge no Gauss rule knows of."""

    measure = kbpipe.Uniform(0, 1)
    spectrum = kbpipe.decay_spectrum(values=[1, 0.01])

    def __init__(self, width):
        self.width, self.eigenfunction_bound = width, width**-0.5

    def basis(self, points, count):
        inside = abs(points - 0.3) < self.width / 2
        return np.column_stack([inside / self.width**0.5, ~inside / (1 - self.width) ** 0.5])[
            :, :count
        ]


@pytest.mark.parametrize(("n", "delta", "known"), [(200, 0.05, 0.86450365), (30, 0.2, 0.72563950)])
def test_one_term_has_cramers_ends(n, delta, known):
    def distance(u):  # E exp(±uψ²) = exp(±u)·I_0(u)
        return (np.log(i0e(u)) + u + np.log(2 / delta) / n) / u

    least = minimize_scalar(distance, bounds=(0.01, 5), options={"xatol": 1e-9}).fun
    assert_relative(1 - least, known, 1e-8)
    lower, _ = ratios(make_kernel(**SINE), n, [1], delta)
    _, upper = ratios(make_kernel("sine", values=[0.3]), n, [1], delta)
    for distance_found in (1 - lower[0], upper[0] - 1):
        assert least <= distance_found <= least * 1.001


@pytest.mark.parametrize(
    ("spec", "n", "lower", "upper"),
    [
        (LEGENDRE, 1000, [1, 0.918, 0.865, 0.795, 0.565], [1.006, 1.084, 1.121, 1.145, 1.157]),
        (SINE, 200, [0.865, 0.837, 0.775, 0.668, 0.41], [1.152, 1.151, 1.151, 1.151, 1.151]),
        (SLOW_SINE, 200, [0.865, 0.841, 0.751, 0.58, 0.238], [1.153, 1.178, 1.274, 1.465, 1.885]),
        (GAUSSIAN, 200, [0.912, 0.844, 0.404, 0, 0], [1.111, 1.187, 1.943, 19, 6.7]),
        (MATERN, 200, [0.957, 0.851, 0.736, 0.585, 0.092], [1.061, 1.168, 1.521, 1.798, 3.346]),
    ],
    ids=named,
)
def test_it_is_as_tight_as_an_independent_search(spec, n, lower, upper):
    found = ratios(make_kernel(**spec), n, [1, 2, 5, 10, 20])
    assert (found[0] >= np.array(lower) - 0.003).all()
    assert (found[1] <= np.array(upper) * 1.006).all()


def worst_chance_of_a_miss(delta):
    """Exact, over every sample from each of some small populations."""
    worst = 0
    for seed, (points, terms, n) in enumerate(8 * POPULATIONS):
        kernel = Finite(seed, points, terms)
        counts = np.array(list(itertools.product(range(n + 1), repeat=points - 1)))
        counts = np.column_stack([counts, n - counts.sum(axis=1)])
        counts = counts[counts[:, -1] >= 0]
        chances = multinomial.pmf(counts, n, kernel.measure.chances)
        features = kernel.table * np.sqrt(kernel.true_eigenvalues(terms))
        matrices = np.einsum("ca,aj,ak->cjk", counts / n, features, features)
        values = np.linalg.eigvalsh(matrices)[:, ::-1]
        ends = error_bounds(kernel, "mgf", n, delta)
        for missed in (values + 1e-14 < ends.lower.to_numpy(), values > ends.upper.to_numpy()):
            worst = max(worst, (chances @ missed).max())
    return worst


@pytest.mark.parametrize("delta", [0.8, 0.01])
def test_no_end_misses_too_often_on_a_finite_population(delta):
    assert delta / 20 < worst_chance_of_a_miss(delta) <= delta / 2


def test_that_check_finds_a_broken_formula(monkeypatch):
    def with_more_points(rule, ratios, sign, n, *others):
        return lieb.Block(rule, ratios, sign, 2 * n, *others)

    monkeypatch.setattr(mgf, "Block", with_more_points)
    assert worst_chance_of_a_miss(0.8) > 0.4


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("n", [50, 10**12])
def test_an_end_meets_the_inequality_in_high_precision(sign, n):
    kernel = Finite(5, 6, 3)
    values, chances = kernel.true_eigenvalues(3), np.array(kernel.measure.chances)
    shrink = values[0 if sign > 0 else -1] / values
    block = lieb.Block(Rule(kernel.table, chances), shrink, sign, n, 0.025, 1)
    u, guess = block.search()
    end = block.end(u, guess)
    with mpmath.workdps(50):
        roots = mpmath.diag([mpmath.sqrt(weight) for weight in u])
        mean = mpmath.eye(3)
        for row, chance in zip(kernel.table, chances, strict=True):
            p = roots * mpmath.matrix(row.tolist())
            mean += (mpmath.expm(p * p.T * sign) - mpmath.eye(3)) * float(chance)
        z = n * (
            mpmath.logm(mean) - sign * mpmath.mpf(end) * roots**2 * mpmath.diag(shrink.tolist())
        )
        trace = float(sum(mpmath.re(mpmath.expm(z)[j, j]) for j in range(3)))
    assert 0.0249 < trace <= 0.025


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_gradient_is_that_of_the_end(sign):
    kernel = Finite(1, 8, 4)
    values = kernel.true_eigenvalues(4)
    rule = Rule(kernel.table, np.array(kernel.measure.chances))
    block = lieb.Block(rule, values[0 if sign > 0 else -1] / values, sign, 300, 0.1, 1)
    u = block.search()[0] * [1.2, 0.8, 1.1, 0.9]

    def trial(u):
        return block._trial(u, block._trial(u, block._trial(u, 1.0).end).end)

    steps = np.exp(1e-5 * np.eye(4))
    slopes = [sign * (trial(u * step).end - trial(u / step).end) / 2e-5 for step in steps]
    np.testing.assert_allclose(trial(u).gradient, slopes, atol=1e-5 * np.abs(slopes).max())


@pytest.mark.parametrize("weight", [15, 30, 40, 300])
def test_rounding_cannot_lift_a_lower_end(weight):
    # ψ_1 = 1, so I + M = exp(−u) and the exact end is 1 + log(level)/(nu).
    rule = BasisMeans(make_kernel(**LEGENDRE)).for_terms(1).rule
    for scale in (1, 1 + 4e-16, 1 + 2e-15):
        rounded = rule._replace(weights=rule.weights * scale)
        block = lieb.Block(rounded, np.ones(1), -1, 10**4, 0.025, 2)
        assert block.end(np.array([float(weight)]), 1.0) <= 1 + np.log(0.025) / (10**4 * weight)


def test_a_tails_norm_is_not_taken_from_its_eigenvalues_end():
    # l_6 ≤ K/6 surely, but the one point lies in one of the last five cells half of the time.
    assert tail_norm(make_kernel("indicator", values=[1] * 10), 1, 0.3, 5) >= 1


@pytest.mark.parametrize("n", [1, 30, 10**4, 10**12])
@pytest.mark.parametrize("level", [0.4, 1e-6])
def test_a_tails_trace_and_norm_against_the_binomial_law(n, level):
    kernel = make_kernel("indicator", values=[0.9, 0.1])
    for found in (tail_trace(kernel, n, level, np.array([1]))[0], tail_norm(kernel, n, level, 1)):
        assert binom.sf(np.floor(found * n), n, 0.1) <= level
        assert found <= 0.1 + 3 * np.sqrt(-np.log(level) / n)


@pytest.mark.parametrize(
    "spec", [SINE, LEGENDRE, MATERN, {"name": "sphere"}, {"name": "brownian"}], ids=named
)
def test_a_tails_supremum_holds_at_many_points(spec):
    kernel = make_kernel(**spec)
    points = kernel.sample(1500)
    terms = kernel.basis(points, 12) ** 2 * kernel.true_eigenvalues(12)
    tails = np.diag(kernel.gram(points, points))[:, None] - terms.cumsum(axis=1)
    sups = np.exp(kernel.log_tail_sup(np.arange(1, 13)))
    assert (tails.max(axis=0) <= sups * (1 + 1e-9)).all()
    assert (sups <= 8 * tails.max(axis=0)).all()


@pytest.mark.parametrize("dim", [1, 2])
def test_a_box_leaves_out_the_probability_that_it_is_charged(dim):
    means = BasisMeans(make_kernel(**GAUSSIAN, dim=dim), outside=1e-3)
    assert_relative(1 - means.for_terms(3).finer.weights.sum(), 1e-3, 1e-3)
    assert 1 - means.for_terms(3).finer.weights.sum() <= means.outside * (1 + 1e-9)


def test_the_upper_end_pays_for_the_box(monkeypatch):
    blocks = []
    monkeypatch.setattr(mgf, "Block", lambda *a: blocks.append(lieb.Block(*a)) or blocks[-1])
    error_bounds(make_kernel(**GAUSSIAN), "mgf", 200, 0.05, [2])
    lower, upper = blocks
    assert lower.level == 0.025
    outside = 200 * (1 - upper.rule.weights.sum())
    assert_relative([outside, upper.level + outside], [0.005, 0.025 * 0.98], 1e-4)


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_the_spheres_rule_integrates_its_harmonics(dim):
    found = BasisMeans(make_kernel("sphere", dim=dim)).for_terms(16)
    assert abs(found.rule.moments() - np.eye(16)).max() < 1e-12
    assert len(found.finer.weights) >= 1.9 * len(found.rule.weights)


@pytest.mark.parametrize(
    ("kernel", "n"),
    [
        (Laguerre(), 300),
        (Steps(0.2), 100),
        (make_kernel(**MATERN), 40),
        (make_kernel("covariance", kernel="rbf", low=0, high=[2, 1]), 40),
        (make_kernel(**GAUSSIAN, dim=2), 40),
    ],
    ids=lambda value: value if isinstance(value, int) else type(value).__name__,
)
def test_each_end_holds_where_a_quadrature_stands_in(kernel, n):
    top = kernel.spectrum.terms or 8
    values = []
    for points in kernel.sample(1000 * n).reshape(1000, n, *kernel.sample(1).shape[1:]):
        if kernel.spectrum.terms:
            features = kernel.basis(points, top) * np.sqrt(kernel.true_eigenvalues(top))
            matrix = features.T @ features
        else:
            matrix = kernel.gram(points, points)
        values.append(np.linalg.eigvalsh(matrix / n)[::-1][:top])
    ends = error_bounds(kernel, "mgf", n, 0.6, range(1, top + 1))
    for missed in (values < ends.lower.to_numpy(), values > ends.upper.to_numpy()):
        assert not misses_too_often(pd.Series(missed.sum(axis=0)), 1000, 0.3)
        assert missed.sum(axis=0).max() >= 5  # so the ends are near enough to be tested


def test_a_jump_widens_the_ends_past_the_exact_ones():
    exact = make_kernel("indicator", values=[0.2, 0.2, 0.2, 0.2, 0.2])
    (rough,), _ = ratios(Steps(0.2), 10**5, [1])
    (lower,), _ = ratios(exact, 10**5, [1])
    assert 1 - 2 * (1 - lower) < rough < lower < 1 - norm.isf(0.025) * 2 / 10**2.5


class Spike(kbpipe.Kernel):
    """One term, whose square is `height` on a narrow cell and a constant elsewhere."""

    spectrum = kbpipe.decay_spectrum(values=[1])

    def __init__(self, measure, uniform, width, height):
        self.measure, self.uniform, self.width, self.height = measure, uniform, width, height
        self.rest = (1 - width * height) / (1 - width)
        self.eigenfunction_bound = max(height, self.rest) ** 0.5

    def basis(self, points, count):
        inside = abs(self.uniform(points) - 0.4567) < self.width / 2
        return np.where(inside, self.height, self.rest)[:, None] ** 0.5


@pytest.mark.parametrize(("width", "height"), [(3e-4, 50), (1e-5, 500), (0.01, 50), (0.02, 1e-3)])
@pytest.mark.parametrize(
    ("measure", "uniform"),
    [
        (kbpipe.Uniform(0, 1), lambda x: x),
        (kbpipe.Normal(), norm.cdf),
        (Exponential(), lambda x: -np.expm1(-x)),
    ],
    ids=["uniform", "normal", "exponential"],
)
def test_a_feature_between_the_nodes_does_not_break_an_end(measure, uniform, width, height):
    kernel, n = Spike(measure, uniform, width, height), 3000
    ends, counts = error_bounds(kernel, "best", n).iloc[0], np.arange(n + 1)
    values = (counts * height + (n - counts) * kernel.rest) / n
    for missed in (values < ends.lower, values > ends.upper):
        assert binom.pmf(counts, n, width)[missed].sum() <= 0.025


@pytest.mark.parametrize(("scale", "fault"), [(10, "sum to 1"), (None, "not orthonormal")])
def test_wrong_atoms_are_refused(scale, fault):
    kernel = Finite(0, 3, 2)
    chances = kernel.measure.chances
    kernel.measure = Die(tuple(np.multiply(chances, scale)) if scale else chances[::-1])
    with pytest.raises(kbpipe.InputError, match=fault):
        error_bounds(kernel, "best", 100)


def test_a_constant_eigenfunction_at_a_huge_n():
    lower, upper = ratios(make_kernel(**LEGENDRE | {"rate": 100, "terms": 3}), 10**17, [1])
    assert 1 - 1e-9 < lower[0] <= 1 <= upper[0] < 1 + 1e-9


def test_an_estimated_spectrum_gives_the_closed_forms_ends():
    estimated = make_kernel("covariance", kernel={"name": "matern", "nu": 0.5})
    found, known = (ratios(k, 500, [1, 4]) for k in (estimated, make_kernel("ornstein_uhlenbeck")))
    assert_relative(found[0], known[0], 1e-3)
    assert_relative(found[1], known[1], 5e-3)


@pytest.mark.parametrize("spec", [SLOW_SINE, GAUSSIAN, MATERN], ids=named)
def test_an_index_does_not_depend_on_the_others(spec):
    kernel = make_kernel(**spec)
    together = error_bounds(kernel, "mgf", 500, indices=[2, 3, 17, 40]).set_index("i")
    for i in (3, 17, 40):
        alone = error_bounds(kernel, "mgf", 500, indices=[i]).set_index("i")
        assert alone.loc[i].equals(together.loc[i])


def test_late_upper_ends_scale_with_the_eigenvalue_without_m():
    for spec in (GAUSSIAN, MATERN):
        assert (ratios(make_kernel(**spec), 200, [33, 60])[1] < 70).all()


def test_it_lowers_the_samples_needed():
    kernel = make_kernel(**MATERN)
    best, plain = (kbpipe.samples_needed(kernel, 5, bound=b).n[0] for b in ("best", "chernoff"))
    assert best < plain / 100


def test_a_result_says_what_is_estimated(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).standard_normal((30, 3)))
    population = make_kernel("population", path=tmp_path / "rows.npy", kernel="rbf")
    for bound in ("mgf", "best"):
        for proved in (population, make_kernel("indicator", values=[2, 1])):
            assert "caveat" not in error_bounds(proved, bound, 50, indices=1).attrs
        said = error_bounds(make_kernel(**SINE), bound, 50, indices=1).attrs["caveat"]
        assert "estimated, not proved" in said and "eigenfunctions" not in said
        assert (
            "eigenfunctions"
            in error_bounds(make_kernel(**MATERN), bound, 9, 0.1, 1).attrs["caveat"]
        )
    assert "caveat" in kbpipe.tail_bounds(make_kernel(**MATERN), 50, [2]).attrs
    assert "caveat" in kbpipe.effective_dimension_limits(make_kernel(**MATERN), 50, 0.1).attrs
    assert "caveat" in kbpipe.samples_needed(make_kernel(**LEGENDRE), 1).attrs
    assert "caveat" not in error_bounds(make_kernel(**SINE), "relative", 50).attrs
    assert "caveat" not in error_bounds(make_kernel("gaussian", dim=4), "best", 50).attrs


def test_the_effective_dimensions_limits_rest_on_no_quadrature(monkeypatch):
    monkeypatch.setattr(mgf, "_Sides", None)
    limits = kbpipe.effective_dimension_limits(make_kernel(**LEGENDRE), 200, [0.1])
    assert 0 < limits.lower[0] < limits.upper[0]


def without_a_rule():
    kernel = Laguerre()
    kernel.measure = Waiting()
    return kernel


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (make_kernel("abstract", values=[0.5], diagonal_bound=1), "no points"),
        (make_kernel("gaussian", dim=4), "at most 3 dimensions, and this measure has 4"),
        (make_kernel("sphere", dim=5), "at most 3 dimensions, and this measure has 4"),
        (without_a_rule(), "`atoms` or `from_unit_cube`"),
        (Steps(1e-5), "does not settle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_kernels_are_skipped_with_the_reason(kernel, reason):
    with pytest.raises(NotApplicable, match=reason):
        error_bounds(kernel, "mgf", 100, indices=1)
