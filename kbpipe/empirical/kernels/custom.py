"""A user's own kernel: a function of two arrays of rows, or a file that defines one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.plugins import blamed_on, load_file
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.probe import measured_roundings


def kernel_function(source: str | Callable[..., Any]) -> Callable[..., Any]:
    function = getattr(load_file(source), "kernel", None) if isinstance(source, str) else source
    if not callable(function):
        raise InputError(f"{source}: must define kernel(x, y)")
    return function


@dataclass(frozen=True, repr=False)
class Custom(DataKernel):
    trusted = False
    label: str
    function: Callable[..., Any]
    arguments: dict[str, Any] = field(hash=False)
    #: The further units of rounding that it showed on the rows, as when it works in float32.
    measured: float = field(default=0.0, compare=False)

    @classmethod
    def of(cls, source: str | Callable[..., Any], arguments: dict[str, Any]) -> Self:
        label = source if isinstance(source, str) else getattr(source, "__name__", repr(source))
        return cls(label, kernel_function(source), dict(arguments))

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.label

    @property
    def formula(self) -> str:
        return self.label

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.arguments)

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        return replace(self, measured=measured_roundings(self.entries, rows, self.label))

    def roundings(self, columns: int) -> float:
        return super().roundings(columns) + self.measured

    def entries(self, x: Array, y: Array) -> Array:
        with blamed_on(f"kernel {self.label}"):
            matrix = np.array(self.function(x.copy(), y.copy(), **self.arguments), dtype=float)
            if matrix.shape != (len(x), len(y)) or not np.isfinite(matrix).all():
                raise InputError(
                    f"for arrays of {len(x)} and {len(y)} rows it must return a finite "
                    f"{len(x)} × {len(y)} matrix; it gave shape {matrix.shape}"
                )
        return matrix
