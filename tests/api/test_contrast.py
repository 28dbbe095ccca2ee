"""Two samples under one kernel: ratios, the test, levels of a column, and the figure."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import kbpipe
from kbpipe import InputError, contrast, estimate_spectrum
from kbpipe.api.contrast import contrast_parts
from kbpipe.api.estimate import request_from
from kbpipe.config.data import Questions
from kbpipe.empirical.contrast import compare_levels
from kbpipe.empirical.fit import fit
from kbpipe.empirical.sample import read_sample
from kbpipe.render.style import dataset_figure
from kbpipe.results.storage import read_record, write_record

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")


def normal(n, seed=0, scales=(3, 1)):
    return np.random.default_rng(seed).standard_normal((n, len(scales))) * scales


def frame(n, seed=0):
    return pd.DataFrame(normal(n, seed), columns=["x", "y"])


def request(kernel="rbf", gamma=None, **keys):
    return request_from(kernel, {"gamma": gamma} if gamma else {}, **{"top": 3} | keys)


def width(table):
    return np.log(table.upper / table.lower).to_numpy()


def test_the_keywords_are_those_of_one_spectrum():
    own, plain = (inspect.signature(f).parameters for f in (contrast, estimate_spectrum))
    assert set(plain) - set(own) == {"data", "rows", "target", "tune_on"}
    assert all(own[key].default == plain[key].default for key in set(own) & set(plain))
    with pytest.raises(InputError, match="unknown keyword 'by'"):
        estimate_spectrum(frame(9), by="x")


def test_width_and_scales_come_from_the_pooled_rows_and_columns_match_by_name():
    a, b = frame(40), 2 * frame(60, 1)
    found = contrast(a, b[["y", "x"]], gamma="median", standardize=True, top=3)
    pooled = np.vstack([a, b])
    pooled = (pooled - pooled.mean(axis=0)) / pooled.std(axis=0)
    gamma = 1 / np.median(pdist(pooled, "sqeuclidean"))
    for side, rows in ((found.first, pooled[:40]), (found.second, pooled[40:])):
        matrix = np.exp(-gamma * ((rows[:, None] - rows) ** 2).sum(axis=2)) / len(rows)
        assert np.allclose(side.table.eigenvalue, np.linalg.eigvalsh(matrix)[:-4:-1], rtol=1e-6)
        assert side.info["guarantee"] == "conditional"
    assert np.allclose(found.second.transform(b[["y", "x"]]), found.second.transform())
    assert list(found.table) == ["i", "ratio", "lower", "upper", "flag"]
    assert f"p = {found.p_value:.3g}" in repr(found)


@pytest.mark.parametrize("share", [0, 0.95])
def test_the_width_is_that_of_normal_theory(share):
    """For normal columns with correlation r, log(l_B/l_A) has the variance 4(1 − r²)/n."""
    a = normal(3000)
    b = share * a + np.sqrt(1 - share**2) * normal(3000, 1)
    found = contrast(a, b, "linear", paired=bool(share), top=2)
    assert np.allclose(width(found.table), 3.92 * np.sqrt(4 * (1 - share**2) / 3000), rtol=0.1)
    trace = 3.92 * np.sqrt(4 * (1 - share**2) * 0.82 / 3000)
    assert width(found.summary())[0] == pytest.approx(trace, rel=0.1)
    assert "2,000 of the 6,000 rows" in found.note


def test_the_level_holds_when_centred_in_many_dimensions_with_other_means():
    ones = np.ones(200)
    p_values = [
        contrast(
            normal(15, k, ones), normal(40, 99 + k, ones) + 1e3, "linear", center=True, top=1
        ).p_value
        for k in range(30)
    ]
    assert 0.3 < np.mean(p_values) < 0.7


def test_equal_eigenvalues_are_not_equal_operators():
    a = normal(60)
    found = contrast(a, a[:, ::-1], "linear", top=3)
    assert np.allclose(found.table.ratio[:2], 1) and found.p_value == 0.001
    assert found.table.flag[2] == "noise" and found.table.iloc[2, 1:4].isna().all()
    assert contrast(a, a, paired=True, top=2).p_value == 1


def test_copies_within_a_group_add_no_evidence():
    a, b, labels = normal(25), 1.3 * normal(25, 1), np.repeat(np.arange(25), 4)
    single = contrast(a, b, "linear", top=2)
    grouped = contrast(a[labels], b[labels], "linear", top=2, groups=(labels, labels + 25))
    assert grouped.p_value == single.p_value
    assert np.allclose(width(grouped.table), width(single.table))


def test_a_label_on_both_sides_is_one_unit():
    a = frame(50)
    b = a + 0.2 * frame(50, 1)
    paired = contrast(a, b, "linear", top=2, paired=True)
    a["who"], b["who"] = np.arange(50), np.arange(50.0)
    grouped = contrast(a, b[::-1], "linear", top=2, groups="who")
    assert np.allclose(width(grouped.table), width(paired.table))
    assert grouped.p_value == pytest.approx(paired.p_value, abs=0.06)


def test_paired_rows_are_dropped_in_step(tmp_path):
    a, b = frame(40), 2 * frame(40)
    a.iloc[3, 0] = b.iloc[7, 1] = np.nan
    b.to_csv(tmp_path / "b.csv", index=False)
    found = contrast(a, tmp_path / "b.csv", "linear", paired=True, drop_missing=True, top=2)
    assert np.allclose(found.table[["ratio", "lower", "upper"]], 4)
    assert found.second.info["dropped_rows"] == 2


def test_other_columns_and_given_matrices_have_ratios_but_no_test():
    a = normal(50)
    found = contrast(a, np.hstack([a, a]), gamma="median", paired=True, top=2)
    assert np.allclose(found.table.ratio, 1) and found.p_value is None
    assert "different columns" in repr(found)
    given = contrast(a @ a.T, 3 * a @ a.T, "precomputed", paired=True, top=2)
    assert np.allclose(given.table.ratio, 3) and given.p_value is None


def test_sums_share_one_ridge_and_an_unsettled_one_has_a_common_size():
    sums = contrast(normal(100), normal(900, 1), "linear", noise=300).summary()
    rows = sums.set_index("quantity").loc[["effective_dimension", "information_gain"]]
    assert (rows.lower < 1).all() and (rows.upper > 1).all() and (width(rows) < 0.6).all()
    wide = contrast(normal(20, 0, [1] * 99), normal(60, 1, [1] * 99), "linear", top=2).summary()
    vendi = wide.set_index("quantity").loc["vendi"]
    assert "unsettled" in vendi.flag and vendi.rows == 20
    assert 0.9 < vendi.lower < 1 < vendi.upper < 1.1 and rows.rows.isna().all()


@pytest.mark.parametrize(
    ("b", "keys", "message"),
    [
        (frame(8), {"paired": True}, "A has 9 rows, but B has 8"),
        (frame(9)[::-1], {"paired": True}, "another order"),
        (frame(9).rename(columns={"y": "z"}), {}, "only one has 'y', 'z'"),
        (frame(9), {"groups": np.arange(9)}, "a pair"),
        (frame(9), {"groups": (np.arange(9) // 2, np.arange(9) % 2), "paired": True}, "same way"),
        (frame(1), {}, "B: at least 2"),
    ],
)
def test_bad_pairs_are_refused(b, keys, message):
    with pytest.raises(InputError, match=message):
        contrast(frame(9), b, **keys)


@pytest.mark.parametrize("keys", [{}, {"series": 5}, {"groups": "who"}])
def test_levels_agree_with_two_samples_and_survive_the_cache(keys, tmp_path):
    data = frame(120).assign(arm=np.repeat([7, 2], 60), who=[f"p{k % 40}" for k in range(120)])
    keys = keys | {"gamma": "median", "standardize": True, "top": 3}
    write_record(tmp_path / "r.parquet", compare_levels(data, request(**keys), "arm"), {})
    parts = contrast_parts(read_record(tmp_path / "r.parquet")[0], Questions(delta=0.2))
    direct = contrast(data[:60], data[60:], columns=["x", "y"], delta=0.2, **keys)
    for name, table in (("contrast", direct.table), ("contrast_summary", direct.summary())):
        pd.testing.assert_frame_equal(parts[name][list(table)], table)
        assert set(parts[name].level + parts[name].reference) == {"27"}
    assert list(parts["levels"]) == [
        "level",
        "n",
        "i",
        "eigenvalue",
        "approx_lower",
        "approx_upper",
        "flag",
    ]
    assert parts["contrast"].p_value.between(0.001, 1).all()


def test_the_plain_fit_leaves_the_levels_out():
    rows = fit(read_sample(frame(10).assign(arm=[0, 1] * 5), request(by="arm")))[0].rows
    assert (rows.columns, rows.left_out) == (["x", "y"], {"arm": "the levels"})


@pytest.mark.parametrize(
    ("labels", "keys", "message"),
    [
        (["a"] * 12, {}, "2 to 10 levels, and 'arm' has 1"),
        (range(12), {}, "has 12"),
        (["a"] * 11 + ["b"], {}, "level 'b': at least 2"),
        (["a", "b", None] * 4, {}, "4 label.* first in row 3"),
        ([0, 1] * 6, {"columns": ["x", "arm"]}, "no feature"),
        ([0, 1] * 6, {"kernel": "precomputed"}, "not a given matrix"),
    ],
)
def test_bad_levels_are_refused(labels, keys, message):
    with pytest.raises(InputError, match=message):
        compare_levels(frame(12).assign(arm=labels), request(**keys), "arm")


def test_the_figure_keeps_names_as_text(tmp_path):
    data = frame(60).assign(arm=["_a", r"$\b$", "c"] * 20)
    parts = contrast_parts(compare_levels(data, request(), "arm"), Questions())
    facts = pd.DataFrame({"delta": [0.05], "simultaneous": False})
    figure = dataset_figure("contrast", parts | {"facts": facts})
    figure.savefig(tmp_path / "figure.png", dpi=30)
    texts = [text.get_text().split()[0] for text in figure.legends[0].get_texts()]
    assert texts[:3] == ["_a", r"\$\b\$", "c"]


def test_a_kernel_that_was_fitted_to_one_side_proves_nothing_of_the_same_items():
    rows = np.random.default_rng(0).standard_normal((60, 2))
    kernel = kbpipe.data_kernel("rbf", gamma="median").fitted(rows)
    compared = kbpipe.contrast(rows, rows + 0.01, kernel, paired=True, top=2)
    assert compared.first.info["guarantee"] == compared.second.info["guarantee"] == "conditional"
