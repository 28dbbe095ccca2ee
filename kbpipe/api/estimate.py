"""The Python functions for a user's own rows, and which of their keywords go to the kernel."""

import difflib
import inspect
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

from kbpipe.api.spectrum import Spectrum
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.config.data import GIVEN_LABELS, GIVEN_TARGET, Request
from kbpipe.config.data_kernels import data_kernel_spec, registered
from kbpipe.config.fields import unknown, validated
from kbpipe.empirical.fit import fit
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.build import build_kernel, is_from_sklearn
from kbpipe.empirical.kernels.custom import kernel_function
from kbpipe.empirical.sample import read_sample
from kbpipe.readers.groups import column_or_labels

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
KernelChoice = str | Path | Callable[..., Any] | dict[str, Any]


def sorts_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Only the call itself shows which keywords were given, even at their default values."""
    signature = inspect.signature(function)
    kbpipes_keys = {name for name, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
    place = list(signature.parameters).index("kernel")

    @wraps(function)
    def sorting(*arguments: Any, **keywords: Any) -> Result:
        default = signature.parameters["kernel"].default
        kernel = arguments[place] if len(arguments) > place else keywords.get("kernel", default)
        call: Any = function
        result: Result = call(*arguments, **_sorted_out(kernel, keywords, kbpipes_keys))
        return result

    return sorting


@sorts_keywords
def estimate_spectrum(
    data: Any,
    kernel: KernelChoice = "rbf",
    *,
    kernel_params: dict[str, Any] | None = None,
    top: int = 20,
    center: bool = False,
    standardize: bool = False,
    columns: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    rows: int | None = None,
    target: Any = None,
    groups: Any = None,
    series: bool | int = False,
    tune_on: str = "all",
    drop_missing: bool = False,
    diagonal_bound: float | None = None,
    rounding: float | None = None,
    delta: float | None = None,
    simultaneous: bool = False,
    interval: str = "auto",
    ridge: float | Sequence[float] | None = None,
    noise: float | None = None,
    leftover: float = 0.05,
    precision: float = 0.1,
    vendi_order: float | Sequence[float] | None = None,
    forecast: float | Sequence[float] | None = None,
    solver: str = "auto",
    tol: float = 0.01,
    max_rank: int = 2000,
    max_passes: int = 12,
    seed: int = 0,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    missing: str | Sequence[str] = (),
    encoding: str = "utf-8-sig",
    **parameters: Any,
) -> Spectrum:
    """The top eigenvalues of the kernel matrix over n, with intervals for the population's.

    The intervals assume independent draws from one distribution, unless `groups` or `series`
    says otherwise.

    Parameters
    ----------
    data
        An array of shape (n, columns), a DataFrame or a file's path.
    kernel
        A name, a mapping as in the config, a value from `data_kernel`, a kernel from
        scikit-learn's Gaussian processes, a Python file, or a function of two arrays of rows.
    kernel_params
        Parameters that go to the kernel, whatever their names.
    top
        How many eigenvalues.
    center
        Centre in feature space, as kernel PCA does.
    standardize
        Scale each column to mean 0 and variance 1.
    columns
        The columns to use; by default the numeric ones. An array's are named from 1.
    categorical
        Columns whose values are labels. Each level becomes a 0/1 feature, which `standardize`
        leaves alone. Naming the target here makes its numbers class labels.
    rows
        Use a random subset of this many rows.
    target
        What to predict: a column's name, or one value for each row. Words are class labels, and
        so are the values of a pandas Categorical.
    groups
        A column's name, or one label for each row. Rows of one group may depend on each other;
        the groups are independent, and count equally.
    series
        The rows are a stationary series in order. True chooses a block length, and a number sets
        it. A series has only the approximate interval.
    tune_on
        "pilot" takes a median width and the columns' scales from a random fifth of the rows, so
        that the guarantee stays proved.
    drop_missing
        Leave out rows with missing values.
    diagonal_bound
        K ≥ k(x,x) over the whole population, for a kernel that has none of its own. It is an
        assumption, so never take it from the rows. For "distances" it is the squared radius of a
        ball that holds the population.
    rounding
        The largest error of one entry of a given matrix; by default from its digits or type.
        It enters `numerical_error`; 0 says that the matrix is exact.
    delta
        The probability that an interval misses; 0.05 by default.
    simultaneous
        Make the intervals hold for all the indices at once.
    interval
        The method of the guaranteed interval; "auto" takes the best of all.
    ridge, leftover, precision
        Where the answers give the effective dimension, a rank and the rows needed. Without
        `ridge` or `noise`, the ridge is 0.001.
    noise
        A Gaussian process's noise variance σ². It gives the information gain, and the ridge σ²/n.
    vendi_order
        Further orders q of the Vendi score, for `summary` and `forecast`.
    forecast
        The numbers of rows that `forecast` gives if it is called without any.
    solver, tol, max_rank, max_passes
        The solver, the largest numerical_error/eigenvalue wanted, and the solvers' budgets.
    seed
        For the randomised steps.
    header, delimiter, decimal, skip_rows, encoding
        How a text file is read, where the file leaves that open.
    missing
        Further marks of a missing value.
    **parameters
        The kernel's own, such as gamma.

    Returns
    -------
    Spectrum
        Its `table` has the eigenvalues and both intervals.

    Examples
    --------
    >>> spectrum = estimate_spectrum([-1, 0, 1], kernel="linear", top=1)
    >>> round(spectrum.table.eigenvalue.item(), 4)
    0.6667
    """
    keys = dict(locals())
    del keys["data"], keys["parameters"]  # `sorts_keywords` has moved those into kernel_params
    column, labels = column_or_labels(groups, data)
    keys["groups"] = column if labels is None else GIVEN_LABELS
    column, values = column_or_labels(target, data, "target")
    keys["target"] = column if values is None else GIVEN_TARGET
    request = request_from(**keys)
    findings, system = fit(read_sample(data, request, labels, values))
    for message in findings.warnings:
        warnings.warn(message, KbpipeWarning, stacklevel=3)
    return Spectrum(findings, request, system)


def data_kernel(name: KernelChoice, /, **parameters: Any) -> DataKernel:
    """A kernel for rows of data, as a value that takes `+` and `*`.

    Parameters
    ----------
    name
        A name such as "rbf", a Python file, a function of two arrays of rows, or a kernel from
        scikit-learn's Gaussian processes.
    **parameters
        The kernel's own, and `columns` for a kernel that reads only some. An array's columns are
        named from 1.

    Returns
    -------
    DataKernel
        To pass to `estimate_spectrum`.

    Examples
    --------
    >>> kernel = data_kernel("rbf", gamma=2, columns="time") + 0.5 * data_kernel("cosine")
    >>> kernel
    (rbf(gamma=2.0, variance=1.0) on [time] + 0.5 * cosine())
    >>> kernel.diagonal_bound
    1.5
    """
    notes: list[str] = []
    spec = name if isinstance(name, dict) else {"name": name}
    try:
        checked = data_kernel_spec(spec | parameters, is_part=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    kernel = build_kernel(checked, notes)
    for note in notes:
        warnings.warn(note, KbpipeWarning, stacklevel=2)
    return kernel


def request_from(kernel: Any, kernel_params: dict[str, Any] | None, **keys: Any) -> Request:
    spec = kernel if isinstance(kernel, dict) else {"name": kernel}
    parameters = dict(kernel_params or {})
    if "name" in parameters:  # in a kernel's mapping, that key is the kernel itself
        source = data_kernel_spec(spec)["name"]
        named = partial(kernel_function(source), name=parameters.pop("name"))
        vars(named)["__name__"] = getattr(source, "__name__", str(source))
        spec = spec | {"name": named}
    return validated(Request, keys | {"kernel": spec | parameters})


class _Accepted(NamedTuple):
    """The keywords that a kernel takes."""

    names: set[str]
    any_name: bool = False
    is_users: bool = False


def _accepted(kernel: Any) -> _Accepted:
    name = kernel.get("name") if isinstance(kernel, dict) else kernel
    if entry := registered(name):
        return _Accepted(set(entry.parameters.model_fields))
    if isinstance(name, DataKernel) or is_from_sklearn(name):
        return _Accepted(set())
    if not callable(name):
        name = data_kernel_spec(os.fspath(name) if isinstance(name, os.PathLike) else name)["name"]
    try:
        listed = list(inspect.signature(kernel_function(name)).parameters.values())
    except (TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        return _Accepted(set(), True, True)
    named = [p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    names = {p.name for k, p in enumerate(named) if k >= 2 or p.kind == p.KEYWORD_ONLY}
    return _Accepted(names, any(p.kind == p.VAR_KEYWORD for p in listed), True)


def _mistaken_for(key: str, kbpipes_keys: set[str]) -> str | None:
    """A kernel with **kwargs would swallow a slip. Names such as `alpha` are likely its own."""
    close = difflib.get_close_matches(key, sorted(kbpipes_keys), n=1, cutoff=0.8)
    return "top" if key == "n_components" else next(iter(close), None)


def _sorted_out(kernel: Any, keywords: dict[str, Any], kbpipes_keys: set[str]) -> dict[str, Any]:
    """The same keywords, with all that the kernel gets under `kernel_params`."""
    accepted = _accepted(kernel)
    explicit = keywords.pop("kernel_params", None)
    if not isinstance(explicit, Mapping | None):
        raise InputError(f"kernel_params: must be a dictionary, not {explicit!r:.60}")
    parameters = dict(explicit or {})
    if "name" in parameters and not accepted.is_users:
        raise InputError("kernel_params: this kernel has no parameter 'name'")
    settled = {*parameters, *(kernel if isinstance(kernel, dict) else ())}
    if isinstance(kernel, partial):
        settled |= set(kernel.keywords)
    for key in [key for key in keywords if key not in ("data", "kernel")]:
        if key in kbpipes_keys:
            if accepted.is_users and key in accepted.names and key not in settled:
                raise InputError(
                    f"{key}: both kbpipe and the kernel have a parameter of this name. Give the "
                    f"kernel's as kernel_params={{{key!r}: ...}}; the keyword is then kbpipe's"
                )
            continue
        if key not in accepted.names and not accepted.any_name:
            raise InputError(unknown("keyword", key, sorted(kbpipes_keys | accepted.names)))
        if key in parameters:
            raise InputError(f"{key}: is given twice, once in kernel_params")
        if key not in accepted.names and (close := _mistaken_for(key, kbpipes_keys)):
            message = f"{key} went to the kernel; did you mean kbpipe's {close!r}?"
            warnings.warn(message, KbpipeWarning, stacklevel=3)
        parameters[key] = keywords.pop(key)
    return keywords | {"kernel_params": parameters}
