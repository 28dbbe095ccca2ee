"""A key that a config file gives twice, of which YAML would keep the last in silence."""

from pathlib import Path

import yaml

from kbpipe.base.errors import InputError


def refuse_repeated_keys(path: str | Path) -> None:
    try:
        waiting = [yaml.compose(Path(path).read_bytes(), yaml.SafeLoader)]
    except yaml.YAMLError:
        return  # Snakemake has read it, so it is JSON that YAML doesn't take
    visited = set()
    while waiting:
        if id(node := waiting.pop()) in visited:
            continue
        visited.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                name, line = str(key.value), key.start_mark.line + 1
                if name in lines and name != "<<":
                    raise InputError(
                        f"{path}: {name} is given twice, on lines {lines[name]} and {line}"
                    )
                lines[name] = line
                waiting.append(value)
