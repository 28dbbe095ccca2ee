"""A kernel that reads only some of the columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kbpipe.base.arrays import Array
from kbpipe.config.fields import column_position
from kbpipe.empirical.kernels.composite import Transformed


@dataclass(frozen=True, repr=False)
class OnColumns(Transformed):
    columns: tuple[str, ...]
    positions: tuple[int, ...] = field(default=(), compare=False)

    @property
    def own_columns(self) -> tuple[str, ...]:
        return self.columns

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        positions = tuple(column_position(names, name, "kernel.columns") for name in self.columns)
        inner = self.kernel.bound_to(rows[:, positions], [names[k] for k in positions])
        return replace(self, kernel=inner, positions=positions)

    @property
    def seen_names(self) -> tuple[str, ...]:
        return self.columns

    def seen(self, rows: Array) -> Array:
        return rows[:, self.positions]

    def __repr__(self) -> str:
        return f"{self.kernel!r} on [{', '.join(self.columns)}]"
