"""The Python function for a user's own rows."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kbpipe.api.spectrum import Spectrum
from kbpipe.base.errors import KbpipeWarning
from kbpipe.config.data import DataOptions
from kbpipe.config.fields import Whole, validated
from kbpipe.empirical.fit import fit_rows

DEFAULT_DELTA = 0.05


class Request(DataOptions):
    seed: Whole = 0


def request_from(kernel: Any, options: dict[str, Any]) -> Request:
    """A keyword that is no key of a dataset is a parameter of the kernel."""
    own = {key: value for key, value in options.items() if key in Request.model_fields}
    parameters = {key: value for key, value in options.items() if key not in own}
    spec = kernel if isinstance(kernel, dict) else {"name": kernel}
    return validated(Request, own | {"kernel": spec | parameters})


def spectrum_of(data: Any, request: Request) -> Spectrum:
    fit = fit_rows(data, request, request.seed)
    return Spectrum(fit, request.delta or DEFAULT_DELTA, request.simultaneous, request)


def estimate_spectrum(
    data: Any, kernel: str | Path | Callable[..., Any] | dict[str, Any] = "rbf", **options: Any
) -> Spectrum:
    """The top eigenvalues of the kernel matrix over n, with intervals for the true ones.

    `data` is an array of shape (n, columns), a DataFrame or a file's path. `kernel` is a name, a
    Python file, or a function of two arrays of rows. The keywords are the kernel's parameters,
    such as gamma, and the keys of a dataset, such as top, center and delta; see config/README.md.
    The intervals assume independent rows.

    >>> spectrum = estimate_spectrum([-1, 0, 1], kernel="linear", top=1)
    >>> round(spectrum.table.eigenvalue.item(), 4)
    0.6667
    """
    spectrum = spectrum_of(data, request_from(kernel, options))
    for message in spectrum.info["warnings"]:
        warnings.warn(message, KbpipeWarning, stacklevel=2)
    return spectrum
