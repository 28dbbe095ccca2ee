"""Ratios of two samples' eigenvalues and sums, with intervals made from each sample's own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, quiet_exp, ratio
from kbpipe.empirical.answers.sums import SpectralSum
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.moments import Moments, band_sums
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Units

#: Under these flags an eigenvalue has no size to compare.
_VOID = "noise|negative"
#: Where the sizes alone could move a ratio by this share, only its ends are given.
_UNEVEN_BIAS = 0.1


@dataclass(frozen=True)
class Linkage:
    """Sums over the units of products of their band totals t_B, each less its mean."""

    first: Array
    second: Array
    #: The first sample's bands by the second's.
    across: Array

    def correlations(self, first: Array, second: Array) -> Array:
        """Of two weighted sums of the bands, for each row of the two sides' weights."""
        spreads = [
            np.sqrt(np.maximum(np.vecdot(weights @ within, weights), 0))
            for weights, within in ((first, self.first), (second, self.second))
        ]
        both = np.vecdot(first @ self.across, second)
        return np.asarray(np.clip(ratio(both, spreads[0] * spreads[1]), -1, 1))


def linkage(
    systems: Sequence[Eigensystem], edges: Sequence[Array], units: Sequence[Array]
) -> Linkage | None:
    """None where the samples share no unit, and so are independent."""
    shared, *places = np.intersect1d(*map(np.unique, units), return_indices=True)  # type: ignore[call-overload]
    if not len(shared):
        return None
    first, second = map(_deviations, systems, edges, units)
    return Linkage(first.T @ first, second.T @ second, first[places[0]].T @ second[places[1]])


def _deviations(system: Eigensystem, edges: Array, labels: Array) -> Array:
    """One row for each unit, by rising label. The last column is the rest, as in `Moments`."""
    units = Units(len(labels), "groups", np.unique(labels, return_inverse=True)[1])
    parts = []
    for batch in units.batches(BLOCK_ROWS):
        scores, diagonal = system.training_scores(batch.rows)
        bands = band_sums(scores**2, edges)
        parts.append(batch.means(np.column_stack([bands, diagonal - bands.sum(axis=1)])))
    totals = np.vstack(parts)
    return np.asarray(totals - totals.mean(axis=0))


def eigenvalue_ratios(
    moments: Sequence[Moments], tables: Sequence[pd.DataFrame], link: Linkage | None
) -> pd.DataFrame:
    """The second side's over the first's."""
    top = min(side.top for side in moments)
    ends = {"approx_lower": "lower", "approx_upper": "upper"}
    sides = [t.head(top).drop(columns=["lower", "upper"]).rename(columns=ends) for t in tables]
    flags = _joined(side.flag for side in sides)
    correlations = np.zeros(top)
    if link:
        bands = [np.eye(top, len(side.means)) for side in moments]
        correlations = link.correlations(*bands)
        # Within a tie, the i-th component is an accident of the sample. So is its correlation.
        correlations = np.where(
            flags.str.contains("tie"), np.minimum(correlations, 0), correlations
        )
    table = _ratios(sides, correlations)
    uneven = _bias_from_sizes(moments)[:top] > _UNEVEN_BIAS
    table.loc[uneven, "ratio"] = np.nan
    flags = _joined([flags, pd.Series(np.where(uneven, "unequal_bias", ""))])
    table.loc[flags.str.contains(_VOID)] = np.nan
    return pd.concat([sides[0].i, table, flags], axis=1)


def _bias_from_sizes(sides: Sequence[Moments]) -> Array:
    """The log ratio that two samples of the larger one's population could show.

    Among equal eigenvalues an estimate keeps a factor 1 + √c, where c is their number over n.
    """
    smaller, larger = sorted(sides, key=lambda side: side.units)
    crowding = np.minimum(Approximation(larger).crowding(), 1)  # √c/(1 + √c)
    return np.log1p(crowding * ((larger.units / smaller.units) ** 0.5 - 1))


def sum_ratios(
    moments: Sequence[Moments], sums: Sequence[list[SpectralSum]], link: Linkage | None
) -> pd.DataFrame:
    sides = list(map(pd.DataFrame, sums))
    # Where σ²/n is also a given ridge, rounding may have listed it twice on one side.
    sides = [
        side[~(side.quantity + side.parameter.map("{:.12g}".format)).duplicated()].reset_index()
        for side in sides
    ]
    flags = _joined(side.flag for side in sides)
    weights = [np.vstack(side.weights.tolist()) for side in sides]
    table = _ratios(sides, link.correlations(*weights) if link else np.zeros(len(flags)))
    # A sum that still grows with the sample can be compared only between samples of one size.
    unsettled = flags.str.contains("unsettled") & ~flags.str.contains(_VOID)
    table.loc[unsettled] = np.nan
    if len({(side.n, side.units) for side in moments}) == 1:
        table.loc[unsettled, "ratio"] = sides[1].value / sides[0].value
    counts = Counter(sides[0].quantity)
    names = [
        name if counts[name] == 1 else f"{name} at {parameter:g}"
        for name, parameter in zip(sides[0].quantity, sides[0].parameter, strict=True)
    ]
    return pd.concat([pd.Series(names, name="quantity"), table, flags], axis=1)


def _joined(columns: Iterable[pd.Series]) -> pd.Series:
    """The flags that either side raises."""
    raised = (", ".join(row).split(", ") for row in zip(*columns, strict=True))
    return pd.Series(
        [", ".join(filter(None, dict.fromkeys(flags))) for flags in raised], name="flag"
    )


class _Logged(NamedTuple):
    """An estimate's logarithm, and how far its interval reaches from there."""

    middle: Array
    down: Array
    up: Array
    numerical: Array

    @classmethod
    def of(cls, side: pd.DataFrame) -> "_Logged":
        estimate = side.estimate.where(side.estimate > 0)
        middle, lower, upper = (
            np.log(c.to_numpy(float)) for c in (estimate, side.lower, side.upper)
        )
        numerical = (side.numerical_error / estimate).to_numpy(float)
        return cls(middle, np.maximum(middle - lower, 0), np.maximum(upper - middle, 0), numerical)


def _ratios(sides: Iterable[pd.DataFrame], correlations: Array) -> pd.DataFrame:
    """Zou and Donner's recovery of variance estimates, on the log scale.

    For symmetric intervals each reach is the paired one, √(a² + b² − 2ρab). The part that the
    sides share is written with half-widths, since there their skews cancel.
    """
    with np.errstate(divide="ignore", invalid="ignore"):  # an end may be 0
        a, b = map(_Logged.of, sides)
        along, against = np.maximum(correlations, 0), np.maximum(-correlations, 0)
        shared = along * np.nan_to_num((b.down + b.up - a.down - a.up) / 2, posinf=0, neginf=0) ** 2

        def reach(one: Array, other: Array) -> Array:
            squares = (1 - along) * (one**2 + other**2) + shared + 2 * against * one * other
            distance = np.sqrt(squares) + along * (a.numerical + b.numerical)
            return np.where(np.isinf(one + other), np.inf, distance)

        reaches = {"ratio": 0, "lower": -reach(b.down, a.up), "upper": reach(b.up, a.down)}
    return pd.DataFrame({key: quiet_exp(b.middle - a.middle + r) for key, r in reaches.items()})
