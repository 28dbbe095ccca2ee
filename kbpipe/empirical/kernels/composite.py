"""What kernels that are made of other kernels share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.kernels.base import DataKernel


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
