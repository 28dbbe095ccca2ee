"""An entry of `experiments`."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kbpipe.base import limits
from kbpipe.config.bounds import BOUND_NAMES
from kbpipe.config.fields import (
    BoundName,
    Count,
    Counts,
    Probability,
    Strict,
    Whole,
    as_list,
    at_most,
    existing_file,
    unknown,
    validated,
)
from kbpipe.config.kernels import KernelSpec, dimension, entry_of, known_kernel
from kbpipe.config.sweeps import Sweepable

SCHEMES = ("iid", "grid", "gauss", "sobol")
_CHOICES_OF_R = ("best", "index", "by_n")
_POINTS_IN_A_BATCH = 2_000_000


class _Fixed(Strict):
    r: Annotated[Counts, Field(min_length=1)]


def truncation(value: Any) -> str | list[int]:
    if isinstance(value, str) and value in _CHOICES_OF_R:
        return value
    try:
        return validated(_Fixed, {"r": value}).r
    except ValueError:
        raise ValueError(
            f"must be best, index, by_n, or whole numbers from 1, not {value!r}"
        ) from None


def _points(value: str) -> str:
    if value in SCHEMES:
        return value
    if not Path(value).suffix:
        raise ValueError(unknown("scheme", value, [*SCHEMES, "a file's path"]))
    return existing_file(value)


Indices = Annotated[Counts, Field(min_length=1), at_most(limits.INDEX)]
Truncation = Annotated[str | list[int], BeforeValidator(truncation)]


class Experiment(Sweepable):
    kernel: Annotated[KernelSpec, BeforeValidator(known_kernel)]
    sizes: Annotated[Counts, Field(min_length=1), at_most(limits.BOUND_SIZE)]
    replicates: Annotated[Count, at_most(limits.REPLICATES)] = 100
    points: Annotated[str, AfterValidator(_points)] = "iid"
    top: Annotated[Count, at_most(limits.INDEX)] | None = None
    solver: str = "auto"
    delta: Probability | None = None
    simultaneous: bool = False
    bounds: Annotated[list[BoundName], BeforeValidator(as_list)] = list(BOUND_NAMES)  # noqa: RUF012
    indices: Indices | None = None
    r: Truncation = "best"
    tails: Annotated[list[Whole], BeforeValidator(as_list), at_most(limits.INDEX)] = Field(
        default=[10, 20, 30, 40, 50]
    )
    measured_r: Annotated[Counts, at_most(limits.TERMS)] | None = None
    all_r_replicates: Whole = 0
    batch_size: Count | None = None
    shard_size: Annotated[Count, at_most(limits.UNSHARDED_POINTS)] = 4_000_000

    @property
    def sampled(self) -> bool:
        return entry_of(self.kernel).most_points > 0

    @property
    def terms(self) -> int:
        """0 where the config doesn't say."""
        return self.kernel.get("terms") or len(self.kernel.get("values", ()))

    @property
    def result_rows(self) -> int:
        """At most this many eigenvalues are stored."""
        top = self.top or min(self.terms or 1000, 1000)
        return self.replicates * sum(min(n, top) for n in self.sizes)

    @property
    def stored_points(self) -> int:
        return sum(self.sizes) * self.replicates * self.sampled

    @property
    def jobs(self) -> int:
        """At the stage that has the most."""
        return (
            sum(len(self.batches(n)) * len(self.shards(n)) for n in self.sizes)
            if self.sampled
            else 1
        )

    def batches(self, n: int) -> list[tuple[int, int]]:
        """Ranges of replicates. Their starts don't depend on the total, so more add batches."""
        most = 1 if len(self.shards(n)) > 1 else max(_POINTS_IN_A_BATCH // n, 1)
        growing = [100, 400, 500]
        ranges, start = [], 0
        while start < self.replicates:
            size = min(self.batch_size or (growing.pop(0) if growing else 1000), most)
            ranges.append((start, min(start + size, self.replicates)))
            start += size
        return ranges

    def shards(self, n: int) -> list[tuple[int, int]]:
        """Ranges of the rows of one replicate."""
        whole = self.solver == "dense" or self.points != "iid"
        size = n if whole or not entry_of(self.kernel).shardable else self.shard_size
        return [(start, min(start + size, n)) for start in range(0, n, size)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        n = self.sizes[-1]
        stems = [Path(name).stem for name in self.bounds]
        if repeated := [stem for stem in stems if stems.count(stem) > 1]:
            raise ValueError(f"bounds: {repeated[0]!r} is repeated")
        if self.indices and self.indices[-1] > min(n, self.top or n):
            key, value = ("top", self.top) if self.indices[-1] <= n else ("the largest size", n)
            raise ValueError(f"indices: {self.indices[-1]} is past {key}, {value}")
        fixed = [] if isinstance(self.r, str) else self.r
        for key, values in (("r", fixed), ("measured_r", self.measured_r)):
            if values and values[-1] > n:
                raise ValueError(f"{key}: {values[-1]} is past the largest size, {n}")
        if self.measured_r is None:
            self.measured_r = [r for r in fixed if r <= limits.TERMS] or [1, 2, 5, 10, 20]
        if self.points not in ("iid", "sobol"):
            self.replicates = 1
        self._check_scheme_and_solver()
        if self.sampled:
            self._check_work(n)
        return self

    def _check_scheme_and_solver(self) -> None:
        entry, name = entry_of(self.kernel), self.kernel["name"]
        allowed = self.points in entry.schemes if self.points in SCHEMES else self.sampled
        if self.points != "iid" and not allowed:
            raise ValueError(f"points: the kernel {name} can't take {self.points} points")
        solvers = ("auto", *entry.solvers, "dense")
        if self.solver not in solvers:
            raise ValueError(f"solver: {name} takes {', '.join(solvers)}, not {self.solver!r}")
        dim = dimension(self.kernel)
        if self.points in ("grid", "gauss") and name in ("gaussian", "covariance"):
            for n in self.sizes:
                if round(n ** (1 / dim)) ** dim != n:
                    raise ValueError(
                        f"sizes: a grid in {dim} dimensions needs m^{dim} points, not {n}"
                    )

    def _check_work(self, n: int) -> None:
        most = entry_of(self.kernel).most_points
        if self.solver == "dense" or self.points == "gauss":
            most = min(most, limits.DENSE_ROWS)
        elif self.points != "iid":
            most = min(most, limits.UNSHARDED_POINTS)
        if n > most:
            raise ValueError(
                f"sizes: {n:,} is past the limit of {most:,} for this kernel, solver and points"
            )
        if self.stored_points > limits.STORED_POINTS:
            raise ValueError(
                f"sizes × replicates is past the limit of {limits.STORED_POINTS:,} stored points"
            )
        if self.result_rows > limits.STORED_EIGENVALUES:
            raise ValueError(
                f"top × replicates, over the sizes, is past the limit of "
                f"{limits.STORED_EIGENVALUES:,} stored eigenvalues; lower top"
            )
        if n > self.shard_size * limits.JOBS or self.jobs > limits.JOBS:
            raise ValueError(
                f"sizes and replicates need more than the limit of {limits.JOBS:,} jobs a stage; "
                "lower them, or raise batch_size or shard_size"
            )
