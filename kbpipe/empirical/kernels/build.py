"""From a kernel's description in the config, or in Python, to the kernel."""

from importlib import import_module
from typing import Any

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.plugins import sole_subclass
from kbpipe.config.data_kernels import DATA_KERNELS, OWN_COLUMNS, kernel_module
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.custom import Custom
from kbpipe.empirical.kernels.from_sklearn import is_from_sklearn, translated
from kbpipe.empirical.kernels.on_columns import OnColumns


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
    kind: Any = sole_subclass(import_module(kernel_module(name)), DataKernel)
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in parameters.items()})


def checked_diagonal(
    kernel: DataKernel, rows: Array, stated: float | None, entry_error: float = 0.0
) -> tuple[Array, float | None]:
    """k(x,x) for each row, and the least K that is known or stated."""
    diagonal = kernel.diagonal(rows)
    largest = abs(diagonal).max() if not kernel.always_centred else 0.0
    if not (largest <= 1e70 and not 0 < largest < 1e-70):
        raise InputError(
            f"k(x,x) reaches {largest:.3g}, outside 1e-70 to 1e70; rescale the columns"
        )
    if stated is not None:
        slack = 1e-12 + EPS * kernel.roundings(rows.shape[1])
        _check_bound(kernel, rows, diagonal, stated * (1 + slack) + entry_error, stated)
    return diagonal, min(filter(None, (kernel.diagonal_bound, stated)), default=None)


def _check_bound(
    kernel: DataKernel, rows: Array, diagonal: Array, allowed: float, stated: float
) -> None:
    """The sample's own largest value is not shown: taken as K, it would void the guarantee."""
    if kernel.always_centred:
        variance = np.linalg.norm(rows) ** 2 / (2 * rows.size)
        if max(rows.max() ** 2 / 4, variance) <= allowed:
            return
        fault = "no ball of that squared radius holds these rows"
    elif diagonal.max() > allowed:
        fault = f"row {diagonal.argmax() + 1} has a larger k(x,x)"
    else:
        return
    raise InputError(
        f"diagonal_bound: is {stated:g}, but {fault}. It must hold for every row that the "
        "population could give, so derive it from the range that is possible, not from these "
        "rows; leave it out if there is no such bound"
    )
