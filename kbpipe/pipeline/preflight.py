"""The checks that must load a user's code or rows, made before any job starts."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from kbpipe.base.errors import InputError
from kbpipe.pipeline.digest import digest_of_value
from kbpipe.pipeline.memo import STATE
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.task import Task


def preflight(plan: Plan, python: Sequence[str]) -> None:
    """They need NumPy, so they run in a process of their own. What passed is not tried again."""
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
