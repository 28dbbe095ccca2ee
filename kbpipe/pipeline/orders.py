"""Each job's order: a file with its settings, which is one of its inputs.

Snakemake reruns a job whose input is newer than its output. So the order of a job whose results
are not current is written afresh, and that of a current job is made old.
"""

import json
import math
import os
import uuid
from collections.abc import Sequence
from contextlib import suppress

from kbpipe.base.files import write_text
from kbpipe.base.paths import portable
from kbpipe.pipeline.audit import Audit
from kbpipe.pipeline.cluster import RunRecord
from kbpipe.pipeline.digest import digest_of_value
from kbpipe.pipeline.memo import STATE
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.task import Task

_SECOND = 10**9
_LONG_AGO = 10**9 * _SECOND


class Orders:
    """Without an `audit` it only hands out the files, as a job on a cluster node needs."""

    def __init__(self, plan: Plan, audit: Audit | None, run: RunRecord) -> None:
        self._plan, self._audit, self._run, self._times = plan, audit, run, _Times()
        #: The task behind each file that was handed out, and those files whose job is stale.
        self.tasks: dict[str, Task] = {}
        self.stale: set[str] = set()

    def file(self, task: Task, inputs: Sequence[str], outputs: Sequence[str], log: str) -> str:
        plan, audit = self._plan, self._audit
        settings = plan.settings(task)
        names = [list(map(plan.receipts.name, paths)) for paths in (inputs, outputs)]
        digest = digest_of_value([settings, names])
        key = digest_of_value([plan.results, digest])
        # Snakemake lists a folder only once, and would miss a second file that appears in it later.
        path = f"{STATE}/orders/{key}/{task.script}.json"
        if audit is None and not self._run.has_issued(key):
            path = f"{self._run.folder}/{key}/{task.script}.json"
            write_text(path, json.dumps({"settings": settings, "unplanned": True}, default=str))
        if audit is None or path in self.tasks:
            self.tasks[path] = task
            return path
        obsolete = list(filter(audit.ownership.may_delete, task.obsolete))
        stale = bool(obsolete) or not audit.is_current(digest, names[1])
        audit.ownership.clear_the_way(names[1], plan.receipts.name(log), stale)
        self.tasks[path] = task
        self._run.issue(key)
        if stale or not os.path.exists(path):
            sources = plan.digests.source_files(plan.script(task), *task.sources)
            order = {"digest": digest, "settings": settings, "results": plan.results}
            order |= {"sources": sorted(map(portable, sources)), "obsolete": obsolete}
            order["tables"] = plan.tables_read_by(task)
            # Snakemake passes over a newer input whose content it has seen before.
            write_text(path, json.dumps(order | {"issue": uuid.uuid4().hex}, default=str))
        if stale:
            self.stale.add(path)
            self._times.put_before(outputs, os.stat(path).st_mtime_ns - 2 * _SECOND)
        else:
            self._times.put_before([path], _LONG_AGO)
            self._times.keep_in_order(inputs, outputs)
        return path


class _Times:
    """Copying a folder shuffles its files' times, which Snakemake would take for changes.

    They are only ever set back, and only where they are out of order.
    """

    def __init__(self) -> None:
        self._made_from: dict[str, Sequence[str]] = {}
        self._latest: dict[str, float] = {}

    def keep_in_order(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        for output in outputs:
            self._made_from[output] = inputs
            self.put_before(inputs, min(_modified(output), self._latest.get(output, math.inf)))

    def put_before(self, paths: Sequence[str], time: float) -> None:
        for path in paths:
            if time < self._latest.get(path, math.inf):
                self._latest[path] = time
                if time < _modified(path) < math.inf:
                    with suppress(PermissionError):  # another owner's file only costs a rerun
                        os.utime(path, ns=(int(time), int(time)))
                self.put_before(self._made_from.get(path, ()), time)


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime_ns
    except FileNotFoundError:
        return math.inf
