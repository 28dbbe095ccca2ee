"""Where the package, its workflow and its data files are, and how a path is shown to others."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]
#: Holds the Snakefile. A wheel carries it inside the package; a checkout has it beside it.
HOME = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent


def snakefile() -> str:
    """The path of kbpipe's Snakefile, for the `module` statement of another workflow.

    Returns
    -------
    str
        An absolute path.

    Examples
    --------
    >>> Path(snakefile()).name
    'Snakefile'
    """
    return str(HOME / "Snakefile")


def located(path: str | Path) -> Path:
    """`kbpipe:NAME` is a data file that ships with the package, wherever that is installed."""
    text = str(path)
    shipped = PACKAGE / "data" / text.removeprefix("kbpipe:")
    return shipped if text.startswith("kbpipe:") else Path(text).expanduser()


@cache
def portable(path: Path) -> str:
    """A name for a file of kbpipe's that holds wherever it is installed. Others keep their path."""
    for mark, folder in (("<package>", PACKAGE), ("<workflow>", HOME / "workflow")):
        if path.is_relative_to(folder):
            return f"{mark}/{path.relative_to(folder)}"
    return str(path)


def from_portable(name: str) -> Path:
    mark, _, rest = name.partition("/")
    folder = {"<package>": PACKAGE, "<workflow>": HOME / "workflow"}.get(mark)
    return folder / rest if folder else Path(name)


def names_to_show(config: Any) -> dict[str, str]:
    """For each absolute path of a file in a config's values, a name that gives no folder away.

    That is its path from the working directory if it lies there, and else the fewest of its last
    parts that tell it from the others.
    """
    places = {
        text: Path(os.path.expanduser(text))
        for text in texts_in(config)
        if text[1:] and text[0] in "/~"
    }
    places = {text: place for text, place in places.items() if os.path.exists(place)}
    names: dict[str, str] = {}
    for text, place in places.items():
        others = set(places.values()) - {place}
        tails = (Path(*place.parts[-count:]) for count in range(1, len(place.parts)))
        name = next(
            (t for t in tails if not any(o.parts[-len(t.parts) :] == t.parts for o in others)),
            Path(*place.parts[1:]),
        )
        if place.is_relative_to(Path.cwd()):
            name = place.relative_to(Path.cwd())
        names |= dict.fromkeys((str(place), str(place.resolve())), name.as_posix())
        names[text] = name.as_posix() + "/" * text.endswith("/")
    return names


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value


def paths_shown(text: str, names: Mapping[str, str]) -> str:
    for path in sorted(names, key=len, reverse=True):
        text = text.replace(path, names[path])
    return text
