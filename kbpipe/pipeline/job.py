"""How a stage script is called: `script INPUT... -- OUTPUT...`, with its settings on stdin."""

import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from kbpipe.errors import InputError, KbpipeWarning


class Job(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    settings: dict[str, Any]

    def provenance(self, **more: Any) -> dict[str, Any]:
        """The metadata for this job's outputs."""
        return {"parameters": self.settings, "seed": self.settings.get("seed"), **more}


def run(stage: Callable[[Job], None]) -> None:
    """stderr is the rule's log. Warnings also go to stdout, where the user sees them."""
    arguments = sys.argv[1:]
    divider = arguments.index("--")
    job = Job(arguments[:divider], arguments[divider + 1 :], json.loads(sys.stdin.buffer.read()))
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        try:
            stage(job)
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
    for warning in caught:
        text = f"warning: {job.settings.get('name', job.outputs[0])}: {warning.message}"
        print(text, file=sys.stderr)
        if issubclass(warning.category, KbpipeWarning):
            print(text)
    print(
        f"wrote {', '.join(job.outputs)} in {time.perf_counter() - started:.2f} s", file=sys.stderr
    )
