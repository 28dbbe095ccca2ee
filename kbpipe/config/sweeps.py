"""`sweep`: one entry of the config that stands for the product of some keys' values."""

import copy
import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from pydantic import AfterValidator, Field, PrivateAttr, WrapValidator

from kbpipe.base import limits
from kbpipe.base.errors import InputError
from kbpipe.base.paths import texts_in
from kbpipe.config.fields import Name, Strict, validated

_LONGEST_LABEL = 24
_LONGEST_NAME = 150


class SweepPoint(NamedTuple):
    #: The name of the entry that was swept.
    sweep: str
    #: The value of each swept key, in the config's order.
    values: dict[str, Any]
    #: Among the sweep's points, from 0.
    place: int


class Sweepable(Strict):
    """An experiment or a dataset."""

    name: Name
    #: Only the config has it. The points that it expands to are entries without one.
    sweep: None = Field(default=None, exclude=True)
    _point: SweepPoint | None = PrivateAttr(default=None)

    @property
    def point(self) -> SweepPoint | None:
        return self._point


AnyEntry = TypeVar("AnyEntry", bound=Sweepable)


def _axes(sweep: Any, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """{kernel: {gamma: [1, 2]}} is another way to write {kernel.gamma: [1, 2]}."""
    if not isinstance(sweep, dict) or not sweep:
        raise InputError(f"sweep: {prefix}must give each key a list, as in {{top: [5, 10]}}")
    for key, values in sweep.items():
        key = f"{prefix}{key}"
        if key.split(".")[0] in ("name", "sweep"):
            raise InputError(f"sweep: {key} can't be swept")
        if isinstance(values, dict) and values:
            yield from _axes(values, f"{key}.")
        elif isinstance(values, list) and values:
            yield key, list(map(_canonical, values))
        else:
            raise InputError(f"sweep: {key} must be a list of values, not {values!r:.60}")


def _canonical(value: Any) -> Any:
    """1e-3, which YAML reads as text, is 0.001, and 1.0 is 1: one value has one folder."""
    if isinstance(value, list):
        return list(map(_canonical, value))
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, str) and re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)[eE][+-]?\d+", value):
        value = float(value)
    if value == math.inf:
        return "inf"
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e16
    return int(value) if whole else value


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _shortened(text: str, longest: int, identity: Any) -> str:
    """Safe as a folder's name. What can't be spelt out is told apart by a digest."""
    if re.fullmatch(r"[a-z0-9_.+-]*[a-z0-9]", text) and len(text) <= longest:
        return text
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode())
    readable = "_".join(re.findall(r"[a-z0-9.+-]+", text.lower()))
    return f"{readable[: longest - 9]}_{digest.hexdigest()[:8]}"


def _label(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        text = "_".join(map(value_text, value))
    elif isinstance(value, dict):
        text = " ".join([*(value_text(value[key]) for key in sorted(value, key=_name_first)), ""])
    else:
        text = value_text(value)
    # A report shows this name, and must give away no folder of the user's.
    for path in filter(os.path.isabs, texts_in(value)):
        text = text.replace(path, f"/{os.path.basename(path.rstrip('/'))}")
    return _shortened(text, _LONGEST_LABEL, value)


def _name_first(key: Any) -> tuple[bool, str]:
    return key != "name", str(key)


def _folder(name: str, values: dict[str, Any]) -> str:
    """The order of the keys, and the other points, don't enter."""
    steps = [f"{key.removeprefix('kernel.')}-{_label(values[key])}" for key in sorted(values)]
    return f"{name}.{_shortened('.'.join(steps), _LONGEST_NAME, values)}"


def _assign(holder: Any, path: list[str], value: Any) -> Any:
    if not path:
        return copy.deepcopy(value)
    step, *rest = path
    if isinstance(holder, list):
        if not (step.isdecimal() and int(step) < len(holder)):
            raise InputError(f"a list has the places 0 to {len(holder) - 1}, not {step!r}")
        place = int(step)
        return [*holder[:place], _assign(holder[place], rest, value), *holder[place + 1 :]]
    if not isinstance(holder, dict):  # a kernel that is written as its name
        holder = {} if holder is None else {"name": holder}
    return holder | {step: _assign(holder.get(step), rest, value)}


def _points(model: type[AnyEntry], entry: dict[str, Any]) -> list[AnyEntry]:
    listed = list(_axes(entry.pop("sweep")))
    axes = dict(listed)
    if len(axes) < len(listed):
        raise InputError("sweep: a key is given twice")
    if (count := math.prod(map(len, axes.values()))) > limits.SWEEP_POINTS:
        sides = " × ".join(f"{len(values):,}" for values in axes.values())
        raise InputError(
            f"sweep: {sides} values make {count:,} points, past the limit of {limits.SWEEP_POINTS}"
        )
    points: dict[str, AnyEntry] = {}
    for place, choice in enumerate(itertools.product(*axes.values())):
        values, assigned = dict(zip(axes, choice, strict=True)), entry
        where = ", ".join(f"{key} = {value_text(value):.60}" for key, value in values.items())
        try:
            for key in sorted(values):  # `kernel` before `kernel.gamma`
                assigned = _assign(assigned, key.split("."), values[key])
            point = validated(model, assigned)
        except InputError as error:
            raise InputError(f"sweep, at {where}: {error}") from None
        point._point = SweepPoint(point.name, values, place)
        point.name = _folder(point.name, values)
        if points.setdefault(point.name, point) is not point:
            raise InputError(f"sweep: {where} is repeated")
    return list(points.values())


def expanding(model: type[Sweepable]) -> WrapValidator:
    """Turns an entry into a list of its points."""

    def points(entry: Any, plain: Any) -> list[Sweepable]:
        if isinstance(entry, dict) and entry.get("sweep") is not None:
            return _points(model, dict(entry))
        return [plain(entry)]

    return WrapValidator(points)


def _flat(lists: list[list[Sweepable]]) -> list[Sweepable]:
    return [point for points in lists for point in points]


FLATTENED = AfterValidator(_flat)


def sweeps_of(entries: Iterable[AnyEntry]) -> dict[str, list[AnyEntry]]:
    sweeps: dict[str, list[AnyEntry]] = {}
    for entry in entries:
        if entry.point:
            sweeps.setdefault(entry.point.sweep, []).append(entry)
    return sweeps
