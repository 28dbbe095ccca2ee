"""Users' Python files."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from kbpipe.base.errors import InputError
from kbpipe.base.paths import located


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


@contextmanager
def _without_bytecode() -> Iterator[None]:
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def load_file(path: str) -> ModuleType:
    name = f"kbpipe_plugin_{Path(path).stem}"
    module = ModuleType(name)
    module.__file__ = str(located(path))
    sys.modules[name] = module  # dataclasses look their module up
    # It may import the files beside it. They come last, so that they hide no library.
    if (folder := str(located(path).absolute().parent)) not in sys.path:
        sys.path.append(folder)
    with blamed_on(path), _without_bytecode():
        # Compiled from the text, since cached bytecode can miss an edit within the same second.
        exec(compile(located(path).read_bytes(), path, "exec"), vars(module))
    return module


def sole_subclass(module: ModuleType, base: type) -> type:
    """The one subclass of `base` that a module defines itself."""
    found = [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, base)
        and value.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise InputError(
            f"must define exactly one subclass of kbpipe.{base.__name__}, not {len(found)}"
        )
    return found[0]
