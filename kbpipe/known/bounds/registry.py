"""Every built-in bound, loaded from where config/bounds.py says that it is."""

from importlib import import_module

from kbpipe.config.bounds import BOUND_HOMES
from kbpipe.known.bounds.base import Direct, Truncated

BOUNDS: dict[str, Truncated | Direct] = {
    name: getattr(import_module(home.dotted_module), home.attribute)
    for name, home in BOUND_HOMES.items()
}
