"""The registry of known-spectrum kernels, with the parameters of each."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from kbpipe.base import limits
from kbpipe.base.errors import InputError
from kbpipe.config.data import PopulationOptions
from kbpipe.config.data_kernels import data_kernel_spec, is_matrix
from kbpipe.config.fields import (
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

KernelSpec = dict[str, Any]


class DecayParameters(Strict):
    decay: Literal["polynomial", "exponential", "values"] | None = None
    rate: Annotated[Number, at_most(1000)] | None = None
    values: Annotated[list[Number], BeforeValidator(as_list), Field(min_length=1)] | None = None
    first: Annotated[Positive, Field(ge=1e-100)] | None = None
    terms: Annotated[Count, at_most(limits.ABSTRACT_TERMS)] | None = None

    @model_validator(mode="after")
    def _one_summable_law(self) -> Self:
        if self.values is not None:
            return self._listed(self.values)
        if self.decay in (None, "values"):
            raise ValueError("decay: give polynomial or exponential with a rate, or list `values`")
        if self.rate is None:
            raise ValueError(f"rate: is required for {self.decay} decay")
        least = 1 if self.decay == "polynomial" else 0
        if self.rate <= least:
            raise ValueError(
                f"rate: {self.decay} decay is summable only for a rate above {least}, not "
                f"{self.rate:g}; list `values` for a finite spectrum that falls more slowly"
            )
        if self.decay == "exponential" and self.rate > 230 and self.first is None:
            raise ValueError("rate: makes λ_1 smaller than 1e-100; set `first`")
        return self

    def _listed(self, values: list[float]) -> Self:
        if self.rate is not None or self.decay not in (None, "values"):
            raise ValueError("values: give either `values`, or a decay with its rate")
        if not 1e-100 <= values[0] <= 1e100 or any(not 0 <= b <= a for a, b in pairwise(values)):
            raise ValueError("values: must be non-negative and decreasing, from 1e-100 to 1e100")
        if len(values) > limits.ABSTRACT_TERMS:
            raise ValueError(f"values: the limit is {limits.ABSTRACT_TERMS:,} of them")
        if self.terms and self.terms > len(values):
            raise ValueError(f"terms: is {self.terms}, but there are only {len(values)} values")
        return self


class SeriesParameters(DecayParameters):
    @model_validator(mode="after")
    def _finite(self) -> Self:
        terms = self.terms or len(self.values or ())
        if not terms:
            raise ValueError("terms: is required; only an abstract kernel can have infinitely many")
        if terms > limits.TERMS:
            raise ValueError(f"terms: {terms:,} is past the limit of {limits.TERMS:,}")
        return self


class AbstractParameters(DecayParameters):
    diagonal_bound: Positive | None = None
    # A function of unit norm reaches 1 somewhere.
    eigenfunction_bound: Annotated[Positive, Field(ge=1)] | None = None


class NoParameters(Strict):
    pass


Moderate = Annotated[Positive, Field(ge=1e-3, le=1e3)]


class LengthScaleParameters(Strict):
    length_scale: Moderate = 1.0


class GaussianParameters(Strict):
    gamma: Positive = 1.0
    sigma: Positive = 1.0
    dim: Annotated[Count, at_most(100)] = 1

    @model_validator(mode="after")
    def _representable(self) -> Self:
        if not 1e-8 <= self.gamma * self.sigma**2 <= 1e4:
            raise ValueError("gamma: gamma · sigma² must lie between 1e-8 and 1e4")
        return self


class SphereParameters(Strict):
    beta: Annotated[Positive, Field(ge=1e-6), at_most(200)] = 1.0
    dim: Annotated[Count, Field(ge=2), at_most(100)] = 3


Corner = Annotated[list[Number], BeforeValidator(as_list), Field(min_length=1)]


class CovarianceParameters(Strict):
    kernel: Annotated[KernelSpec, BeforeValidator(data_kernel_spec)]
    low: Corner = Field(default=[-1.0])
    high: Corner = Field(default=[1.0])
    resolve: Annotated[Count, at_most(limits.RESOLVED_EIGENVALUES)] | None = None
    diagonal_bound: Positive | None = None

    @model_validator(mode="after")
    def _on_a_box(self) -> Self:
        if is_matrix(self.kernel):
            raise ValueError("kernel: a given matrix has no values on a box; use population")
        dim = max(len(self.low), len(self.high))
        if dim > limits.BOX_AXES:
            raise ValueError(f"low, high: {dim} dimensions are past the limit of {limits.BOX_AXES}")
        if {len(self.low), len(self.high)} - {1, dim}:
            raise ValueError(f"low: has {len(self.low)} numbers, but high has {len(self.high)}")
        self.low, self.high = (ends * (dim // len(ends)) for ends in (self.low, self.high))
        for low, high in zip(self.low, self.high, strict=True):
            if not low < high:
                raise ValueError(f"low: must be below high, but {low:g} is not below {high:g}")
            if not max(1e-50, 1e-9 * abs(low)) <= high - low <= 1e50:
                raise ValueError(
                    "high: high − low must lie between 1e-50 and 1e50, and above 1e-9·|low|; "
                    "shift or rescale the domain"
                )
        return self


@dataclass(frozen=True)
class Entry:
    """What the workflow must know of a kernel without loading it."""

    parameters: type[Strict]
    #: Its solvers other than `dense`.
    solvers: tuple[str, ...]
    #: The largest n; 0 for a kernel without points.
    most_points: int
    #: The schemes of `points` that its measure has, other than iid and a file.
    schemes: tuple[str, ...] = ("grid", "gauss", "sobol")

    @property
    def shardable(self) -> bool:
        return self.most_points > limits.UNSHARDED_POINTS


#: Each is the class of its name in CamelCase, in known/kernels.
KERNELS = {
    "legendre": Entry(SeriesParameters, ("graded",), limits.SAMPLED_POINTS),
    "sine": Entry(SeriesParameters, ("graded",), limits.SAMPLED_POINTS),
    "indicator": Entry(SeriesParameters, ("cells",), limits.SAMPLED_POINTS),
    "abstract": Entry(AbstractParameters, (), 0, ()),
    "brownian": Entry(NoParameters, ("tridiagonal",), limits.UNSHARDED_POINTS),
    "bridge": Entry(NoParameters, ("tridiagonal",), limits.UNSHARDED_POINTS),
    "gaussian": Entry(GaussianParameters, ("graded",), limits.UNSHARDED_POINTS),
    "ornstein_uhlenbeck": Entry(LengthScaleParameters, (), limits.DENSE_ROWS),
    "periodic": Entry(LengthScaleParameters, ("graded",), limits.UNSHARDED_POINTS),
    "sphere": Entry(SphereParameters, ("graded",), limits.UNSHARDED_POINTS, ("sobol",)),
    "population": Entry(PopulationOptions, (), limits.DENSE_ROWS, ()),
    "covariance": Entry(CovarianceParameters, (), limits.DENSE_ROWS),
}
_USERS_FILE = Entry(Strict, ("graded",), limits.UNSHARDED_POINTS)


def entry_of(kernel: KernelSpec) -> Entry:
    return KERNELS.get(kernel["name"], _USERS_FILE)


def known_kernel(kernel: Any) -> KernelSpec:
    """The kernel with its defaults filled in."""
    name, parameters = name_and_parameters(kernel)
    if name.endswith(".py"):
        return {"name": existing_file(name), **parameters}
    if name not in KERNELS:
        raise InputError(unknown("kernel", name, KERNELS))
    checked = validated(KERNELS[name].parameters, parameters)
    spec = {"name": name, **checked.model_dump(exclude_none=True)}
    # Dumping takes apart a data kernel that is given as a value.
    return spec | ({"kernel": checked.kernel} if isinstance(checked, CovarianceParameters) else {})


def on_a_box(kernel: KernelSpec) -> bool:
    """Whether its spectrum comes from quadrature."""
    return entry_of(kernel).parameters is CovarianceParameters


def dimension(kernel: KernelSpec) -> int:
    """The coordinates of a point, as far as the config says."""
    return len(kernel["low"]) if on_a_box(kernel) else kernel.get("dim", 1)


def sampling_kernel(kernel: KernelSpec) -> KernelSpec:
    """A kernel with the same measure and no decay, so that a new decay keeps its samples."""
    if on_a_box(kernel):
        corners = {key: kernel[key] for key in ("name", "low", "high")}
        return corners | {"kernel": {"name": "constant"}}
    has_decay = issubclass(entry_of(kernel).parameters, DecayParameters)
    return {"name": kernel["name"], "values": [1.0]} if has_decay else kernel


def known_kernel_module(name: str) -> str:
    """The module that holds a built-in kernel's class, or imports it."""
    wraps_a_data_kernel = "kernel" in KERNELS[name].parameters.model_fields
    return f"kbpipe.known.kernels.{name if wraps_a_data_kernel else 'load'}"
