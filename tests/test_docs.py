import doctest
import inspect
import re
import sys
from xml.etree import ElementTree

import pytest
import yaml
from project import ROOT

import kbpipe

PAGES = [ROOT / "README.md", ROOT / "config" / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PUBLIC = [name for name in kbpipe.__all__ if callable(getattr(kbpipe, name))]
FUNCTIONS = [name for name in PUBLIC if inspect.isfunction(getattr(kbpipe, name))]


def section(docstring, title):
    """The text under a NumPy-style heading, or nothing where that is missing."""
    _, *pieces = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    return dict(zip(pieces[::2], pieces[1::2], strict=True)).get(title, "")


@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_name_has_an_example_that_shows_its_output(name):
    examples = section(inspect.getdoc(getattr(kbpipe, name)), "Examples")
    shown = {example.want.strip() for example in doctest.DocTestParser().get_examples(examples)}
    assert shown - {"", "True", "False"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_public_function_describes_its_parameters_and_result(name):
    function = getattr(kbpipe, name)
    docstring = inspect.getdoc(function)
    entries = re.findall(r"^\S[^:\n]*", section(docstring, "Parameters"), flags=re.MULTILINE)
    described = set(re.findall(r"\w+", " ".join(entries)))
    assert set(inspect.signature(function).parameters) <= described
    assert section(docstring, "Returns").strip()


def test_docstring_examples_run(monkeypatch):
    # The example of `read_result` opens a file of this experiment.
    monkeypatch.chdir(ROOT / "tests" / "format1" / "experiments" / "small")
    homes = {getattr(getattr(kbpipe, name), "__module__", "kbpipe") for name in kbpipe.__all__}
    homes |= {base.__module__ for base in kbpipe.Spectrum.__mro__[:-1]}
    outcomes = [doctest.testmod(sys.modules[home]) for home in homes]
    assert sum(outcome.failed for outcome in outcomes) == 0
    assert sum(outcome.attempted for outcome in outcomes) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve_and_python_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, namespace)


def test_the_api_page_has_each_public_name():
    listed = re.findall(
        r"^::: kbpipe\.(\S+)$", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE
    )
    assert sorted(listed) == sorted([*PUBLIC, "sklearn.KernelPCA"])


def test_the_site_and_the_readme_list_each_page():
    nav = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
    in_site = set(re.findall(r"[\w/-]+\.md", str(nav)))
    in_readme = set(re.findall(r"\(docs/([\w/-]+\.md)", (ROOT / "README.md").read_text()))
    pages = {page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md")}
    assert pages - in_site == set()
    assert pages - in_readme == set()


def test_the_diagram_is_shown_and_names_real_rules():
    assert "](workflow.svg)" in (ROOT / "docs" / "architecture.md").read_text()
    drawn = ElementTree.parse(ROOT / "docs" / "workflow.svg").iterfind(".//*[@class='rule']")
    named = {label.text for label in drawn}
    source = "".join(file.read_text() for file in ROOT.glob("workflow/rules/*.smk"))
    rules = re.findall(r"^(?:use rule \w+ as|rule|checkpoint) (\w+)", source, re.MULTILINE)
    assert named
    assert named - set(rules) == set()
