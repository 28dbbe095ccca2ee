"""A built-in study: ordinary entries, and the analyses, figures, tables and claims made of them."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field

from kbpipe.config.data import Dataset
from kbpipe.config.experiment import Experiment
from kbpipe.config.fields import Strict, validated
from kbpipe.config.sweeps import FLATTENED, expanding

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class BuiltinExperiment(Experiment):
    name: str


class BuiltinDataset(Dataset):
    name: str


class Step(Strict):
    #: The entries and analyses whose results it reads.
    needs: list[str] = Field(default=[])


class AnalysisStep(Step):
    #: The global config keys that it depends on.
    uses: list[str] = Field(default=[])


class FigureStep(Step):
    title: str
    caption: str


class TableStep(Strict):
    #: The analysis that has a table of this name.
    analysis: str
    title: str
    caption: str


class Study(Strict):
    title: str
    summary: str
    experiments: Annotated[
        list[Annotated[BuiltinExperiment, expanding(BuiltinExperiment, built_in=True)]], FLATTENED
    ] = Field(default=[])
    datasets: list[BuiltinDataset] = Field(default=[])
    analyses: dict[str, AnalysisStep] = Field(default={})
    figures: dict[str, FigureStep] = Field(default={})
    tables: dict[str, TableStep] = Field(default={})
    claims: Step


def load_study(path: Path) -> Study:
    content: dict[str, Any] = yaml.load(path.read_bytes(), _LOADER)
    return validated(Study, content)
