"""Columns of labels, beside the same table coded by pandas."""

import warnings

import numpy as np
import pandas as pd
import pytest
from truth import assert_relative

from kbpipe import InputError, KbpipeWarning, contrast, estimate_spectrum

RBF = {"gamma": 0.3, "center": True, "top": 6}
LABELS = ["site", "year", "ill"]


def table(n=90, seed=0):
    generator = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "site": generator.choice(["north", "south", "St. Mary's"], n),
            "x": generator.normal(50, 9, n).round(3),
            "year": generator.choice([999, 2007, 2008], n),
            "y": generator.normal(size=n).round(3),
            "ill": generator.random(n) < 0.3,
        }
    )


def coded(frame, standardize=False):
    numbers = frame[["x", "y"]]
    numbers = (numbers - numbers.mean()) / numbers.std(ddof=0) if standardize else numbers
    return pd.concat([numbers, pd.get_dummies(frame[LABELS].astype(str), dtype=float)], axis=1)


def fitted(data, **keys):
    return estimate_spectrum(data, **RBF | {"categorical": LABELS} | keys)


def assert_same(found, expected):
    assert_relative(found.table.eigenvalue, expected.table.eigenvalue, 1e-10)


@pytest.mark.parametrize("standardize", [False, True])
def test_each_level_is_a_column_that_standardize_leaves_alone(standardize):
    found = fitted(table(), standardize=standardize)
    assert_same(found, fitted(coded(table(), standardize).to_numpy(), categorical=None))
    assert found.info["columns"][:6] == [
        "x", "y", "site=St. Mary's", "site=north", "site=south", "year=999",
    ]  # fmt: skip
    assert found.info["levels"]["ill"] == ["false", "true"]


SAVERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "b.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "c.csv": lambda frame, path: (
        frame.assign(
            site=frame.site + " ", ill=frame.ill.astype(str).str.upper(), year=frame.year * 1.0
        )
        .rename(columns=str.upper)
        .to_csv(path, index=False)
    ),
    "d.parquet": lambda frame, path: frame.astype({"site": "category"}).to_parquet(path),
    "e.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "f.feather": lambda frame, path: frame.to_feather(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_coding_to_fitted_and_new_rows(name, tmp_path):
    SAVERS[name](table(), tmp_path / name)
    expected = fitted(table(), standardize=True)
    with warnings.catch_warnings(action="error"):
        assert_same(fitted(tmp_path / name, standardize=True), expected)
        np.testing.assert_allclose(
            expected.transform(tmp_path / name), expected.transform(), atol=1e-10
        )


def test_new_rows_with_fewer_levels_in_another_order_or_as_an_array():
    frame = table()
    found, north = fitted(frame, standardize=True), frame.site == "north"
    shouted = frame[north].assign(site="NORTH").iloc[:, ::-1]
    for rows in (shouted, frame[north].to_numpy()):
        np.testing.assert_allclose(found.transform(rows), found.transform()[north], atol=1e-10)


def test_an_unseen_level_is_zero_for_every_level_and_warns():
    frame, new = table(), table().head(2).assign(site="east")
    by_hand = coded(frame).head(2)
    by_hand[[name for name in by_hand if name.startswith("site")]] = 0.0
    expected = fitted(coded(frame).to_numpy(), categorical=None).transform(by_hand.to_numpy())
    with pytest.warns(KbpipeWarning, match="'site' has the label 'east'"):
        np.testing.assert_allclose(fitted(frame).transform(new), expected, atol=1e-10)
    with pytest.raises(InputError, match=r"'site', row 1.*is missing"):
        fitted(frame).transform(new.assign(site=None))


def test_a_missing_label_is_a_missing_value():
    frame = table()
    frame.loc[[3, 5], "site"] = [None, "NA"]
    with pytest.raises(InputError, match=r"missing in 'site' \(2\), first in row 4"):
        fitted(frame)
    assert_same(fitted(frame, drop_missing=True), fitted(frame.drop([3, 5])))


@pytest.mark.parametrize(("rows", "levels"), [(60, 60), (60, 31), (2000, 201)])
def test_identifiers_are_refused_by_the_stated_limit(rows, levels):
    frame = table(rows).assign(site=[f"p{k % levels}" for k in range(rows)])
    with pytest.raises(InputError, match=f"'site' has {levels} levels.*limit is 200, or half"):
        fitted(frame)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"categorical": "sight"}, "did you mean 'site'"),
        ({"groups": "site"}, "under groups or by is no feature"),
        ({"kernel": "precomputed"}, "no columns of labels"),
    ],
)
def test_bad_requests(keys, message):
    with pytest.raises(InputError, match=message):
        estimate_spectrum(table(), **{"categorical": LABELS} | keys)


def test_what_is_left_out_names_the_key():
    frame = table().drop(columns="ill").astype({"year": "category"})
    with pytest.warns(KbpipeWarning, match="'year' was left out.*under categorical"):
        notes = fitted(frame, categorical=None, standardize=True).info["notes"]
    assert any("'site'" in note and "under categorical" in note for note in notes)


def test_labels_that_differ_only_in_case_are_named():
    frame = table()
    frame.loc[0, "site"] = "North"
    with pytest.warns(KbpipeWarning, match="'North', 'north' differ only in case"):
        fitted(frame, standardize=True)


def test_labels_alone_and_a_kernel_part_that_names_them():
    frame = table()
    shares = frame.site.value_counts(normalize=True)
    alone = estimate_spectrum(frame[["site"]], "linear", categorical="site", top=3)
    assert_relative(alone.table.eigenvalue, shares, 1e-12)
    part = estimate_spectrum(
        frame, {"name": "linear", "columns": "site"}, categorical="site", top=3
    )
    assert_same(part, alone)


@pytest.mark.parametrize(
    ("keys", "guarantee"),
    [
        ({"gamma": 0.5}, "proved"),
        ({"kernel": "cosine"}, "proved"),
        ({"gamma": "median", "standardize": True, "tune_on": "pilot"}, "proved"),
        ({}, "conditional"),
        ({"length_scale": [1] * 9}, "conditional"),
    ],
)
def test_learnt_levels_spoil_the_proof_only_if_the_kernel_counts_them(keys, guarantee):
    info = estimate_spectrum(table().drop(columns="x"), categorical=LABELS, **keys).info
    assert info["guarantee"] == guarantee
    assert ("how many levels" in str(info["reasons"])) == (guarantee == "conditional")


def test_two_samples_share_the_levels_of_both():
    a, b = table(seed=1).query("site != 'north'"), table(seed=2).query("site != 'south'")
    found = contrast(a, b.iloc[:, ::-1], categorical=LABELS, **RBF)
    both = coded(pd.concat([a, b], ignore_index=True)).to_numpy()
    expected = contrast(both[: len(a)], both[len(a) :], **RBF)
    assert_same(found.second, expected.second)
    assert found.p_value == expected.p_value
    np.testing.assert_allclose(found.second.transform(b), found.second.transform(), atol=1e-9)


def test_none_is_a_level_unless_it_is_listed_as_missing():
    frame = table().replace({"site": {"north": "None"}})
    assert "None" in fitted(frame, drop_missing=True).info["levels"]["site"]
    assert (
        fitted(frame, drop_missing=True, missing="none").info["n"] == (frame.site != "None").sum()
    )


def test_of_two_paired_sides_one_may_have_the_labels():
    frame = table()
    found = contrast(frame, coded(frame).to_numpy()[:, :5], paired=True, categorical=LABELS, **RBF)
    assert_same(found.first, fitted(frame))
    with pytest.raises(InputError, match="unknown column 'sight'"):
        contrast(frame, frame, paired=True, categorical="sight")


def test_a_categorical_target_has_classes_and_needs_two_in_the_rows_in_use():
    frame = table()[["y", "year"]].astype({"year": "category"})
    for target in ("year", frame.year, frame.year.to_numpy().astype(str).astype(object) + " AD"):
        assert len(estimate_spectrum(frame, columns="y", target=target).info["classes"]) == 3
    frame.loc[frame.year != 999, "y"] = np.nan
    with pytest.raises(InputError, match="the rows in use have one"):
        estimate_spectrum(frame, target="year", drop_missing=True)


def test_doubtful_classes_are_named():
    frame = table()[["y", "site"]]
    with pytest.raises(InputError, match="If it holds classes, name it under categorical"):
        estimate_spectrum(frame.assign(site=frame.site + " 2"), target="site")
    frame.loc[4, "site"] = "nroth"
    with pytest.warns(KbpipeWarning, match="class 'nroth' has a single row"):
        estimate_spectrum(frame, target="site")
