"""From a kernel's description in the config to the kernel."""

from importlib import import_module
from types import ModuleType
from typing import Any

from kbpipe.base.plugins import blamed_on, load_file, sole_subclass
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.contract import check_kernel


def load_kernel(spec: dict[str, Any]) -> Kernel:
    """A built-in kernel lives in the module of its name; a user's is checked before use."""
    parameters = dict(spec)
    name = parameters.pop("name")
    if not name.endswith(".py"):
        return _kernel_class(import_module(f"{__package__}.{name}"))(**parameters)
    with blamed_on(name):
        kernel = _kernel_class(load_file(name))(**parameters)
        check_kernel(kernel)
    return kernel


def _kernel_class(module: ModuleType) -> type[Kernel]:
    return sole_subclass(module, Kernel)
