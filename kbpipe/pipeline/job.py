"""A job's own process: how its script is called, and how it writes the receipts of its results.

The rule's named inputs and outputs come as JSON on stdin. The input `settings` is a file that
holds all else that the job is told.
"""

import json
import os
import resource
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.files import BEFORE_REPLACING, content_digest
from kbpipe.base.folders import PLANNED
from kbpipe.base.paths import PACKAGE, from_portable, portable
from kbpipe.base.plugins import is_installed
from kbpipe.pipeline.provenance import (
    FILE_CACHE,
    FileCache,
    Receipt,
    Receipts,
    digest_of_contents,
    file_state,
)

if TYPE_CHECKING:  # most jobs need no Pydantic
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")

#: This environment variable names a job's run: its start in nanoseconds, "-" and a random part.
RUN_VARIABLE = "KBPIPE_RUN"
#: This one is set if the run will end with its jobs' warnings.
WARNS_AT_END = "KBPIPE_WARNS_AT_END"
_NUMERICAL = ("numpy", "scipy", "pandas", "pyarrow")
_AGAIN = "Nothing was written; run the workflow again."
_CHANGED = f"a file of code or data changed after this run began. {_AGAIN}"


class Job(NamedTuple):
    #: A path, or a list of paths, for each name in the rule.
    input: dict[str, Any]
    output: dict[str, Any]
    settings: dict[str, Any]

    @property
    def inputs(self) -> list[str]:
        return _paths(self.input)

    @property
    def outputs(self) -> list[str]:
        return _paths(self.output)

    def options(self, model: type[Model]) -> Model:
        """The settings that are keys of a part of the config."""
        keys = {key: value for key, value in self.settings.items() if key in model.model_fields}
        return model.model_validate(keys)

    def provenance(self, **more: Any) -> dict[str, Any]:
        """The metadata for this job's outputs."""
        return {"parameters": self.settings, "seed": self.settings.get("seed"), **more}


def run_start() -> int:
    """In nanoseconds; 0 outside a run."""
    return int(os.environ.get(RUN_VARIABLE, "").partition("-")[0] or 0)


def _paths(named: dict[str, Any]) -> list[str]:
    lists = ([value] if isinstance(value, str) else value for value in named.values())
    return [path for paths in lists for path in paths]


def run(stage: Callable[[Job], None]) -> None:
    """stderr is the rule's log. Warnings also go to stdout, unless the run will end with them."""
    inputs, outputs = json.loads(sys.stdin.buffer.read())
    planned = json.loads(Path(inputs.pop("settings")).read_bytes())
    job = Job(inputs, outputs, planned["settings"])
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        try:
            writer = ReceiptWriter(planned, job.inputs, job.outputs)
            BEFORE_REPLACING.append(writer.write_receipt)
            stage(job)
            writer.release_claim()
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
    for warning in caught:
        is_kbpipes = issubclass(warning.category, KbpipeWarning)
        kind = "warning" if is_kbpipes else warning.category.__name__
        message = " ".join(str(warning.message).splitlines())
        text = f"{kind}: {job.settings.get('name', job.outputs[0])}: {message}"
        print(text, file=sys.stderr)
        if is_kbpipes and WARNS_AT_END not in os.environ:
            print(text)
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    cost = f"in {seconds:.2f} s, with a peak of {megabytes:.0f} MB"
    print(f"wrote {', '.join(job.outputs)} {cost}", file=sys.stderr)
    sys.stdout.flush()
    os._exit(0)  # the files are closed, and unloading the libraries takes longer than a small job


class ReceiptWriter:
    """Notes what a job reads, and lets it write a result only if none of that has changed.

    `planned` is the job's settings file, as `staleness.SettingsFiles` wrote it.
    """

    def __init__(self, planned: dict[str, Any], inputs: list[str], outputs: list[str]) -> None:
        if planned.get("unplanned"):
            raise InputError(_CHANGED)
        self._digest, self._outputs = planned["digest"], set(map(Path, outputs))
        self._receipts = Receipts(planned["results"])
        self._modules_at_start, self._started = set(map(id, sys.modules.values())), time.time_ns()
        self._run_started = run_start() or self._started
        # Of two jobs for one result, the one that started last holds the claim.
        self._claim = self._receipts.claim(self._receipts.name(outputs[0]))
        self._token = uuid.uuid4().hex
        self._claim.parent.mkdir(parents=True, exist_ok=True)
        self._claim.write_text(self._token)

        PLANNED.update({Path(path): [*map(Path, files)] for path, files in planned["data"].items()})
        self._sources = set(map(from_portable, planned["sources"]))
        #: The state and the digest of each file that the job reads.
        self._read: dict[Path, tuple[list[int], str]] = {}
        self._check_sources(planned["settings"]["digest"])
        self._inputs = {self._receipts.name(path): self._checked_input(path) for path in inputs}
        for name in planned["obsolete"]:
            self._receipts.remove(name)

    def _check_sources(self, planned_digest: str) -> None:
        if not all(map(Path.is_file, self._sources)):
            raise InputError(_CHANGED)
        file_cache = FileCache(FILE_CACHE)
        for path in self._sources:
            self._read[path] = file_state(path), file_cache.content_digest(path)
        contents = {path: content for path, (_, content) in self._read.items()}
        if digest_of_contents(contents) != planned_digest:
            raise InputError(_CHANGED)

    def _checked_input(self, path: str) -> str:
        # A copy from another time zone can be dated ahead. Snakemake would then fail this job,
        # for an output that is older than its input.
        if os.stat(path).st_mtime_ns > self._started:
            with suppress(PermissionError):
                Path(path).touch()
        _, content = self._read[Path(path)] = file_state(path), content_digest(path)
        receipt = self._receipts.read(self._receipts.name(path))
        if receipt is not None and receipt.content != content:
            raise InputError(f"{path} is not what its job wrote. {_AGAIN}")
        for name, digest in receipt.imported.items() if receipt else ():
            if not from_portable(name).is_file() or content_digest(from_portable(name)) != digest:
                raise InputError(_CHANGED)
        return content

    def write_receipt(self, partial: Path, path: Path) -> None:
        """Called when `partial` is about to become `path`."""
        if path not in self._outputs:
            return
        if not self._claim.is_file() or self._claim.read_text() != self._token:
            raise InputError(f"a later run has taken over {path}, so this job leaves it alone.")
        for source, (state, content) in self._read.items():
            if not source.is_file() or self._has_changed(source, state, content):
                raise InputError(f"{source} changed while this job ran. {_AGAIN}")
        imported = {portable(file): digest for file, digest in self._further_modules()}
        versions = {
            name: sys.modules[name].__version__ for name in _NUMERICAL if name in sys.modules
        }
        receipt = Receipt(self._digest, content_digest(partial), self._inputs, imported, versions)
        self._receipts.write(self._receipts.name(path), receipt)

    def _has_changed(self, path: Path, state: list[int], content: str) -> bool:
        """A user's file that was rewritten may have been read in another state than its last."""
        now = file_state(path)
        rewritten = path in self._sources and now[:-1] != state[:-1]
        return rewritten or (now != state and content_digest(path) != content)

    def _further_modules(self) -> Iterator[tuple[Path, str]]:
        """The Python files beyond the planned sources, with their digests.

        They are kbpipe's modules that were loaded by name or in a function, and what a user's
        plug-in imports, other than installed libraries.
        """
        for name, module in list(sys.modules.items()):
            location = vars(module).get("__file__") if hasattr(module, "__dict__") else None
            if not isinstance(location, str):
                continue
            if name.startswith("kbpipe."):
                file = Path(os.path.realpath(location))
                if file.is_relative_to(PACKAGE) and file not in self._sources:
                    digest = content_digest(file)
                    if file.stat().st_ctime_ns > self._run_started:
                        raise InputError(_CHANGED)
                    yield file, digest
            elif id(module) not in self._modules_at_start and _is_users_helper(name, location):
                # A relative path, so that a copy of the project watches its own files.
                file = Path(os.path.relpath(location))
                if file not in self._sources:
                    edited = file.stat().st_ctime_ns > self._started
                    yield file, "edited meanwhile" if edited else content_digest(file)

    def release_claim(self) -> None:
        self._claim.unlink(missing_ok=True)


def _is_users_helper(module: str, file: str) -> bool:
    """The plug-in itself is among the planned sources."""
    return not (is_installed(file) or module.startswith("kbpipe_plugin_")) and os.path.isfile(file)
