"""The tutorials, the quickstart and the README print what their pages show."""

import doctest
import re

import pytest
from project import ROOT

import kbpipe

README = ROOT / "README.md"
QUICKSTART = ROOT / "docs" / "index.md"
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))


def mismatches(text):
    """What doctest reports on a page's `pycon` blocks, which share one namespace."""
    blocks = re.findall(r"```pycon\n(.*?)```", text, re.DOTALL)
    page = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, "page", None, 0)
    assert any(example.want for example in page.examples)
    assert len(page.examples) == text.count("\n>>> "), "an example is outside a pycon block"
    reports = []
    # pandas pads its tables with spaces that editors strip.
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    runner.run(page, out=reports.append)
    return reports


# A reader would see a warning that the page doesn't show.
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("page", [README, QUICKSTART, *TUTORIALS], ids=lambda page: page.name)
def test_the_page_shows_what_its_code_prints(page):
    reports = mismatches(page.read_text())
    assert not reports, "".join(reports)


def test_the_readme_opens_with_a_result_that_has_no_gap():
    opening, _ = README.read_text().split("\n## ", 1)
    (example,) = re.findall(r"```pycon\n(.*?)```", opening, re.DOTALL)
    assert "estimate_spectrum" in example
    assert "nan" not in example.lower()


def test_a_changed_digit_is_caught():
    text = README.read_text()
    last_digit = re.search(r"^1 +\d\.\d{3}(\d)", text, re.MULTILINE)
    changed = str((int(last_digit[1]) + 1) % 10)
    (report,) = mismatches(text[: last_digit.start(1)] + changed + text[last_digit.end(1) :])
    assert "Expected:" in report


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_the_readme_lists_the_tutorial_and_its_links_resolve(page):
    assert f"(docs/tutorials/{page.name}) |" in README.read_text()
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("center", [False, True])
def test_a_printed_contrast_says_whether_it_is_centred(center):
    found = kbpipe.contrast([0, 1, 2, 4, 7], [0, 2, 3, 5, 9], "linear", center=center, top=1)
    assert repr(found).splitlines()[0].endswith(", centred") == center
