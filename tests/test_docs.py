import doctest
import re
import sys

import pytest
from project import ROOT

import kbpipe

PAGES = [ROOT / "README.md", ROOT / "config" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_docstring_examples_run():
    homes = {getattr(getattr(kbpipe, name), "__module__", "kbpipe") for name in kbpipe.__all__}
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
