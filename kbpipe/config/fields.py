"""The kinds of value that config keys take, and one readable message when a value is wrong."""

import difflib
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
)

from kbpipe.base.errors import InputError
from kbpipe.base.folders import table_files
from kbpipe.base.paths import located
from kbpipe.config.bounds import BOUND_NAMES

USE_SWEEP = "to try several values, list them under `sweep` in an entry of the config"
_ONE_VALUE = {"float_type", "int_type", "string_type", "bool_type", "literal_error"}
#: Names from scikit-learn and its kin, which no spelling check would lead to kbpipe's.
_NAMED_ELSEWHERE = {
    **dict.fromkeys(["n_components", "k", "rank"], "top"),
    **{"eigen_solver": "solver", "svd_solver": "solver", "max_iter": "max_passes"},
    **{"random_state": "seed", "metric": "kernel", "alpha": "ridge", "y": "target"},
    **{"with_mean": "center", "scale": "standardize", "dropna": "drop_missing"},
    **{"sep": "delimiter", "usecols": "columns", "sigma": "length_scale gamma"},
}


class Strict(BaseModel):
    """Refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


def _number(value: Any) -> Any:
    """YAML reads 1e-8 and 1e6 as text, and true as a number."""
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    if isinstance(value, str) and not value.strip().lstrip("+-").isdigit():
        try:
            return float(value)
        except ValueError:
            raise ValueError(f"must be a number, not {value!r}") from None
    return value.item() if getattr(value, "shape", None) == () else value


def as_list(value: Any) -> Any:
    """One value where a list is expected is a list of one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return [value] if isinstance(value, str | int | float) else value


def _probability(value: float) -> float:
    if not 1e-300 <= value < 1:
        raise ValueError(f"must lie strictly between 0 and 1, not {value:g}")
    return value


def existing_file(path: str) -> str:
    if not located(path).is_file():
        raise ValueError(f"there is no file {path!r} (relative paths start at {Path.cwd()})")
    return _readable(path)


def existing_data(path: str) -> str:
    """A file, or a folder of Parquet files."""
    return _readable(path) if located(path).is_dir() else existing_file(path)


def _readable(path: str) -> str:
    try:
        files = table_files(located(path))
        for file in files:
            file.open("rb").close()
    except OSError as error:
        raise ValueError(f"can't read {error.filename}: {error.strerror}") from None
    if not files:
        raise ValueError(f"the folder {path!r} holds no Parquet file")
    return path


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    options = list(known)
    elsewhere = [key for key in _NAMED_ELSEWHERE.get(str(name), "").split() if key in options]
    close = elsewhere or difflib.get_close_matches(str(name).lower(), options, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(options)}"
    return f"unknown {what} {name!r}; {hint}"


def listed(names: Iterable[str], most: int = 10) -> str:
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(repr, every[:most])) + more


def _plain_name(name: str) -> str:
    """A header that is written as a comment has # before its first name."""
    return name.strip().removeprefix("#").strip().lower()


def column_position(names: Sequence[str], name: str, key: str) -> int:
    """Letter case and outer spaces count only where they tell two columns apart."""
    loose = [k for k, other in enumerate(names) if _plain_name(other) == _plain_name(name)]
    matches = [k for k in loose if names[k] == name] or loose
    if len(matches) > 1:
        raise InputError(f"{key}: {len(matches)} columns are named {name!r}")
    if not matches:
        raise InputError(f"{key}: {unknown('column', name, names[:40])}")
    return matches[0]


def _bound(name: str) -> str:
    if not name.endswith(".py"):
        if name not in BOUND_NAMES:
            raise ValueError(unknown("bound", name, BOUND_NAMES))
        return name
    if Path(name).stem in BOUND_NAMES:
        raise ValueError(f"{name} has the name of a built-in bound; rename the file")
    return existing_file(name)


#: Infinity is written out as a word, since JSON has no such number.
AnyNumber = Annotated[
    float, BeforeValidator(_number), PlainSerializer(lambda x: "inf" if x == math.inf else x)
]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0, le=1e100, allow_inf_nan=False), BeforeValidator(_number)]
Probability = Annotated[Number, AfterValidator(_probability)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Counts = Annotated[list[Count], BeforeValidator(as_list), AfterValidator(lambda v: sorted(set(v)))]
BoundName = Annotated[str, AfterValidator(_bound)]


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise ValueError(
            f"{name!r} isn't safe as a folder: use up to 64 letters, digits, _ and -, and no dot"
        )
    return name


Name = Annotated[str, AfterValidator(_folder_name)]


def name_and_parameters(kernel: Any) -> tuple[str, dict[str, Any]]:
    """A kernel is written as its name, or as a mapping with `name`."""
    if isinstance(kernel, list):
        raise InputError(f"takes one kernel, not a list; {USE_SWEEP}")
    parameters = dict(kernel) if isinstance(kernel, dict) else {"name": kernel}
    name = parameters.pop("name", None)
    if not isinstance(name, str | os.PathLike):
        raise InputError("name: is required, as in {name: sine, ...}")
    return str(name), parameters


def at_most(limit: float) -> AfterValidator:
    """A limit on a number, or on every number of a list."""

    def check(value: Any) -> Any:
        largest = max(as_list(value), default=0)
        if largest > limit:
            raise ValueError(f"{largest:,} is past the limit of {limit:,}")
        return value

    return AfterValidator(check)


Model = TypeVar("Model", bound=BaseModel)


def _keys_at(annotation: Any, path: tuple[int | str, ...]) -> list[str]:
    """The keys of the model that lies at this path inside another."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in get_args(annotation) for key in _keys_at(inner, path)]
    for depth, step in enumerate(path):
        if step in annotation.model_fields:
            return _keys_at(annotation.model_fields[str(step)].annotation, path[depth + 1 :])
    return list(annotation.model_fields)


def validated(model: type[Model], data: Any) -> Model:
    """The model, or an InputError about the first fault that names its key."""
    try:
        return model.model_validate(data)
    except ValidationError as errors:
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        error = min(errors.errors(), key=lambda e: e["type"] != "extra_forbidden")
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in error["loc"]).lstrip(".")
    if error["type"] == "extra_forbidden":
        problem = unknown("key", error["loc"][-1], _keys_at(model, error["loc"][:-1]))
    elif error["type"] == "missing":
        problem = "is required"
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif isinstance(error["input"], list) and error["type"] in _ONE_VALUE:
        problem = f"takes one value, not the list {error['input']!r:.60}; {USE_SWEEP}"
    else:
        problem = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r:.60}"
    raise InputError(f"{key}: {problem}" if key else problem)
