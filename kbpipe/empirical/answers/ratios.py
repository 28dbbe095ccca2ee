"""Ratios of two samples' eigenvalues and sums, with intervals made from each sample's own."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, quiet_exp, ratio
from kbpipe.empirical.answers.forecast.extension import spread_at
from kbpipe.empirical.answers.forecast.growth import CommonSize
from kbpipe.empirical.answers.forecast.subsamples import Parts
from kbpipe.empirical.answers.quantities import Quantity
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
    # Each interval was built around the estimate of second order, so the ratio's is too.
    middles = (Approximation(side).estimates[:top] for side in moments)
    centred = [
        s.assign(estimate=np.clip(x, s.lower, s.upper)) for s, x in zip(sides, middles, strict=True)
    ]
    table = _ratios(centred, correlations)
    table["ratio"] = _ratios(sides, correlations).ratio.clip(table.lower, table.upper)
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
    sums: Sequence[list[SpectralSum]],
    link: Linkage | None,
    at_common_size: Callable[[int, list[float]], dict[str, Any]],
) -> pd.DataFrame:
    """`at_common_size` compares an unsettled sum, from its place and the two sides' values."""
    sides = list(map(pd.DataFrame, sums))
    # Where σ²/n is also a given ridge, rounding may have listed it twice on one side.
    sides = [
        side[~(side.quantity + side.parameter.map("{:.12g}".format)).duplicated()].reset_index()
        for side in sides
    ]
    flags = _joined(side.flag for side in sides)
    weights = [np.vstack(side.weights.tolist()) for side in sides]
    table = _ratios(sides, link.correlations(*weights) if link else np.zeros(len(flags)))
    table = pd.concat([_names(sides[0]), table, flags], axis=1).assign(rows=np.nan)
    # A sum that still grows with the sample can be compared only between samples of one size.
    for k in np.flatnonzero(flags.str.contains("unsettled") & ~flags.str.contains(_VOID)):
        compared = at_common_size(sides[0]["index"][k], [side.value[k] for side in sides])
        compared["flag"] = ", ".join(filter(None, [flags[k], compared["flag"]]))
        table.loc[k, list(compared)] = list(compared.values())
    return table


def common_ratio(
    common: CommonSize, quantity: Quantity, values: list[float], equal: bool, quantile: float
) -> dict[str, Any]:
    """Of the means over samples of that size. `values` are the two whole matrices' sums."""
    unknown = dict.fromkeys(("ratio", "lower", "upper"), np.nan) | {"rows": common.rows}
    if min((len(part.spectra) for side in common.smaller for part in side), default=0) < 2:
        own = {"ratio": values[1] / values[0]} if equal else {"rows": np.nan}
        return unknown | own | {"flag": "too_few_rows"}

    def reported(part: Parts) -> Array:
        sums = np.array([quantity.value(spectrum) for spectrum in part.spectra])
        return np.exp(sums) if quantity.exponential else sums

    def error(side: int, noise: list[Array]) -> float:
        read, sizes = common.read[side], [part.rows for part in common.smaller[side]]
        rows = min(common.rows, read)
        return spread_at(rows, read, sizes, noise) * (rows / max(common.rows, read)) ** 0.5

    def mean(parts: list[Parts], own: float) -> float:
        sizes, means = [part.rows for part in parts], [reported(part).mean() for part in parts]
        return float(np.interp(common.rows, sizes, means)) if parts else own

    means = list(map(mean, common.parts, values))
    a, b = ([ratio(x, x.mean()) for x in map(reported, side)] for side in common.smaller)
    spread = math.hypot(error(0, a), error(1, b))
    if equal and list(map(len, a)) == list(map(len, b)):  # the same positions: pairs stay pairs
        spread = error(0, list(map(np.subtract, b, a)))
    ends = means[1] / means[0] * np.exp(quantile * spread * np.array([0, -1, 1]))
    return unknown | dict(zip(("ratio", "lower", "upper"), ends, strict=True)) | {"flag": ""}


def forecast_ratios(forecasts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """As if the sides were independent, which is cautious where they share units."""
    keys = ["rows", "quantity", "parameter"]
    shared = forecasts[0][keys].drop_duplicates().merge(forecasts[1][keys].drop_duplicates())
    sides = [
        shared.merge(side.drop_duplicates(keys)).assign(numerical_error=0) for side in forecasts
    ]
    names = pd.concat(_names(size) for _, size in shared.groupby("rows"))
    flags = _joined(side.flag for side in sides)
    columns = [names.sort_index(), _ratios(sides, np.zeros(len(flags))), flags, shared.rows]
    table = pd.concat(columns, axis=1)
    table.loc[table.ratio.isna(), ["lower", "upper"]] = np.nan
    return table


def _names(sums: pd.DataFrame) -> pd.Series:
    """With the parameter, where several sums have one name."""
    marked = sums.quantity + sums.parameter.map(" at {:g}".format)
    return marked.where(sums.quantity.duplicated(keep=False), sums.quantity).rename("quantity")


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
