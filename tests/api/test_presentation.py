"""What people read: the page, the terminal, the printed spectrum and its figure."""

import inspect
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from truth import assert_relative

import kbpipe
from kbpipe import InputError, contrast, estimate_spectrum
from kbpipe.cli.main import main


@pytest.fixture(scope="module")
def frame():
    """Three columns whose variances are 9, 1 and 1, so that only the first cut is safe."""
    rows = np.random.default_rng(0).standard_normal((400, 3)) * [3, 1, 1]
    return pd.DataFrame(rows, columns=list("abc"))


def test_the_page_gives_answers_then_figures_then_assumptions(frame, tmp_path, capsys):
    path, page = tmp_path / "<b>rows.csv", tmp_path / "page.html"
    wide = np.arange(400) % 2
    both = frame.assign(a=frame.a * (1 + wide), side=np.array(["<i>x", "<script>"])[wide])
    both.to_csv(path, index=False)
    files = {kind: tmp_path / f"{kind}.csv" for kind in ("summary", "stability", "contrast")}
    flags = [text for kind, own in files.items() for text in (f"--{kind}", str(own))]
    keys = ["--kernel", "linear", "--center", "--top", "2", "--by", "side"]
    assert main(["spectrum", str(path), *keys, "--report", str(page), *flags]) == 0
    assert re.match(r"safe cuts, for reading.* +after component 1\n", capsys.readouterr().out)

    tags, parser, text = [], HTMLParser(), page.read_text("utf-8")
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(text)
    assert not {"script", "b", "i"} & {tag for tag, _ in tags}
    assert [own["src"][:5] for tag, own in tags if tag == "img"] == ["data:"] * 4
    marks = ["It is safe to keep 1:", "clearly larger at i = 1", "<img", "independent draws"]
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)

    trace = pd.read_csv(files["summary"]).set_index("quantity").value["trace"]
    assert_relative(trace, both[list("abc")].var(ddof=0).sum(), 1e-9)
    assert pd.read_csv(files["stability"]).stable.tolist() == [True, False]
    ratio = pd.read_csv(files["contrast"]).iloc[0]
    assert ratio.lower < 4 < ratio.upper


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--report", "page.txt"], ".html"), (["--contrast", "ratios.csv"], "needs --by")],
)
def test_a_wrong_output_is_refused_before_the_file_is_read(flags, message, capsys):
    assert main(["spectrum", "absent.csv", *flags]) != 0
    assert message in capsys.readouterr().err


def test_print_and_a_notebook_show_both_intervals(frame):
    spectrum = kbpipe.estimate_spectrum(frame, gamma=0.1, top=3)
    first = spectrum.table.iloc[0]
    for text in (str(spectrum), spectrum._repr_html_()):
        assert f"{first.approx_lower:.4g} to {first.approx_upper:.4g}" in text
        assert f"{first.lower:.4g} to {first.upper:.4g}" in text
    assert "<table" in spectrum._repr_html_()


def test_an_interval_is_drawn_over_its_dot_and_wider(frame):
    lines = kbpipe.estimate_spectrum(frame, gamma=0.1, top=3).plot().axes[0].lines
    caps = [line for line in lines if line.get_marker() == "_"]
    dots = [line for line in lines if line not in caps]
    assert min(cap.zorder for cap in caps) > max(dot.zorder for dot in dots)
    assert min(cap.get_markersize() for cap in caps) > max(dot.get_markersize() for dot in dots)


def test_a_target_array_is_the_same_as_a_column(frame):
    gappy = frame.assign(y=np.sin(frame.a), b=frame.b.mask(frame.index == 5))
    keys = {"top": 3, "drop_missing": True}
    by_name = kbpipe.estimate_spectrum(gappy, target="y", **keys)
    by_array = kbpipe.estimate_spectrum(gappy[list("abc")], target=gappy.y.to_numpy(), **keys)
    pd.testing.assert_frame_equal(by_array.ridge_path, by_name.ridge_path, check_exact=True)
    with pytest.raises(kbpipe.InputError, match="target"):
        kbpipe.estimate_spectrum(frame, target=np.ones(399))


def test_a_contrast_words_its_verdict_and_gives_advice_that_it_takes(frame):
    differing, same = (
        contrast(frame[:200], scale * frame[200:], gamma="median", top=2) for scale in (3, 1)
    )
    assert "They differ" in repr(differing) and "no clear difference" in repr(same)
    assert "tune_on" not in repr(same.first) and "other rows" in repr(same.first)
    assert "tune_on" in repr(estimate_spectrum(frame, gamma="median", top=2))


def test_the_model_size_is_that_of_the_recommended_ridge(frame, tmp_path, capsys):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    page, keys = tmp_path / "page.html", ["--target", "c", "--standardize"]
    assert main(["spectrum", str(tmp_path / "rows.csv"), *keys, "--report", str(page)]) == 0
    path = estimate_spectrum(frame, target="c", standardize=True).ridge_path
    best = path.loc[path.leave_one_out.idxmin()]
    [sentence] = re.findall(r"Model size.*", page.read_text("utf-8"))
    assert f"{best.ridge:.3g}, the fit has {best.effective_dimension:.3g} degrees" in sentence
    assert re.search(r"of the trace +\d+ in these rows", capsys.readouterr().out)


def test_what_needs_a_known_spectrum_says_so(frame):
    kernel, functions = estimate_spectrum(frame, top=1).kernel, 0
    for function in filter(inspect.isfunction, (getattr(kbpipe, n) for n in kbpipe.__all__)):
        parameters = inspect.signature(function).parameters
        if next(iter(parameters), None) == "kernel":
            functions += 1
            with pytest.raises(InputError, match="true spectrum is known"):
                function(kernel, **dict.fromkeys(list(parameters)[1:]))
    assert functions >= 12
