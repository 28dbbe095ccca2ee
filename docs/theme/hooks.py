"""MkDocs hooks. Pages link as they lie in the repository, and these make that work in the site."""

import posixpath
import re
import subprocess
import sys
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import kbpipe

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
#: Pages that live beside what they describe, with their names in the site.
OUTSIDE_PAGES = {
    ROOT / "config" / "README.md": "config.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    ROOT / "kbpipe" / "data" / "README.md": "penguins.md",
}
_LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")
_PUBLIC_NAME = re.compile(r"(?<=^::: )kbpipe\.(\w+)$", re.MULTILINE)
_HELP = re.compile(r"^<!-- kbpipe (\w+) --help -->$", re.MULTILINE)


def _site_path(file: Path) -> str:
    if file.is_relative_to(DOCS):
        return file.relative_to(DOCS).as_posix()
    # As .txt, a browser shows a source file and doesn't download it.
    return OUTSIDE_PAGES.get(file, f"source/{file.relative_to(ROOT).as_posix()}.txt")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the outside pages, and each file outside docs/ that a page links to."""
    linked = {
        (page.parent / target).resolve()
        for page in [*DOCS.rglob("*.md"), *OUTSIDE_PAGES]
        for target in _LINK.findall(page.read_text("utf-8"))
    }
    for file in sorted({*linked, *OUTSIDE_PAGES}):
        if file.is_file() and not file.is_relative_to(DOCS):
            files.append(File.generated(config, _site_path(file), abs_src_path=str(file)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    folder = Path(str(page.file.abs_src_path)).parent

    def in_site(link: re.Match[str]) -> str:
        target = _site_path((folder / link[0]).resolve())
        return posixpath.relpath(target, posixpath.dirname(page.file.src_uri) or ".")

    return _HELP.sub(_help, _PUBLIC_NAME.sub(_home, _LINK.sub(in_site, markdown)))


def _home(name: re.Match[str]) -> str:
    """Public names load on first use, so mkdocstrings can't find them by reading `__init__`."""
    return f"{getattr(kbpipe, name[1]).__module__}.{name[1]}"


def _help(command: re.Match[str]) -> str:
    program = "from kbpipe.cli.main import main; main()"
    arguments = [sys.executable, "-X", "utf8", "-c", program, command[1], "--help"]
    return f"```text\n{subprocess.check_output(arguments, encoding='utf-8')}```"
