"""Finding a column by its name."""

from collections.abc import Sequence

from kbpipe.base.errors import InputError
from kbpipe.config.fields import unknown


def column_position(names: Sequence[str], name: str, key: str) -> int:
    """Letter case and outer spaces count only where they tell two columns apart."""
    loose = [k for k, other in enumerate(names) if other.strip().lower() == name.strip().lower()]
    found = [k for k in loose if names[k] == name] or loose
    if len(found) > 1:
        raise InputError(f"{key}: {len(found)} columns are named {name!r}")
    if not found:
        raise InputError(f"{key}: {unknown('column', name, names[:40])}")
    return found[0]
