"""Arrays, frames and Arrow tables that Python holds."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from reading import FRAME, X, read, said
from scipy import sparse

from kbpipe import InputError, KbpipeWarning
from kbpipe.sklearn import KernelPCA


def test_other_kinds_of_array():
    assert np.array_equal(read(X > 0).rows, X > 0)
    assert np.array_equal(read(sparse.coo_matrix(X)).rows, X)
    assert np.array_equal(read(FRAME.convert_dtypes()).rows, X)
    lists = pd.DataFrame({"e": [None, *X.tolist()]})
    assert np.array_equal(read(lists, drop_missing=True).rows, X)


def test_names_masks_and_categories_are_kept():
    assert np.array_equal(read(pa.table(FRAME), columns=["c", "a"]).rows, X[:, [2, 0]])
    masked = list(np.ma.masked_equal(X, X[0, 0]))
    assert np.array_equal(read(masked, drop_missing=True).rows, X[(X[0, 0] != X).all(axis=1)])
    coded = FRAME.assign(site=pd.Categorical(np.arange(24) % 3))
    for data in (coded, pa.table(coded)):
        assert np.array_equal(read(data).rows, X) and "categories" in said(read(data))
    words = pa.DictionaryArray.from_arrays([0, 1] * 12, pa.array(["x", "y"], pa.string_view()))
    assert len(set(read(pa.table({**FRAME, "as polars": words}), groups="as polars").groups)) == 2
    assert read(coded, columns=["a", "site"]).rows[:, 1].tolist() == [0, 1, 2] * 8


def test_sparks_sparse_vectors_and_other_records():
    sparse = [{"type": 0, "size": 5, "indices": [0, 2, 3], "values": row} for row in X.tolist()]
    assert np.array_equal(read(pa.table({"features": sparse})).rows[:, [0, 2, 3]], X)
    records = FRAME.assign(point=[{"x": 1.0}] * 24)
    assert "struct" in said(read(records))
    with pytest.raises(InputError, match="struct"):
        read(records, columns=["point"])


@pytest.mark.parametrize("kind", ["f2", "f4", "Float32"])
def test_a_missing_mark_as_a_narrow_type_has_rounded_it(kind):
    frame = FRAME.copy()
    frame.iloc[0, 1] = -99.9
    assert read(frame.astype({"b": kind}), missing=-99.9, drop_missing=True).rows.shape[0] == 23


def test_a_float64_array_is_neither_copied_nor_written_to():
    given = X.copy()
    rows = read(given).rows
    assert np.shares_memory(rows, given) and not rows.flags.writeable and given.flags.writeable
    assert read(given, missing=X[0, 0], drop_missing=True).rows.shape[0] < 24
    assert np.array_equal(given, X)


@pytest.mark.parametrize("kind", [np.float32, np.asfortranarray, pd.DataFrame])
def test_other_numeric_data_is_copied_once(kind):
    rows = np.random.default_rng(0).standard_normal((100_000, 100))
    rows[5, 5] = np.nan
    data = kind(rows)
    tracemalloc.start()
    result = read(data, drop_missing=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * rows.nbytes
    assert np.array_equal(result.rows, np.delete(np.asarray(data), 5, axis=0))


@pytest.mark.parametrize("fault", [np.nan, np.inf, -2e100])
def test_numbers_and_text_give_the_same_error(fault):
    rows, messages = X.copy(), set()
    rows[7, 1] = fault
    for data in (rows, rows.astype(object)):
        with pytest.raises(InputError, match=r"'2'.*row 8") as caught:
            read(data)
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_parameters_that_scikit_learn_would_ignore_get_a_warning():
    with pytest.warns(KbpipeWarning, match="scikit-learn ignores"):
        KernelPCA(2, kernel="rbf", kernel_params={"gamma": 5}).fit(X)
