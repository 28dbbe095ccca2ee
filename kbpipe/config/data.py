"""The keys of a dataset. The config, the command line's flags and Python all read them here.

The solvers and the methods of the guaranteed interval are listed by name. Each is a module that is
loaded only when it is used, so that the config needs no NumPy.
"""

import math
from collections.abc import Collection
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator
from pydantic.fields import FieldInfo

from kbpipe.base import limits
from kbpipe.base.errors import InputError
from kbpipe.base.limits import SPLIT_INDEX
from kbpipe.config.data_kernels import DATA_KERNELS, ColumnNames, Scale, data_kernel_spec, is_matrix
from kbpipe.config.fields import (
    USE_SWEEP,
    AnyNumber,
    Count,
    Number,
    Positive,
    Probability,
    Strict,
    Whole,
    as_list,
    at_most,
    existing_data,
    unknown,
)
from kbpipe.config.sweeps import Sweepable

DEFAULT_RIDGE = 1e-3
DEFAULT_DELTA = 0.05
#: These stand for a column's name under `groups` and `target`, where Python gives the values.
GIVEN_LABELS, GIVEN_TARGET = "the labels given", "the given values"


class SolverEntry(NamedTuple):
    """The module empirical/solvers/<name>.py defines SOLVER."""

    #: Whether it works on the whole n×n matrix, as a given matrix needs.
    whole_matrix: bool = False
    #: Whether it can give all the components, as a target needs.
    all_components: bool = False


class IntervalEntry(NamedTuple):
    """Its module defines `gather`, whose result has `ends`. See `empirical.findings.Evidence`."""

    #: Within kbpipe.empirical.intervals.
    module: str
    #: Under `auto`, the methods that apply share δ in proportion to this.
    weight: float = 1.0
    #: The last i that it serves. Past it, the other methods share all of δ.
    last_index: float = math.inf


DATA_SOLVERS = {
    "dense": SolverEntry(whole_matrix=True, all_components=True),
    "features": SolverEntry(all_components=True),
    "cholesky": SolverEntry(all_components=True),
    "krylov": SolverEntry(),
}
INTERVALS = {
    "split": IntervalEntry("split.interval", weight=9, last_index=SPLIT_INDEX),
    "chernoff": IntervalEntry("chernoff"),
}


def solver_module(name: str) -> str:
    return f"kbpipe.empirical.solvers.{name}"


def interval_module(name: str) -> str:
    return f"kbpipe.empirical.intervals.{INTERVALS[name].module}"


def _delimiter(value: str) -> str:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value, value)
    if len(value) != 1 or value in '"\r\n':
        raise ValueError(f"must be one character, or tab or space, not {value!r}")
    return value


def _series(value: Any) -> bool | int:
    """Left to itself, pydantic reads the text 1 as true."""
    value = value.item() if getattr(value, "shape", None) == () else value
    if str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    try:
        return TypeAdapter(Count).validate_python(value)
    except ValueError:
        raise ValueError(
            f"must be true, false or a block length of at least 1, not {value!r:.60}"
            + f"; {USE_SWEEP}" * isinstance(value, list)
        ) from None


def _auto_or_one_of(what: str, registry: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name != "auto" and name not in registry:
            raise ValueError(unknown(what, name, ["auto", *registry]))
        return name

    return AfterValidator(check)


def _order(q: float) -> float:
    if not q > 0:
        raise ValueError(f"must be above 0, not {q:g}")
    return q


def _size(rows: float) -> float:
    if not (rows == math.inf or (1 <= rows <= limits.BOUND_SIZE and rows % 1 == 0)):
        most = f"{limits.BOUND_SIZE:.0e}"
        raise ValueError(f"must be a whole number of rows from 1 to {most}, or inf, not {rows:g}")
    return rows


def _distinct(values: list[float]) -> list[float]:
    if not 1 <= len(values) <= limits.FORECAST_SIZES:
        raise ValueError(f"takes 1 to {limits.FORECAST_SIZES} numbers, not {len(values):,}")
    return list(dict.fromkeys(values))


_DISTINCT = BeforeValidator(as_list), AfterValidator(_distinct)
Orders = Annotated[list[Annotated[AnyNumber, AfterValidator(_order)]], *_DISTINCT]
Sizes = Annotated[list[Annotated[AnyNumber, AfterValidator(_size)]], *_DISTINCT]


class FileOptions(Strict):
    """How a text file is read."""

    header: bool | None = Field(
        default=None, description="true or false: whether the first row has names"
    )
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = Field(
        default=None, description="one character, tab or space"
    )
    decimal: Literal[".", ","] | None = Field(default=None, description=". or ,")
    skip_rows: Whole | None = Field(default=None, description="lines above the table")
    missing: Annotated[list[str], BeforeValidator(as_list)] = Field(
        default=[], description="further marks of a missing value"
    )
    encoding: str = Field(default="utf-8-sig", description="of a text file")


class RowOptions(FileOptions):
    """What defines the kernel matrix."""

    kernel: Annotated[dict[str, Any], BeforeValidator(lambda kernel: data_kernel_spec(kernel))]
    columns: ColumnNames | None = Field(
        default=None, description="the columns to use; the numeric ones if not given"
    )
    categorical: Annotated[list[str], BeforeValidator(as_list)] | None = Field(
        default=None, description="columns of labels; each level becomes a 0/1 feature"
    )
    target: str | None = Field(
        default=None, description="a column of numbers or class labels to predict"
    )
    groups: str | None = Field(
        default=None, description="the column that names each row's group of dependent rows"
    )
    series: Annotated[bool | int, BeforeValidator(_series)] = Field(
        default=False, description="the rows are a series in order: true, or a block length"
    )
    tune_on: Literal["all", "pilot"] = Field(
        default="all", description="all or pilot: the rows that give a median width and the scales"
    )
    center: bool = Field(default=False, description="centre in feature space, as kernel PCA does")
    standardize: bool = Field(
        default=False, description="scale each column to mean 0 and variance 1"
    )
    drop_missing: bool = Field(default=False, description="leave out rows with missing values")
    diagonal_bound: Positive | None = Field(
        default=None, description="K ≥ k(x,x) over the whole population, where the kernel has none"
    )
    rounding: Annotated[Number, Field(ge=0)] | None = Field(
        default=None,
        description="the largest error of one entry of a given matrix; else from its digits",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if is_matrix(self.kernel) and (self.standardize or self.drop_missing):
            raise ValueError("standardize and drop_missing don't apply to a precomputed matrix")
        if is_matrix(self.kernel) and set(self.categorical or ()) - {self.target}:
            raise ValueError("categorical: a precomputed matrix has no columns of labels")
        if self.groups is not None and self.series:
            raise ValueError(
                "set groups or series, not both; for several independent series, set groups alone"
            )
        if self.groups is not None and self.groups == self.target:
            raise ValueError("groups: the column is also the target")
        return self


class SolverOptions(Strict):
    """What is computed from the rows, and how."""

    top: Annotated[Count, at_most(limits.DATA_TOP)] = Field(
        default=20, description="how many eigenvalues"
    )
    interval: Annotated[str, _auto_or_one_of("interval", INTERVALS)] = Field(
        default="auto", description=f"the guaranteed method: auto, {', '.join(INTERVALS)}"
    )
    solver: Annotated[str, _auto_or_one_of("solver", DATA_SOLVERS)] = Field(
        default="auto", description=f"auto, {', '.join(DATA_SOLVERS)}"
    )
    tol: Probability = Field(
        default=0.01, description="the largest numerical_error/eigenvalue wanted"
    )
    max_rank: Annotated[Count, at_most(limits.RANK)] = Field(
        default=2000, description="the budget of cholesky"
    )
    max_passes: Annotated[Count, Field(ge=2)] = Field(
        default=12, description="the budget of krylov"
    )


class Questions(Strict):
    """What is asked of the eigenvalues. Changing these reuses them."""

    delta: Probability | None = Field(
        default=None,
        description=f"the probability that an interval misses; {DEFAULT_DELTA} if not given",
    )
    simultaneous: bool = Field(
        default=False, description="make the intervals hold for all indices at once"
    )
    ridge: Annotated[list[Scale], BeforeValidator(as_list)] | None = Field(
        default=None,
        description=f"where to give the effective dimension; {DEFAULT_RIDGE} without this or noise",
    )
    noise: Scale | None = Field(
        default=None, description="a Gaussian process's noise variance, for the information gain"
    )
    leftover: Probability = Field(
        default=0.05, description="give the rank that leaves this share of the trace"
    )
    precision: Probability = Field(
        default=0.1, description="give the rows needed for this relative precision"
    )
    vendi_order: Orders | None = Field(
        default=None, description="further orders q of the Vendi score, above 0; inf is allowed"
    )
    forecast: Sizes | None = Field(
        default=None, description="numbers of rows at which to give the sums; inf is the population"
    )

    def ridges(self, n: float) -> list[float]:
        """Those given, then noise/n. The default serves only where neither is given."""
        if self.noise is None:
            return [DEFAULT_RIDGE] if self.ridge is None else self.ridge
        return list(dict.fromkeys([*(self.ridge or []), self.noise / n]))


class DataOptions(Questions, SolverOptions, RowOptions):
    rows: Annotated[Count, Field(ge=2)] | None = Field(
        default=None, description="use a random subset of this many rows"
    )
    by: str | None = Field(
        default=None, description="a column whose levels are contrasted, each with the first"
    )

    @model_validator(mode="after")
    def _contrastable(self) -> Self:
        if self.by is not None and is_matrix(self.kernel):
            raise ValueError(
                "by: needs rows, not a given matrix; in Python, kbpipe.contrast takes two matrices"
            )
        return self

    def can_use(self, solver: str) -> bool:
        entry = DATA_SOLVERS[solver]
        if is_matrix(self.kernel):
            return entry.whole_matrix
        return self.target is None or entry.all_components

    @model_validator(mode="after")
    def _solvable(self) -> Self:
        if self.solver != "auto" and not self.can_use(self.solver):
            what = "a precomputed matrix" if is_matrix(self.kernel) else "a target"
            able = " or ".join(filter(self.can_use, DATA_SOLVERS))
            raise ValueError(f"solver: {what} needs the {able} solver")
        return self

    def refuse_too_many(self, rows: int) -> None:
        """For the limits that the number of rows alone decides."""
        if rows > limits.DENSE_ROWS and (is_matrix(self.kernel) or self.solver == "dense"):
            key = "kernel" if is_matrix(self.kernel) else "solver"
            raise InputError(
                f"{key}: needs the dense solver, which takes at most {limits.DENSE_ROWS:,} rows, "
                f"not {rows:,}; use a random subset"
            )
        if self.target is not None and rows > limits.TARGET_ROWS:
            raise InputError(
                f"target: takes at most {limits.TARGET_ROWS:,} rows, not {rows:,}; use a random "
                "subset"
            )
        most = limits.KRYLOV_ENTRIES // (self.top + limits.NEIGHBOURS)
        if self.solver == "krylov" and rows > most:
            raise InputError(f"solver: for this top, krylov takes {most:,} rows, not {rows:,}")


class Request(DataOptions):
    """Outside the config, where no global seed exists."""

    seed: Whole = Field(default=0, description="for the randomised steps")


DataPath = Annotated[
    str,
    BeforeValidator(lambda path: path if isinstance(path, list) else str(path)),
    AfterValidator(existing_data),
]


class Dataset(DataOptions, Sweepable):
    path: DataPath
    score_rows: Whole = 10_000
    #: 0 keeps the dataset in one job, and without it the file's size decides.
    shard_size: Whole | None = None

    @property
    def needs_all_rows(self) -> str | None:
        """A key that keeps the dataset in one job."""
        keys = {key: getattr(self, key) for key in ("target", "groups", "series", "by", "rows")}
        keys["kernel"] = is_matrix(self.kernel) and self.kernel["name"]
        keys["solver"] = self.solver not in ("auto", "cholesky") and self.solver
        keys["interval"] = self.interval not in ("auto", "split", "chernoff") and self.interval
        return next(
            (f"{key}: {value}" for key, value in keys.items() if value not in (None, False)), None
        )

    @model_validator(mode="after")
    def _shardable(self) -> Self:
        if self.shard_size and self.needs_all_rows:
            raise ValueError(
                f"shard_size: can't go with {self.needs_all_rows}, which needs one job"
            )
        return self


class PopulationOptions(RowOptions):
    path: DataPath

    @property
    def request(self) -> Request:
        """By which its rows are read as a dataset's are."""
        return Request.model_construct(
            **{key: getattr(self, key) for key in RowOptions.model_fields}
        )

    @model_validator(mode="after")
    def _no_sample(self) -> Self:
        for key in ("groups", "series", "tune_on"):
            if getattr(self, key) != RowOptions.model_fields[key].default:
                raise ValueError(
                    f"{key}: applies only to a dataset; a population's rows are drawn independently"
                )
        return self


def _kernel_fields() -> dict[str, FieldInfo]:
    """Each parameter that a flag can give, described where a kernel first has it."""
    fields: dict[str, FieldInfo] = {}
    for entry in DATA_KERNELS.values():
        for key, field in entry.parameters.model_fields.items():
            if field.description:
                fields.setdefault(key, field)
    return fields


KERNEL_FIELDS = _kernel_fields()


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def takes_several(key: str) -> bool:
    return _is_list((KERNEL_FIELDS | Request.model_fields)[key].annotation)
