"""No row or column that holds numbers is lost or gained in silence."""

import io

import numpy as np
import pandas as pd
import pytest
from project import ROOT

from kbpipe import InputError, estimate_spectrum
from kbpipe.config.data import RowOptions
from kbpipe.readers.rows import prepare

INPUTS = ROOT / "tests" / "inputs"
X = np.random.default_rng(1).standard_normal((24, 3)).round(2)
FRAME = pd.DataFrame(X, columns=list("abc"))
BODY = FRAME.to_csv(index=False, header=False)
GRAM = np.exp(-((X[:, None] - X) ** 2).sum(axis=2))


def read(data, kernel="rbf", **options):
    return prepare(data, RowOptions(kernel=kernel, **options))


@pytest.fixture
def text(tmp_path):
    def save_and_read(content, **options):
        (tmp_path / "rows.csv").write_text(content, encoding="utf-8")
        return read(tmp_path / "rows.csv", **options)

    return save_and_read


def said(prepared):
    return " ".join(prepared.warnings)


@pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pandas_names.csv", {"header": True}),
        ("wavelengths.csv", {"header": True}),
        ("customer_id.csv", {"columns": list("abc")}),
        ("pandas_index.csv", {}),
        ("comments.csv", {}),
        ("question_marks.csv", {"drop_missing": True}),
        ("list_column.parquet", {"columns": ["embedding"]}),
        ("matrix_number_labels.csv", {"kernel": "precomputed"}),
    ],
)
def test_the_right_value(name, options):
    found = estimate_spectrum(
        INPUTS / name, **(options if "kernel" in options else {"gamma": 0.5, **options})
    )
    assert found.table.eigenvalue[0] == pytest.approx(0.21522, abs=5e-6)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pandas_names.csv", "set header"),
        ("wavelengths.csv", "set header"),
        ("stray_quotes.csv", "line 5 opens a quote"),
        ("libsvm.txt", "LIBSVM"),
    ],
)
def test_a_doubtful_file_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        read(INPUTS / name)


@pytest.mark.parametrize(
    ("name", "column"),
    [("customer_id.csv", "customerId"), ("currency.csv", "c"), ("list_column.parquet", "label")],
)
def test_a_doubtful_column_is_named(name, column):
    assert repr(column) in said(read(INPUTS / name))


@pytest.mark.parametrize(
    "names", ["1,2,3", "2019,2020,2021", "400.5,401,401.5", "450,532,633", "7,3,5", ".1,.2,.3"]
)
def test_names_that_are_numbers(text, names):
    try:
        message = said(text(f"{names}\n{BODY}"))
    except InputError as error:
        message = str(error)
    assert "set header" in message
    assert np.array_equal(text(f"{names}\n{BODY}", header=True).rows, X)
    assert text(f"{names}\n{BODY}", header=False).facts.n == 25


def test_ordinary_rows_get_no_warning(text):
    generator = np.random.default_rng(2)
    for width in [1, 2, 3, 8] * 5:
        rows = generator.standard_normal((30, width))
        found = text(pd.DataFrame(rows).to_csv(index=False, header=False))
        assert np.array_equal(found.rows, rows) and not found.warnings


@pytest.mark.parametrize("names", [None, list("abc"), [400, 410, 420]])
@pytest.mark.parametrize("index", [None, np.arange(24)[::-1] * 3, [f"s{k}" for k in range(24)]])
def test_a_frame_saved_with_its_index(text, names, index):
    assert np.array_equal(text(pd.DataFrame(X, index, names).to_csv()).rows, X)


@pytest.mark.parametrize(
    "content",
    [
        "# a,b,c\n" + BODY,
        "#a,b,c\n" + BODY,
        '# 12" discs, 2020, 3\n#\na,b,c\n' + BODY + "# end, 1\n",
        "# note\n" * 300 + "a,b,c\n" + BODY.replace("\n", "\n# checked\n", 3),
        "# made in 2020\n# a b c\n" + BODY.replace(",", " "),
        "k,a,b,c\n" + "".join(f"#f{k},{row}\n" for k, row in enumerate(BODY.split())),
        FRAME.assign(note='one, two\nthree, "four"').to_csv(index=False),
        FRAME.assign(note="pipe").to_csv(index=False).replace("pipe", 'a" pipe'),
    ],
    ids=range(8),
)
def test_comments_and_quotes_lose_no_row(text, content):
    found = text(content)
    assert np.array_equal(found.rows, X) and found.facts.columns == list("abc")


def test_a_row_that_is_commented_out_is_named(text):
    assert "Line 26" in said(text(f"a,b,c\n{BODY}# 1,2,3\n"))


@pytest.mark.parametrize(("opened", "closed"), [(3, 4), (250, 280), (3, None), (270, None)])
def test_stray_quotes_anywhere(text, opened, closed):
    notes = {opened: '"big', closed: 'small"'}
    rows = (f"{row},{notes.get(k, 'x')}\n" for k, row in enumerate(BODY.split() * 12, start=2))
    with pytest.raises(InputError, match=f"line {opened} opens"):
        text("a,b,c,note\n" + "".join(rows))


def test_quotes_in_the_first_row(text):
    assert text('1.5,2.5,"two\nlines"\n0.5,1,a\n3,1,b\n').facts.n == 3
    with pytest.raises(InputError, match="line 1 opens"):
        text('"a,1.5,2.5\nb,0.5,1\nc",3,1\nd,2,2.5\ne,1,0.5\n')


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
def test_other_doubtful_columns(text, name, cells):
    frame = FRAME.assign(**{name: cells})
    assert repr(name) in said(read(frame))
    assert repr(name) in said(text(frame.to_csv(index=False)))
    assert not read(frame, columns=list("abc")).warnings


def test_one_column_of_decimal_commas(text):
    with pytest.raises(InputError, match="set decimal"):
        text("1,5\n-0,25\n2,05\n")
    assert "set decimal" in said(text("1,5\n3,25\n2,75\n"))
    assert text("1,5\n3,25\n2,75\n", decimal=",").rows.tolist() == [[1.5], [3.25], [2.75]]
    assert not text("1,5\n3,25\n2,75\n", delimiter=",").warnings


def test_empty_rows_keep_their_number(text):
    assert text("a,b\n1,2\n,\n3,5\n\n4,1\n").row_numbers.tolist() == [1, 3, 5]


@pytest.mark.parametrize(("mark", "cell"), [("-", "-"), ("lost", "LOST"), (-999, "-999.0")])
def test_further_marks_of_a_missing_value(text, mark, cell):
    content = f"{cell},0.5,0.25\n{BODY}"
    assert np.array_equal(text(content, missing=mark, drop_missing=True).rows, X)


@pytest.mark.parametrize("labels", [None, np.arange(24) * 7 + 101, [f"s{k}" for k in range(24)]])
@pytest.mark.parametrize(
    "saving",
    [{}, {"index_label": "id"}, {"index_label": False}, {"index": False}, {"header": False}],
)
def test_a_labelled_matrix(text, labels, saving):
    content = pd.DataFrame(GRAM, labels, labels).to_csv(**saving)
    assert np.array_equal(text(content, kernel="precomputed").rows, GRAM)


def test_skipping_more_lines_than_there_are(text):
    with pytest.raises(InputError, match="only 24 lines"):
        text(BODY, skip_rows=10**12)


def test_an_oversized_matrix_is_refused_from_its_start(text, tmp_path):
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (20_001, 20_001)}
    np.lib.format.write_array_header_1_0(header, shape)
    (tmp_path / "big.npy").write_bytes(header.getvalue())
    for data in (tmp_path / "big.npy", np.broadcast_to(1.0, (20_001, 20_001))):
        with pytest.raises(InputError, match="at most 20,000 rows"):
            read(data, "precomputed")
    with pytest.raises(InputError, match="at most 20,000 rows"):
        text(("1," * 20_000 + "1\n") * 2, kernel="precomputed")


def test_uneven_numbers_as_names(text):
    labelled = "".join(f"ann,{line}\n" for line in BODY.splitlines())
    assert "set header" in said(text(f"name,0.1,0.25,0.7\n{labelled}"))
    assert not said(text(f"bob,0.1,0.25,0.7\n{labelled}"))
    wide = pd.DataFrame(np.hstack([X, X[::-1]]), columns=[0.01, 0.05, 0.1, 0.25, 0.5, 0.9])
    assert "set header" in said(text(wide.to_csv(index=False)))
    assert not said(text(wide.to_csv(index=False, header=False)))


def test_libsvm_with_words_as_classes(text):
    with pytest.raises(InputError, match="LIBSVM"):
        text("".join(f"cat 1:{a} 3:{c}\n" for a, _, c in X))


def test_truth_values_with_gaps_are_named(text):
    saved = FRAME.assign(paid=[True, False, None] * 8).to_csv(index=False)
    assert "'paid' holds true and false" in said(text(saved, drop_missing=True))


def test_a_matrixs_labels_are_not_offered_as_a_column():
    prepared = read(INPUTS / "matrix_number_labels.csv", "precomputed")
    assert prepared.rows.shape == (24, 24) and not said(prepared)


@pytest.mark.parametrize(("whole", "decimals"), [(1, 2), (1, 6), (100, 1)])
def test_a_sum_of_rounded_shares_is_named(whole, decimals):
    shares = (whole * abs(X) / abs(X).sum(axis=1, keepdims=True)).round(decimals)
    frame = FRAME.assign(total=shares.sum(axis=1).round(decimals))
    assert "'total' looks like a sum" in said(read(frame, standardize=True))
    assert not said(read(frame))
    assert not said(read(FRAME.assign(total=whole + X[:, 0] / 1000), standardize=True))


def test_a_thousands_point_before_zeros_is_not_lost(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("a;b\n1,5;2\n\n2,5;1.000\n")
    with pytest.raises(InputError, match=r"has '1\.000'; set decimal"):
        estimate_spectrum(path, "linear")
    found = estimate_spectrum(path, "linear", decimal=",", columns="b", top=1)
    assert found.table.eigenvalue.item() == pytest.approx((4 + 1e6) / 2, rel=1e-12)
