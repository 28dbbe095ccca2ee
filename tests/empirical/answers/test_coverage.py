"""Approximate answers in many dimensions, at ties and among outliers, and the label proved."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wishart
from truth import assert_relative

import kbpipe
from benchmarks import grid
from benchmarks.contrast_level import other_shape
from benchmarks.populations import categories, finite, normal, student
from kbpipe.empirical.answers.stability import Angles, stability
from kbpipe.empirical.intervals.split import interval as split

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")


def fits(population, n, count, **keys):
    generator, keys = np.random.default_rng(0), {"interval": "chernoff"} | keys
    return [
        kbpipe.estimate_spectrum(population.draw(generator, n), population.kernel, seed=k, **keys)
        for k in range(count)
    ]


def linear(variances):
    return normal(np.asarray(variances, float), "linear")


def isolated_outliers():
    return categories(np.append(np.full(30, 0.99 / 30), np.full(200, 0.01 / 200)))


@pytest.mark.parametrize("center", [False, True])
def test_the_closed_form_for_rbf_is_that_of_many_rows(center):
    population = normal(np.array([2.0, 1.0]), "rbf")
    rows = population.draw(np.random.default_rng(1), 1200)
    truths = population.truth(center), finite(rows, "rbf", population.kernel["gamma"]).truth(center)
    closed, sampled = (list(own.sums(0.01, 0.1, 300, 20).values()) for own in truths)
    assert_relative(closed[:-1], sampled[:-1], 0.05)
    assert_relative(closed[-1], sampled[-1], 0.1)  # RankMe is the slowest to settle


@pytest.mark.parametrize(
    ("population", "n"),
    [
        (lambda: linear(np.ones(800)), 200),
        (lambda: linear(grid.spiked(800, [8])), 200),
        (lambda: normal(np.ones(400), "rbf"), 100),
        (lambda: categories(np.ones(30)), 300),
        (isolated_outliers, 500),
    ],
    ids=["flat", "spike", "rbf", "categories", "outliers"],
)
def test_unflagged_answers_cover(population, n):
    counts = grid.counted(grid.simulated(grid.Cell("", "", population, n), 12))
    pooled = counts.groupby("answer")[["plain", "wrong"]].sum()
    assert not counts.short.any() and (pooled.wrong <= 0.1 * pooled.plain + 2).all()
    assert (pooled.plain[["eigenvalue", "variance_share", "truncated_vendi"]] >= 20).all()


def test_a_share_in_many_dimensions_is_near_the_truth():
    shares = [own.variance_share(5) for own in fits(linear(np.ones(800)), 200, 3)]
    assert all(0.004 < own.lower < 5 / 800 < own.upper for own in shares)


@pytest.mark.parametrize("keys", [{}, {"groups": np.arange(4000) // 2}, {"series": 5}])
def test_a_share_in_few_dimensions_has_the_textbook_width(keys):
    [found] = fits(linear([3, 1]), 4000, 1, top=1, center=True, **keys)
    share = found.variance_share(1)
    assert_relative(share.upper - share.lower, 2 * 1.96 * 2 * 0.75 * 0.25 / 4000**0.5, 0.15)


def test_the_luckiest_of_many_rare_categories_is_covered():
    found = fits(categories(np.ones(100)), 300, 20, center=True, top=2)
    assert np.mean([own.table.approx_lower <= 0.01 for own in found]) >= 0.9


def test_a_spike_is_estimated_without_bias():
    estimates = [own.table.estimate[0] for own in fits(linear(grid.spiked(800, [8])), 200, 25)]
    assert_relative(np.mean(estimates), 8, 0.06)


def test_a_clear_spike_is_no_tie_and_stays_within_the_guaranteed_ends():
    found = fits(linear(grid.spiked(800, [25])), 200, 5, interval="auto")
    assert [own.table.flag[0] for own in found] == [""] * 5
    found += fits(normal(np.ones(1), "rbf"), 30, 5, interval="auto")
    table = pd.concat(own.table for own in found)
    assert (table.approx_lower >= table.lower).all()
    assert (table.approx_upper <= table.upper.fillna(np.inf)).all()


def test_long_rows_are_flagged_where_one_component_hides_them():
    found = fits(student(grid.power_law(30, 1), 5), 300, 20, top=1)
    assert all("heavy_tails" in own.table.flag[0] for own in found)
    # Beside a single column there is only rounding, which has no tails.
    assert sum(own.table.flag[0] != "" for own in fits(linear([1]), 200, 30, top=1)) <= 3


def test_a_truncated_score_near_its_ceiling_is_flagged():
    flags = [
        fits(linear(grid.power_law(100, rate)), 300, 1)[0].summary().set_index("quantity").flag
        for rate in (0.5, 2)
    ]
    assert ["saturated" in own["truncated_vendi"] for own in flags] == [True, False]


def test_isolated_outliers_unsettle_the_vendi_score():
    for population, expected in ((isolated_outliers(), True), (categories(np.ones(30)), False)):
        sums = [own.summary().set_index("quantity") for own in fits(population, 500, 5)]
        assert ["unsettled" in own.flag["vendi"] for own in sums] == [expected] * 5


def test_no_cut_within_a_tie_is_safe():
    plain = np.random.default_rng(0).standard_normal((500, 2))
    white = np.linalg.qr(plain)[0] * 500**0.5
    # Angles of 0 stand for reweightings that hide the tie, as they do by chance.
    angles = Angles([1.0], [np.zeros((399, 1))], np.zeros(1))
    found = [kbpipe.estimate_spectrum(white * [s, 1], "linear", top=1) for s in (1.08, 1.2)]
    assert [stability(own._approximation, angles).stable[0] for own in found] == [False, True]


@pytest.mark.parametrize(
    ("variances", "n"), [(np.ones(50), 1000), (grid.spiked(100, [8]), 100), (np.ones(1), 3000)]
)
def test_the_rows_needed_are_enough_and_not_far_too_many(variances, n):
    needed = fits(linear(variances), n, 1, top=1)[0].rows_needed(1, 0.1)

    def within(rows):
        drawn = wishart.rvs(rows, np.diag(variances), 100, random_state=0)
        largest = np.linalg.eigvalsh(drawn.reshape(100, len(variances), -1) / rows)[:, -1]
        return np.mean(abs(largest / variances[0] - 1) <= 0.1)

    assert within(needed) >= 0.9 > within(needed // 4)


def test_spikes_on_a_plateau_follow_no_law():
    spikes, law = grid.spiked(400, [50, 25, 16, 12, 9]), grid.power_law(100, 2)
    assert {own.decay().law for own in fits(linear(spikes), 1000, 5)} == {"unclear"}
    assert {own.decay().law for own in fits(linear(law), 1000, 5)} == {"polynomial"}


def test_a_ratio_that_the_sizes_would_make_is_null():
    generator, population = np.random.default_rng(0), linear(grid.spiked(400, [50]))
    a, b, c = (population.draw(generator, n) for n in (100, 500, 100))
    unequal, equal = (kbpipe.contrast(a, other, "linear").table for other in (b, c))
    assert unequal.ratio.notna().tolist() == [True] + [False] * 19 and equal.ratio.notna().all()
    assert unequal.flag[1:].str.contains("unequal_bias").all()
    assert ((unequal.lower < 1) & (unequal.upper > 1))[1:].all()


def test_resampling_each_side_takes_back_false_alarms(monkeypatch):
    generator = np.random.default_rng(0)
    pairs = [other_shape(generator)[:2] for _ in range(60)]

    def rejected(chosen):
        keys = {"top": 1, "interval": "chernoff"}
        return [own for own in chosen if kbpipe.contrast(*own, "linear", **keys).p_value <= 0.05]

    with monkeypatch.context() as patch:
        patch.setattr("kbpipe.empirical.answers.operator_test._resampled", lambda *_: np.empty(0))
        relabelled = rejected(pairs)
    assert len(rejected(relabelled)) < len(relabelled)


ROWS = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 2)), columns=["a", "b"])
MEDIAN = kbpipe.data_kernel("rbf", gamma="median")


@pytest.mark.parametrize(
    "fit",
    [
        MEDIAN.fitted,
        lambda rows: kbpipe.data_kernel("rbf").fitted(rows, standardize=True),
        lambda rows: kbpipe.estimate_spectrum(rows, MEDIAN).kernel,
        lambda rows: kbpipe.estimate_spectrum(rows, standardize=True).kernel,
        lambda rows: kbpipe.contrast(rows[:50], rows[50:], MEDIAN).first.kernel,
        lambda rows: (MEDIAN + MEDIAN).fitted(rows) + 2 * kbpipe.data_kernel("cosine"),
        lambda rows: kbpipe.data_kernel(MEDIAN.fitted(rows["b"]), columns="b") ** 2,
    ],
)
def test_a_kernel_knows_the_rows_that_it_was_fitted_to(fit):
    kernel = fit(ROWS[:100])
    used = (ROWS[100:], ROWS[99:], ROWS[["b", "a"]][99:])
    found = [kbpipe.estimate_spectrum(rows, kernel, top=1).info["guarantee"] for rows in used]
    assert found == ["proved", "conditional", "conditional"]


def test_rows_are_known_in_single_precision_and_sparse_ones_told_apart():
    generator = np.random.default_rng(0)
    first, second = generator.random((2, 60, 2000)) * (generator.random((2, 60, 2000)) < 0.01)
    kernel, used = MEDIAN.fitted(first), (first.astype("f4"), second)
    found = [kbpipe.estimate_spectrum(rows, kernel, top=1).info["guarantee"] for rows in used]
    assert found == ["conditional", "proved"]


def test_the_number_of_groups_in_a_subset_depends_on_none_of_them():
    def chosen(sizes):
        labels = np.repeat(np.arange(len(sizes)), sizes)
        found = kbpipe.estimate_spectrum(np.sin(np.arange(len(labels))), groups=labels, rows=60)
        return np.unique(labels[found.row_numbers - 1], return_counts=True)

    sizes = np.random.default_rng(0).integers(1, 6, 60)
    groups, counts = chosen(sizes)
    assert (counts == sizes[groups]).all() and 40 < counts.sum() < 80
    sizes[groups] *= 3
    assert np.array_equal(chosen(sizes)[0], groups)


def test_the_lower_window_ignores_a_defect_that_all_the_rows_gave(monkeypatch):
    pencil, evidence, kernel = split.lower_pencil, split.split_evidence, MEDIAN.fitted(ROWS)

    def windows(defect):
        seen = []
        monkeypatch.setattr(split, "lower_pencil", lambda *own: seen.append(own[3]) or pencil(*own))
        monkeypatch.setattr(split, "split_evidence", lambda *own: evidence(*own[:3], defect))
        kbpipe.estimate_spectrum(ROWS, lambda x, y: kernel(x, y), top=6)
        return seen

    assert windows(0.0) == windows(0.05) and max(windows(0.0)) > 1
