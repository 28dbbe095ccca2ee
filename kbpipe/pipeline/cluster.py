"""What a run must add so that jobs on other machines keep to its plan, and are seen to end."""

import asyncio
import atexit
import itertools
import json
import os
import shutil
import uuid
from contextlib import suppress
from functools import cache
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.files import write_text
from kbpipe.pipeline.memo import STATE

#: The environment variable that tells a node which run its job belongs to.
RUN_VARIABLE = "KBPIPE_RUN"
#: A parent workflow may load kbpipe several times, in the same order on every machine.
_LOADS = itertools.count()


@cache
def _begin_run() -> None:
    os.environ[RUN_VARIABLE] = uuid.uuid4().hex
    atexit.register(shutil.rmtree, STATE / "runs" / os.environ[RUN_VARIABLE], ignore_errors=True)


class RunRecord:
    """A node reads the Snakefile anew when its job starts. This has what the run began with."""

    def __init__(self, config: dict[str, Any], is_main: bool) -> None:
        if is_main:
            _begin_run()
        self.folder = STATE / "runs" / os.environ.get(RUN_VARIABLE, "unknown") / str(next(_LOADS))
        stored, self._orders = self.folder / "config.json", self.folder / "orders.txt"
        if is_main:
            write_text(stored, json.dumps(config, default=_plain))
            self._orders.touch()
        elif not stored.is_file():
            raise InputError("the run that submitted this job has ended; start it again")
        self.config: dict[str, Any] = config if is_main else json.loads(stored.read_bytes())
        self._issued = set(self._orders.read_text().split())

    def issue(self, order: str) -> None:
        with self._orders.open("a") as file:
            print(order, file=file)

    def has_issued(self, order: str) -> bool:
        return order in self._issued


def _plain(value: Any) -> Any:
    """A parent workflow's config may hold paths, ranges and NumPy's numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, range | set) else str(value)


def poll_within_slurms_memory(executor: type, settings: Any) -> None:
    """SLURM forgets a job MinJobAge after its end, and the plugin then waits for it for ever.

    The plugin's pauses grow to 180 s whatever that age is, and no setting caps them.
    """
    with suppress(ImportError):
        from snakemake_executor_plugin_slurm.job_status_query import get_min_job_age

        if settings.status_command != "squeue" or (age := get_min_job_age()) is None:
            return
        # Below three first pauses, the plugin turns to sacct, which hangs without accounting.
        first = min(settings.init_seconds_before_status_checks, age // 3)
        settings.init_seconds_before_status_checks = first

        async def sleep(self: Any) -> None:
            pause = max(self.next_seconds_between_status_checks, 1)
            await asyncio.sleep(min(pause, age / 3) if age else pause)  # at 0 it forgets nothing

        executor.sleep = sleep  # type: ignore[attr-defined]
