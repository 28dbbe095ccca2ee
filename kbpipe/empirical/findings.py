"""All that is learnt from the rows before δ enters. It holds no rows, so it can be stored."""

from copy import copy
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.components import Overfit
from kbpipe.empirical.answers.forecast.growth import Growth
from kbpipe.empirical.answers.forecast.inversion import Inversion
from kbpipe.empirical.answers.loadings import Loadings, Plane
from kbpipe.empirical.answers.relevance import Relevance
from kbpipe.empirical.answers.ridge import RidgeFit
from kbpipe.empirical.answers.stability import Angles
from kbpipe.empirical.answers.whole import WholeSpectrum
from kbpipe.empirical.intervals.moments import Moments


class Evidence(Protocol):
    """What the method of a guaranteed interval has gathered from the rows, as a dataclass."""

    def ends(
        self, moments: Moments, delta: float, i: Array, rows: float | None
    ) -> tuple[Array, Array]:
        """Ends for λ_i that hold with probability 1 − δ, each i by itself; NaN where unknown.

        With `rows`, they are instead those to expect from a sample of that size.
        """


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
    #: Whether it depends on how many levels of a categorical column these rows have.
    counts_levels: bool = False


@dataclass(frozen=True)
class RowFacts:
    n: int
    dropped_rows: int
    columns: list[str]
    #: The other columns, each with the reason.
    left_out: dict[str, str]
    target: str | None
    #: The levels of each categorical feature, and those of a target of labels.
    levels: dict[str, list[str]]
    classes: list[str]


@dataclass(frozen=True)
class SolverFacts:
    solver: str
    solver_details: dict[str, Any]
    #: "proved" or "estimated".
    numerical_error: str
    #: The probability that a randomised certificate is wrong.
    certificate_failure: float


@dataclass(frozen=True)
class Findings:
    kernel: KernelFacts
    rows: RowFacts
    solver: SolverFacts
    center: bool
    standardize: bool
    drop_missing: bool
    moments: Moments
    #: For each method of the guaranteed interval: its evidence, or why it doesn't apply.
    evidence: dict[str, Evidence | str]
    #: Why no guarantee can hold for this matrix, whatever the method.
    no_guarantee: str | None
    ridge_fit: RidgeFit | None
    notes: list[str]
    warnings: list[str]
    inversion: Inversion | None = None
    #: These take further work on the rows, which Python puts off until an answer needs them.
    whole: WholeSpectrum | None = None
    overfit: Overfit | None = None
    angles: Angles | None = None
    growth: Growth | None = None
    loadings: Loadings | None = None
    plane: Plane | None = None
    relevance: Relevance | None = None

    def facts(self) -> dict[str, Any]:
        """As one dictionary of plain values, for `info` and for a file's metadata."""
        # `asdict` would copy the names of thousands of columns one by one.
        rows = {key: copy(value) for key, value in vars(self.rows).items()}
        view = asdict(self.kernel) | rows | asdict(self.solver)
        view |= {"center": self.center, "standardize": self.standardize}
        view |= {"block_length": self.moments.block_length}
        return view | {"notes": list(self.notes), "warnings": list(self.warnings)}
