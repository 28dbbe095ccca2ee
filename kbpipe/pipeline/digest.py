"""Digests of the code and the files that a job depends on.

Snakemake doesn't notice a change in a module that a script imports, and it does notice a file
that was only touched. A digest of the content does the opposite.
"""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from kbpipe.base.paths import PACKAGE
from kbpipe.config.bounds import BOUND_MODULES
from kbpipe.config.data_kernels import DATA_KERNELS, kernel_module
from kbpipe.config.methods import DATA_SOLVERS, INTERVALS, interval_module, solver_module
from kbpipe.pipeline.memo import Memo, content_digest, digest_of_contents


@cache
def module_file(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


#: The modules that read a registry, and what they load by name.
_LOADED_BY_NAME = {
    module_file("kbpipe.known.bounds.registry"): list(BOUND_MODULES),
    module_file("kbpipe.empirical.kernels.build"): list(map(kernel_module, DATA_KERNELS)),
    module_file("kbpipe.empirical.solvers.auto"): list(map(solver_module, DATA_SOLVERS)),
    module_file("kbpipe.empirical.intervals.guaranteed"): list(map(interval_module, INTERVALS)),
}


def imported_names(path: str | Path) -> list[str]:
    """Every dotted name that a file imports, anywhere in it. Some are no modules."""
    try:
        tree = ast.parse(Path(path).read_bytes())
    except (SyntaxError, ValueError):
        return []  # the job that loads the file reports this
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


def digest_of_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


class Digests:
    """Each file is looked at once, so make another of these for another run."""

    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._imports = cache(self._read_imports)
        self._content = cache(lambda path: memo.of(path, content_digest))
        self.of_files = cache(self._digest)

    def _read_imports(self, path: Path) -> list[Path]:
        """kbpipe's packages hold no code, so only its modules count."""
        names = [*self._memo.of(path, imported_names), *_LOADED_BY_NAME.get(path, ())]
        files = (module_file(name) for name in names if name.startswith("kbpipe."))
        return [file for file in files if file.is_file()]

    def source_files(self, *roots: Path) -> set[Path]:
        """The files, and all that they import from kbpipe."""
        found, waiting = set(), list(roots)
        while waiting:
            if (path := waiting.pop()) not in found:
                found.add(path)
                waiting += self._imports(path) if path.suffix == ".py" else ()
        return found

    def _digest(self, *roots: Path) -> str:
        return digest_of_contents({path: self._content(path) for path in self.source_files(*roots)})
