"""Ratios of two samples' eigenvalues and sums, with intervals made from each sample's own."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.config.data import Questions
from kbpipe.empirical.answers.sums import spectral_sums
from kbpipe.empirical.contrast.linkage import Linkage
from kbpipe.empirical.contrast.sides import SideFindings
from kbpipe.empirical.inference import Inference

#: Under these flags an eigenvalue has no size to compare.
_VOID = "noise|negative"
#: Where the sizes alone could move a ratio by this share, only its ends are given.
_UNEVEN_BIAS = 0.1


def eigenvalue_ratios(first: Inference, second: Inference, link: Linkage | None) -> pd.DataFrame:
    top = min(first.moments.top, second.moments.top)
    ends = {"approx_lower": "lower", "approx_upper": "upper"}
    sides = [
        side.table.head(top).drop(columns=["lower", "upper"]).rename(columns=ends)
        for side in (first, second)
    ]
    flags = _joined(side.flag for side in sides)
    correlations = np.zeros(top)
    if link:
        bands = [np.eye(top, len(side.moments.means)) for side in (first, second)]
        correlations = link.correlations(*bands)
        # Within a tie, the i-th component is an accident of the sample. So is its correlation.
        correlations = np.where(
            flags.str.contains("tie"), np.minimum(correlations, 0), correlations
        )
    table = _ratios(sides, correlations)
    uneven = _bias_from_sizes(first, second)[:top] > _UNEVEN_BIAS
    table.loc[uneven, "ratio"] = np.nan
    flags = _joined([flags, pd.Series(np.where(uneven, "unequal_bias", ""))])
    table.loc[flags.str.contains(_VOID)] = np.nan
    return pd.concat([sides[0].i, table, flags], axis=1)


def _bias_from_sizes(*sides: Inference) -> Array:
    """The log ratio that two samples of the larger one's population could show.

    Among equal eigenvalues an estimate keeps a factor 1 + √c, where c is their number over n.
    """
    smaller, larger = sorted(sides, key=lambda side: side.moments.units)
    crowding = np.minimum(larger.approximation.crowding(), 1)  # √c/(1 + √c)
    return np.log1p(crowding * ((larger.moments.units / smaller.moments.units) ** 0.5 - 1))


def sum_ratios(
    first: SideFindings, second: SideFindings, link: Linkage | None, questions: Questions
) -> pd.DataFrame:
    """Both sides get the first's ridge σ²/n, since a sum at another ridge is another quantity."""
    own, other = first.findings.moments, second.findings.moments
    noise = questions.noise and questions.noise * other.n / own.n
    asked = questions, questions.model_copy(update={"noise": noise})
    top = min(own.top, other.top)
    sides = [
        pd.DataFrame(spectral_sums(Inference(s.findings, q), s.whole, s.overfit, top))
        for s, q in zip((first, second), asked, strict=True)
    ]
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
    if (own.n, own.units) == (other.n, other.units):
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
    return pd.Series([", ".join(filter(None, dict.fromkeys(own))) for own in raised], name="flag")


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

        def reach(own: Array, other: Array) -> Array:
            squares = (1 - along) * (own**2 + other**2) + shared + 2 * against * own * other
            found = np.sqrt(squares) + along * (a.numerical + b.numerical)
            return np.where(np.isinf(own + other), np.inf, found)

        reaches = {"ratio": 0, "lower": -reach(b.down, a.up), "upper": reach(b.up, a.down)}
    return pd.DataFrame({key: quiet_exp(b.middle - a.middle + r) for key, r in reaches.items()})
