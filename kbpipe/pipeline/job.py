"""How a stage script is called: with its rule's named inputs and outputs, as JSON on stdin.

The input `settings` is a file that holds all else that the script is told.
"""

import json
import os
import resource
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.files import BEFORE_REPLACING
from kbpipe.pipeline.witness import Witness

if TYPE_CHECKING:  # most jobs need no Pydantic
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")


def _paths(named: dict[str, Any]) -> list[str]:
    return [path for own in named.values() for path in ([own] if isinstance(own, str) else own)]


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
        own = {key: value for key, value in self.settings.items() if key in model.model_fields}
        return model.model_validate(own)

    def provenance(self, **more: Any) -> dict[str, Any]:
        """The metadata for this job's outputs."""
        return {"parameters": self.settings, "seed": self.settings.get("seed"), **more}


def run(stage: Callable[[Job], None]) -> None:
    """stderr is the rule's log. Warnings also go to stdout, unless the run will end with them."""
    inputs, outputs = json.loads(sys.stdin.buffer.read())
    order = json.loads(Path(inputs.pop("settings")).read_bytes())
    job = Job(inputs, outputs, order["settings"])
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        try:
            witness = Witness(order, job.inputs, job.outputs)
            BEFORE_REPLACING.append(witness.sign)
            stage(job)
            witness.finish()
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
    for warning in caught:
        own = issubclass(warning.category, KbpipeWarning)
        kind = "warning" if own else warning.category.__name__
        message = " ".join(str(warning.message).splitlines())
        text = f"{kind}: {job.settings.get('name', job.outputs[0])}: {message}"
        print(text, file=sys.stderr)
        if own and "KBPIPE_WARNS_AT_END" not in os.environ:
            print(text)
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    cost = f"in {seconds:.2f} s, with a peak of {megabytes:.0f} MB"
    print(f"wrote {', '.join(job.outputs)} {cost}", file=sys.stderr)
    sys.stdout.flush()
    os._exit(0)  # the files are closed, and unloading the libraries takes longer than a small job
