"""A running job's account of what it reads, for the receipt of each file that it writes."""

import os
import sys
import time
import uuid
from pathlib import Path
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.folders import PLANNED
from kbpipe.base.paths import PACKAGE, from_portable, portable
from kbpipe.base.plugins import is_installed
from kbpipe.pipeline.memo import STATE, Memo, content_digest, digest_of_contents, file_state
from kbpipe.pipeline.receipts import Receipt, Receipts

_NUMERICAL = ("numpy", "scipy", "pandas", "pyarrow")
_AGAIN = "Nothing was written; run the workflow again."
_CHANGED = f"a file of code or data changed after this run began. {_AGAIN}"


class Witness:
    def __init__(self, order: dict[str, Any], inputs: list[str], outputs: list[str]) -> None:
        if order.get("unplanned"):
            raise InputError(_CHANGED)
        self._order, self._outputs = order, set(map(Path, outputs))
        self._receipts = Receipts(order["results"])
        self._modules, self._started = set(map(id, sys.modules.values())), time.time_ns()
        # Of two jobs for one result, the one that started last holds the claim.
        self._claim = self._receipts.claim(self._receipts.name(outputs[0]))
        self._token = uuid.uuid4().hex
        self._claim.parent.mkdir(parents=True, exist_ok=True)
        self._claim.write_text(self._token)

        PLANNED.update({Path(own): [*map(Path, files)] for own, files in order["tables"].items()})
        self._sources, memo = set(map(from_portable, order["sources"])), Memo(STATE / "memo.json")
        if not all(map(Path.is_file, self._sources)):
            raise InputError(_CHANGED)
        self._read = {own: (file_state(own), memo.of(own, content_digest)) for own in self._sources}
        contents = {path: content for path, (_, content) in self._read.items()}
        if digest_of_contents(contents) != order["settings"]["digest"]:
            raise InputError(_CHANGED)
        self._inputs = {self._receipts.name(path): self._checked_input(path) for path in inputs}
        for name in order["obsolete"]:
            self._receipts.remove(name)

    def _checked_input(self, path: str) -> str:
        _, content = self._read[Path(path)] = file_state(path), content_digest(path)
        receipt = self._receipts.read(self._receipts.name(path))
        if receipt is not None and receipt.content != content:
            raise InputError(f"{path} is not what its job wrote. {_AGAIN}")
        for name, seen in receipt.imported.items() if receipt else ():
            if not from_portable(name).is_file() or content_digest(from_portable(name)) != seen:
                raise InputError(_CHANGED)
        return content

    def sign(self, partial: Path, path: Path) -> None:
        """Called when `partial` is about to become `path`."""
        if path not in self._outputs:
            return
        if not self._claim.is_file() or self._claim.read_text() != self._token:
            raise InputError(f"a later run has taken over {path}, so this job leaves it alone.")
        for source, (state, content) in self._read.items():
            if not source.is_file() or self._has_changed(source, state, content):
                raise InputError(f"{source} changed while this job ran. {_AGAIN}")
        versions = {
            name: sys.modules[name].__version__ for name in _NUMERICAL if name in sys.modules
        }
        made = self._order["digest"], content_digest(partial), self._inputs, self._imported()
        self._receipts.write(self._receipts.name(path), Receipt(*made, versions))

    def _has_changed(self, path: Path, state: list[int], content: str) -> bool:
        """A user's file that was rewritten may have been read in another state than its last."""
        now = file_state(path)
        rewritten = path in self._sources and now[:-1] != state[:-1]
        return rewritten or (now != state and content_digest(path) != content)

    def finish(self) -> None:
        self._claim.unlink(missing_ok=True)

    def _imported(self) -> dict[str, str]:
        """The Python files that were loaded, other than installed libraries and known sources."""
        known = set(self._order["sources"])
        found = {}
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
            if id(module) in self._modules or not isinstance(file, str) or not os.path.isfile(file):
                continue
            if name.startswith("kbpipe."):
                file = os.path.realpath(file)
                if not Path(file).is_relative_to(PACKAGE) or file.endswith("__init__.py"):
                    continue
            elif is_installed(file) or name.startswith("kbpipe_plugin_"):
                continue
            else:
                file = os.path.relpath(file)  # so that a copy of the project watches its own files
            if portable(Path(file)) not in known:
                edited = os.stat(file).st_ctime_ns > self._started
                found[portable(Path(file))] = "edited meanwhile" if edited else content_digest(file)
        return found
