"""What a run sets up before its first job: the jobs' Python, early checks, a lock, a cluster."""

import asyncio
import atexit
import fcntl
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.files import write_text
from kbpipe.base.paths import PACKAGE
from kbpipe.pipeline.job import RUN_VARIABLE
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.provenance import STATE, digest_of_value
from kbpipe.pipeline.tasks import Task

#: A parent workflow may load kbpipe several times, in the same order on every machine.
_LOADS = itertools.count()
#: Those that Snakemake sets for each job.
_THREAD_VARIABLES = [
    f"{library}_NUM_THREADS" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")
]


def python_command(home: str, in_conda: bool = False) -> list[str]:
    """The Python that runs Snakemake, or that of the conda environment.

    It finds the kbpipe that planned the run. -P keeps scripts from hiding modules.
    """
    search_path = [home] if Path(home, "kbpipe").is_dir() else []
    if in_conda:
        search_path = search_path or [_folder_with_only_kbpipe()]
    elif search_path and os.environ.get("PYTHONPATH"):
        search_path.append(os.environ["PYTHONPATH"])
    setting = ["env", f"PYTHONPATH={os.pathsep.join(search_path)}"] if search_path else []
    return [*setting, "python" if in_conda else sys.executable, "-P"]


def handover_command(home: str) -> list[str]:
    """Starts the process of preloading.py, and gives what a job's command then begins with.

    It is empty where there is no such process. That loads nothing until a job comes.
    """
    if sys.platform != "linux" or os.environ.get("KBPIPE_PRELOAD") == "0":
        return []
    here, folder = PACKAGE / "pipeline", tempfile.mkdtemp(prefix="kbpipe-")  # for this user alone
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address := os.path.join(folder, "jobs"))
        except OSError:  # its path is too long, or its file system has no sockets
            os.rmdir(folder)
            return []
        listener.listen(socket.SOMAXCONN)
        process = subprocess.Popen(
            [*python_command(home), str(here / "preloading.py"), str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | dict.fromkeys(_THREAD_VARIABLES, "1"),
        )
    atexit.register(shutil.rmtree, folder, ignore_errors=True)  # if the process was ended early
    atexit.register(process.communicate)
    return [sys.executable, "-P", "-S", str(here / "handover.py"), address]


def _folder_with_only_kbpipe() -> str:
    """The folder that it is installed in would bring this environment's NumPy along."""
    link = STATE / "package" / digest_of_value(PACKAGE) / "kbpipe"
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(PACKAGE)
    return str(link.parent)


def pinned_versions(environment_file: str) -> dict[str, str]:
    return dict(re.findall(r"([\w-]+)==(\S+)", Path(environment_file).read_text("utf-8")))


def preflight(plan: Plan, python: Sequence[str]) -> None:
    """The checks that must load a user's code or rows. What passed is not tried again.

    They need NumPy, so they run in a process of their own.
    """
    waiting: dict[Path, dict[str, object]] = {}
    experiments, datasets = plan.config.experiments, plan.config.datasets
    tasks = {f"experiment {e.name}": plan.experiments[e.name].preflight() for e in experiments}
    tasks |= {f"dataset {d.name}": plan.datasets[d.name].preflight() for d in datasets}
    for entry, task in tasks.items():
        if task:
            settings = plan.settings(task)
            passed = STATE / "passed" / digest_of_value(settings)
            if not passed.exists():
                waiting.setdefault(passed, settings | {"entry": entry})
    if not waiting:
        return
    command = [*python, str(plan.script(Task("preflight", {})))]
    asked = json.dumps(list(waiting.values()), default=str).encode()
    done = subprocess.run(command, input=asked, capture_output=True)
    if done.returncode:
        raise InputError(done.stderr.decode(errors="replace").strip())
    (STATE / "passed").mkdir(parents=True, exist_ok=True)
    for passed in waiting:
        passed.touch()


def hold_lock(folder: Path) -> None:
    """One run at a time in a results folder, until this process ends, however it ends.

    Snakemake's own lock belongs to the working directory.
    """
    # Some file systems have no locks. The receipts then still catch a second run's files.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            fcntl.flock(
                os.open(folder / "lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB
            )
        except BlockingIOError:
            raise InputError(
                f"Directory cannot be locked: another run is writing to {folder.parent}. Wait for "
                "it, or choose another `results`."
            ) from None


@cache
def _begin_run() -> None:
    os.environ[RUN_VARIABLE] = f"{time.time_ns()}-{uuid.uuid4().hex}"
    atexit.register(shutil.rmtree, STATE / "runs" / os.environ[RUN_VARIABLE], ignore_errors=True)


class RunRecord:
    """A node reads the Snakefile anew when its job starts. This has what the run began with."""

    def __init__(self, config: dict[str, Any], is_main: bool) -> None:
        if is_main:
            _begin_run()
        self.folder = STATE / "runs" / os.environ.get(RUN_VARIABLE, "unknown") / str(next(_LOADS))
        stored, self._job_list = self.folder / "config.json", self.folder / "jobs.txt"
        if is_main:
            write_text(stored, json.dumps(config, default=_plain))
            self._job_list.touch()
        elif not stored.is_file():
            raise InputError("the run that submitted this job has ended; start it again")
        self.config: dict[str, Any] = config if is_main else json.loads(stored.read_bytes())
        self._planned = set(self._job_list.read_text().split())

    def add_job(self, key: str) -> None:
        with self._job_list.open("a") as file:
            print(key, file=file)

    def has_job(self, key: str) -> bool:
        return key in self._planned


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


def drop_default_rate_limit(scheduling: Any) -> None:
    """With it, each finished job leaves a timer running, and late in a run they take a core."""
    limit = scheduling.max_jobs_per_timespan
    if limit and limit.max_jobs >= 100 * limit.timespan:
        scheduling.max_jobs_per_timespan = None
