"""Users' Python files."""

import builtins
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.paths import located

_PRIVATE = "kbpipe_beside_"


@contextmanager
def blamed_on(source: str) -> Iterator[None]:
    """Report whatever a user's code raises as a fault of that code."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(source):
            raise
        raise type(error)(f"{source}: {error}") from error
    except Exception as error:
        raise InputError(f"{source}: {type(error).__name__}: {error}") from error


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [*map(sysconfig.get_path, ("stdlib", "platstdlib")), *site.getsitepackages()]
    return tuple(f"{folder}{os.sep}" for folder in (*folders, site.getusersitepackages()))


def is_installed(file: str) -> bool:
    return file.startswith(_library_folders())


class _Neighbours(MetaPathFinder, Loader):
    """The files of one folder as a package of their own, so that two folders can share names."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._package = str(folder), f"{_PRIVATE}{id(self)}"
        sys.modules[self._package] = ModuleType(self._package)
        sys.modules[self._package].__path__ = [self._folder]
        sys.meta_path.insert(0, self)
        self._is_beside = cache(self._look_beside)

    def _look_beside(self, name: str) -> bool:
        """A file here hides no library, and one that Python has loaded is not loaded twice."""
        beside = PathFinder.find_spec(name, [self._folder])
        if beside is None or name in {*sys.stdlib_module_names, "__main__", "kbpipe"}:
            return False
        if (other := find_spec(name)) is None:
            return True
        if not beside.origin:  # a plain folder yields to any real package
            places = other.submodule_search_locations or ()
            return not other.origin and not any(map(is_installed, places))
        is_loaded = name in sys.modules and os.path.samefile(beside.origin, other.origin or ".")
        return not (is_loaded or is_installed(str(other.origin)))

    def _import(
        self,
        name: str,
        scope: Any = None,
        local_names: Any = None,
        fromlist: Any = (),
        level: int = 0,
    ) -> Any:
        first = name.partition(".")[0]
        if level or not self._is_beside(first):
            return builtins.__import__(name, scope, local_names, fromlist, level)
        builtins.__import__(f"{self._package}.{name}", fromlist=fromlist)
        if name not in sys.modules or sys.modules[name].__name__.startswith(_PRIVATE):
            sys.modules[name] = sys.modules[f"{self._package}.{name}"]  # where pickle looks next
        return sys.modules[f"{self._package}.{name if fromlist else first}"]

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self._package}.") else None
        if spec and str(spec.origin).endswith(".py"):
            spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        # Compiled from the text, since cached bytecode can miss an edit within the same second.
        file = str(module.__file__)
        exec(compile(Path(file).read_bytes(), file, "exec"), vars(module))


_neighbours = cache(_Neighbours)


def load_file(path: str) -> ModuleType:
    """It may import the files beside it."""
    name = f"kbpipe_plugin_{Path(path).stem}"
    module = ModuleType(name)
    module.__file__ = str(located(path))
    sys.modules[name] = module  # dataclasses look their module up
    with blamed_on(path):
        _neighbours(located(path).absolute().parent).exec_module(module)
    return module


def sole_subclass(module: ModuleType, base: type) -> type:
    """The one subclass of `base` that a module defines itself."""
    subclasses = [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, base)
        and value.__module__ == module.__name__
    ]
    if len(subclasses) != 1:
        raise InputError(
            f"must define exactly one subclass of kbpipe.{base.__name__}, not {len(subclasses)}"
        )
    return subclasses[0]
