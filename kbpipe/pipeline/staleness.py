"""Which results must be made again, and whether the files in their place may be replaced."""

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

from kbpipe.base.errors import InputError
from kbpipe.base.files import keep_copy, write_text
from kbpipe.base.paths import from_portable, portable
from kbpipe.pipeline.execution import RunRecord
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.provenance import STATE, FileCache, Receipt, Receipts, digest_of_value
from kbpipe.pipeline.tasks import Task

_FOLDERS = ("experiments", "datasets", "sweeps", "figures", "tables", "cache")
_JOB_LOG = re.compile(rb"(^wrote .* with a peak of \d+ MB|^error: .*)\s*\Z|\A\s*\Z", re.MULTILINE)
_ELSEWHERE = "Move it, or choose another `results` or `name`."


class PlannedJob(NamedTuple):
    settings_file: str
    is_stale: bool = False
    #: Whether it has never run: it has no result and no receipt.
    is_new: bool = False


class SettingsFiles:
    """Writes each job's input `settings`, and tells whether the job is stale.

    A cluster node has no `audit`. It only finds the files that the run's main process wrote.
    """

    def __init__(self, plan: Plan, audit: "Audit | None", run: RunRecord) -> None:
        self._plan, self._audit, self._run = plan, audit, run
        #: The task behind each file.
        self.tasks: dict[str, Task] = {}

    def prepare(
        self, task: Task, inputs: Sequence[str], outputs: Sequence[str], log: str
    ) -> PlannedJob:
        plan, audit = self._plan, self._audit
        settings = plan.settings(task)
        inputs, outputs = (list(map(plan.receipts.name, paths)) for paths in (inputs, outputs))
        digest = digest_of_value([settings, inputs, outputs])
        key = digest_of_value([plan.results, digest])
        # Snakemake lists a folder only once, and would miss a second file that appears in it later.
        path = f"{STATE}/settings/{key}/{task.script}.json"
        if audit is None:
            if not self._run.has_job(key):
                path = f"{self._run.folder}/{key}/{task.script}.json"
                write_text(path, json.dumps({"settings": settings, "unplanned": True}, default=str))
            self.tasks[path] = task
            return PlannedJob(path)

        obsolete = list(filter(audit.ownership.may_delete, task.obsolete))
        is_stale = bool(obsolete) or not audit.is_current(digest, outputs)
        audit.ownership.clear_the_way(outputs, plan.receipts.name(log), is_stale)
        self.tasks[path] = task
        self._run.add_job(key)
        if is_stale or not os.path.exists(path):
            self._write(path, task, digest=digest, settings=settings, obsolete=obsolete)
        return PlannedJob(path, is_stale, is_stale and not any(map(audit.was_made, outputs)))

    def _write(self, path: str, task: Task, **planned: Any) -> None:
        plan = self._plan
        sources = plan.digests.source_files(plan.script(task), *task.sources)
        planned |= {"results": plan.results, "sources": sorted(map(portable, sources))}
        write_text(path, json.dumps(planned | {"data": plan.data_read_by(task)}, default=str))


class Audit:
    """Compares the receipts with today's settings, code, user's files and inputs.

    `pinned` has the libraries' versions where the jobs run in an environment of their own.
    """

    def __init__(
        self,
        plan: Plan,
        file_cache: FileCache,
        pinned: dict[str, str] | None,
        is_dry_run: Callable[[], bool],
    ) -> None:
        self._receipts, self._file_cache, self._pinned = plan.receipts, file_cache, pinned
        self._module_content = cache(lambda name: self._content(str(from_portable(name))))
        self._compare_version = cache(self._note_other_version)
        self.ownership = Ownership(plan.receipts, self._content, plan.users_files(), is_dry_run)

    def is_current(self, job_digest: str, outputs: Sequence[str]) -> bool:
        """A deleted result can be current: Snakemake makes it again only if it is needed."""
        # Receipts are read afresh, since a further round of shards is planned in mid-run.
        last_made = cache(self._last_made)
        for name in outputs:
            receipt = self._receipts.read(name)
            if receipt is None or receipt.job != job_digest or not self._is_intact(name, receipt):
                return False
            if any(last_made(source) != digest for source, digest in receipt.inputs.items()):
                return False
            if any(self._module_content(file) != was for file, was in receipt.imported.items()):
                return False
            for library, used in receipt.versions.items():
                self._compare_version(library, used)
        return True

    def was_made(self, name: str) -> bool:
        return self._last_made(name) is not None

    def _is_intact(self, name: str, receipt: Receipt) -> bool:
        return self._content(f"{self._receipts.results}/{name}") in (None, receipt.content)

    def _last_made(self, name: str) -> str | None:
        """The digest that a result had when it was made. Its own job answers for its bytes."""
        receipt = self._receipts.read(name)
        return receipt.content if receipt else self._content(f"{self._receipts.results}/{name}")

    def _content(self, path: str) -> str | None:
        try:
            return self._file_cache.content_digest(path)
        except OSError:
            return None

    def _note_other_version(self, library: str, used: str) -> None:
        try:
            present = version(library) if self._pinned is None else self._pinned.get(library, used)
        except PackageNotFoundError:
            return
        if present != used:
            print(
                f"Note: some results in {self._receipts.results} were made with {library} {used}, "
                f"and this run has {present}. They are kept; --forceall makes them again.",
                file=sys.stderr,
            )


class Ownership:
    """Whose the files in a results folder are. Snakemake deletes what lies where a job writes."""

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
        if doubtful and not _JOB_LOG.search(path.read_bytes()):
            self._set_aside(log)

    def _is_input(self, path: Path) -> bool:
        return bool(self._inputs) and os.path.realpath(path) in self._inputs

    def _clear(self, name: str) -> None:
        path = self._receipts.path(name)
        if not os.path.lexists(path):
            if not (above := next(filter(os.path.lexists, path.parents))).is_dir():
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
