"""What was learnt by reading a file, kept until the file changes. It makes an idle run quick."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from kbpipe.base.files import write_text
from kbpipe.base.paths import portable

#: What kbpipe keeps for one working directory. Deleting it loses only time.
STATE = Path(".snakemake", "kbpipe")
#: A file changed this recently could change again within its clock's resolution.
_SETTLED_SECONDS = 2
#: Raise this when a function's values change their form, so that older ones are not read.
_LAYOUT = 2


def content_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def digest_of_contents(digests: Mapping[Path, str]) -> str:
    """Of several files under their names. kbpipe's own may be installed anywhere."""
    named = sorted((portable(path), digest) for path, digest in digests.items())
    return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:16]


def file_state(path: str | Path) -> list[int]:
    """Any write changes this: a program can restore a file's mtime, but not its ctime."""
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class Memo:
    def __init__(self, path: Path | None = None) -> None:
        self._path, self._grown = path, False
        self._known: dict[str, Any] = {}
        if path is not None:
            with suppress(OSError, ValueError):
                self._known = json.loads(path.read_bytes())

    def of(self, path: str | Path, read: Callable[[str | Path], Any]) -> Any:
        """What `read` gives for the file. It must survive JSON."""
        key, state = f"{_LAYOUT} {read.__name__} {path}", file_state(path)
        known_state, value = self._known.get(key, (None, None))
        if known_state != state:
            value = read(path)
            if time.time() - state[-1] / 1e9 > _SETTLED_SECONDS:
                self._known[key], self._grown = (state, value), True
        return value

    def save(self) -> None:
        if self._path is not None and self._grown:
            with suppress(OSError):  # it only saves time
                write_text(self._path, json.dumps(self._known))
                self._grown = False
