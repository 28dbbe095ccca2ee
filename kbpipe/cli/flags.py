"""The flags of `kbpipe spectrum`, made from the config's model: its keys, help and defaults."""

import argparse
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from kbpipe.config.data import FileOptions, Questions, Request, RowOptions, SolverOptions
from kbpipe.config.data_kernels import DATA_KERNELS
from kbpipe.config.fields import Strict

_GROUPS: dict[str, type[Strict]] = {
    "file": FileOptions,
    "rows": RowOptions,
    "questions": Questions,
    "computation": SolverOptions,
    "other": Request,
}


def _kernel_fields() -> dict[str, FieldInfo]:
    """Each parameter that a flag can give, described where a kernel first has it."""
    found: dict[str, FieldInfo] = {}
    for entry in DATA_KERNELS.values():
        for key, field in entry.parameters.model_fields.items():
            if field.description:
                found.setdefault(key, field)
    return found


KERNEL_FIELDS = _kernel_fields()


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def takes_several(key: str) -> bool:
    return _is_list((KERNEL_FIELDS | Request.model_fields)[key].annotation)


def _add(group: Any, key: str, field: FieldInfo, prefix: str = "") -> None:
    """Values stay text, for the model to check."""
    options: dict[str, Any] = {}
    if field.annotation is bool:
        options = {"action": "store_true"}
    elif bool in get_args(field.annotation):
        options = {"nargs": "?", "const": True}
    elif takes_several(key):
        options = {"nargs": "+", "action": "extend"}
    shown = field.default if isinstance(field.default, list) else [field.default]
    default = f" (default: {' '.join(map(str, shown))})" if field.default else ""
    text = f"{prefix}{field.description}{default}".replace("%", "%%")
    group.add_argument(f"--{key.replace('_', '-')}", help=text, **options)


def add_dataset_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("kernel")
    simple = [name for name, e in DATA_KERNELS.items() if "parts" not in e.parameters.model_fields]
    group.add_argument("--kernel", help=f"{', '.join(simple)} or FILE.py (default: rbf)")
    for key, field in KERNEL_FIELDS.items():
        users = [name for name, e in DATA_KERNELS.items() if key in e.parameters.model_fields]
        _add(group, key, field, f"for {', '.join(users)}: ")
    done = {"kernel"}
    for title, model in _GROUPS.items():
        group = parser.add_argument_group(title)
        for key, field in model.model_fields.items():
            if key not in done:
                _add(group, key, field)
        done |= set(model.model_fields)
        if model is FileOptions:
            same = "the same as --header false"
            group.add_argument("--no-header", action="store_false", dest="header", help=same)
