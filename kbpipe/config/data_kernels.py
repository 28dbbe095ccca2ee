"""The registry of kernels for rows of data, with the parameters of each."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from kbpipe.base.errors import InputError
from kbpipe.config.fields import (
    USE_SWEEP,
    Count,
    Number,
    Positive,
    Strict,
    as_list,
    at_most,
    existing_file,
    name_and_parameters,
    unknown,
    validated,
)

#: Where a checked kernel keeps its `columns`, apart from the parameters of a user's function.
OWN_COLUMNS = "on columns"

Scale = Annotated[Positive, Field(ge=1e-100)]
ColumnNames = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]


class _Numbers(Strict):
    gamma: Scale = 1.0
    nu: Annotated[Positive, at_most(50)] = 1.0
    columns: ColumnNames | None = None


def _width(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value == "median"):
        return value
    return validated(_Numbers, {"gamma": value}).gamma


def _smoothness(value: Any) -> float:
    return float("inf") if str(value) == "inf" else validated(_Numbers, {"nu": value}).nu


class LaplacianParameters(Strict):
    gamma: Annotated[float | str | None, BeforeValidator(_width)] = Field(
        default=None, description="the width, as a number or median; 1/columns if not given"
    )


class ConstantParameters(Strict):
    variance: Scale = Field(default=1.0, description="k(x,x)")


class ScaledParameters(ConstantParameters):
    length_scale: Annotated[list[Scale], BeforeValidator(as_list), Field(min_length=1)] | None = (
        Field(default=None, description="one number, or one for each column")
    )


class RbfParameters(LaplacianParameters, ScaledParameters):
    @model_validator(mode="after")
    def _one_width(self) -> Self:
        if self.gamma is not None and self.length_scale is not None:
            raise ValueError("give gamma or length_scale, not both: gamma = 1/(2·length_scale²)")
        return self


class MaternParameters(ScaledParameters):
    nu: Annotated[float, BeforeValidator(_smoothness)] = Field(
        default=1.5, description="the smoothness"
    )


class RationalQuadraticParameters(ScaledParameters):
    alpha: Scale = Field(default=1.0, description="the larger, the nearer to rbf")


class ExpSineSquaredParameters(ScaledParameters):
    periodicity: Scale = Field(default=1.0, description="the period")


class PolyParameters(Strict):
    gamma: Scale | None = None
    degree: Annotated[Count, at_most(100)] = Field(default=3, description="the power")
    coef0: Number = Field(default=1.0, description="the constant that is added")

    @model_validator(mode="after")
    def _semidefinite(self) -> Self:
        if self.coef0 < 0:
            raise ValueError("coef0: below 0 the poly kernel is not positive semidefinite")
        return self


def _part(kernel: Any) -> dict[str, Any]:
    checked = data_kernel_spec(kernel, is_part=True)
    if is_matrix(checked):
        raise ValueError("a given matrix can't be a part of another kernel")
    return checked


class CombinationParameters(Strict):
    parts: Annotated[
        list[Annotated[dict[str, Any], BeforeValidator(_part)]], Field(min_length=1, max_length=100)
    ]


class DataKernelEntry(NamedTuple):
    """What the config must know of the class in empirical/kernels/ that has this name."""

    parameters: type[Strict] = Strict
    #: Whether the file is the n×n matrix itself.
    is_matrix: bool = False


DATA_KERNELS = {
    "rbf": DataKernelEntry(RbfParameters),
    "laplacian": DataKernelEntry(LaplacianParameters),
    "matern": DataKernelEntry(MaternParameters),
    "rational_quadratic": DataKernelEntry(RationalQuadraticParameters),
    "exp_sine_squared": DataKernelEntry(ExpSineSquaredParameters),
    "linear": DataKernelEntry(),
    "poly": DataKernelEntry(PolyParameters),
    "cosine": DataKernelEntry(),
    "constant": DataKernelEntry(ConstantParameters),
    "sum": DataKernelEntry(CombinationParameters),
    "product": DataKernelEntry(CombinationParameters),
    "precomputed": DataKernelEntry(is_matrix=True),
    "distances": DataKernelEntry(is_matrix=True),
}


def registered(name: Any) -> DataKernelEntry | None:
    name = "poly" if name == "polynomial" else name
    return DATA_KERNELS.get(name) if isinstance(name, str) else None


def is_matrix(spec: dict[str, Any]) -> bool:
    return (registered(spec["name"]) or DataKernelEntry()).is_matrix


def kernel_names(spec: dict[str, Any]) -> Iterator[str]:
    """The name or file of a checked kernel, and of each of its parts."""
    yield spec["name"]
    for part in spec.get("parts", ()) if registered(spec["name"]) else ():
        yield from kernel_names(part)


def data_kernel_spec(kernel: Any, is_part: bool = False) -> dict[str, Any]:
    """The kernel with its defaults filled in. In Python its name may be a function or a value."""
    if isinstance(kernel, list):
        raise InputError(f"takes one kernel, not a list; {USE_SWEEP}")
    spec = dict(kernel) if isinstance(kernel, dict) else {"name": kernel}
    on_columns = {}
    # A user's function at the top may have a parameter of its own that is named `columns`.
    names = "columns" if is_part or registered(spec.get("name")) else OWN_COLUMNS
    if (columns := spec.pop(names, spec.pop(OWN_COLUMNS, None))) is not None:
        on_columns[OWN_COLUMNS] = validated(_Numbers, {"columns": columns}).columns
    if callable(spec.get("name")):
        return spec | on_columns
    name, parameters = name_and_parameters(spec)
    if name.endswith(".py"):
        return {"name": existing_file(name), **parameters, **on_columns}
    if name == "sigmoid":
        raise InputError("sigmoid is not positive semidefinite, so no bound here holds for it")
    if (entry := registered(name)) is None:
        raise InputError(unknown("kernel", name, DATA_KERNELS))
    # Not model_dump, which would take apart a part that is a kernel's value.
    checked = {k: v for k, v in validated(entry.parameters, parameters) if v is not None}
    return {"name": "poly" if name == "polynomial" else name, **checked, **on_columns}
