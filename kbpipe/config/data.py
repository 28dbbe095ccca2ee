"""The keys of a dataset, which the config, the command line and Python share."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kbpipe.base import limits
from kbpipe.base.errors import InputError
from kbpipe.config.fields import (
    Count,
    Name,
    Number,
    Positive,
    Probability,
    Strict,
    Whole,
    as_list,
    at_most,
    existing_file,
    name_and_parameters,
    unknown,
    validated,
)

Scale = Annotated[Positive, Field(ge=1e-100)]


def _width(value: Any) -> Any:
    return (
        value if value is None or value == "median" else validated(_Gamma, {"gamma": value}).gamma
    )


class _Gamma(Strict):
    gamma: Scale


class LaplacianParameters(Strict):
    gamma: Annotated[float | str | None, BeforeValidator(_width)] = None


class ScaledParameters(Strict):
    length_scale: Annotated[list[Scale], BeforeValidator(as_list), Field(min_length=1)] | None = (
        None
    )
    variance: Scale = 1.0


class RbfParameters(LaplacianParameters, ScaledParameters):
    @model_validator(mode="after")
    def _one_width(self) -> Self:
        if self.gamma is not None and self.length_scale is not None:
            raise ValueError("give gamma or length_scale, not both: gamma = 1/(2·length_scale²)")
        return self


def _smoothness(value: Any) -> float:
    return float("inf") if str(value) == "inf" else validated(_Nu, {"nu": value}).nu


class _Nu(Strict):
    nu: Annotated[Positive, at_most(50)]


class MaternParameters(ScaledParameters):
    nu: Annotated[float, BeforeValidator(_smoothness)] = 1.5


class PolyParameters(Strict):
    gamma: Scale | None = None
    degree: Annotated[Count, at_most(100)] = 3
    coef0: Number = 1.0

    @model_validator(mode="after")
    def _semidefinite(self) -> Self:
        if self.coef0 < 0:
            raise ValueError("coef0: below 0 the poly kernel is not positive semidefinite")
        return self


DATA_KERNELS: dict[str, type[Strict]] = {
    "rbf": RbfParameters,
    "laplacian": LaplacianParameters,
    "matern": MaternParameters,
    "linear": Strict,
    "poly": PolyParameters,
    "cosine": Strict,
    "precomputed": Strict,
}


def data_kernel(kernel: Any) -> dict[str, Any]:
    """The kernel with its defaults filled in. In Python its name may be a function."""
    if isinstance(kernel, dict) and callable(kernel.get("name")):
        return kernel
    name, parameters = name_and_parameters(kernel)
    if name.endswith(".py"):
        return {"name": existing_file(name), **parameters}
    if name == "sigmoid":
        raise InputError("sigmoid is not positive semidefinite, so no bound here holds for it")
    name = "poly" if name == "polynomial" else name
    if name not in DATA_KERNELS:
        raise InputError(unknown("kernel", name, DATA_KERNELS))
    return {"name": name, **validated(DATA_KERNELS[name], parameters).model_dump(exclude_none=True)}


def _delimiter(value: str) -> str:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value, value)
    if len(value) != 1 or value in '"\r\n':
        raise ValueError(f"must be one character, or tab or space, not {value!r}")
    return value


class FileOptions(Strict):
    header: bool | None = None
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    decimal: Literal[".", ","] | None = None
    skip_rows: Whole | None = None
    encoding: str = "utf-8-sig"


class RowOptions(FileOptions):
    """What defines the kernel matrix."""

    kernel: Annotated[dict[str, Any], BeforeValidator(data_kernel)]
    columns: Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)] | None = None
    target: str | None = None
    center: bool = False
    standardize: bool = False
    drop_missing: bool = False
    diagonal_bound: Positive | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.kernel["name"] == "precomputed" and (self.standardize or self.drop_missing):
            raise ValueError("standardize and drop_missing don't apply to a precomputed matrix")
        return self


class DataOptions(RowOptions):
    top: Annotated[Count, at_most(limits.DATA_TOP)] = 20
    solver: Literal["auto", "dense", "cholesky", "krylov"] = "auto"
    tol: Probability = 0.01
    max_rank: Annotated[Count, at_most(limits.RANK)] = 2000
    max_passes: Annotated[Count, Field(ge=2)] = 12
    delta: Probability | None = None
    simultaneous: bool = False
    ridge: Annotated[list[Scale], BeforeValidator(as_list)] = Field(default=[1e-3])
    leftover: Probability = 0.05
    precision: Probability = 0.1

    @model_validator(mode="after")
    def _solvable(self) -> Self:
        whole = self.target is not None or self.kernel["name"] == "precomputed"
        if whole and self.solver not in ("auto", "dense"):
            raise ValueError("solver: a target or a precomputed matrix needs the dense solver")
        return self


#: The keys that enter only after the eigenvalues are cached.
LATE_KEYS = {"delta", "simultaneous", "ridge", "leftover", "precision"}
DataPath = Annotated[str, BeforeValidator(str), AfterValidator(existing_file)]


class Dataset(DataOptions):
    name: Name
    path: DataPath
    score_rows: Whole = 10_000


class PopulationOptions(RowOptions):
    path: DataPath
