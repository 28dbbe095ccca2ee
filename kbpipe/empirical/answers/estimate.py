"""A number with its limits."""

import math
from collections.abc import Iterator
from typing import Self


class Estimate(float):
    """A number with the limits `lower` and `upper`. It unpacks as (value, lower, upper)."""

    lower: float
    upper: float

    def __new__(cls, value: float, lower: float = math.nan, upper: float = math.nan) -> Self:
        estimate = super().__new__(cls, value)
        estimate.lower, estimate.upper = float(lower), float(upper)
        return estimate

    @property
    def value(self) -> float:
        return float(self)

    def __iter__(self) -> Iterator[float]:
        return iter((self.value, self.lower, self.upper))

    def __repr__(self) -> str:
        return f"{self.value:.4g} [{self.lower:.4g}, {self.upper:.4g}]"
