"""A user's own kernel: a function of two arrays of rows, or a file that defines one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.files import content_digest
from kbpipe.base.matrices import SAVED_ROUNDING
from kbpipe.base.paths import located
from kbpipe.base.plugins import blamed_on, load_file
from kbpipe.base.precision import fits_bits, is_plain
from kbpipe.empirical.kernels.base import DataKernel

_ROWS = 96
#: A change of more than this share of the largest entry is a jump, and no rounding.
_JUMP = 1e-2


class FileFunction:
    """The function `kernel` of a user's file. It pickles as the file's path and digest."""

    def __init__(self, path: str) -> None:
        self.__wrapped__: Any = getattr(load_file(path), "kernel", None)
        if not callable(self.__wrapped__):
            raise InputError(f"{path}: must define kernel(x, y)")
        self._path = located(path).absolute()
        self._digest = content_digest(self._path)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)

    def __getstate__(self) -> tuple[str, str]:
        return str(self._path), self._digest

    def __setstate__(self, state: tuple[str, str]) -> None:
        path, digest = state
        vars(self).update(vars(FileFunction(path)))
        if self._digest != digest:
            raise InputError(f"{path}: has changed since this kernel was pickled; fit it again")


def kernel_function(source: str | Callable[..., Any]) -> Callable[..., Any]:
    return FileFunction(source) if isinstance(source, str) else source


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


Entries = Callable[[Array, Array], Array]


def measured_roundings(entries: Entries, rows: Array, label: str) -> float:
    """The units of rounding that an entry loses, beyond those of plain double precision."""
    rows = rows[:: len(rows) // _ROWS + 1]
    whole = entries(rows, rows)
    scale = abs(whole).max() or 1.0
    noise = 0.0
    if unit := _short_unit(entries, rows, whole):
        # A step of the type's own size shows how much the function magnifies its rounding.
        moved = abs(_nudged(entries, rows, 2 * unit, whole) - whole).max() / scale
        noise = max(unit * (rows.shape[1] + 4), moved * (moved < _JUMP))
    drift = _drift(entries, rows, whole) / scale
    if drift > SAVED_ROUNDING + 8 * noise:
        raise InputError(
            f"kernel {label}: its value for a pair of rows depends on the other rows in the call, "
            "or on chance. Compute any median, scale or random draw once, outside the function, "
            "and pass it as a parameter"
        )
    return float(max(noise, drift) / EPS)


def _nudged(entries: Entries, rows: Array, step: float, whole: Array) -> Array:
    """The matrix of slightly larger rows. Whole numbers may be codes, so they stay."""
    moved = np.where(rows == np.rint(rows), rows, rows * (1 + step))
    try:
        return entries(moved, moved)
    except InputError:  # it takes only the values that occur
        return whole


def _short_unit(entries: Entries, rows: Array, whole: Array) -> float:
    """The rounding unit of float16 or float32, if the function works in one of them; else 0."""
    if is_plain(whole).all() and abs(whole).max() < 2**24:
        return 0.0
    nudged = _nudged(entries, rows, 2.0**-36, whole)
    for bits in (11, 24):
        if fits_bits(nudged, bits):
            return 2.0 ** (1 - bits)
    # Its result is in double precision, but it is blind to the rows' later digits.
    varied = np.ptp(rows % 1, axis=0).all() and len(np.unique(whole)) > 4 * len(rows)
    telling = abs(whole) > SAVED_ROUNDING * abs(whole).max()
    np.fill_diagonal(telling, False)
    blind = varied and telling.any() and np.mean((nudged == whole)[telling]) > 0.99
    return 2.0**-23 if blind else 0.0


def _drift(entries: Entries, rows: Array, whole: Array) -> float:
    """How far the entries move when the same pairs are asked for in other blocks."""
    half, every = slice(len(rows) // 2 + 1), slice(None)
    blocks = [(half, every), (every, half), (slice(3), slice(3)), (slice(-3, None), slice(1, 6))]
    drift = 0.0
    for left, right in blocks:
        try:
            drift = max(drift, abs(entries(rows[left], rows[right]) - whole[left, right]).max())
        except InputError:  # if a solver needs such a block, it reports the fault
            continue
    return float(drift)
