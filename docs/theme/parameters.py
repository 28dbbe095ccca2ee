"""A Griffe extension for docstring entries that describe several parameters, as `solver, tol` does.

Griffe gives them all the type and the default of the first. This restores their own.
"""

from typing import Any

import griffe


class OwnDefaults(griffe.Extension):
    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        _restore(func)

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        _restore(cls)


def _restore(owner: griffe.Function | griffe.Class) -> None:
    if owner.docstring is None:
        return
    for section in owner.docstring.parsed:
        if isinstance(section, griffe.DocstringSectionParameters):
            for entry in section.value:
                if entry.name in owner.parameters:
                    declared = owner.parameters[entry.name]
                    entry.annotation, entry.value = declared.annotation, declared.default
