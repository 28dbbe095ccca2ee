"""What each result was made from: digests of files and of code, and the receipts that hold them.

Snakemake doesn't notice a change in a module that a script imports, and it does notice a file
that was only touched. A digest of the content does the opposite.
"""

import ast
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kbpipe.base.files import content_digest, sha256, write_text
from kbpipe.base.paths import PACKAGE, portable

#: What kbpipe keeps for one working directory. Deleting it loses only time.
STATE = Path(".snakemake", "kbpipe")
FILE_CACHE = STATE / "file_cache.json"
#: A file changed this recently could change again within its clock's resolution.
_SETTLED_SECONDS = 2
#: Raise this when a cached function's values change their form, so that older ones are not read.
_CACHE_VERSION = 1


def digest_of_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def digest_of_contents(digests: Mapping[Path, str]) -> str:
    """Of several files under their names. kbpipe's own may be installed anywhere."""
    return digest_of_value(sorted((portable(path), digest) for path, digest in digests.items()))


def file_state(path: str | Path) -> list[int]:
    """Any write changes this: a program can restore a file's mtime, but not its ctime."""
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class FileCache:
    """What was learnt by reading a file, kept until it changes. It makes an idle run quick."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._has_grown = path, False
        self._entries: dict[str, Any] = {}
        if path is not None:
            with suppress(OSError, ValueError):
                self._entries = json.loads(path.read_bytes())

    def get(self, path: str | Path, read: Callable[[str | Path], Any]) -> Any:
        """What `read` gives for the file. It must survive JSON."""
        key, state = f"{_CACHE_VERSION} {read.__name__} {path}", file_state(path)
        cached_state, value = self._entries.get(key, (None, None))
        if cached_state != state:
            value = read(path)
            if time.time() - state[-1] / 1e9 > _SETTLED_SECONDS:
                self._entries[key], self._has_grown = (state, value), True
        return value

    def sha256(self, path: str | Path) -> str:
        return str(self.get(path, sha256))

    def content_digest(self, path: str | Path) -> str:
        return content_digest(path, self.sha256)

    def save(self) -> None:
        if self._path is not None and self._has_grown:
            with suppress(OSError):  # it only saves time
                write_text(self._path, json.dumps(self._entries))
                self._has_grown = False


@cache
def module_file(module: str) -> Path:
    """Where a module or a package of kbpipe's would be."""
    path = PACKAGE.joinpath(*module.split(".")[1:])
    # A package that an upgrade made one file leaves its folder behind, with only bytecode in it.
    return package if (package := path / "__init__.py").is_file() else path.with_suffix(".py")


def module_level_imports(path: str | Path) -> list[str]:
    """The dotted names within kbpipe that loading a file imports. Some are no modules."""
    try:
        tree = ast.parse(Path(path).read_bytes())
    except (SyntaxError, ValueError):
        return []  # the job that loads the file reports this
    return sorted({name for name in _imported_names(tree) if name.startswith("kbpipe.")})


def _imported_names(tree: ast.Module) -> Iterator[str]:
    """An import in a function or under a condition counts only if a job runs it."""
    for node in tree.body:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            while name:  # its packages are loaded too
                yield name
                name = name.rpartition(".")[0]


class SourceDigests:
    """Of the files that a job is known to read before it runs. Its receipt has what else it loaded.

    Each file is looked at once, so make another of these for another run.
    """

    def __init__(self, file_cache: FileCache) -> None:
        self._file_cache = file_cache
        self._imports = cache(self._read_imports)
        self.sha256 = cache(file_cache.sha256)
        self.of_files = cache(self._digest)

    def _read_imports(self, path: Path) -> list[Path]:
        names = self._file_cache.get(path, module_level_imports)
        return [file for file in map(module_file, names) if file.is_file()]

    def source_files(self, *roots: Path) -> set[Path]:
        """The files, and all that loading them imports from kbpipe."""
        reached, waiting = set(), list(roots)
        while waiting:
            if (path := waiting.pop()) not in reached:
                reached.add(path)
                waiting += self._imports(path) if path.suffix == ".py" else ()
        return reached

    def _digest(self, *roots: Path) -> str:
        return digest_of_contents(
            {path: content_digest(path, self.sha256) for path in self.source_files(*roots)}
        )


@dataclass(frozen=True)
class Receipt:
    #: A digest of the job's settings, its source files and the names of its inputs and outputs.
    job: str
    #: A digest of the result's own bytes.
    content: str
    #: The same for each input, by its path within the results.
    inputs: dict[str, str]
    #: And for each further Python file that the job loaded, of kbpipe's or of the user's.
    imported: dict[str, str]
    #: The versions of the numerical libraries.
    versions: dict[str, str]


class Receipts:
    """Those of one results folder, in records/. Results are named by their paths within it."""

    def __init__(self, results: str) -> None:
        self.results, self.folder = results, Path(results, "records")

    def path(self, name: str) -> Path:
        return Path(self.results, name)

    def claim(self, name: str) -> Path:
        """It exists from the start of this result's job until that job has succeeded."""
        return self.folder / f"{name}.claim"

    def name(self, path: str | Path) -> str:
        text, prefix = str(path), f"{self.results}/"
        return (
            text[len(prefix) :] if text.startswith(prefix) else os.path.relpath(text, self.results)
        )

    def read(self, name: str) -> Receipt | None:
        """None where there is none that this version understands."""
        try:
            with open(f"{self.folder}/{name}.json", "rb") as file:
                stored = dict(json.load(file))
            if "order" in stored:  # the name of `job` in stored results of earlier releases
                stored["job"] = stored.pop("order")
            return Receipt(**stored)
        except (OSError, ValueError, TypeError):
            return None

    def versions_behind(self, names: Iterable[str]) -> dict[str, set[str]]:
        """Of the libraries that made these results or their inputs. An upgrade reruns nothing."""
        versions: dict[str, set[str]] = {}
        seen, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in seen and (receipt := self.read(name)):
                seen.add(name)
                waiting += receipt.inputs
                for library, version in receipt.versions.items():
                    versions.setdefault(library, set()).add(version)
        return versions

    def write(self, name: str, receipt: Receipt) -> None:
        write_text(self.folder / f"{name}.json", json.dumps(asdict(receipt)))

    def remove(self, name: str) -> None:
        """The result and its receipt, if the one is still what the other describes."""
        path, receipt = self.path(name), self.read(name)
        if receipt and path.is_file() and content_digest(path) == receipt.content:
            path.unlink()
            (self.folder / f"{name}.json").unlink()
