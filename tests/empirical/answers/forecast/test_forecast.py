"""Forecasts against samples that really have the rows, and against known populations."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from truth import assert_relative

from kbpipe import InputError, contrast, estimate_spectrum
from kbpipe.cli.main import main
from kbpipe.empirical.answers.forecast import subsamples
from kbpipe.results.captions import flag_key
from kbpipe.results.tables import read_result

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")

VARIANCES = np.arange(1.0, 301) ** -0.6
ENDS = ["estimate", "lower", "upper"]


@pytest.fixture(autouse=True)
def few_subsamples(monkeypatch):
    monkeypatch.setattr(subsamples, "_PARTS", 8)


def normal(n, seed=0, columns=300):
    return np.random.default_rng(seed).standard_normal((n, columns)) * VARIANCES[:columns] ** 0.5


def heavy(n, seed=0):
    return normal(n, seed) / np.random.default_rng([seed, 1]).chisquare(7, (n, 1)) ** 0.5


def grouped(n, seed=0):
    return np.repeat(normal(n // 4, seed + 100), 4, axis=0) + 0.5 * normal(n, seed)


def copied(n, seed=0):
    rows = normal(n, seed)
    rows[: n // 10] = rows[-(n // 10) :]
    return rows


def fitted(rows, kernel="linear", **keys):
    return estimate_spectrum(rows, kernel, **{"top": 3, "interval": "chernoff"} | keys)


def sums(values):
    values = np.sort(values[values > 1e-12 * values.max()])[::-1]
    p, roots = values / values.sum(), values**0.5 / np.sum(values**0.5)
    return pd.Series(
        {
            "vendi": np.exp(-p @ np.log(p)),
            "rankme": np.exp(-roots @ np.log(roots)),
            "rank_leaving": 1 + np.sum(np.cumsum(p) < 0.95),
        }
    )


def linear_sums(rows):
    return sums(np.linalg.svd(rows, compute_uv=False) ** 2)


def at(spectrum, rows):
    return spectrum.forecast(rows).set_index("quantity")


def assert_holds(table, truth, error, width):
    table = table.loc[truth.index]
    assert_relative(table.estimate, truth, error)
    assert truth.between(table.lower, table.upper).all(), table
    assert (table.upper < width * table.lower).all(), table


@pytest.fixture(scope="module")
def wide():
    return fitted(normal(120), noise=0.5, ridge=0.1, vendi_order=[0.5, np.inf], forecast=[60, 1200])


@pytest.mark.parametrize(
    ("draw", "keys"),
    [
        (normal, {}),
        (normal, {"series": 16}),
        (heavy, {}),
        (copied, {}),
        (grouped, {"groups": np.arange(160) // 4}),
    ],
)
def test_ten_times_the_rows_are_forecast(draw, keys):
    rows, truth = draw(160), linear_sums(draw(1600, 1))
    assert (linear_sums(rows) < 0.7 * truth).all()
    assert_holds(at(fitted(rows, **keys), 1600), truth, 0.07, 1.45)


def test_so_they_are_under_rbf_and_a_given_matrix_agrees():
    rows, larger = normal(120, columns=9), normal(1200, 1, columns=9)
    spectrum = fitted(rows, "rbf", gamma=0.4)
    table, truth = at(spectrum, 1200), sums(np.linalg.eigvalsh(rbf_kernel(larger, gamma=0.4)))
    assert_holds(table, truth[["vendi"]], 0.12, 1.8)
    given = at(fitted(rbf_kernel(rows, gamma=0.4), "precomputed"), 1200)
    assert_relative(given[ENDS], table[ENDS], 1e-3)

    population, summary = at(spectrum, np.inf), spectrum.summary().set_index("quantity")
    assert population.flag["vendi"] == "unsettled, sees_to_3600" and "3,600" in flag_key(
        population.flag
    )
    assert population.loc["vendi", ["estimate", "upper"]].isna().all()
    assert population.lower["vendi"] == at(spectrum, 3600).lower["vendi"] > summary.value["vendi"]
    settled = "participation_ratio"
    assert population.loc[settled, ENDS].tolist() == summary.loc[settled, ENDS].tolist()
    assert_relative(
        at(spectrum, 10**9).loc[settled, ENDS].tolist(), summary.loc[settled, ENDS].tolist(), 1e-4
    )


def test_few_features_put_the_population_in_sight(wide):
    table = at(wide, np.inf)
    assert "unsettled" in wide.summary().set_index("quantity").flag["vendi"]
    assert_holds(table, sums(VARIANCES), 0.07, 1.45)
    assert table.flag["information_gain"] == "no_limit"


def test_the_rows_in_hand_give_the_summary_and_fewer_give_their_mean(wide):
    today, summary = wide.forecast(120), wide.summary()
    assert list(today.columns) == ["rows", "quantity", "parameter", *ENDS, "flag"]
    assert today.quantity.tolist() == [*summary.quantity, "rank_leaving"]
    assert_relative(today.estimate, [*summary.value, wide.rank_leaving(0.05)], 1e-12)
    others = pd.DataFrame([linear_sums(normal(35, seed)) for seed in range(1, 40)]).mean()
    assert_relative(at(wide, 35).estimate[others.index], others, 0.03)


def test_the_noise_gives_each_size_its_own_ridge(wide):
    table, values = wide.forecast(), np.linalg.svd(normal(1200, 1), compute_uv=False) ** 2
    assert table.rows.unique().tolist() == [60, 1200]
    table = table[table.rows == 1200]
    dimensions = table[table.quantity == "effective_dimension"]
    assert dimensions.parameter.tolist() == [0.1, 0.5 / 1200]
    assert_relative(dimensions.estimate, [np.sum(values / (values + a)) for a in (120, 0.5)], 0.04)
    gain = table.estimate[table.quantity == "information_gain"]
    assert_relative(gain, np.log1p(values / 0.5).sum() / 2, 0.04)


def test_a_forecast_depends_on_no_other_and_pickles(wide):
    alone = fitted(normal(120), noise=0.5, ridge=0.1, vendi_order=[0.5, np.inf])
    table = wide.forecast([5000, 700]).query("rows == 700").reset_index(drop=True)
    assert alone.forecast(700).equals(table)
    assert pickle.loads(pickle.dumps(wide)).forecast(700).equals(table)


def test_subsamples_keep_groups_and_blocks_whole():
    single = at(fitted(normal(60)), 20).estimate["vendi"]
    for keys in {"groups": np.arange(180) // 3}, {"series": 3}:
        tripled = fitted(np.repeat(normal(60), 3, axis=0), **keys)
        assert_relative(at(tripled, 60).estimate["vendi"], single, 0.02)


def test_the_ends_span_both_readings_of_repeated_rows():
    """Rows that the kernel sees as unrelated, of which 15 have a copy."""
    rows = np.eye(135)[np.append(np.arange(135), np.arange(15))] + 0.01 * normal(1, columns=135)
    line = at(fitted(rows @ rows.T, "precomputed"), 1500).loc["vendi"]

    def vendi(counts):
        return sums(counts.astype(float)).vendi

    as_pairs = vendi(np.repeat([1, 2], [1200, 150]))
    from_a_pool = vendi(np.bincount(np.random.default_rng(0).integers(700, size=1500)))
    assert line.lower < from_a_pool < line.estimate < as_pairs < line.upper
    assert "repeats" in line.flag


def test_so_they_do_where_every_row_comes_twice():
    line = at(fitted(np.tile(normal(50), (2, 1))), 1000).loc["vendi"]
    assert (
        line.lower < 60 < linear_sums(normal(500, 1)).vendi < line.upper and "repeats" in line.flag
    )


def test_a_low_rank_in_many_columns_stays_low():
    rows = normal(100, columns=6) @ np.random.default_rng(1).standard_normal((6, 300))
    table = at(fitted(rows), 1000)
    assert (table.estimate[["vendi", "rankme", "rank_leaving"]] < 6.3).all()


@pytest.mark.parametrize("rank", [90, 130])
def test_so_does_one_that_the_rows_barely_or_cannot_show(rank):
    turn = np.linalg.qr(np.random.default_rng(1).standard_normal((400, rank)))[0]
    table = at(fitted(normal(100, columns=rank) @ turn.T), np.inf)
    assert_holds(table, sums(VARIANCES[:rank]), 0.1, 1.6)


def test_a_given_ridge_stays_where_the_noise_gives_the_same():
    table = fitted(normal(50, columns=5), noise=0.5, ridge=0.01).forecast(500)
    assert table.parameter[table.quantity == "effective_dimension"].tolist() == [0.01, 0.001]


def test_copies_do_not_change_what_more_labels_bring():
    rows = normal(60, columns=40)
    target = rows.sum(axis=1) + 0.3 * np.random.default_rng(1).standard_normal(60)
    single = at(fitted(rows, target=target), 600).loc["prediction_error"]
    copies = np.repeat(np.arange(60), 2)
    as_groups, unsaid = (
        at(fitted(rows[copies], target=target[copies], groups=groups), 1200).loc["prediction_error"]
        for groups in (copies, None)
    )
    assert_relative(as_groups.upper, single.upper, 0.05)
    assert unsaid.flag == "repeats" and unsaid.upper > 0.95 * single.upper


def test_a_common_size_between_two_numbers_of_groups_shows_no_false_difference():
    groups = np.arange(99) // 3, 100 + np.arange(300) // 6
    sides = normal(99) / VARIANCES**0.5, normal(300, 1) / VARIANCES**0.5
    found = contrast(*sides, "rbf", gamma="median", groups=groups, top=2, interval="chernoff")
    line = found.summary().set_index("quantity").loc["rankme"]
    assert line.rows == 99 and 0.99 < line.lower < 1 < line.upper < 1.01


def test_a_large_sample_forecasts_within_the_budget(monkeypatch):
    monkeypatch.setattr(subsamples, "FORECAST_ROWS", 100)
    spectrum = fitted(normal(400))
    for rows in 50, 200, 4000:
        assert_relative(
            at(spectrum, rows).estimate["vendi"], linear_sums(normal(rows, 1)).vendi, 0.05
        )
    assert spectrum._forecaster.laws[0].whole.rows == 100
    few_groups = fitted(normal(400), groups=np.arange(400) // 20)
    assert at(few_groups, 4000).flag["vendi"].startswith("too_few_units")


def test_rare_directions_outside_the_budget_still_count(monkeypatch):
    monkeypatch.setattr(subsamples, "FORECAST_ROWS", 50)
    rows = np.zeros((2000, 6))
    rows[:, :2], rows[:4, 2:] = normal(2000, columns=2), 40 * np.eye(4)
    spectrum = fitted(rows)
    assert_relative(at(spectrum, 2000).estimate["vendi"], linear_sums(rows).vendi, 1e-9)
    assert spectrum._forecaster.laws[0].features == 2


def test_more_labels_have_a_band_below_todays_error():
    """Least squares on p normal columns has the error σ²·(1 + p/(n − p − 1)), or a little less."""
    rows = normal(200, columns=80) / VARIANCES[:80] ** 0.5
    target = rows.sum(axis=1) + np.random.default_rng(1).standard_normal(200)
    spectrum = fitted(rows, target=target)
    table = spectrum.forecast([200, 1600, np.inf]).query("quantity == 'prediction_error'")
    today, more, population = table.itertuples()
    assert today.estimate == pytest.approx(spectrum.ridge_path.leave_one_out.min(), rel=1e-12)
    assert more.lower < 1 + 80 / 1519 < more.upper < today.estimate
    assert np.isnan(population.estimate) and population.flag == "sees_to_4000"


@pytest.mark.parametrize(
    "rows", [0, -5, 2.5, np.nan, -np.inf, 1e16, "many", True, [], [10, None], None]
)
def test_a_size_that_is_no_positive_number_is_refused(rows):
    with pytest.raises(InputError, match="forecast"):
        fitted(normal(5)).forecast(rows)
    if rows is not None:
        with pytest.raises(InputError, match="forecast"):
            fitted("absent.csv", forecast=rows)


@pytest.mark.parametrize(
    ("rows", "keys", "flag"),
    [
        (normal(39), {}, "too_few_rows"),
        (normal(60), {"groups": np.arange(60) // 10}, "too_few_units"),
        (np.ones((60, 2)), {"center": True}, "noise"),
        (
            abs(normal(60, 0, 4)[:, None] - normal(60, 0, 4)).sum(axis=2),
            {"kernel": "distances"},
            "not_positive",
        ),
    ],
)
def test_rows_that_can_give_no_forecast_give_a_flag_and_no_number(rows, keys, flag):
    spectrum = fitted(rows, **keys)
    table = spectrum.forecast([20, 600])
    assert table[ENDS].isna().all(axis=None) and table.flag.str.startswith(flag).all()
    assert spectrum.plot_forecast(600).axes[0].texts[0].get_text() == "no forecast"


def test_a_contrast_compares_at_the_smaller_size_and_at_those_asked_for():
    a, b = np.pad(normal(300, columns=120), ((0, 0), (0, 180))), normal(60, 1)
    found = contrast(a, b, "linear", top=2, interval="chernoff", forecast=600)
    assert linear_sums(b).vendi < linear_sums(a).vendi
    common, ahead = found.summary().query("quantity == 'vendi'").itertuples()
    for line, rows in (common, 60), (ahead, 600):
        truth = np.mean(
            [
                linear_sums(normal(rows, k)).vendi / linear_sums(normal(rows, k, 120)).vendi
                for k in range(2, 40 if rows < 100 else 5)
            ]
        )
        assert line.rows == rows and 1 < line.lower < truth < line.upper


def test_the_command_line_shows_and_writes_the_forecast(tmp_path, capsys):
    np.save(tmp_path / "rows.npy", normal(60, columns=80))
    files = {"plot": "a.png", "forecast-table": "a.parquet", "report": "a.html"}
    command = ["spectrum", str(tmp_path / "rows.npy"), "--kernel", "linear", "--top", "3"]
    command += [
        part for flag, name in files.items() for part in (f"--{flag}", str(tmp_path / name))
    ]
    assert main(command) == 2 and "needs --forecast" in capsys.readouterr().err
    assert main([*command, "--forecast", "600,inf", "--vendi-order", "3"]) == 0
    assert "An approximate forecast" in capsys.readouterr().out
    table = read_result(tmp_path / "a.parquet")
    assert table.attrs["parameters"]["forecast"] == [600, "inf"]
    expected = fitted(normal(60, columns=80), vendi_order=3).forecast([600, np.inf])
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=1e-6, atol=0)
    page = (tmp_path / "a.html").read_text()
    assert "Diversity of 600 rows" in page and 'alt="The forecast' in page
    assert (tmp_path / "a.forecast.png").exists()
