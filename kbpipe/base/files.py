"""Writing files so that a result's name never holds half a result."""

import csv
import filecmp
import glob
import hashlib
import itertools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

#: Called with the finished temporary file and its final path. One that raises stops the write.
BEFORE_REPLACING: list[Callable[[Path, Path], None]] = []


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has finished."""
    path = Path(os.path.realpath(path) if os.path.islink(path) else path)  # a link stays one
    path.parent.mkdir(parents=True, exist_ok=True)
    for orphan in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):  # of a killed job
        orphan.unlink(missing_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        for check in BEFORE_REPLACING:
            check(partial, path)
        partial.replace(path)
    except OSError as error:
        raise OSError(f"could not write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def sha256(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_digest(path: str | Path, whole: Callable[[str | Path], str] = sha256) -> str:
    """The part of the digest that a receipt holds. `whole` may have it in a cache."""
    return whole(path)[:32]


def keep_copy(path: Path, copy: Path) -> Path:
    """Under that name, or with a number if another file has it. The same bytes are kept once."""
    for number in itertools.count(1):
        free = copy if number == 1 else copy.with_suffix(f".{number}{copy.suffix}")
        if not free.exists():
            with atomic(free) as partial:
                shutil.copy2(path, partial)
        if filecmp.cmp(path, free, shallow=False):
            break
    return free


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if formula else value

    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(cell, row) for row in (header, *rows))
