"""A built-in study: ordinary entries, and the analyses, figures, tables and claims made of them."""

from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field

from kbpipe.config.data import Dataset
from kbpipe.config.experiment import Experiment
from kbpipe.config.fields import Strict, validated
from kbpipe.config.sweeps import FLATTENED, expanding

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Outcome(Enum):
    """Each value is the words for one such claim and for several."""

    CONFIRMED = "confirmed", "confirmed"
    CORRECTED = "confirmed after a correction", "confirmed after a correction"
    REFUTED = "statement of a source refuted", "statements of a source refuted"
    FAILED = "claim of kbpipe's own FAILED", "claims of kbpipe's own FAILED"

    @classmethod
    def of(cls, verdict: str, claim: str, source: str | None, own_claims: list[str]) -> "Outcome":
        """`source` and `own_claims` are the keys of the claim's study."""
        is_kbpipes = source is None or claim in own_claims
        return {
            "reproduced": cls.CONFIRMED,
            "reproduced with correction": cls.CORRECTED,
            "not reproduced": cls.FAILED if is_kbpipes else cls.REFUTED,
        }[verdict]


def tally(outcomes: Iterable[Outcome]) -> str:
    """Such as "7 confirmed, 1 statement of a source refuted"."""
    every = list(outcomes)
    counts = {outcome: every.count(outcome) for outcome in Outcome if outcome in every}
    return ", ".join(f"{count} {outcome.value[count > 1]}" for outcome, count in counts.items())


class BuiltinExperiment(Experiment):
    name: str


class BuiltinDataset(Dataset):
    name: str


class Step(Strict):
    #: The entries and analyses whose results it reads.
    needs: list[str] = Field(default=[])


class Analysis(Step):
    #: The global config keys that it depends on.
    uses: list[str] = Field(default=[])


class Figure(Step):
    title: str
    caption: str


class Table(Strict):
    #: The analysis that has a table of this name.
    analysis: str
    title: str
    caption: str


class Study(Strict):
    title: str
    summary: str
    #: Whose statements it checks, such as "the paper". Without one, the claims are kbpipe's own.
    source: str | None = None
    #: The claims that are kbpipe's own even so.
    own_claims: list[str] = Field(default=[])
    #: The claims that the report opens with.
    findings: list[str] = Field(default=[])
    experiments: Annotated[
        list[Annotated[BuiltinExperiment, expanding(BuiltinExperiment)]], FLATTENED
    ] = Field(default=[])
    datasets: list[BuiltinDataset] = Field(default=[])
    analyses: dict[str, Analysis] = Field(default={})
    figures: dict[str, Figure] = Field(default={})
    tables: dict[str, Table] = Field(default={})
    claims: Step

    def outcome(self, claim: str, verdict: str) -> Outcome:
        return Outcome.of(verdict, claim, self.source, self.own_claims)


def load_study(path: Path) -> Study:
    content: dict[str, Any] = yaml.load(path.read_bytes(), _LOADER)
    return validated(Study, content)


def step_function(study: str, kind: str, name: str) -> tuple[str, str]:
    """The module and the function of one of a study's `analyses` or `figures`."""
    return f"kbpipe.studies.{study}.{kind}", name
