"""The whole config. config/README.md describes every key, and a test keeps the two in step."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kbpipe.base import limits
from kbpipe.base.errors import InputError
from kbpipe.config.data import Dataset
from kbpipe.config.experiment import Experiment
from kbpipe.config.fields import Probability, Strict, Whole, as_list
from kbpipe.config.sweeps import FLATTENED, expanding, sweeps_of

StudyName = Literal["paper", "beyond", "data", "forecasts", "rkhs"]
STUDIES = get_args(StudyName)


def _results_folder(path: str) -> str:
    if not path.strip() or set(path) & set("{}\n\0"):
        raise ValueError("must be a path without braces, which Snakemake reads as wildcards")
    folder = Path(path).expanduser().absolute()
    above = next(parent for parent in (folder, *folder.parents) if os.path.lexists(parent))
    if not above.is_dir():
        raise ValueError(f"must be a folder, but {above} is a file or a link to nothing")
    return path


def _blank_is_empty(value: Any) -> Any:
    return [] if value is None else as_list(value)


Listed = BeforeValidator(_blank_is_empty)


class Config(Strict):
    seed: Whole = 0
    delta: Probability = 0.05
    results: Annotated[str, AfterValidator(_results_folder)] = "results"
    studies: Annotated[list[StudyName], Listed] = Field(default=list(STUDIES))
    experiments: Annotated[
        list[Annotated[Experiment, expanding(Experiment)]], Listed, FLATTENED
    ] = []  # noqa: RUF012
    datasets: Annotated[list[Annotated[Dataset, expanding(Dataset)]], Listed, FLATTENED] = []  # noqa: RUF012

    @property
    def prefix(self) -> str:
        """What the results' paths start with. Snakemake warns of each that starts with ./"""
        return "" if self.results == "." else f"{self.results}/"

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        seen: set[str] = set()
        for key in ("experiments", "datasets"):
            written = [
                entry for entry in getattr(self, key) if not entry.point or entry.point.place == 0
            ]
            for position, entry in enumerate(written):
                name = entry.point.sweep if entry.point else entry.name
                # Some file systems don't tell letter cases apart.
                if name.casefold() in seen:
                    raise ValueError(f"{key}[{position}].name: {name!r} is repeated")
                seen.add(name.casefold())
        return self

    @model_validator(mode="after")
    def _sweeps_within_limits(self) -> Self:
        for name, points in sweeps_of(self.experiments).items():
            sizes = {
                "jobs a stage": (sum(point.jobs for point in points), limits.JOBS),
                "stored points": (
                    sum(point.stored_points for point in points),
                    limits.STORED_POINTS,
                ),
            }
            for what, (count, most) in sizes.items():
                if count > most:
                    raise ValueError(
                        f"the sweep {name!r} needs {count:,} {what}, past the limit of {most:,}"
                    )
        return self


def refuse_repeated_keys(path: str | Path) -> None:
    """Of a key that a config file gives twice, YAML would keep the last in silence."""
    try:
        waiting = [yaml.compose(Path(path).read_bytes(), yaml.SafeLoader)]
    except yaml.YAMLError:
        return  # Snakemake has read it, so it is JSON that YAML doesn't take
    visited = set()
    while waiting:
        if id(node := waiting.pop()) in visited:
            continue
        visited.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                name, line = str(key.value), key.start_mark.line + 1
                if name in lines and name != "<<":
                    raise InputError(
                        f"{path}: {name} is given twice, on lines {lines[name]} and {line}"
                    )
                lines[name] = line
                waiting.append(value)
