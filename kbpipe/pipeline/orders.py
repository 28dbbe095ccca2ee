"""Each job's settings as a file, which is one of its inputs.

The file is named after a digest of its content, so other settings or other code are another
input, and Snakemake reruns the job.
"""

import json
from pathlib import Path

from kbpipe.io.files import write_text
from kbpipe.pipeline.digest import digest_of_value
from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.task import Task

STATE = Path(".snakemake", "kbpipe")


class Orders:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        #: The task behind each file that was handed out.
        self.tasks: dict[str, Task] = {}

    def file(self, stage: str, name: str = "", part: str = "") -> str:
        task = self._plan.task(stage, name, part)
        order = {"settings": self._plan.settings(task)}
        path = STATE / "settings" / f"{stage}-{digest_of_value([name, part, order])}.json"
        if not path.exists():
            write_text(path, json.dumps(order, default=str))
        self.tasks[str(path)] = task
        return str(path)
