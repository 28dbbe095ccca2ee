"""A Spectrum is a value: it pickles, and no answer depends on what was asked or done before."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller

import numpy as np
import pandas as pd
import pytest
from truth import assert_relative

from kbpipe import InputError, Spectrum, contrast, data_kernel, estimate_spectrum
from kbpipe.empirical.answers import whole
from kbpipe.empirical.fit import completed
from kbpipe.empirical.solvers import cholesky, features
from kbpipe.results.storage import read_record, write_record
from kbpipe.sklearn import KernelPCA

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
ROWS = np.random.default_rng(0).standard_normal((200, 2)) * [2, 1]
SOURCE = "def kernel(x, y, name=1):\n    return name * (1 + x @ y.T) ** 2\n"
CASES = {
    "dense": {"target": ROWS[:, 0] ** 2, "standardize": True, "gamma": "median"},
    "features": {"kernel": "poly", "solver": "features"},
    "features unheld": {"kernel": "linear", "solver": "features"},
    "cholesky": {"solver": "cholesky", "groups": np.arange(200) // 3},
    "cholesky unheld": {"solver": "cholesky", "series": True},
    "krylov": {"solver": "krylov", "kernel": data_kernel("matern") + data_kernel("cosine") ** 2},
}


def answers(spectrum):
    tables = spectrum.table, spectrum.summary(), spectrum.stability(), spectrum.landmark_curve()
    numbers = [table.select_dtypes("number").to_numpy(float).ravel() for table in tables]
    return np.concatenate([*numbers, spectrum.transform(ROWS[:5] + 1).ravel()])


def assert_same(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-7, atol=0)


@pytest.mark.parametrize("case", CASES)
def test_a_pickled_spectrum_gives_the_answers_that_were_not_yet_asked_for(case, monkeypatch):
    if "unheld" in case:
        monkeypatch.setattr(cholesky, "POOL_ROWS", 128)
        monkeypatch.setattr(cholesky, "_HELD_SCORES", 0)
        monkeypatch.setattr(features, "_HELD_SCORES", 0)
    spectrum = estimate_spectrum(ROWS, top=2, center=True, **CASES[case])
    copy = pickle.loads(pickle.dumps(spectrum))
    assert_same(answers(copy), answers(spectrum))
    assert copy.info == spectrum.info and copy.info["solver"] == case.split()[0]
    assert repr(pickle.loads(pickle.dumps(spectrum))) == repr(spectrum)
    if case == "dense":
        assert_same(copy.predict(ROWS + 1), spectrum.predict(ROWS + 1))


def test_a_spectrum_of_a_users_file_works_in_another_process(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(SOURCE)
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path)
        spectra = [estimate_spectrum(ROWS, "own.py", top=2, **keys) for keys in ({}, {"name": 2})]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        scores = list(pool.map(methodcaller("transform", ROWS[:5]), spectra))
    assert_same(scores, [spectrum.transform(ROWS[:5]) for spectrum in spectra])
    assert_same(scores[1], 2**0.5 * scores[0])
    stored = pickle.dumps(spectra[0])
    (tmp_path / "own.py").write_text(SOURCE.replace("** 2", "** 3"))
    with pytest.raises(InputError, match="has changed since this kernel was pickled"):
        pickle.loads(stored)


def test_a_contrast_and_the_transformer_pickle_whole():
    compared = contrast(ROWS[:100], 2 * ROWS[100:], top=2, solver="cholesky")
    copy = pickle.loads(pickle.dumps(compared))
    pd.testing.assert_frame_equal(copy.summary(), compared.summary(), rtol=1e-9, atol=0)
    assert repr(copy) == repr(compared)
    pca = KernelPCA(2, kernel="rbf").fit(ROWS)
    unread, table = pickle.dumps(pca), pca.spectrum_.table
    assert len(pickle.dumps(pca)) == len(unread)
    assert pickle.loads(unread).spectrum_.table.equals(table)


def test_the_transformers_spectrum_is_of_the_kernel_that_it_was_fitted_with(tmp_path):
    (path := tmp_path / "own.py").write_text(SOURCE)
    pca = KernelPCA(2, kernel=str(path)).fit(ROWS)
    path.write_text(SOURCE.replace("** 2", "** 3"))
    assert_relative(len(ROWS) * pca.spectrum_.table.eigenvalue, pca.eigenvalues_, 1e-12)


def test_an_exact_rank_changes_no_later_answer(monkeypatch):
    monkeypatch.setattr(whole, "ALL_VALUES_ROWS", 0)
    rows = np.random.default_rng(1).standard_normal((300, 4))
    fresh, asked = (estimate_spectrum(rows, top=2, solver="cholesky", max_rank=40) for _ in "ab")
    least, enough = asked.rank_limits(1e-5)
    assert least == enough > 100
    assert fresh.summary().numerical_error[1] > 1e-6  # from an estimate, not from all the values
    assert asked.summary().equals(fresh.summary())
    assert asked.effective_dimension(1e-3) == fresh.effective_dimension(1e-3)


def test_changing_what_it_shows_or_the_users_array_changes_no_answer():
    rows, keys = ROWS.copy(), {"top": 2, "target": ROWS[:, 0] ** 2}
    spectrum, untouched = estimate_spectrum(rows, **keys), estimate_spectrum(ROWS, **keys)
    rows *= 3
    spectrum.ridge_path["leave_one_out"] *= -1
    spectrum.row_numbers[:] = 0
    spectrum.table["resolved"] = False
    assert_same(answers(spectrum), answers(untouched))
    assert_same(spectrum.predict(), untouched.predict())
    assert spectrum.resolved_components == untouched.resolved_components > 0


def test_a_large_array_that_has_changed_is_refused(monkeypatch):
    monkeypatch.setattr("kbpipe.empirical.sample._COPIED_CELLS", 0)
    spectrum = estimate_spectrum(rows := ROWS.copy(), top=2)
    rows -= rows.mean(axis=0)
    with pytest.raises(InputError, match="the array has changed"):
        spectrum.transform()


@pytest.mark.parametrize("case", ["dense", "cholesky"])
def test_stored_findings_answer_without_the_rows(case, tmp_path):
    spectrum = estimate_spectrum(ROWS, top=3, **CASES[case])
    findings = completed(spectrum._findings, spectrum._system)
    write_record(tmp_path / "record.parquet", findings, {"seed": 3})
    back, metadata = read_record(tmp_path / "record.parquet")
    stored = Spectrum(back, spectrum._questions)
    assert metadata["seed"] == 3 and stored.info == spectrum.info
    assert stored.table.equals(spectrum.table) and stored.stability().equals(spectrum.stability())
    assert_relative(stored.summary().estimate, spectrum.summary().estimate, 1e-12)
    if case == "dense":
        assert stored.ridge_path.equals(spectrum.ridge_path)
        assert stored.target_weights.equals(spectrum.target_weights)
