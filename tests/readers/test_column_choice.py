"""A column that is used or left out in doubt is named."""

import numpy as np
import pandas as pd
import pytest
from reading import CLEAN, FRAME, INPUTS, VALUES, X, read, read_text, said, saved

import kbpipe
from kbpipe import estimate_spectrum


@pytest.mark.parametrize(
    ("name", "column"),
    [("customer_id.csv", "customerId"), ("currency.csv", "c"), ("list_column.parquet", "label")],
)
def test_a_doubtful_column_is_named(name, column):
    assert repr(column) in said(read(INPUTS / name))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("day", 20200101 + np.arange(24) // 3),
        ("when", 1_600_000_000 + 3600 * np.arange(24)),
        ("tube", np.random.default_rng(0).choice(9000, 24, replace=False) + 1000),
        ("shuffled", np.random.default_rng(0).permutation(24) + 101),
        ("sampleCode", np.arange(24) // 4),
        ("price", [f"USD {x}" for x in X[:, 0]]),
        ("share", [f"{x}%" for x in X[:, 0]]),
        ("dose", ["<0.1"] * 20 + [1, 2, 3, 4]),
        ("flag", X[:, 0] > 0),
        ("stamp", pd.date_range("2020", periods=24)),
    ],
)
def test_other_doubtful_columns(tmp_path, name, cells):
    frame = FRAME.assign(**{name: cells})
    assert repr(name) in said(read(frame))
    assert repr(name) in said(read_text(tmp_path, frame.to_csv(index=False)))
    assert not read(frame, columns=list("abc")).warnings


@pytest.mark.parametrize("index", [None, [7, 2, 40, 3, 11]])
def test_a_row_number_gets_a_warning(tmp_path, index):
    pd.DataFrame(VALUES, index, columns=["x", "y"]).to_csv(tmp_path / "rows.csv")
    with pytest.warns(kbpipe.KbpipeWarning, match="row number"):
        estimate_spectrum(tmp_path / "rows.csv")


def test_a_column_with_units_is_not_dropped_in_silence(tmp_path):
    with pytest.warns(kbpipe.KbpipeWarning, match="'y' was left out"):
        estimate_spectrum(saved(tmp_path, CLEAN.replace(",a", " kg,a")))


def test_truth_values_with_gaps_are_named(tmp_path):
    saved = FRAME.assign(paid=[True, False, None] * 8).to_csv(index=False)
    assert "'paid' holds true and false" in said(read_text(tmp_path, saved, drop_missing=True))


@pytest.mark.parametrize(("whole", "decimals"), [(1, 2), (1, 6), (100, 1)])
def test_a_sum_of_rounded_shares_is_named(whole, decimals):
    shares = (whole * abs(X) / abs(X).sum(axis=1, keepdims=True)).round(decimals)
    frame = FRAME.assign(total=shares.sum(axis=1).round(decimals))
    assert "'total' looks like a sum" in said(read(frame, standardize=True))
    assert not said(read(frame))
    assert not said(read(FRAME.assign(total=whole + X[:, 0] / 1000), standardize=True))
