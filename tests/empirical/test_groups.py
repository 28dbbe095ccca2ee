"""Groups and series: how they are read, and the weighted matrix against NumPy."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from kbpipe import estimate_spectrum
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.workers import workers
from kbpipe.cli.main import main
from kbpipe.config.data import PopulationOptions, Request
from kbpipe.config.fields import validated
from kbpipe.empirical.answers.ridge import predictions
from kbpipe.empirical.fit import fit
from kbpipe.empirical.sample import read_sample
from kbpipe.empirical.solvers import cholesky

RBF = {"name": "rbf", "gamma": 0.5}


def grouped(sizes, seed=0):
    """Shuffled rows, their labels and weights. The large groups lie elsewhere."""
    generator, sizes = np.random.default_rng(seed), np.array(sizes)
    labels = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = generator.normal(size=(len(sizes), 2)) + np.log(sizes)[:, None] / 2
    rows = centres[labels] + 0.4 * generator.normal(size=(len(labels), 2))
    return rows, labels, 1 / (len(sizes) * sizes[labels])


def gram(x, y):
    return np.exp(-0.5 * cdist(x, y, "sqeuclidean"))


def truth(matrix, weights, center):
    centring = np.eye(len(matrix)) - center * weights
    matrix, roots = centring @ matrix @ centring.T, np.sqrt(weights)
    values, vectors = np.linalg.eigh(matrix * np.outer(roots, roots))
    return values[::-1], vectors[:, ::-1] / roots[:, None], np.diag(matrix)


def fitted(data, labels=None, kernel=RBF, **keys):
    return fit(read_sample(data, validated(Request, {"kernel": kernel, "top": 4} | keys), labels))


ROWS, LABELS, WEIGHTS = grouped([1, 2, 3, 9] * 3)
FRAME = pd.DataFrame({"x": ROWS[:, 0], "subject": LABELS, "y": ROWS[:, 1]})
VALUES = truth(gram(ROWS, ROWS), WEIGHTS, False)[0][:4]


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("way", ["dense", "merged", "cholesky", "streamed", "krylov"])
def test_each_solver_decomposes_the_weighted_matrix(way, center, monkeypatch):
    rows, labels, weights = grouped([1, 2, 3] * 30 + [150, 70])
    rows = rows.round() if way == "merged" else rows
    monkeypatch.setattr(cholesky, "POOL_ROWS", 256 if way == "streamed" else 1000)
    solver = {"merged": "dense", "streamed": "cholesky"}.get(way, way)
    _, found = fitted(rows, pd.Series(labels), center=center, solver=solver, tol=1e-7)
    values, functions, diagonal = truth(gram(rows, rows), weights, center)
    assert np.all((abs(found.values - values[: len(found.values)]) <= found.errors)[:4])
    assert found.errors[3] < 1e-6 * values[3]
    scores, own = found.training_scores(slice(0, len(rows)))
    np.testing.assert_allclose((weights @ scores**2)[:4], found.values[:4], rtol=1e-9)
    np.testing.assert_allclose(own, diagonal, atol=1e-5)
    some = np.array([7, 399, 3])
    np.testing.assert_allclose(found.training_scores(some)[0], scores[some], atol=1e-7)
    expected = abs(functions[:, :4] * np.sqrt(values[:4]))
    np.testing.assert_allclose(abs(found.scores(rows)), expected, atol=1e-4)


def test_the_certificate_samples_by_weight():
    """Most rows are unrelated, but the few equal ones hold most of the weight."""
    rows = np.append(np.zeros(9), 100.0 * np.arange(1, 300))
    sample = fitted(rows, pd.Series(np.minimum(np.arange(308), 9)))[1].sample
    with workers() as team:
        search = cholesky.Search(sample, cholesky.Goal(sample.top, 0.01, 10), team)
        search.hopeful = True
        search.settle(stalled=False)
    assert 0.85 < search.factor.concentration <= 1


@pytest.mark.parametrize("kernel", ["precomputed", "distances"])
def test_a_rounded_matrix_with_a_column_of_groups(kernel, tmp_path):
    given = gram(ROWS, ROWS) if kernel == "precomputed" else cdist(ROWS, ROWS)
    exact = given if kernel == "precomputed" else -(given**2) / 2
    frame = pd.DataFrame(given.round(3)).add_prefix("m").assign(subject=LABELS)
    frame.to_csv(tmp_path / "m.csv", index=False)
    moments = fitted(tmp_path / "m.csv", kernel=kernel, groups="subject", center=True)[0].moments
    assert np.all(abs(moments.values - truth(exact, WEIGHTS, True)[0]) <= moments.errors)
    assert 1e-4 < moments.errors[0] < 1e-2


def test_rounding_counts_most_where_the_weight_is():
    labels = pd.Series(np.minimum(np.arange(40), 3))
    matrix = np.diag([1e3] * 3 + [1e-3] * 37).astype(np.float32) * np.float32(np.pi)
    plain, weighted = (fitted(matrix, own, "precomputed")[0].moments for own in (None, labels))
    assert weighted.input_error == pytest.approx(10 * plain.input_error, rel=0.05)
    assert plain.input_error > 0


@pytest.mark.parametrize("center", [False, True])
def test_ridge_leaves_out_whole_groups(center):
    target = np.sin(ROWS[:, 0]) + LABELS % 3
    findings, model = fitted(FRAME.assign(t=target), groups="subject", target="t", center=center)

    def refit(kept, ridge, at):
        ones = np.full(kept.sum(), float(center))
        inner = gram(ROWS[kept], ROWS[kept]) + np.diag(ridge / WEIGHTS[kept])
        system = np.block([[inner, ones[:, None]], [ones, 1 - center]])
        *alpha, level = np.linalg.solve(system, np.append(target[kept], 0))
        return gram(at, ROWS[kept]) @ alpha + level

    for line in pd.DataFrame(findings.ridge_fit.path).iloc[[12, 24, 36]].itertuples():
        errors = [
            np.mean((refit(g != LABELS, line.ridge, ROWS) - target)[g == LABELS] ** 2)
            for g in range(12)
        ]
        assert line.leave_one_out == pytest.approx(np.mean(errors), rel=1e-6)
        residuals = refit(LABELS >= 0, line.ridge, ROWS) - target
        assert line.training_error == pytest.approx(WEIGHTS @ residuals**2, rel=1e-6)
        expected = refit(LABELS >= 0, line.ridge, ROWS + 0.1)
        new = FRAME.assign(x=FRAME.x + 0.1, y=FRAME.y + 0.1, t=0)
        for data in (new, new.drop(columns="subject")):
            for form in (data, data.to_numpy()):
                predicted = predictions(model, model.sample.new_rows(form), line.ridge)
                np.testing.assert_allclose(predicted[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    "label",
    [int, str, "1.{}".format, lambda g: (g // 3, g % 3), lambda g: ["a", str(g)], pd.Timestamp],
)
def test_labels_of_any_type(label):
    labels = [label(int(g)) for g in LABELS]
    frame = FRAME.assign(subject=labels)
    listed = pd.DataFrame({"subject": labels, "embedding": list(ROWS)})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "The labels '1.10?', '1.10?' differ")
        for data, groups in [
            (frame, "subject"),
            (frame, frame.subject),
            (listed, "subject"),
            (ROWS, labels),
        ]:
            table = estimate_spectrum(data, RBF, top=4, groups=groups).table
            np.testing.assert_allclose(table.eigenvalue, VALUES)


def test_a_file_keeps_its_labels_as_text(tmp_path, capsys):
    FRAME.assign(subject=[f"1.{g}" for g in LABELS]).to_csv(tmp_path / "a.csv", index=False)
    assert main(["spectrum", str(tmp_path / "a.csv"), "--groups", "subject", "--standardize"]) == 0
    shown = capsys.readouterr()
    assert "12 groups" in shown.out and "subject (the groups)" in shown.out
    assert "The 12 groups are independent" in shown.out and "so fitted" in " ".join(
        shown.out.split()
    )
    assert "different groups" in shown.err and "identifier" not in shown.err


@pytest.mark.parametrize("gap", [None, np.nan, " NA", -999.0])
def test_a_missing_label_is_a_missing_value(gap):
    rows, labels = np.vstack([[np.nan, 0], [0, 0], ROWS]), [0, gap, *LABELS]
    keys = {"top": 4, "groups": labels, "missing": "-999"}
    with pytest.raises(InputError, match=r"'the labels given' \(1\)"):
        estimate_spectrum(rows, RBF, **keys)
    table = estimate_spectrum(rows, RBF, drop_missing=True, **keys).table
    np.testing.assert_allclose(table.eigenvalue, VALUES)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"groups": ["a", "A ", "b"] * 15}, "'a', 'A ' differ only"),
        ({"groups": LABELS}, "'subject' equals the labels"),
        ({"series": True, "target": "y"}, "optimistic"),
    ],
)
def test_doubtful_input_warns(keys, message):
    with pytest.warns(KbpipeWarning) as caught:
        estimate_spectrum(FRAME, **keys)
    assert any(message in str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"groups": ["a"] * 45}, "at least 2 groups"),
        ({"groups": LABELS[1:]}, "44 labels for 45 rows"),
        ({"groups": ROWS}, "flat list"),
        ({"groups": FRAME.subject[::-1]}, "another order"),
        ({"groups": LABELS, "series": 1}, "not both"),
        ({"groups": "subject", "target": "Subject"}, "also the target"),
        ({"groups": "subject", "columns": ["x", "subject"]}, "no feature"),
        ({"groups": "subjet"}, "did you mean 'subject'"),
        ({"series": 23}, "fewer than 2 blocks"),
        ({"series": 0}, "series: must be true, false or a block length"),
        ({"series": 2.5}, "block length"),
    ],
)
def test_bad_input_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        estimate_spectrum(FRAME, **keys)


@pytest.mark.parametrize("keys", [{"groups": "island"}, {"series": 1}, {"tune_on": "pilot"}])
def test_a_population_is_no_sample(keys):
    with pytest.raises(InputError, match="only to a dataset"):
        validated(PopulationOptions, {"kernel": "rbf", "path": "kbpipe:penguins.csv"} | keys)


def test_a_block_length_of_1_is_not_true():
    given = [1, "1", np.int64(1), True, "true", np.True_, "False", "2e2"]
    read = [Request(kernel="rbf", series=value).model_dump()["series"] for value in given]
    assert repr(read) == "[1, 1, 1, True, True, True, False, 200]"


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["22"], 0), (["23"], 2)])
def test_the_flag_for_a_series(flags, status, tmp_path, capsys):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    assert main(["spectrum", str(tmp_path / "a.csv"), "--series", *flags]) == status
    assert ("blocks of 23" in capsys.readouterr().err) == bool(status)


def test_gaps_in_a_series_are_noted():
    findings, _ = fitted(np.vstack([ROWS, [np.nan, 0], ROWS]), series=5, drop_missing=True)
    assert any("1 row(s) were dropped from the series" in note for note in findings.notes)


def warns_of_neighbours(rows, labels=None, **keys):
    return any("Neighbouring" in text for text in fitted(rows, labels, **keys)[0].warnings)


def test_dependent_neighbours_are_noticed():
    generator = np.random.default_rng(0)
    series = lfilter([1], [1, -0.9], generator.normal(size=300))
    volatile = np.exp(series) * generator.choice([-1, 1], 300)
    assert warns_of_neighbours(series) and warns_of_neighbours(volatile, kernel="linear")
    assert not warns_of_neighbours(series, series=True)
    assert not warns_of_neighbours(series, pd.Series(np.arange(300) // 30))


@pytest.mark.parametrize("center", [False, True])
def test_shuffled_rows_are_not(center):
    generator = np.random.default_rng(1)
    rare = np.zeros(200)
    rare[50:52] = 1
    cases = [
        rare,
        np.ones(200),
        100.0 * generator.permutation(200),
        generator.integers(2, size=200),
    ]
    cases += [generator.standard_cauchy((n, 2)) for n in (2, 5, 30, 60, 200)]
    assert not any(warns_of_neighbours(rows, center=center) for rows in cases)
