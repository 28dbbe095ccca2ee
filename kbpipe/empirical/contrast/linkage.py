"""How two samples' errors move together, where some units have rows in both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.empirical.intervals.bands import band_sums
from kbpipe.empirical.solvers.decomposition import Decomposition
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Units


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
            np.sqrt(np.maximum(np.vecdot(weights @ own, weights), 0))
            for weights, own in ((first, self.first), (second, self.second))
        ]
        both = np.vecdot(first @ self.across, second)
        return np.asarray(np.clip(ratio(both, spreads[0] * spreads[1]), -1, 1))


def linkage(
    found: Sequence[Decomposition], edges: Sequence[Array], units: Sequence[Array]
) -> Linkage | None:
    """None where the samples share no unit, and so are independent."""
    shared, *places = np.intersect1d(*map(np.unique, units), return_indices=True)  # type: ignore[call-overload]
    if not len(shared):
        return None
    first, second = map(_deviations, found, edges, units)
    return Linkage(first.T @ first, second.T @ second, first[places[0]].T @ second[places[1]])


def _deviations(found: Decomposition, edges: Array, labels: Array) -> Array:
    """One row for each unit, by rising label. The last column is the rest, as in `Moments`."""
    units = Units(len(labels), "groups", np.unique(labels, return_inverse=True)[1])
    parts = []
    for batch in units.batches(BLOCK_ROWS):
        scores, diagonal = found.training_scores(batch.rows)
        bands = band_sums(scores**2, edges)
        parts.append(batch.means(np.column_stack([bands, diagonal - bands.sum(axis=1)])))
    totals = np.vstack(parts)
    return np.asarray(totals - totals.mean(axis=0))
