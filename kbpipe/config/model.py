"""The whole config. config/README.md describes every key, and a test keeps the two in step."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kbpipe.config.data import Dataset
from kbpipe.config.experiment import Experiment
from kbpipe.config.fields import Probability, Strict, Whole, as_list

StudyName = Literal["paper", "beyond", "data", "rkhs"]
STUDIES = get_args(StudyName)


def _results_folder(path: str) -> str:
    if not path.strip() or set(path) & set("{}\n\0"):
        raise ValueError("must be a path without braces, which Snakemake reads as wildcards")
    return path


def _blank_is_empty(value: Any) -> Any:
    return [] if value is None else as_list(value)


Listed = BeforeValidator(_blank_is_empty)


class Config(Strict):
    seed: Whole = 0
    delta: Probability = 0.05
    results: Annotated[str, AfterValidator(_results_folder)] = "results"
    studies: Annotated[list[StudyName], Listed] = Field(default=list(STUDIES))
    experiments: Annotated[list[Experiment], Listed] = Field(default=[])
    datasets: Annotated[list[Dataset], Listed] = Field(default=[])

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        seen: set[str] = set()
        for key in ("experiments", "datasets"):
            for position, entry in enumerate(getattr(self, key)):
                # Some file systems don't tell letter cases apart.
                if entry.name.casefold() in seen:
                    raise ValueError(f"{key}[{position}].name: {entry.name!r} is repeated")
                seen.add(entry.name.casefold())
        return self
