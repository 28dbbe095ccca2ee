"""The transformer, against scikit-learn's own."""

import doctest
import inspect
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from project import ROOT
from scipy.sparse import csr_array
from sklearn import decomposition
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import kbpipe.sklearn
from kbpipe import InputError, KbpipeWarning
from kbpipe.sklearn import KernelPCA

ROWS, NEW = np.split(np.random.default_rng(0).standard_normal((70, 4)) * [4, 3, 2, 1] + 1, [60])


def of_two_rows(x, y, width):
    return np.exp(-abs(x - y).sum() / width)


@parametrize_with_checks([KernelPCA(), KernelPCA(2, kernel="rbf"), KernelPCA("relevant")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_example_runs():
    outcome = doctest.testmod(kbpipe.sklearn)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    "keys",
    [
        {"n_components": None},
        {"kernel": "rbf"},
        {"kernel": "rbf", "gamma": 0.02, "eigen_solver": "cholesky", "tol": 1e-9},
        {"kernel": "poly", "degree": 2, "gamma": 0.1, "coef0": 2},
        {"kernel": "cosine"},
        {"kernel": of_two_rows, "kernel_params": {"width": 9}},
    ],
)
def test_it_gives_what_scikit_learn_gives(keys):
    keys = {"n_components": 3, "fit_inverse_transform": True} | keys
    ours = KernelPCA(**keys)
    theirs = decomposition.KernelPCA(**keys | {"eigen_solver": "dense"})
    assert ours.fit_transform(ROWS) == pytest.approx(theirs.fit_transform(ROWS), abs=1e-7)
    assert ours.eigenvalues_ == pytest.approx(theirs.eigenvalues_)
    assert ours.eigenvectors_ == pytest.approx(theirs.eigenvectors_, abs=1e-7)
    scores = theirs.transform(NEW)
    assert ours.transform(NEW) == pytest.approx(scores, abs=1e-7)
    assert ours.inverse_transform(scores) == pytest.approx(theirs.inverse_transform(scores))


def test_sparse_rows_and_a_given_matrix():
    expected = decomposition.KernelPCA(3, kernel="rbf").fit(ROWS).transform(NEW)
    sparse = KernelPCA(3, kernel="rbf").fit(csr_array(ROWS))
    assert sparse.transform(csr_array(NEW)) == pytest.approx(expected)
    given = KernelPCA(3, kernel="precomputed").fit(rbf_kernel(ROWS))
    assert given.transform(rbf_kernel(NEW, ROWS)) == pytest.approx(expected)


@pytest.mark.parametrize("share", [0.3, 0.95])
def test_a_share_keeps_the_fewest_components_that_hold_it(share):
    values = decomposition.KernelPCA(kernel="rbf").fit(ROWS).eigenvalues_
    expected = np.searchsorted(values.cumsum(), share * values.sum()) + 1
    assert KernelPCA(share, kernel="rbf").fit_transform(ROWS).shape == (60, expected)


def test_stable_keeps_the_last_safe_cut():
    rows = np.random.default_rng(0).standard_normal((300, 60)) * ([6, 6, 6] + [1] * 57)
    pca = KernelPCA("stable").fit(rows)
    assert pca.n_components_ == pca.spectrum_.safe_cuts[-1] == 3
    with pytest.warns(KbpipeWarning, match="No cut is safe"):
        assert pca.fit(ROWS, groups=np.arange(60) % 5).n_components_ == 1


@pytest.mark.filterwarnings("error")
def test_in_a_search_and_with_a_given_matrix():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(KernelPCA(2, kernel="rbf"), LogisticRegression())
    search = GridSearchCV(pipeline, {"kernelpca__gamma": [0.2, 1e4]}, cv=3).fit(X, y)
    assert search.best_params_ == {"kernelpca__gamma": 0.2}
    pipeline.set_params(kernelpca__kernel="precomputed")
    scores = cross_val_score(pipeline, rbf_kernel(X, gamma=0.2), y, cv=3)
    assert scores.mean() == pytest.approx(search.best_score_)


def test_names_and_pickling():
    frame = pd.DataFrame(ROWS, columns=list("abcd"), index=range(5, 65))
    pca = KernelPCA(2, kernel="rbf", gamma="median").set_output(transform="pandas")
    scores, table = pca.fit_transform(frame), pca.spectrum_.table
    assert list(scores) == ["kernelpca0", "kernelpca1"] and scores.index.equals(frame.index)
    copy = pickle.loads(pickle.dumps(pca))
    pd.testing.assert_frame_equal(copy.transform(frame), scores)
    pd.testing.assert_frame_equal(copy.spectrum_.table, table)
    assert 60 * table.eigenvalue.to_numpy() == pytest.approx(pca.eigenvalues_)


@pytest.mark.parametrize("wanted", [0, -1, 1.0, 2.5, "all"])
def test_a_bad_count_is_refused(wanted):
    with pytest.raises(InputError, match="n_components"):
        KernelPCA(wanted).fit(ROWS)


def test_the_docs_name_each_argument_that_is_left_out():
    ours, theirs = (inspect.signature(c).parameters for c in (KernelPCA, decomposition.KernelPCA))
    page = (ROOT / "docs" / "sklearn.md").read_text()
    assert [name for name in theirs if name not in ours and f"`{name}`" not in page] == []
    assert all(ours[name].default == theirs[name].default for name in theirs if name in ours)


def test_only_this_module_needs_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from kbpipe import estimate_spectrum; import kbpipe.sklearn"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert run.stderr.splitlines()[-1].startswith("ImportError: kbpipe.sklearn needs scikit-learn")


def labelled_frame(n=120):
    generator = np.random.default_rng(0)
    site = generator.choice(["a", "b", "c"], n)
    frame = pd.DataFrame(
        {"x": generator.normal(size=n), "site": site, "z": generator.normal(size=n)}
    )
    return frame, np.sin(2 * frame.x) + (site == "b") + 0.1 * generator.normal(size=n)


@pytest.mark.parametrize("categorical", ["site", ["site"], [1], -2])
def test_labels_are_coded_as_pandas_codes_them(categorical):
    frame, _ = labelled_frame()
    ours = KernelPCA(3, kernel="rbf", categorical=categorical).fit(frame)
    peer = KernelPCA(3, kernel="rbf").fit(coded := pd.get_dummies(frame, dtype=float))
    some = frame.site == "b"
    np.testing.assert_allclose(ours.transform(frame[some]), peer.transform(coded[some]), atol=1e-9)
    assert list(ours.feature_names_in_) == ["x", "site", "z"]
    assert pickle.loads(pickle.dumps(ours)).spectrum_.loadings().column[2] == "site=a"
    array = KernelPCA(3, kernel="rbf", categorical=[1]).fit_transform(frame.to_numpy())
    np.testing.assert_allclose(array, ours.transform(frame), atol=1e-9)


def test_text_that_is_not_named_as_labels_is_an_error():
    with pytest.raises(ValueError, match=r"'other'.*not a number"):
        KernelPCA(2, categorical="site").fit(labelled_frame()[0].assign(other="word"))


@pytest.mark.parametrize("as_classes", [False, True])
def test_relevant_keeps_the_components_that_predict(as_classes):
    frame, y = labelled_frame(240)
    y = np.digitize(y, [0, 1]) if as_classes else y
    model = RidgeClassifier(1e-8) if as_classes else LinearRegression()

    def scored(count):
        pipeline = make_pipeline(KernelPCA(count, kernel="rbf", categorical="site"), model)
        return pipeline.fit(frame[:160], y[:160]).score(frame[160:], y[160:]), pipeline[0]

    score, relevant = scored("relevant")
    assert score > max(scored(count)[0] for count in (3, 10, 30, 60)) - 0.04 > scored(3)[0]
    assert relevant.spectrum_.relevant_dimension == relevant.n_components_
    fixed = scored(relevant.n_components_)[1]
    np.testing.assert_allclose(relevant.transform(frame), fixed.transform(frame), atol=1e-7)
    with pytest.raises(ValueError, match="requires y"):
        KernelPCA("relevant").fit(frame[["x"]])


def test_whole_numbers_get_enough_components_as_counts_and_as_classes():
    rows = np.random.default_rng(1).standard_normal((200, 12)) * 1.5 ** -np.arange(12)
    noise = np.random.default_rng(2).standard_normal(200)
    counts = np.clip(np.round(6 + 2 * rows[:, 7] * 1.5**7 + 1.5 * noise), 0, 12).astype(int)
    # As a number, this code has the mean 1 on both sides of the column that matters.
    classes = np.where(rows[:, 5] > 0, 1, 2 * (noise > 0))
    assert KernelPCA("relevant").fit(rows, counts).n_components_ >= 8
    assert KernelPCA("relevant").fit(rows, classes).n_components_ >= 6


@pytest.mark.parametrize(
    ("n", "distinct", "columns", "count"),
    [(400, 400, 10, 2), (400, 400, 10, 40), (500, 300, 10, 3), (60, 10, 3, 12), (900, 900, 1, 4)],
)
def test_what_is_put_off_agrees_with_the_fit_also_after_pickling(n, distinct, columns, count):
    rows = np.random.default_rng(5).standard_normal((distinct, columns))[np.arange(n) % distinct]
    with pytest.MonkeyPatch.context() as patch:
        for name in ("score_moments", "fit"):
            patch.setattr(f"kbpipe.sklearn.{name}", None)
        pca = KernelPCA(count, kernel="rbf").fit(rows)
    centring = np.eye(n) - 1 / n
    exact = np.linalg.eigvalsh(centring @ rbf_kernel(rows) @ centring)[::-1][:count]
    real = exact > 1e-9
    np.testing.assert_allclose(pca.eigenvalues_[real], exact[real], rtol=1e-9)
    copy = pickle.loads(pickle.dumps(pca))
    with warnings.catch_warnings(action="ignore"):
        pd.testing.assert_frame_equal(copy.spectrum_.table, pca.spectrum_.table, check_exact=True)
    np.testing.assert_allclose(pca.spectrum_.transform(rows), copy.transform(rows), atol=1e-8)
