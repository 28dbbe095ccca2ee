"""Digests of the code and the files that a job depends on.

Snakemake doesn't notice a change in a module that a script imports, and it does notice a file
that was only touched. A digest among a rule's params does the opposite.
"""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]
_IMPORT = re.compile(
    r"^\s*from (kbpipe[\w.]*) import (\([^)]*\)|.*)|^\s*import (kbpipe[\w.]*)", re.M
)


def module_file(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _imports(path: Path) -> tuple[Path, ...]:
    """The kbpipe modules that a file imports, anywhere in it. Packages hold no code."""
    modules = []
    for package, names, plain in _IMPORT.findall(path.read_text("utf-8", "replace")):
        modules += [plain or package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return tuple(file for file in map(module_file, modules) if file.is_file())


def source_files(*roots: Path) -> set[Path]:
    """The files, and all that they import from kbpipe."""
    found, waiting = set(), list(roots)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imports(path) if path.suffix == ".py" else ()
    return found


@cache
def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def digest_of_files(*roots: Path) -> str:
    """Depends on the content alone, so moving or reinstalling the code changes nothing."""
    return digest_of_value(sorted(map(_file_digest, source_files(*roots))))


def digest_of_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def forget() -> None:
    """Read the files afresh, for a process that plans more than one run."""
    for cached in (_imports, _file_digest, digest_of_files):
        cached.cache_clear()
