"""Text as people save it: no row or column that holds numbers is lost or gained in silence."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from reading import BODY, CLEAN, EUROPEAN, FRAME, VALUES, X, in_pieces, read, read_text, said, saved

from kbpipe import InputError, estimate_spectrum
from kbpipe.config.data import RowOptions
from kbpipe.readers.extent import file_extent
from kbpipe.readers.files import Place, as_table, pieces

EXPECTED = estimate_spectrum(VALUES).table


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";"),
        EUROPEAN,
        EUROPEAN.replace(";", '","').replace("\n", '"\n"').join('""')[:-2],
        EUROPEAN.replace(";", " "),
        "sep=;\n" + EUROPEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n") + ",,\n",
        "Survey of 2024\n\n" + CLEAN,
        "Survey, second part;;\n" + EUROPEAN,
        CLEAN.split("\n", 1)[1],
        CLEAN.replace("-", "−"),
    ],
)
def test_spellings_of_one_table(tmp_path, text):
    result = estimate_spectrum(saved(tmp_path, text))
    assert result.table.equals(EXPECTED)
    assert len(result.info["columns"]) == 2 and list(result.info["left_out"].values()) == ["text"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("19.5", "oops"), r"'y', row 3 \(line 4\): 'oops'"),
        (CLEAN.replace("19.5", "NA"), r"'y' \(1\).*drop_missing"),
        (CLEAN.replace("19.5", "inf"), "row 3.*infinite"),
        (CLEAN.replace("19.5,a", "19.5,a,7"), "line 4 has 4 fields"),
        ("x;y\n1,234;5\n2,345;7\n", "set decimal"),
        (CLEAN.replace("1.5,20.25", "?,?"), r"missing.*row 1 \(line 2\)"),
        (CLEAN.replace("1.5,20.25", "*,*"), r"row 1 \(line 2\): '\*'"),
        (CLEAN.replace("x,y", "2019,2020"), "set header"),
        (CLEAN.encode("utf-16"), "set encoding"),
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("name\nann\nbob\n", "no column is numeric"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        estimate_spectrum(saved(tmp_path, content))


@pytest.mark.parametrize("line", [3, 4, 280])
def test_a_long_row_is_named_anywhere(tmp_path, line):
    lines = ["A title", "a,b,c", *BODY.split() * 12]
    lines[line - 1] += ",7"
    path = saved(tmp_path, "\n".join(lines))
    for reader in (read, in_pieces):
        with pytest.raises(InputError, match=f"line {line} has 4 fields.*delimiter"):
            reader(path)


@pytest.mark.parametrize("delimiter", ";\t")
def test_decimal_commas_beside_columns_of_text(tmp_path, delimiter):
    text = "name;city;x\n" + "".join(f"a;b;{x}\n" for x in VALUES[:, 0])
    result = estimate_spectrum(saved(tmp_path, text.replace(".", ",").replace(";", delimiter)))
    assert result.table.equals(estimate_spectrum(VALUES[:, 0]).table)


def test_one_column_of_decimal_commas(tmp_path):
    for content in ("1,5\n-0,25\n2,05\n", "1,5\n3,25\n2,75\n", "x\n1,5\n2\n3,25\n"):
        with pytest.raises(InputError, match="set decimal to ',' or delimiter to ','"):
            read_text(tmp_path, content)
    with pytest.raises(InputError, match="set decimal"):
        read_text(tmp_path, "title\nx\n1,5\n3,25\n", skip_rows=1)
    assert read_text(tmp_path, "1,5\n3,25\n2,75\n", decimal=",").rows.tolist() == [
        [1.5],
        [3.25],
        [2.75],
    ]
    pairs = read_text(tmp_path, "1,5\n3,25\n2,75\n", delimiter=",")
    assert pairs.rows.tolist() == [[1, 5], [3, 25], [2, 75]] and not pairs.warnings


def test_a_thousands_point_before_zeros_is_not_lost(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("a;b\n1,5;2\n\n2,5;1.000\n")
    with pytest.raises(InputError, match=r"has '1\.000'; set decimal"):
        estimate_spectrum(path, "linear")
    result = estimate_spectrum(path, "linear", decimal=",", columns="b", top=1)
    assert result.table.eigenvalue.item() == pytest.approx((4 + 1e6) / 2, rel=1e-12)


@pytest.mark.parametrize("title", ["2024", "Survey, second part", "Survey of 2024\nBy me", "a,,"])
@pytest.mark.parametrize("delimiter", ", ")
def test_titles(tmp_path, title, delimiter):
    result = read_text(tmp_path, f"{title}\n" + FRAME.to_csv(index=False, sep=delimiter))
    assert np.array_equal(result.rows, X) and result.columns.names == list("abc")


@pytest.mark.parametrize("title", ["Year,2024", "Year,2024\nRows,24"])
def test_a_title_that_looks_like_a_row(tmp_path, title):
    content = f"{title}\nname,x\n" + "".join(f"ann,{x}\n" for x in X[:, 0])
    lines = title.count("\n") + 1
    with pytest.raises(InputError, match=f"line {lines + 1}, 'x'.*set skip_rows to {lines}"):
        read_text(tmp_path, content)
    assert np.array_equal(read_text(tmp_path, content, skip_rows=lines).rows, X[:, :1])


def test_a_stray_word_in_row_1_is_no_header(tmp_path):
    with pytest.raises(InputError, match=r"line 2, 'lost'.*missing"):
        read_text(tmp_path, "x\nlost\n1.5\n2.5\n")
    with pytest.raises(InputError, match=r"row 1 \(line 2\): 'lost'"):
        read_text(tmp_path, "x,y\nNA,lost\n1.5,2\n2.5,1\n")


def test_skipping_more_lines_than_there_are(tmp_path):
    with pytest.raises(InputError, match="only 24 lines"):
        read_text(tmp_path, BODY, skip_rows=10**12)


def test_a_numeric_header_and_dropped_rows(tmp_path):
    path = saved(tmp_path, CLEAN.replace("x,y", "2023,2024") + ",3,a\n")
    result = estimate_spectrum(path, header=True, drop_missing=True)
    assert result.table.equals(EXPECTED) and result.info["dropped_rows"] == 1


@pytest.mark.parametrize(
    "names", ["1,2,3", "2019,2020,2021", "400.5,401,401.5", "450,532,633", "7,3,5", ".1,.2,.3"]
)
def test_names_that_are_numbers(tmp_path, names):
    try:
        message = said(read_text(tmp_path, f"{names}\n{BODY}"))
    except InputError as error:
        message = str(error)
    assert "set header" in message
    assert np.array_equal(read_text(tmp_path, f"{names}\n{BODY}", header=True).rows, X)
    assert read_text(tmp_path, f"{names}\n{BODY}", header=False).rows.shape[0] == 25


def test_uneven_numbers_as_names(tmp_path):
    labelled = "".join(f"ann,{line}\n" for line in BODY.splitlines())
    assert "set header" in said(read_text(tmp_path, f"name,0.1,0.25,0.7\n{labelled}"))
    assert not said(read_text(tmp_path, f"bob,0.1,0.25,0.7\n{labelled}"))
    wide = pd.DataFrame(np.hstack([X, X[::-1]]), columns=[0.01, 0.05, 0.1, 0.25, 0.5, 0.9])
    assert "set header" in said(read_text(tmp_path, wide.to_csv(index=False)))
    assert not said(read_text(tmp_path, wide.to_csv(index=False, header=False)))


def test_ordinary_rows_get_no_warning(tmp_path):
    generator = np.random.default_rng(2)
    for width in [1, 2, 3, 8] * 5:
        rows = generator.standard_normal((30, width))
        result = read_text(tmp_path, pd.DataFrame(rows).to_csv(index=False, header=False))
        assert np.array_equal(result.rows, rows) and not result.warnings


@pytest.mark.parametrize("names", [None, list("abc"), [400, 410, 420]])
@pytest.mark.parametrize("index", [None, np.arange(24)[::-1] * 3, [f"s{k}" for k in range(24)]])
def test_a_frame_saved_with_its_index(tmp_path, names, index):
    assert np.array_equal(read_text(tmp_path, pd.DataFrame(X, index, names).to_csv()).rows, X)


def test_a_header_over_two_lines(tmp_path):
    result = read_text(tmp_path, f'"a\n(mm)",b,c\n{BODY}')
    assert np.array_equal(result.rows, X) and result.columns.names[0] == "a\n(mm)"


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
def test_comments_and_quotes_lose_no_row(tmp_path, content):
    result = read_text(tmp_path, content)
    assert np.array_equal(result.rows, X) and result.columns.names == list("abc")


def test_a_row_that_is_commented_out_is_named(tmp_path):
    assert "Line 26" in said(read_text(tmp_path, f"a,b,c\n{BODY}# 1,2,3\n"))


def test_a_label_that_is_taken_for_a_comment_is_named(tmp_path):
    assert "Line 3 looks like a row" in said(read_text(tmp_path, "k\tx\na\t1.5\n#\t2.5\nb\t0.5\n"))


@pytest.mark.parametrize(("opened", "closed"), [(3, 4), (250, 280), (3, None), (270, None)])
def test_stray_quotes_anywhere(tmp_path, opened, closed):
    notes = {opened: '"big', closed: 'small"'}
    rows = (f"{row},{notes.get(k, 'x')}\n" for k, row in enumerate(BODY.split() * 12, start=2))
    with pytest.raises(InputError, match=f"line {opened} opens"):
        read_text(tmp_path, "a,b,c,note\n" + "".join(rows))


def test_quotes_in_the_first_row(tmp_path):
    assert read_text(tmp_path, '1.5,2.5,"two\nlines"\n0.5,1,a\n3,1,b\n').rows.shape[0] == 3
    with pytest.raises(InputError, match="line 1 opens"):
        read_text(tmp_path, '"a,1.5,2.5\nb,0.5,1\nc",3,1\nd,2,2.5\ne,1,0.5\n')


def test_empty_rows_keep_their_number(tmp_path):
    assert read_text(tmp_path, "a,b\n1,2\n,\n3,5\n\n4,1\n").row_numbers.tolist() == [1, 3, 5]


@pytest.mark.parametrize(("mark", "cell"), [("-", "-"), ("lost", "LOST"), (-999, "-999.0")])
def test_further_marks_of_a_missing_value(tmp_path, mark, cell):
    content = f"{cell},0.5,0.25\n{BODY}"
    assert np.array_equal(read_text(tmp_path, content, missing=mark, drop_missing=True).rows, X)


def test_libsvm_with_words_as_classes(tmp_path):
    with pytest.raises(InputError, match="LIBSVM"):
        read_text(tmp_path, "".join(f"cat 1:{a} 3:{c}\n" for a, _, c in X))


def test_words_of_any_kind_and_a_count_that_is_wrong(tmp_path):
    words = ["2008", "'", '""', "a\u00a0b", "#", "nan", *(f"w{k}" for k in range(18))]
    lines = (f"{word} {' '.join(map(str, row))} \n" for word, row in zip(words, X, strict=True))
    (tmp_path / "w.vec").write_text("30 3\n" + "".join(lines), "utf-8")
    result = read(tmp_path / "w.vec")
    assert np.array_equal(result.rows, X) and "says 30 rows" in said(result)


@pytest.mark.parametrize(
    ("labels", "sep", "above"),
    [
        ([f"Day {k % 5}" for k in range(240)], "\t", ""),
        (["a"] * 239 + ["New York"], " ", ""),
        (np.arange(240) * 37 % 1000, " ", "240 3\n"),
    ],
)
def test_no_label_becomes_a_feature(tmp_path, labels, sep, above):
    rows = np.tile(X, (10, 1))
    (tmp_path / "t").write_text(above + pd.DataFrame(rows, labels).to_csv(sep=sep, header=False))
    assert np.array_equal(read(tmp_path / "t").rows, rows)


@pytest.mark.parametrize(
    "cell", [list, np.array, np.ndarray.tolist, lambda row: f"{{{','.join(map(str, row))}}}"]
)
def test_a_vector_in_a_cell_of_text(tmp_path, cell):
    rows, path = np.tile(X, 10), tmp_path / "rows.csv"  # long enough for NumPy to wrap its lines
    name = "a" if cell is np.array else "#b"
    pd.DataFrame({"name": name, "vector": list(map(cell, rows))}).to_csv(path, index=False)
    assert np.array_equal(read(path).rows, rows)
    assert file_extent(path).rows in (24, 25)


def test_a_vector_that_was_cut_short_is_refused(tmp_path):
    pd.DataFrame({"k": 1, "v": list(np.tile(X, 400))}).to_csv(tmp_path / "v.csv", index=False)
    assert "cut short" in said(read(tmp_path / "v.csv"))
    assert read(tmp_path / "v.csv", columns=["k"]).rows.shape == (24, 1)
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path / "v.csv", columns=["v"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_piece_can_start_after_any_other(tmp_path, encoding, ending):
    notes = ["two\nlines", "ß", '5" pipe'] * 8
    content = "A title\n" + FRAME.assign(note=notes).to_csv(index=False).replace("ß\n", "ß\n# ok\n")
    path = saved(tmp_path, content.replace("\n", ending).encode(encoding))
    options = RowOptions(kernel="rbf", encoding=encoding)
    cuts = [Place(), *(after for _, after in pieces(path, options, 5, Place(), None))]
    tables = [table for span in pairwise(cuts) for table, _ in pieces(path, options, 2, *span)]
    whole = as_table(path, options)
    assert np.array_equal(whole.frame[list("abc")], X) and whole.frame.note.tolist() == notes
    assert np.array_equal(np.vstack([table.frame[list("abc")] for table in tables]), X)
    for numbers in ("lines", "row_numbers"):
        joined = np.concatenate([getattr(table, numbers) for table in tables])
        assert np.array_equal(joined, getattr(whole, numbers))


@pytest.mark.parametrize("content", ["# a,b\n1,5\n2,7\n4,3\n", '"1","5"\n"2","7"\n"4","3"\n'])
def test_names_or_quotes_show_two_columns_of_whole_numbers(content, tmp_path):
    assert read_text(tmp_path, content).rows.tolist() == [[1, 5], [2, 7], [4, 3]]
