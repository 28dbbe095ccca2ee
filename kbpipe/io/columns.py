"""Finding a column by its name, and naming several in a message."""

from collections.abc import Iterable, Sequence

from kbpipe.base.errors import InputError
from kbpipe.config.fields import unknown


def listed(names: Iterable[str], most: int = 10) -> str:
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(repr, every[:most])) + more


def _plain(name: str) -> str:
    """A header that is written as a comment has # before its first name."""
    return name.strip().removeprefix("#").strip().lower()


def column_position(names: Sequence[str], name: str, key: str) -> int:
    """Letter case and outer spaces count only where they tell two columns apart."""
    loose = [k for k, other in enumerate(names) if _plain(other) == _plain(name)]
    found = [k for k in loose if names[k] == name] or loose
    if len(found) > 1:
        raise InputError(f"{key}: {len(found)} columns are named {name!r}")
    if not found:
        raise InputError(f"{key}: {unknown('column', name, names[:40])}")
    return found[0]
