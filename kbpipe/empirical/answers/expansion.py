"""A sum's sampling error, to second order. docs/methods/sums.md derives it."""

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.empirical.answers.levels import CountedValues
from kbpipe.empirical.answers.shares import Overfit
from kbpipe.empirical.intervals.bands import band_edges
from kbpipe.empirical.intervals.moments import Moments

#: The leverage of a direction that two units share.
_SHARED = 0.5


class Expansion:
    """The spectrum in cells of nearly equal eigenvalues, each within one band of `Moments`.

    A band's moments are shared among its cells in proportion to their part of the trace.
    """

    def __init__(
        self, moments: Moments, spectrum: CountedValues, cut: int, overfit: Overfit, quantile: float
    ) -> None:
        """`cut` is a rank at which a cell must end, and `quantile` that of the intervals."""
        self.spectrum, self.overfit, self.quantile = spectrum, overfit, quantile
        self.moments, ranks = moments, np.append(0, np.cumsum(spectrum.counts))
        steps = ranks[band_edges(spectrum.values, 0, 0.0)]
        edges = np.unique([*moments.edges, cut, *steps[steps > moments.edges[-1]], ranks[-1]])
        edges = edges[edges <= ranks[-1]]
        masses = np.diff(spectrum.leading_sums(edges))
        kept = masses > 0
        self.masses, self.starts = masses[kept], edges[:-1][kept]
        self.counts = np.diff(edges)[kept]
        self.values = self.masses / self.counts
        bands = np.searchsorted(moments.edges, self.starts, side="right") - 1
        member = (bands == np.arange(len(moments.means))[:, None]) * self.masses
        self._shares = ratio(member, member.sum(axis=1, keepdims=True))
        #: For two cells: the sum of the variances of the sample's entries (j, k).
        self.variances = np.maximum(
            self._shares.T @ moments.cross @ self._shares - np.diag(self.masses * self.values), 0
        ) / max(moments.units - 1, 1)
        self._unscored = self.starts >= moments.edges[-1]

    def weights(self, slopes: Array) -> Array:
        """Over the bands, from the derivative in each cell's eigenvalues."""
        return self._shares @ slopes

    def covariance(self, first: Array, second: Array) -> float:
        """Of two means over the units, each given by its weights."""
        moments = self.moments
        spread = moments.products - np.outer(moments.means, moments.means)
        return float(first @ spread @ second) / max(moments.units - 1, 1)

    def centring(self, weights: Array) -> float:
        """What centring on the sample's own mean takes from the sum."""
        return float(weights @ self.moments.centring) / max(self.moments.units - 1, 1)

    def losses(self, differences: Array) -> Array:
        """What each cell takes from the sum on average, from the slope's divided differences."""
        return np.asarray(-(differences * self.variances).sum(axis=1) / 2)

    def _leverages(self, ridge: float) -> Array:
        """How far single units hold each cell's directions; 1 is wholly."""
        heights = np.maximum.outer(self.values, self.values) + ridge
        return np.asarray(np.minimum((self.variances / heights).sum(axis=1) / self.masses, 1))

    def leverage(self, losses: Array, ridge: float = 0.0) -> float:
        """Its mean over the directions that cause the bias."""
        return float(ratio(abs(losses) @ self._leverages(ridge), abs(losses).sum()))

    def lone_masses(self) -> tuple[Array, Array]:
        """The trace in directions that one unit holds alone, and its upper end.

        By Good and Turing, the population has as much in directions that the sample lacks.
        """
        alone = self.masses * np.clip((self._leverages(0.0) - _SHARED) / (1 - _SHARED), 0, 1)
        count = max(float(ratio(alone.sum() ** 2, alone @ self.values)), 1)
        return alone, alone * (1 + self.quantile / count**0.5 + self.quantile**2 / count)

    def unscored_share(self, losses: Array) -> float:
        """The part of the bias that comes from components without scores."""
        return float(ratio(abs(losses) @ self._unscored, abs(losses).sum()))


def log_differences(values: Array) -> Array:
    """The divided differences of the logarithm, between all pairs of positive values."""
    low, high = np.minimum.outer(values, values), np.maximum.outer(values, values)
    excess = np.maximum(high / low - 1, 1e-12)
    return np.asarray(np.log1p(excess) / (excess * low))
