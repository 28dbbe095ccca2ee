"""Which keywords of a call belong to kbpipe, and which to the kernel."""

import difflib
import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.config.data import Request
from kbpipe.config.data_kernels import data_kernel_spec, registered
from kbpipe.config.fields import unknown, validated
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.build import is_from_sklearn
from kbpipe.empirical.kernels.custom import kernel_function

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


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


def _mistaken_for(key: str, ours: set[str]) -> str | None:
    """A kernel with **kwargs would swallow a slip. Names such as `alpha` are likely its own."""
    close = difflib.get_close_matches(key, sorted(ours), n=1, cutoff=0.8)
    return "top" if key == "n_components" else next(iter(close), None)


def _sorted_out(kernel: Any, keywords: dict[str, Any], ours: set[str]) -> dict[str, Any]:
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
        if key in ours:
            if accepted.is_users and key in accepted.names and key not in settled:
                raise InputError(
                    f"{key}: both kbpipe and the kernel have a parameter of this name. Give the "
                    f"kernel's as kernel_params={{{key!r}: ...}}; the keyword is then kbpipe's"
                )
            continue
        if key not in accepted.names and not accepted.any_name:
            raise InputError(unknown("keyword", key, sorted(ours | accepted.names)))
        if key in parameters:
            raise InputError(f"{key}: is given twice, once in kernel_params")
        if key not in accepted.names and (close := _mistaken_for(key, ours)):
            message = f"{key} went to the kernel; did you mean kbpipe's {close!r}?"
            warnings.warn(message, KbpipeWarning, stacklevel=3)
        parameters[key] = keywords.pop(key)
    return keywords | {"kernel_params": parameters}


def sorts_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Only the call itself shows which keywords were given, even at their default values."""
    signature = inspect.signature(function)
    ours = {name for name, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
    place = list(signature.parameters).index("kernel")

    @wraps(function)
    def sorting(*arguments: Any, **keywords: Any) -> Result:
        default = signature.parameters["kernel"].default
        kernel = arguments[place] if len(arguments) > place else keywords.get("kernel", default)
        call: Any = function
        result: Result = call(*arguments, **_sorted_out(kernel, keywords, ours))
        return result

    return sorting


def request_from(kernel: Any, kernel_params: dict[str, Any] | None, **keys: Any) -> Request:
    spec = kernel if isinstance(kernel, dict) else {"name": kernel}
    parameters = dict(kernel_params or {})
    if "name" in parameters:  # in a kernel's mapping, that key is the kernel itself
        source = data_kernel_spec(spec)["name"]
        named = partial(kernel_function(source), name=parameters.pop("name"))
        vars(named)["__name__"] = getattr(source, "__name__", str(source))
        spec = spec | {"name": named}
    return validated(Request, keys | {"kernel": spec | parameters})
