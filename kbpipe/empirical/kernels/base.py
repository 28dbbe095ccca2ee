"""The contract of a kernel for rows of data, and the kernels that its operators make of others."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import reduce
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.fields import column_position
from kbpipe.empirical.kernels.scaling import Fingerprints, Scaling


class Radial(NamedTuple):
    """k(x,y) = k(x,x)·f(s), with s = Σ weights·(x − y)²."""

    weights: Array
    #: From −s to f(s), in the same precision and perhaps in place. s may be a little below 0.
    profile: Callable[[Array], Array]
    #: A bound on |f′/f|, so that an error in s is at most this times as large a share of f.
    steepness: float


@dataclass(frozen=True, repr=False)
class DataKernel(ABC):
    """A kernel for rows of data, as an immutable value. `data_kernel` makes one.

    Kernels take `+` and `*` with each other and with positive numbers, and `**` with a whole
    number. Calling one on two arrays of rows gives their matrix.

    Attributes
    ----------
    diagonal_bound
        K, a number that k(x,x) never passes; None where there is none.
    parameters
        Its parameters by name.

    Examples
    --------
    >>> from kbpipe import data_kernel
    >>> kernel = 2 * data_kernel("rbf", gamma=0.5) + data_kernel("cosine")
    >>> kernel.diagonal_bound
    3.0
    >>> kernel([[1.0]], [[1.0], [3.0]]).round(3).tolist()
    [[3.0, 1.271]]
    """

    name: ClassVar[str]
    #: The rows that its width or its scales were taken from.
    fitted_to: Fingerprints | None = field(default=None, compare=False, kw_only=True)

    @property
    @abstractmethod
    def formula(self) -> str:
        """k(x,y) as text."""

    @abstractmethod
    def entries(self, x: Array, y: Array) -> Array:
        """A new matrix k(x_a, y_b). The kernel must have been bound."""

    @property
    def diagonal_bound(self) -> float | None:
        return None

    @property
    def non_negative(self) -> bool:
        return False

    @property
    def trusted(self) -> bool:
        """Whether it is known to be positive semidefinite."""
        return True

    @property
    def width_from_data(self) -> bool:
        """Whether `bound_to` takes a parameter from the values of the rows."""
        return False

    @property
    def is_matrix(self) -> bool:
        """Whether each row already holds its entries against all the rows."""
        return False

    @property
    def always_centred(self) -> bool:
        """Whether its features have no origin, so that only the centred matrix has a meaning."""
        return False

    @property
    def centres_by_shift(self) -> bool:
        """Whether subtracting the mean row centres the features."""
        return False

    @property
    def features_are_rows(self) -> bool:
        """Whether a row's feature is a multiple of that row, so that any direction is a row's."""
        return False

    @property
    def own_columns(self) -> tuple[str, ...] | None:
        """The columns that it reads; None for all."""
        return None

    @property
    def parameters(self) -> dict[str, Any]:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.compare}
        return {key: value for key, value in values.items() if value is not None}

    def bound_to(self, rows: Array, names: Sequence[str]) -> "DataKernel":
        """This kernel with its defaults, its median width and its columns resolved."""
        return self

    def was_fitted_to(self, rows: Array, names: Sequence[str]) -> bool:
        """Whether it took a parameter from any of these rows. It must have been bound to them."""
        return self.fitted_to is not None and self.fitted_to.occur_in(rows, names)

    def feature_count(self, columns: int) -> int | None:
        """How many `features` a row has; None where they can't be written out."""
        return None

    def features(self, x: Array) -> Array:
        """Rows f with k(x,y) = f(x)·f(y), each within `roundings` of its length. May be x."""
        raise NotImplementedError

    def along(self, x: Array, directions: Array) -> Array:
        """The products of the rows' `features` with the columns of `directions`."""
        return self.features(x) @ directions

    def roundings(self, columns: int) -> float:
        """How many units of rounding an entry may lose, relative to the diagonal."""
        return columns + 4

    def entry_errors(self, values: Array, errors: Array) -> Array:
        """For a given matrix: how far the entries move where its values have these errors."""
        return errors

    def width_remedy(self, rows: Array, wider: bool) -> str | None:
        """How to make it wider, or narrower, to suit these rows. None if it has no width."""
        return f"make the kernel {'wider' if wider else 'narrower'}"

    def fast_entries(self, x: Array, y: Array) -> Array:
        """The same as `entries`, within `fast_roundings`."""
        return self.entries(x, y)

    def fast_roundings(self, columns: int) -> float:
        return self.roundings(columns)

    def radial(self, columns: int) -> Radial | None:
        """Its form as a smooth function of a squared distance, if it has one."""
        return None

    def diagonal(self, x: Array) -> Array:
        blocks = np.array_split(x, len(x) // 64 + 1)
        return np.concatenate([np.diag(self.entries(block, block)) for block in blocks])

    def fitted(self, rows: Any, standardize: bool = False) -> "DataKernel":
        """Another value, with a median width and perhaps the columns' scales taken from `rows`.

        Fit it to one sample and use it on others, so that they all share one kernel.

        Parameters
        ----------
        rows
            An array or a DataFrame of numbers.
        standardize
            Also fix the scales that give these columns mean 0 and variance 1.

        Returns
        -------
        DataKernel
            It takes nothing from the rows that it is later used on. Where those include one of
            `rows`, the guarantee is conditional.

        Examples
        --------
        >>> from kbpipe import data_kernel
        >>> data_kernel("rbf", gamma="median").fitted([0, 1, 3])
        rbf(gamma=0.25, variance=1.0)
        """
        values, names = _numbers(rows)
        scaling = Scaling.standardising(values, names) if standardize else Scaling()
        return self.as_fitted(self.bound_to(scaling(values), names), scaling, values, names)

    def as_fitted(
        self, bound: "DataKernel", scaling: Scaling, rows: Array, names: Sequence[str]
    ) -> "DataKernel":
        """For rows as they are read. `rows` gave these scales, and made this kernel `bound`."""
        if not (scaling.shift or self.width_from_data):
            return bound
        kernel = Scaled(bound, scaling, tuple(names)) if scaling.shift else bound
        return replace(kernel, fitted_to=Fingerprints.of(rows, names))

    def __call__(self, x: Any, y: Any = None) -> Array:
        if self.width_from_data:
            raise InputError("gamma: a median needs rows; call fitted(rows) first")
        left, names = _numbers(x)
        right, others = (left, names) if y is None else _numbers(y)
        if len(others) != len(names):
            raise InputError(f"x has {len(names)} columns, but y has {len(others)}")
        if others != names and set(others) == set(names):
            right = right[:, [others.index(name) for name in names]]
        return self.bound_to(left, names).entries(left, right)

    def __add__(self, other: "DataKernel | float") -> "DataKernel":
        return Sum.of(self, _as_kernel(other))

    def __mul__(self, other: "DataKernel | float") -> "DataKernel":
        return Product.of(self, _as_kernel(other))

    def __radd__(self, other: float) -> "DataKernel":
        return self if other == 0 else _as_kernel(other) + self  # sum() starts with 0

    def __rmul__(self, other: float) -> "DataKernel":
        return _as_kernel(other) * self

    def __pow__(self, exponent: int) -> "DataKernel":
        if exponent not in range(1, 101):
            raise InputError(f"a kernel's power must be a whole number to 100, not {exponent!r}")
        return Power(self, int(exponent))

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.parameters.items())})"


def _numbers(rows: Any) -> tuple[Array, list[str]]:
    try:
        values: Array = np.asarray(np.ma.filled(np.ma.asarray(rows, dtype=float), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"rows: must hold only numbers ({error})") from None
    if not (values.ndim and values.size and np.isfinite(values).all()):
        raise InputError("rows: must be one or more rows, with no missing or infinite value")
    values = values.reshape(len(values), -1)
    names = getattr(rows, "column_names", getattr(rows, "columns", range(1, values.shape[1] + 1)))
    return values, list(map(str, names))


def _as_kernel(value: Any) -> DataKernel:
    if isinstance(value, DataKernel):
        return value
    if not isinstance(value, Real) or not 0 < float(value) <= 1e100:
        raise InputError(f"a kernel combines with kernels and positive numbers, not {value!r}")
    return Constant(float(value))


@dataclass(frozen=True, repr=False)
class Constant(DataKernel):
    name = "constant"
    formula = "variance"
    own_columns = ()
    non_negative = True
    variance: float = 1.0

    @property
    def diagonal_bound(self) -> float:
        return float(self.variance)

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.diagonal_bound)

    def entries(self, x: Array, y: Array) -> Array:
        return np.full((len(x), len(y)), self.variance)

    def feature_count(self, columns: int) -> int:
        return 1

    def features(self, x: Array) -> Array:
        return np.full((len(x), 1), self.variance**0.5)

    def roundings(self, columns: int) -> float:
        return 0

    def __repr__(self) -> str:
        return repr(self.variance)

    def width_remedy(self, rows: Array, wider: bool) -> None:
        return None


@dataclass(frozen=True, repr=False)
class Composite(DataKernel):
    """It has a property where all its parts have it."""

    def __post_init__(self) -> None:
        if any(part.is_matrix for part in self.children):
            raise InputError("kernel: a given matrix can't be a part of another kernel")

    @property
    @abstractmethod
    def children(self) -> tuple[DataKernel, ...]:
        """Its parts."""

    @property
    def formula(self) -> str:
        return repr(self)

    @property
    def parameters(self) -> dict[str, Any]:
        return {}  # the formula has them

    @property
    def non_negative(self) -> bool:
        return all(part.non_negative for part in self.children)

    @property
    def trusted(self) -> bool:
        return all(part.trusted for part in self.children)

    @property
    def width_from_data(self) -> bool:
        return any(part.width_from_data for part in self.children)

    @property
    def own_columns(self) -> tuple[str, ...] | None:
        each = [part.own_columns for part in self.children]
        if None in each:
            return None
        return tuple(dict.fromkeys(name for names in each for name in names or ()))

    def was_fitted_to(self, rows: Array, names: Sequence[str]) -> bool:
        parts = (part.was_fitted_to(rows, names) for part in self.children)
        return super().was_fitted_to(rows, names) or any(parts)


@dataclass(frozen=True, repr=False)
class Combination(Composite):
    """The parts, entry by entry, under one operation. Their K combine the same way."""

    operation: ClassVar[np.ufunc]
    parts: tuple[DataKernel, ...]

    @classmethod
    def of(cls, *kernels: DataKernel) -> Self:
        """A part of the same kind is taken apart, unless it has rows to remember."""
        each = (k.parts if isinstance(k, cls) and not k.fitted_to else [k] for k in kernels)
        return cls(tuple(part for parts in each for part in parts))

    @property
    def children(self) -> tuple[DataKernel, ...]:
        return self.parts

    def _combined(self, values: Iterable[Any]) -> Any:
        with np.errstate(over="ignore"):
            return reduce(self.operation, values)

    @property
    def diagonal_bound(self) -> float | None:
        bounds = [part.diagonal_bound for part in self.parts]
        return None if None in bounds else float(self._combined(bounds))

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        return replace(self, parts=tuple(part.bound_to(rows, names) for part in self.parts))

    def entries(self, x: Array, y: Array) -> Array:
        return self._combined(part.entries(x, y) for part in self.parts)

    def fast_entries(self, x: Array, y: Array) -> Array:
        return self._combined(part.fast_entries(x, y) for part in self.parts)

    def diagonal(self, x: Array) -> Array:
        return self._combined(part.diagonal(x) for part in self.parts)

    def feature_count(self, columns: int) -> int | None:
        counts = [part.feature_count(columns) for part in self.parts]
        return None if None in counts else self.operation.reduce(np.array(counts, object))

    def roundings(self, columns: int) -> float:
        return sum(part.roundings(columns) + 1 for part in self.parts)

    def fast_roundings(self, columns: int) -> float:
        return sum(part.fast_roundings(columns) + 1 for part in self.parts)


@dataclass(frozen=True, repr=False)
class Transformed(Composite):
    """One kernel, on rows that are changed first."""

    kernel: DataKernel

    @abstractmethod
    def seen(self, rows: Array) -> Array:
        """The rows as the inner kernel gets them."""

    @property
    @abstractmethod
    def seen_names(self) -> tuple[str, ...]:
        """Those of the columns that it gets."""

    def was_fitted_to(self, rows: Array, names: Sequence[str]) -> bool:
        inner = self.kernel.was_fitted_to(self.seen(rows), self.seen_names)
        return inner or super().was_fitted_to(rows, names)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.kernel.name

    @property
    def children(self) -> tuple[DataKernel, ...]:
        return (self.kernel,)

    @property
    def diagonal_bound(self) -> float | None:
        return self.kernel.diagonal_bound

    def entries(self, x: Array, y: Array) -> Array:
        return self.kernel.entries(self.seen(x), self.seen(y))

    def fast_entries(self, x: Array, y: Array) -> Array:
        return self.kernel.fast_entries(self.seen(x), self.seen(y))

    def diagonal(self, x: Array) -> Array:
        return self.kernel.diagonal(self.seen(x))

    def feature_count(self, columns: int) -> int | None:
        return self.kernel.feature_count(self.seen(np.empty((0, columns))).shape[1])

    def features(self, x: Array) -> Array:
        return self.kernel.features(self.seen(x))

    def width_remedy(self, rows: Array, wider: bool) -> str | None:
        return self.kernel.width_remedy(self.seen(rows), wider)

    def roundings(self, columns: int) -> float:
        return self.kernel.roundings(columns)

    def fast_roundings(self, columns: int) -> float:
        return self.kernel.fast_roundings(columns)


@dataclass(frozen=True, repr=False)
class Sum(Combination):
    name = "sum"
    operation = np.add

    def features(self, x: Array) -> Array:
        return np.hstack([part.features(x) for part in self.parts])

    def __repr__(self) -> str:
        return f"({' + '.join(map(repr, self.parts))})"


@dataclass(frozen=True, repr=False)
class Product(Combination):
    name = "product"
    operation = np.multiply

    def features(self, x: Array) -> Array:
        """Every product of one feature from each part."""
        products = np.ones((len(x), 1))
        for part in self.parts:
            pairs = products[:, :, None] * part.features(x)[:, None]
            products = pairs.reshape(len(x), math.prod(pairs.shape[1:]))
        return products

    def __repr__(self) -> str:
        return " * ".join(map(repr, self.parts))


@dataclass(frozen=True, repr=False)
class Power(Composite):
    """A kernel multiplied by itself, which keeps it positive semidefinite."""

    name = "power"
    kernel: DataKernel
    exponent: int

    @property
    def children(self) -> tuple[DataKernel, ...]:
        return (self.kernel,)

    def _raised(self, values: Array | float) -> Array:
        with np.errstate(over="ignore"):
            return np.power(values, self.exponent)

    @property
    def diagonal_bound(self) -> float | None:
        bound = self.kernel.diagonal_bound
        return None if bound is None else float(self._raised(bound))

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        return replace(self, kernel=self.kernel.bound_to(rows, names))

    def entries(self, x: Array, y: Array) -> Array:
        return self._raised(self.kernel.entries(x, y))

    def diagonal(self, x: Array) -> Array:
        return self._raised(self.kernel.diagonal(x))

    def roundings(self, columns: int) -> float:
        return self.exponent * (self.kernel.roundings(columns) + 1)

    def __repr__(self) -> str:
        return f"({self.kernel!r}) ** {self.exponent}"


@dataclass(frozen=True, repr=False)
class OnColumns(Transformed):
    columns: tuple[str, ...]
    positions: tuple[int, ...] = field(default=(), compare=False)
    bound_names: tuple[str, ...] = field(default=(), compare=False)

    @property
    def own_columns(self) -> tuple[str, ...]:
        return self.columns

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        positions = tuple(k for name in self.columns for k in _with_its_levels(names, name))
        inner = self.kernel.bound_to(rows[:, positions], [names[k] for k in positions])
        seen = tuple(names[k] for k in positions)
        return replace(self, kernel=inner, positions=positions, bound_names=seen)

    @property
    def seen_names(self) -> tuple[str, ...]:
        return self.bound_names if len(self.bound_names) > len(self.columns) else self.columns

    def seen(self, rows: Array) -> Array:
        return rows[:, self.positions]

    def __repr__(self) -> str:
        return f"{self.kernel!r} on [{', '.join(self.columns)}]"


def _with_its_levels(names: Sequence[str], name: str) -> list[int]:
    """A categorical column has become one for each level, named as in island=Dream."""
    try:
        return [column_position(names, name, "kernel.columns")]
    except InputError:
        prefix = f"{name.strip()}=".casefold()
        if not (levels := [k for k, one in enumerate(names) if one.casefold().startswith(prefix)]):
            raise
        return levels


@dataclass(frozen=True, repr=False)
class Scaled(Transformed):
    scaling: Scaling
    #: The columns that the scales belong to.
    names: tuple[str, ...]
    positions: tuple[int, ...] = field(default=(), compare=False)

    @property
    def own_columns(self) -> tuple[str, ...] | None:
        return self.names if self.kernel.own_columns else None

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        """Columns are matched by name where the names are the fitted ones, else by position."""
        by_name = set(self.names) <= set(names) and (
            self.own_columns or len(names) == len(self.names)
        )
        positions = map(list(names).index, self.names) if by_name else range(len(names))
        placed = replace(self, positions=tuple(positions))
        return replace(placed, kernel=self.kernel.bound_to(placed.seen(rows), self.names))

    @property
    def seen_names(self) -> tuple[str, ...]:
        return self.names

    def seen(self, rows: Array) -> Array:
        return self.scaling(rows[:, self.positions] if self.positions else rows)

    def __repr__(self) -> str:
        return f"{self.kernel!r} on columns with fixed scales"
