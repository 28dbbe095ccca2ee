"""What a report was made from, in a form that lets others repeat it and names no private folder."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import yaml

from kbpipe.base.paths import PACKAGE, names_to_show, paths_shown


def origin(
    config: dict[str, Any], files: Iterable[Path], sha256: Callable[[Path], str]
) -> dict[str, Any]:
    """The config as YAML, each input's digest by its name, and the names that stand for paths."""
    plain = json.loads(json.dumps(config, default=str))
    names = names_to_show(plain)

    def shown(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: shown(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(shown, value))
        return names.get(value, value) if isinstance(value, str) else value

    def name_of(file: Path) -> str:
        shipped = file.parent == PACKAGE / "data"
        return f"kbpipe:{file.name}" if shipped else paths_shown(str(file), names)

    text = yaml.safe_dump(
        shown(plain), sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    return {"config": text, "inputs": {name_of(f): sha256(f) for f in files}, "paths": names}
