"""From a kernel's description in the config, in Python or in scikit-learn, to the kernel."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kbpipe.base.errors import InputError
from kbpipe.config.data_kernels import DATA_KERNELS, OWN_COLUMNS
from kbpipe.empirical.kernels import base, dot_product, given, stationary
from kbpipe.empirical.kernels.base import Constant, DataKernel, OnColumns, Product
from kbpipe.empirical.kernels.custom import Custom
from kbpipe.empirical.kernels.dot_product import Poly
from kbpipe.empirical.kernels.stationary import ExpSineSquared, Matern, RationalQuadratic, Rbf

#: The config lists the names. Each class that has one of them is found in its family's module.
_BUILT_IN: dict[str, Any] = {
    vars(kind)["name"]: kind
    for family in (base, stationary, dot_product, given)
    for kind in vars(family).values()
    if isinstance(kind, type) and vars(kind).get("name") in DATA_KERNELS
}
_SKLEARN = "sklearn.gaussian_process.kernels"


def build_kernel(spec: dict[str, Any], notes: list[str]) -> DataKernel:
    """`spec` has passed the config's check. What a reader should know is added to `notes`."""
    parameters = dict(spec)
    name = parameters.pop("name")
    if columns := parameters.pop(OWN_COLUMNS, None):
        return OnColumns(build_kernel({"name": name, **parameters}, notes), tuple(columns))
    if isinstance(name, DataKernel) or is_from_sklearn(name):
        if parameters:
            raise InputError(f"{next(iter(parameters))}: the kernel {name} has its parameters")
        return name if isinstance(name, DataKernel) else translated(name, notes)
    if not isinstance(name, str) or name not in DATA_KERNELS:
        return Custom.of(name, parameters)
    if "parts" in parameters:
        parameters["parts"] = [build_kernel(part, notes) for part in parameters["parts"]]
    kind = _BUILT_IN[name]
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in parameters.items()})


def is_from_sklearn(kernel: Any) -> bool:
    """A subclass is not: it may compute anything."""
    return type(kernel).__module__ == _SKLEARN


def translated(kernel: Any, notes: list[str]) -> DataKernel:
    """What is left out or can't be translated is added to `notes`."""
    translation = _translated(kernel, notes)
    if translation is None:
        raise InputError(f"kernel: {kernel} is 0 between different rows; it is noise alone")
    return translation


def _scales(kernel: Any) -> tuple[float, ...]:
    return tuple(abs(np.ravel(kernel.length_scale).astype(float)).tolist())


_SIMPLE: dict[str, Callable[[Any], DataKernel | None]] = {
    "ConstantKernel": lambda k: Constant(float(k.constant_value)) if k.constant_value else None,
    "RBF": lambda k: Rbf(length_scale=_scales(k)),
    "Matern": lambda k: Matern(float(k.nu), _scales(k)),
    "RationalQuadratic": lambda k: RationalQuadratic(float(k.alpha), _scales(k)),
    "ExpSineSquared": lambda k: ExpSineSquared(abs(float(k.periodicity)), _scales(k)),
    "DotProduct": lambda k: Poly(1.0, 1, float(k.sigma_0) ** 2),
}


def _translated(kernel: Any, notes: list[str]) -> DataKernel | None:
    """None is the kernel 0."""
    kind = type(kernel).__name__ if is_from_sklearn(kernel) else ""
    if kind == "WhiteKernel":
        notes.append(f"{kernel} is noise, which has no eigenvalues, so it was left out.")
        return None
    if kind in ("Sum", "Product"):
        left, right = (_translated(part, notes) for part in (kernel.k1, kernel.k2))
        if left is None or right is None:
            return left or right if kind == "Sum" else None
        return left + right if kind == "Sum" else _product(left, right)
    if kind == "Exponentiation":
        if kernel.exponent < 0:
            raise InputError(f"kernel: {kernel} is not positive semidefinite")
        base = _translated(kernel.kernel, notes) if kernel.exponent else Constant()
        if base is None or (raised := _power(base, float(kernel.exponent))):
            return base and raised
    if kind in _SIMPLE and (simple := _checked(kernel, _SIMPLE[kind](kernel))) is not False:
        return simple
    notes.append(
        f"{kernel} has no counterpart here, so its K is unknown and its matrix is checked."
    )
    return Custom.of(kernel, {})


def _checked(kernel: Any, translation: DataKernel | None) -> Any:
    """False where the translation would be inexact."""
    values = {} if translation is None else translation.parameters
    for key, value in values.items():
        if key != "coef0" and not np.min(value) > 0:
            name = type(kernel).__name__
            raise InputError(f"kernel: {name} with {key} {value} is not positive semidefinite")
    return False if 50 < values.get("nu", 0) < np.inf else translation


def _product(left: DataKernel, right: DataKernel) -> DataKernel:
    """A constant factor becomes the other kernel's variance, where that has one."""
    for factor, other in ((left, right), (right, left)):
        if isinstance(factor, Constant) and "variance" in other.parameters:
            scaled: Any = {"variance": factor.variance * other.parameters["variance"]}
            return replace(other, **scaled)
    return left * right


def _power(base: DataKernel, exponent: float) -> DataKernel | None:
    """Any positive power of these kernels is again one of them. Others need a whole exponent."""
    if exponent == 0:
        return base
    if isinstance(base, Product) and all(parts := [_power(p, exponent) for p in base.parts]):
        return Product(tuple(filter(None, parts)))
    divisible = isinstance(base, Constant | Rbf | RationalQuadratic | ExpSineSquared)
    if not divisible and not (isinstance(base, Matern) and base.nu in (0.5, np.inf)):
        return base ** int(exponent) if exponent in range(1, 101) else None
    values = base.parameters
    values["variance"] **= exponent
    shrink = exponent if values.get("nu") == 0.5 else exponent**0.5
    if "length_scale" in values:
        values["length_scale"] = tuple(scale / shrink for scale in values["length_scale"])
    if "alpha" in values:
        values["alpha"] *= exponent
    return replace(base, **values)
