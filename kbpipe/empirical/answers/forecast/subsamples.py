"""Random parts of a sample, with their units whole, and what each shows of the population."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.limits import FORECAST_ROWS, LEAST_FORECAST_ROWS, LEAST_FORECAST_UNITS
from kbpipe.base.matrices import centre
from kbpipe.empirical.answers.forecast.law import Dimensions, Scales
from kbpipe.empirical.answers.leave_one_out import LeaveOneOut, by_unit
from kbpipe.empirical.answers.whole import CountedValues, counted
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.units import Units

_RIDGES = 40
#: A spectrum ends clearly if its last value is this many times the rounding.
_CLEAR_END = 1e4
#: No ridge counts at which the rows' novelties are this many times as uneven as at a larger one.
_UNEVEN = 3.0
#: So many parts of one size are drawn, if the cubes of their sizes sum to no more than the work.
#: Small ones come in one round, of at most so many.
_PARTS, _WORK, _MOST_PARTS = 32, 2e9, 256
#: No ridge is below this share of the first eigenvalue.
_LEAST_RIDGE = 1e-8
#: Twins are closer than one of these shares of the usual squared distance to the nearest row.
_TWIN_DISTANCES = (0.2, 0.05, 0.01, 1e-3, 1e-8)
#: Where most rows have one, they are closer than this share of the usual squared distance.
_COPY_DISTANCE = 0.01


@dataclass
class Subsample:
    """Some rows as their kernel matrix, which is neither centred nor weighted."""

    entries: Array
    units: Units
    centred: bool
    features: float
    #: The error that the entries bring to an eigenvalue.
    input_error: float
    target: Array | None
    _pairs: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, sample: Sample, moments: Moments) -> Self:
        """All the rows, or as many random units as the budget holds."""
        positions, units, most = np.arange(sample.n), moments.units_of(sample), FORECAST_ROWS
        if sample.n > most:
            generator = np.random.default_rng([sample.request.seed, *b"subsample"])
            order = generator.permutation(units.count)[:most]
            sizes = np.ones(len(order)) if units.sizes is None else units.sizes[order]
            positions = np.asarray(units.batch(np.sort(order[np.cumsum(sizes) <= most])).rows)
        kernel, target = sample.kernel, sample.chunk.target
        rows = sample.rows[np.ix_(positions, positions) if kernel.is_matrix else positions]
        entries = kernel.fast_entries(rows, rows) if len(rows) else np.empty((0, 0))
        return cls(
            entries if kernel.trusted else (entries + entries.T) / 2,
            _units_among(units, positions),
            sample.center,
            kernel.feature_count(rows.shape[1]) or math.inf,
            sample.input_rounding.norm,
            None if target is None else target[positions],
        )

    @property
    def n(self) -> int:
        return len(self.entries)

    @property
    def refusal(self) -> str:
        """The flag that says why these rows can give no law, if they can't."""
        if self.units.labels is not None and self.units.count < LEAST_FORECAST_UNITS:
            return "too_few_units"
        return "too_few_rows" * (self.n < LEAST_FORECAST_ROWS)

    def taking(self, chosen: Array) -> Self:
        """The units with these numbers."""
        rows = np.asarray(self.units.batch(np.sort(chosen)).rows)
        target = None if self.target is None else self.target[rows]
        entries, units = self.entries[np.ix_(rows, rows)], _units_among(self.units, rows)
        return type(self)(entries, units, self.centred, self.features, self.input_error, target)

    def _matrix(self) -> Array:
        matrix, roots = self.entries.copy(), np.sqrt(self.units.shares)
        if self.centred:
            centre(matrix, self.units.shares)
        matrix *= roots
        matrix *= roots[:, None]
        return matrix

    @cached_property
    def _noise(self) -> float:
        return self.input_error + 32 * EPS * float(abs(self.entries).max())

    def _real(self, rising: Array) -> Array:
        """Falling. Rounding counts as 0, since a root of it would count in RankMe."""
        return np.where(rising > self._noise, rising, 0)[::-1]

    @property
    def pairs(self) -> tuple[Array, Array]:
        """Eigenvalues and eigenvectors. Without a target, those of 0 may be left out."""
        # Up to Python 3.11, a cached property would let only one thread solve at a time.
        self._pairs = self._pairs or self._solved()
        return self._pairs

    def _solved(self) -> tuple[Array, Array]:
        matrix = self._matrix()
        if self._is_thin:  # random combinations of the columns span them all
            mixing = np.random.default_rng(0).standard_normal((self.n, int(self.features) + 8))
            basis = np.linalg.qr(matrix @ mixing)[0]
            values, axes = np.linalg.eigh(basis.T @ matrix @ basis)
            return self._real(values), basis @ axes[:, ::-1]
        values, vectors = np.linalg.eigh(matrix)
        return self._real(values), np.ascontiguousarray(vectors[:, ::-1])

    @property
    def _is_thin(self) -> bool:
        return self.target is None and self.features + 8 < self.n / 4

    @property
    def values(self) -> Array:
        if self._pairs or self.target is not None or self._is_thin:
            return self.pairs[0]
        return self._real(np.linalg.eigvalsh(self._matrix()))

    def solved_by(self, values: Array, vectors: Array) -> None:
        """Takes eigenpairs that are at hand."""
        self._pairs = self._real(values[::-1]), vectors

    def dimensions(self) -> Dimensions | None:
        """None for a matrix of zeros.

        A row's novelty is h/(1 − h) for its leverage h. A unit of several rows has one novelty
        for each eigenvalue of its block of leverages.
        """
        values, vectors = self.pairs
        if not (real := values > 0).any():
            return None
        values, vectors = values[real], vectors[:, real]
        if self.centred:  # the mean is a feature that no ridge shrinks
            vectors = np.column_stack([vectors, np.sqrt(self.units.shares)])
        live, features = self.n, self.features
        spans = _leverages(vectors, np.ones((vectors.shape[1], 1)), self.units)
        if self.units.sizes is not None:  # copies within a unit count once
            live = max(int(np.sum(spans > _LEAST_RIDGE)), len(values), 2)
        # Where each unit lies in the span of the others, a new one is likely to as well.
        if spans.max() < 1 - 1e-6 and values[-1] > _CLEAR_END * self._noise:
            features = len(values)
        every = np.pad(values, (0, live - len(values)))
        least = max(np.median(every), values[-1] / 3, _LEAST_RIDGE * values[0])
        ridges = np.geomspace(3 * values[0], least, _RIDGES)
        kept = values[:, None] / (values[:, None] + ridges)
        kept = np.vstack([kept, np.ones((int(self.centred), _RIDGES))])
        leverages = np.clip(_leverages(vectors, kept, self.units), 0, 1 - _LEAST_RIDGE)
        novelties = np.sort(leverages / (1 - leverages), axis=0)[-live:]
        totals = novelties.sum(axis=0)
        wider = ridges * totals / kept.sum(axis=0)
        # At small ridges a few lone rows may hold most of the novelty, and then no law holds.
        uneven = (novelties**2).sum(axis=0) / totals**2
        drifts = uneven / np.minimum.accumulate(uneven)
        usable = np.logical_and.accumulate(drifts <= _UNEVEN)
        # The scales are those at the ridges where the sample falls shortest of the population.
        weights = np.maximum(wider - ridges, 0) * (kept * (1 - kept)).sum(axis=0) * usable
        scales = Scales.of(novelties / totals @ (weights / values[0] + 1e-30))
        # Nor does it where the rows span few of the directions open to them, as categories do.
        cut_short = not usable.all() or 2 * len(values) < min(live, features)
        return Dimensions(
            wider[usable],
            kept[: len(values), usable].sum(axis=0),
            self.n,
            every,
            scales,
            self.centred,
            features,
            drift=math.log(_UNEVEN if cut_short else drifts.max()),
            cut_short=cut_short,
        )

    def errors(self, ridges: Array) -> Array:
        """Each unit's share of the error in predicting the target, in a line for each ridge."""
        assert self.target is not None
        model = LeaveOneOut.of_pairs(*self.pairs, self.target, self.units, self.centred)
        return by_unit(model.fits([ridges[:, None]]).squares, self.units)

    def drawn(self, rows: float, generator: np.random.Generator) -> Iterator[Self]:
        """Parts of about so many rows. Those of one round share as few units as they can."""
        total = self.units.count
        count = round(rows * total / self.n)
        if count == total:
            yield self
            return
        each_round = max(total // count, 3 * (2 * count > total))
        wanted = np.clip(_WORK / rows**3, 1, _PARTS)
        for _ in range(math.ceil(wanted / each_round)):
            order = generator.permutation(total)
            for start in (np.arange(each_round) * total // each_round)[:_MOST_PARTS]:
                yield self.taking(order.take(start + np.arange(count), mode="wrap"))

    def with_twins_joined(self) -> Self | None:
        """With each row and its copies or near copies as one unit; None if no row has any."""
        if self.units.labels is not None:
            return None
        diagonal = np.diag(self.entries)
        distances = diagonal + diagonal[:, None] - 2 * self.entries
        np.fill_diagonal(distances, np.inf)
        limit = _twin_distance(nearest := distances.min(axis=1), self._noise)
        np.fill_diagonal(distances, 0)
        # The median is slow to find, and is at most twice the mean.
        if not limit and nearest.min() > 2 * _COPY_DISTANCE * distances.mean():
            return None
        close = distances <= (limit or _COPY_DISTANCE * np.median(distances))
        labels = np.asarray(Units.of_groups(close.argmax(axis=1)).labels)
        # Chance repeats vary in number as Poisson's counts do. Fixed numbers of copies do not.
        sizes = np.bincount(labels)
        by_design = 2 * len(sizes) >= LEAST_FORECAST_ROWS and 2 * sizes.var() < sizes.mean() - 1
        if not (limit or by_design):
            return None
        units = Units(self.n, "series", labels)  # unlike groups, these leave each row its weight
        return replace(self, units=units, _pairs=self.pairs)


def _twin_distance(nearest: Array, noise: float) -> float | None:
    """Neighbours by chance come at every distance. A few copies leave a gap above theirs."""
    if (usual := float(np.median(nearest))) <= noise:
        return None
    for limit in np.multiply(_TWIN_DISTANCES, usual):
        if 3 * np.sum(nearest <= limit) > 2 * np.sum(nearest <= 3 * limit):
            return float(limit)
    return None


def _units_among(units: Units, positions: Array) -> Units:
    if units.labels is None:
        return Units(len(positions))
    labels = np.unique(units.labels[positions], return_inverse=True)[1]
    return Units(len(positions), units.kind, labels)


def _leverages(vectors: Array, kept: Array, units: Units) -> Array:
    """The eigenvalues of each unit's block of the hat matrix, in a column for each ridge."""
    if units.sizes is None:
        return np.asarray(vectors**2 @ kept)
    parts = []
    for rows in units.stacks():
        block = vectors[rows]
        if rows.shape[1] == 1:
            parts.append(block[:, 0] ** 2 @ kept)
        else:
            each = [np.linalg.eigvalsh((block * column) @ block.mT).ravel() for column in kept.T]
            parts.append(np.transpose(each))
    return np.vstack(parts)


@dataclass(frozen=True)
class Parts:
    """Subsamples of one size."""

    #: The mean number of rows that so many units have.
    rows: float
    #: Their eigenvalues. A matrix of zeros is left out.
    spectra: list[CountedValues]
    #: With a target: the mean error on units that were left out, at each ridge.
    errors: Array | None = None

    @classmethod
    def of(cls, whole: Subsample, rows: float, seed: int, ridges: Array | None = None) -> "Parts":
        unit = whole.n / whole.units.count
        spectra, errors = [], []
        for part in whole.drawn(rows, generator_for(seed, rows)):
            spectra.append(counted(part.values))
            if ridges is not None:
                errors.append(part.errors(ridges).sum(axis=1))
        real = [spectrum for spectrum in spectra if len(spectrum.values)]
        return cls(round(rows / unit) * unit, real, np.mean(errors, axis=0) if errors else None)


def generator_for(seed: int, rows: float) -> np.random.Generator:
    return np.random.default_rng([seed, round(rows), *b"parts"])
