"""A sample: the rows as the kernel sees them, their independent units, and the fitted kernel."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import NEIGHBOURS
from kbpipe.base.plugins import blamed_on
from kbpipe.config.data import Request
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.build import build_kernel
from kbpipe.empirical.kernels.scaling import Scaling
from kbpipe.empirical.matrix import InputRounding, input_rounding
from kbpipe.empirical.units import Positions, Units, pilot_units
from kbpipe.readers.rows import Chunk, read_new_rows, read_whole

#: Up to this many cells, a user's array is copied, and rows are moved to their mean unasked.
_COPIED_CELLS, _MOVED_CELLS = 2**20, 2**22
#: The share of the mean squared length that the mean row may hold without costing a digit.
_HARMLESS_OFFSET = 0.8


@dataclass(frozen=True)
class Sample:
    #: Its rows have been scaled, and perhaps moved.
    chunk: Chunk
    request: Request
    #: The kernel as it was asked for, and with its width and columns resolved.
    asked: DataKernel
    kernel: DataKernel
    #: The kernel as fitted, for rows as they are read: it applies `scaling` itself.
    fitted_kernel: DataKernel
    scaling: Scaling
    #: How many eigenvalues are wanted.
    top: int
    #: Whether the width or the columns' scales were taken from the pilot alone.
    tuned_on_pilot: bool = False
    #: Whether an earlier fit took its width or scales from some of the rows given to `fit_kernel`.
    fitted_to_these_rows: bool = False
    #: What was subtracted from the scaled rows, where that centres the features.
    moved_by: Array | None = None
    #: Whether intervals will be made. If not, the dense solver finds only the `top` components.
    for_intervals: bool = True
    #: False where `top` only caps a number of components that is yet to be chosen.
    top_is_wanted: bool = True
    #: The rank to reach, once a lower one has left a target's best ridge in doubt.
    least_rank: int = 0

    @property
    def rows(self) -> Array:
        return self.chunk.rows

    @property
    def n(self) -> int:
        return len(self.chunk.rows)

    @property
    def center(self) -> bool:
        return self.request.center or self.kernel.always_centred

    @property
    def has_target(self) -> bool:
        """A ridge fit needs all the components, not only the `top`."""
        return self.chunk.target is not None

    @property
    def components(self) -> int:
        """How many a solver must find, since an interval needs its neighbours' scores."""
        return min(self.top + NEIGHBOURS, self.n)

    @cached_property
    def units(self) -> Units:
        """Rows or groups. The blocks of a series are chosen later, from the scores."""
        return Units.of(self.n, self.chunk.groups)

    @cached_property
    def diagonal(self) -> Array:
        return np.asarray(self.kernel.diagonal(self.rows))

    @cached_property
    def mean_diagonal(self) -> float:
        return float(self.units.mean(self.diagonal))

    @property
    def diagonal_bound(self) -> float | None:
        """The least K that is known or stated."""
        bounds = self.kernel.diagonal_bound, self.request.diagonal_bound
        return min(filter(None, bounds), default=None)

    @cached_property
    def input_rounding(self) -> InputRounding:
        return input_rounding(self.kernel, self.rows, self.request.rounding, self.units.shares)

    @property
    def roundings(self) -> float:
        return self.kernel.roundings(self.rows.shape[1])

    @property
    def fast_roundings(self) -> float:
        return self.kernel.fast_roundings(self.rows.shape[1])

    @property
    def from_read(self) -> Scaling:
        """From rows as they are read to rows such as these."""
        return self.scaling if self.moved_by is None else self.scaling.then_shifted(self.moved_by)

    def unmoved(self, positions: Positions) -> Array:
        """These rows as the uncentred kernel sees them."""
        rows = self.rows[positions]
        return rows if self.moved_by is None else rows + self.moved_by

    def asking(self, **keys: Any) -> Self:
        """The same rows, with other keys for the solver."""
        return replace(self, request=self.request.model_copy(update=keys))

    def new_rows(self, data: Any) -> Array:
        """A user's further rows, as the kernel sees them."""
        return self.from_read(read_new_rows(data, self.chunk.columns, self.request))

    def of_chunk(self, chunk: Chunk) -> Self:
        """Other rows as they were read, under this kernel and these scales."""
        other = replace(self, chunk=replace(chunk, rows=self.scaling(chunk.rows)), moved_by=None)
        other.check_diagonal()
        return other.moved(self.moved_by)

    def of_seen(self, rows: Array) -> Self:
        """Rows that come from such samples, and so are scaled and moved already."""
        return replace(self, chunk=replace(self.chunk, rows=rows, row_numbers=np.empty(0, int)))

    def part(self, block: slice) -> Self:
        """Some of these rows, with the k(x,x) that are already known."""
        part = self.of_seen(self.rows[block])
        vars(part)["diagonal"] = self.diagonal[block]
        return part

    def moved(self, middle: Array | None) -> Self:
        """The same centred matrix, without the cancellation that a large offset would bring."""
        if middle is None:
            return self
        return replace(self, chunk=replace(self.chunk, rows=self.rows - middle), moved_by=middle)

    def for_solver(self) -> Self:
        """These rows as a whole dataset: checked, and centred where a shift can do that."""
        self.request.refuse_too_many(self.n)
        sample = self if self.top <= self.n else replace(self, top=self.n)  # a copy forgets k(x,x)
        sample.check_diagonal()
        # Many rows are not copied to take away an offset that costs less than a digit.
        if not (self.center and self.kernel.centres_by_shift) or not (
            self.rows.size <= _MOVED_CELLS or far_from_origin(spread_out(self.rows))
        ):
            return sample
        return sample.moved(sample.units.mean(self.rows))

    @property
    def counts_levels(self) -> bool:
        """Whether a level that none of these rows has would change the kernel between them.

        If not, the matrix is that of a kernel fixed in advance, with a column for every level.
        """
        columns = self.chunk.columns
        if not columns.levels or not self.asked.trusted:
            return bool(columns.levels)
        further = [f"{columns.all_names[k]}=" for k in columns.levels]
        rows = spread_out(self.rows, 64)
        padded = np.pad(rows, ((0, 0), (0, len(further))))
        with suppress(InputError):
            pair = (rows, columns.names), (padded, columns.names + further)
            own, wider = (self.asked.bound_to(x, names).entries(x, x) for x, names in pair)
            return bool(abs(own - wider).max() > 1e-10 * abs(own).max())
        return True

    def check_diagonal(self) -> None:
        kernel, stated = self.kernel, self.request.diagonal_bound
        largest = abs(self.diagonal).max() if not kernel.always_centred else 0.0
        if not (largest <= 1e70 and not 0 < largest < 1e-70):
            raise InputError(
                f"k(x,x) reaches {largest:.3g}, outside 1e-70 to 1e70; rescale the columns"
            )
        if stated is not None:
            allowed = stated * (1 + 1e-12 + EPS * self.roundings) + self.input_rounding.entry
            _check_bound(kernel, self.rows, self.diagonal, allowed, stated)


def read_sample(data: Any, request: Request, labels: Any = None, target: Any = None) -> Sample:
    """`labels` and `target` are given where no column holds the groups or the target."""
    return fit_kernel(*read_rows(data, request, labels, target), request).for_solver()


def read_rows(
    data: Any, request: Request, labels: Any = None, target: Any = None
) -> tuple[Chunk, DataKernel]:
    kernel, reading, notes = asked_kernel(request)
    chunk = read_whole(data, reading, labels, target)
    return replace(chunk, notes=chunk.notes + notes), kernel


def asked_kernel(request: Request) -> tuple[DataKernel, Request, list[str]]:
    """Also the request by which to read its rows, and what a reader should know of it."""
    notes: list[str] = []
    kernel = build_kernel(request.kernel, notes)
    if request.rounding is not None and not kernel.is_matrix:
        raise InputError("rounding: applies only to the kernels precomputed and distances")
    if request.columns is None and kernel.own_columns:  # every part names its columns
        request = request.model_copy(update={"columns": list(kernel.own_columns)})
    return kernel, request, notes


def tunes_on_pilot(kernel: DataKernel, request: Request) -> bool:
    return request.tune_on == "pilot" and (request.standardize or kernel.width_from_data)


def fit_kernel(
    chunk: Chunk, kernel: DataKernel, request: Request, scaling: Scaling | None = None
) -> Sample:
    """Takes the columns' scales and any median width from the rows, or from their pilot.

    A file that is read in chunks gives its `scaling`, and just the rows to take a width from.
    """
    names, tuned, tuning = chunk.columns.names, tunes_on_pilot(kernel, request), chunk.rows
    if tuned and scaling is None:
        units = Units.of(len(tuning), chunk.groups)
        tuning = tuning[units.batch(pilot_units(units.count, request.seed)).rows]
    with blamed_on(f"tune_on: in the pilot's {len(tuning)} rows") if tuned else nullcontext():
        if len(tuning) < 2:
            raise InputError("no scale or width can be measured; at least 10 rows are needed")
        if scaling is None:
            scaling, numeric = Scaling(), len(chunk.columns.features)
            if request.standardize:
                scaling = Scaling.standardising(tuning, names, numeric)
        rows = scaling(chunk.rows)
        bound = kernel.bound_to(scaling(tuning) if tuned else rows, names)
    if not rows.flags.writeable and rows.size <= _COPIED_CELLS:
        rows = rows.copy()  # the user may go on to change the array
    fitted = kernel.as_fitted(bound, scaling, tuning, names)
    scaled = replace(chunk, rows=rows)
    reused = bound.was_fitted_to(rows, names)
    return Sample(scaled, request, kernel, bound, fitted, scaling, request.top, tuned, reused)


def spread_out(rows: Array, count: int = 256) -> Array:
    return rows[:: len(rows) // count + 1]


def far_from_origin(rows: Array) -> bool:
    """Whether centring their products would cancel digits. No error bound rests on the answer."""
    mean = rows.mean(axis=0)
    return bool(mean @ mean > _HARMLESS_OFFSET * np.vecdot(rows, rows).mean())


def _check_bound(
    kernel: DataKernel, rows: Array, diagonal: Array, allowed: float, stated: float
) -> None:
    """The sample's own largest value is not shown: taken as K, it would void the guarantee."""
    if kernel.always_centred:
        variance = np.linalg.norm(rows) ** 2 / (2 * rows.size)
        if max(rows.max() ** 2 / 4, variance) <= allowed:
            return
        fault = "no ball of that squared radius holds these rows"
    elif diagonal.max() > allowed:
        fault = f"row {diagonal.argmax() + 1} has a larger k(x,x)"
    else:
        return
    raise InputError(
        f"diagonal_bound: is {stated:g}, but {fault}. It must hold for every row that the "
        "population could give, so derive it from the range that is possible, not from these "
        "rows; leave it out if there is no such bound"
    )
