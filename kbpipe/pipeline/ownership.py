"""Whose the files in a results folder are. Snakemake deletes what lies where a job will write."""

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from kbpipe.base.errors import InputError
from kbpipe.base.files import keep_copy, write_text
from kbpipe.pipeline.receipts import Receipts

_FOLDERS = ("experiments", "datasets", "sweeps", "figures", "tables", "cache")
_OWN_LOG = re.compile(rb"(^wrote .* with a peak of \d+ MB|^error: .*)\s*\Z|\A\s*\Z", re.MULTILINE)
_ELSEWHERE = "Move it, or choose another `results` or `name`."


class Ownership:
    def __init__(
        self,
        receipts: Receipts,
        content: Callable[[str], str | None],
        inputs: Sequence[Path],
        is_dry_run: Callable[[], bool],
    ) -> None:
        """`content` gives a file's digest. `inputs` are the user's files that any entry reads."""
        self._receipts, self._content, self._is_dry_run = receipts, content, is_dry_run
        self._inputs, self._has_told = set(map(os.path.realpath, inputs)), False

    def may_delete(self, name: str) -> bool:
        path, receipt = self._receipts.path(name), self._receipts.read(name)
        if receipt is None or not path.is_file() or self._is_input(path) or path.is_symlink():
            return False
        return receipt.content == self._content(str(path))

    def clear_the_way(self, outputs: Sequence[str], log: str, stale: bool) -> None:
        """Refuses a file that kbpipe did not make, and keeps a copy of one that has changed."""
        for name in outputs:
            if stale or self._receipts.path(name).is_symlink():
                self._clear(name)
        path = self._receipts.path(log)
        if self._is_input(path):
            raise InputError(f"{path} is an input, and a log would replace it. {_ELSEWHERE}")
        doubtful = stale and path.is_file() and not self._receipts.claim(outputs[0]).exists()
        if doubtful and not _OWN_LOG.search(path.read_bytes()):
            self._set_aside(log)

    def _is_input(self, path: Path) -> bool:
        return bool(self._inputs) and os.path.realpath(path) in self._inputs

    def _clear(self, name: str) -> None:
        path = self._receipts.path(name)
        if not os.path.lexists(path):
            if not (above := next(own for own in path.parents if os.path.lexists(own))).is_dir():
                raise InputError(f"{above} is in the way of a folder of results. {_ELSEWHERE}")
        elif path.is_symlink():
            raise InputError(f"{path} is a link, which a result would replace. {_ELSEWHERE}")
        elif self._is_input(path):
            raise InputError(f"{path} is an input, and a result would replace it. {_ELSEWHERE}")
        elif not self.may_delete(name):
            receipt = self._receipts.read(name)
            known = receipt or name in self._adopted or _is_result(path)
            if not (known and path.is_file()):
                raise InputError(
                    f"{path} was not made by kbpipe's workflow, and a result would replace it. "
                    + _ELSEWHERE
                )
            if not (name.startswith("cache/") and (receipt or _is_result(path))):
                self._set_aside(name)

    @cached_property
    def _adopted(self) -> set[str]:
        """The files of a folder that lacked its receipts. Its Parquet files show it to be kbpipe's.

        They are listed once, since a later run may find those Parquet files made again.
        """
        receipts, listing = self._receipts, self._receipts.folder / "adopted.json"
        names = set(json.loads(listing.read_bytes())) if listing.is_file() else set()
        below = (path for folder in _FOLDERS for path in receipts.path(folder).rglob("*.*"))
        files = {receipts.name(path): path for path in (*below, receipts.path("report.html"))}
        bare = {n for n, path in files.items() if path.is_file() and not receipts.read(n)}
        if any(_is_result(files[name]) for name in bare - names):
            names |= bare
            if not self._is_dry_run():
                write_text(listing, json.dumps(sorted(names)))
        return names

    def _set_aside(self, name: str) -> None:
        folder = self._receipts.path("set_aside")
        if not self._is_dry_run():
            keep_copy(self._receipts.path(name), folder / name)
        if not self._has_told:
            self._has_told = True
            print(
                f"Note: no receipt vouches for {self._receipts.path(name)} as it is now. Each such "
                f"file is copied to {folder} before it is replaced.",
                file=sys.stderr,
            )


def _is_result(path: Path) -> bool:
    """A Parquet file of the workflow carries its job's digest, which the command line's lack."""
    if path.suffix != ".parquet":
        return False
    import pyarrow.parquet as pq  # most runs never get here

    try:
        return "digest" in json.loads(pq.read_metadata(path).metadata[b"kbpipe"])["parameters"]
    except (OSError, ValueError, KeyError, TypeError):
        return False
