"""Which files make up a table that is stored as a folder. Planning and reading both ask here."""

import re
from collections.abc import Iterator
from pathlib import Path

from kbpipe.base.errors import InputError

PARQUET_ENDINGS = (".parquet", ".pq")
#: A job reads the files that its run was planned with, whatever has joined their folder since.
PLANNED: dict[Path, list[Path]] = {}
#: Formats whose folders keep deleted rows, each with its mark and a way to read the live ones.
_VERSIONED = {
    "_delta_log": ("a Delta table", "deltalake's DeltaTable(path).to_pandas()"),
    "metadata/*.metadata.json*": ("an Iceberg table", "pyiceberg's table.scan().to_pandas()"),
    ".hoodie": ("a Hudi table", "Spark's read.format('hudi')"),
    "_spark_metadata": ("the output of a Spark stream", "Spark's read.parquet"),
}


def table_files(path: Path) -> list[Path]:
    """The file itself, or the Parquet files of a folder."""
    if path in PLANNED:
        return PLANNED[path]
    return parts_among(folder_files(path)) if path.is_dir() else [path]


def folder_files(folder: Path) -> list[Path]:
    """In order, with part-2 before part-10. Links are followed."""

    def order(path: Path) -> list[str]:
        name = str(path.relative_to(folder))
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name]

    above = folder.resolve()
    while "=" in above.name or above.name == "data":  # it may be a part of a larger table
        _refuse_versioned(above := above.parent)
    return sorted(_files_below(folder, {folder.resolve(): folder}), key=order)


def parts_among(files: list[Path]) -> list[Path]:
    """Beside parts with the usual ending or none, a.parquet.bak and a~ are no parts."""
    parts = list(filter(is_parquet, files))
    usual = [part for part in parts if part.suffix.lower() in ("", *PARQUET_ENDINGS)]
    return [part for part in usual if not part.name.endswith("~")] or parts


def is_parquet(file: Path) -> bool:
    """Hive gives its files no ending. One that has the ending counts even if it is damaged."""
    if file.suffix.lower() in PARQUET_ENDINGS:
        return True
    with file.open("rb") as opened:
        return re.match(rb"PAR1[^\t\r\n -~]", opened.read(5)) is not None  # and not a name


def is_hidden(name: str) -> bool:
    """Writers keep their own files under . and _, but a column's name may also start so."""
    return name[0] in "._" and "=" not in name


def _files_below(folder: Path, seen: dict[Path, Path]) -> Iterator[Path]:
    _refuse_versioned(folder)
    for path in (entry for entry in folder.iterdir() if not is_hidden(entry.name)):
        if not path.exists():
            raise InputError(f"{path} is a link to nothing; mend it or remove it")
        if (earlier := seen.setdefault(path.resolve(), path)) != path:
            raise InputError(f"{path} and {earlier} are the same through a link; remove the link")
        yield from _files_below(path, seen) if path.is_dir() else [path]


def _refuse_versioned(folder: Path) -> None:
    for mark, (kind, reader) in _VERSIONED.items():
        if any(folder.glob(mark)):
            raise InputError(
                f"{folder} is {kind}, whose files may hold rows that are no longer in it; load it "
                f"with {reader}, and save that as plain Parquet"
            )
