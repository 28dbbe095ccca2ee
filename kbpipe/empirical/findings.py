"""What is learnt from the rows before δ enters. It holds no rows, so it can be cached."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from kbpipe.empirical.intervals.moments import Moments
from kbpipe.readers.rows import RowFacts


@dataclass(frozen=True)
class KernelFacts:
    kernel: str
    formula: str
    #: Its parameters as they were used.
    width: dict[str, Any]
    width_from_data: bool
    non_negative: bool
    #: K, known or stated.
    diagonal_bound: float | None
    #: What a stated K claims of the population; None for the kernel's own.
    stated_bound: str | None = None
    #: Whether the width or the columns' scales came from the pilot alone.
    tuned_on_pilot: bool = False
    #: Whether an earlier fit took its width or scales from some of these rows.
    fitted_to_these_rows: bool = False


@dataclass(frozen=True)
class SolverFacts:
    solver: str
    solver_details: dict[str, Any]
    #: "proved" or "estimated".
    numerical_error: str
    #: The probability that a randomised certificate is wrong.
    certificate_failure: float


@dataclass(frozen=True)
class TargetTables:
    weights: pd.DataFrame
    ridge: pd.DataFrame


@dataclass(frozen=True)
class Findings:
    kernel: KernelFacts
    rows: RowFacts
    solver: SolverFacts
    center: bool
    standardize: bool
    moments: Moments
    #: What each guaranteed method in use has gathered for itself.
    evidence: dict[str, Any]
    target: TargetTables | None
    notes: list[str]
    warnings: list[str]
    drop_missing: bool = False
    #: Why no guarantee can hold for this matrix, whatever the method.
    no_guarantee: str | None = None
