"""The contract of a kernel for rows of data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.kernels.fingerprints import Fingerprints
from kbpipe.empirical.kernels.radial import Radial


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
        values = {own.name: getattr(self, own.name) for own in fields(self) if own.compare}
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
        from kbpipe.empirical.kernels.scaled import Scaling

        values, names = _numbers(rows)
        scaling = Scaling.standardising(values, names) if standardize else Scaling()
        return scaling.applied_in(self, self.bound_to(scaling(values), names), values, names)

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
        from kbpipe.empirical.kernels.sum import Sum

        return Sum.of(self, _as_kernel(other))

    def __mul__(self, other: "DataKernel | float") -> "DataKernel":
        from kbpipe.empirical.kernels.product import Product

        return Product.of(self, _as_kernel(other))

    def __radd__(self, other: float) -> "DataKernel":
        return self if other == 0 else _as_kernel(other) + self  # sum() starts with 0

    def __rmul__(self, other: float) -> "DataKernel":
        return _as_kernel(other) * self

    def __pow__(self, exponent: int) -> "DataKernel":
        from kbpipe.empirical.kernels.power import Power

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
    from kbpipe.empirical.kernels.constant import Constant

    if isinstance(value, DataKernel):
        return value
    if not isinstance(value, Real) or not 0 < float(value) <= 1e100:
        raise InputError(f"a kernel combines with kernels and positive numbers, not {value!r}")
    return Constant(float(value))
