"""A number with the ends of its interval."""

import math
from collections.abc import Iterator
from typing import Self


class Estimate(float):
    """A number with the ends `lower` and `upper`. It unpacks as (value, lower, upper).

    Where the ends are for the population, `estimate` is the value without its bias, and elsewhere
    it is the value.
    """

    lower: float
    upper: float
    estimate: float
    #: Any reasons to doubt the ends.
    flag: str

    def __new__(
        cls,
        value: float,
        lower: float = math.nan,
        upper: float = math.nan,
        estimate: float | None = None,
        flag: str = "",
    ) -> Self:
        number = super().__new__(cls, value)
        number.lower, number.upper = float(lower), float(upper)
        number.estimate = float(value if estimate is None else estimate)
        number.flag = flag
        return number

    @property
    def value(self) -> float:
        return float(self)

    def __iter__(self) -> Iterator[float]:
        return iter((self.value, self.lower, self.upper))

    def __repr__(self) -> str:
        flag = f" ({self.flag})" if self.flag else ""
        corrected = "" if self.estimate == self.value else f"; population about {self.estimate:.4g}"
        return f"{self.value:.4g}{corrected} [{self.lower:.4g}, {self.upper:.4g}]{flag}"
