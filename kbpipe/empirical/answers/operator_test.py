"""The test of "both have the same operator". docs/approximate.md derives it.

A piece is the rows that one independent unit has on one side. Its operator is the mean of
φ(x)⊗φ(x) over those rows, so two pieces' Hilbert–Schmidt product is the mean of k(x,y)².
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.base.limits import TESTED_ROWS
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.units import Batch

DRAWS = 999
#: Centring takes three units' worth from a side, and leaves nothing of fewer than this.
_LEAST_CENTRED = 4
#: Each sweep of `_centred` shrinks its error by about 2/units.
_SWEEPS = 6
#: Statistics this close are equal but for rounding.
_TIED = 1e-9


@dataclass(frozen=True)
class OperatorTest:
    #: None where the test doesn't apply.
    p_value: float | None
    #: How it was made, or why it was not.
    note: str


class _Pieces(NamedTuple):
    """Of one side: their rows, and the unit of each."""

    batch: Batch
    units: Array


def operator_test(samples: Sequence[Sample], units: Sequence[Array], series: bool) -> OperatorTest:
    """`units` number each side's rows. A number that occurs on both sides is one unit."""
    first = samples[0]
    choosing, generator = np.random.default_rng([first.request.seed, *b"contrast"]).spawn(2)
    sides = _thinned(units, choosing)
    counts = [len(side.units) for side in sides]
    if min(counts) < (least := _LEAST_CENTRED if first.center else 2):
        return OperatorTest(None, f"No test: it needs {least} independent units on each side.")
    rows = np.vstack([p.rows[side.batch.rows] for p, side in zip(samples, sides, strict=True)])
    owners = np.concatenate([side.units for side in sides])
    # Neighbouring blocks of a series touch, so their product says nothing of the operators.
    apart = abs(owners[:, None] - owners) > series
    sizes = np.concatenate([np.asarray(side.batch.sizes) for side in sides])
    in_second = np.repeat([False, True], counts)
    raw = _products(first, rows, sizes, in_second, apart) * apart
    products = _centred(raw.copy(), np.ones((len(sizes), 1)), np.ones(len(sizes)), apart)
    labellings = np.vstack([in_second, _relabelled(owners, in_second, generator)])
    statistics = _statistics(products, np.where(labellings, 1 / counts[1], -1 / counts[0]))
    hits = np.count_nonzero(statistics[1:] >= statistics[0] - _TIED)
    signed = np.where(in_second, 1 / counts[1], -1 / counts[0])
    resampled = _resampled(raw, owners, signed, apart, generator)
    distance = signed @ products @ signed - _TIED * abs(products).max()
    hits = max(hits, np.count_nonzero(resampled >= distance))
    total = sum(sample.n for sample in samples)
    used = f", on a random {len(rows):,} of the {total:,} rows" * (len(rows) < total)
    return OperatorTest(
        float((1 + hits) / (1 + DRAWS)),
        f"The test compares the {'centred ' * first.center}operators{used}. It relabels the "
        f"independent units at random {DRAWS} times, and resamples each side as often.",
    )


def _thinned(units: Sequence[Array], generator: np.random.Generator) -> list[_Pieces]:
    """At most TESTED_ROWS a side. Many units say more than large ones, so those are cut first.

    Both sides draw on the same random numbers, so that pairs stay together.
    """
    turns = generator.random(max(labels.max() for labels in units) + 1)
    keys = generator.random(max(map(len, units)))
    most = -(-TESTED_ROWS // max(len(np.unique(labels)) for labels in units))
    most = most if max(map(len, units)) > TESTED_ROWS else TESTED_ROWS
    sides = []
    for labels in units:
        order = np.lexsort((keys[: len(labels)], turns[labels]))
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        sizes = np.minimum(np.diff(starts, append=len(labels)), most)
        kept = np.cumsum(sizes) <= TESTED_ROWS
        starts, sizes = starts[kept], sizes[kept]
        rows = [order[start : start + size] for start, size in zip(starts, sizes, strict=True)]
        sides.append(_Pieces(Batch(np.concatenate(rows), sizes), labels[order[starts]]))
    return sides


def _products(sample: Sample, rows: Array, sizes: Array, in_second: Array, apart: Array) -> Array:
    """Of the pieces' operators. Only those of independent pieces can be used."""
    entries = sample.kernel.entries(rows, rows)
    entries /= abs(entries).max() or 1
    pieces, batch = np.repeat(np.arange(len(sizes)), sizes), Batch(slice(None), sizes)
    if sample.center:
        members = np.column_stack([~in_second, in_second])[pieces]
        entries = _centred(entries, members, 1 / sizes[pieces], apart[np.ix_(pieces, pieces)])
        # Centring shrinks a small side more. This is Bessel's correction for each.
        counts = np.bincount(in_second)
        factors = members @ (counts / (counts - 1)) ** 0.5
        entries *= np.outer(factors, factors)
    return batch.means(batch.means(entries**2).T)


def _centred(matrix: Array, members: Array, weights: Array, apart: Array) -> Array:
    """Inner products about the mean of each column of `members`, from the entries `apart` alone.

    Plain centring spreads the large diagonal over a side's other entries. In many dimensions that
    alone would tell the sides apart.
    """
    members = members.astype(float)
    shares = members * weights[:, None] / (weights @ members)
    for _ in range(_SWEEPS):
        means = matrix @ shares
        means -= members @ (shares.T @ means) / 2
        matrix -= np.hstack([means, members]) @ np.hstack([members, means]).T
        matrix *= apart
    return matrix


def _relabelled(owners: Array, in_second: Array, generator: np.random.Generator) -> Array:
    """A unit on both sides swaps its two pieces or not. The other units are permuted."""
    _, unit, pieces = np.unique(owners, return_inverse=True, return_counts=True)
    alone = pieces[unit] == 1
    drawn: Array = in_second ^ (generator.random((DRAWS, len(pieces))) < 0.5)[:, unit]
    drawn[:, alone] = generator.permuted(np.tile(in_second[alone], (DRAWS, 1)), axis=1)
    return drawn


def _statistics(products: Array, weights: Array) -> Array:
    """‖C_B − C_A‖² over its spread, for each row of the pieces' signed weights.

    The division keeps the level near where the sizes differ and only the operators are equal.
    """
    distances = np.vecdot(weights @ products, weights)
    return ratio(distances, np.sqrt(np.vecdot(weights**2 @ products**2, weights**2)))


def _resampled(
    products: Array, owners: Array, signed: Array, apart: Array, generator: np.random.Generator
) -> Array:
    """‖C_B − C_A‖² where each side varies as its own units do, scaled to the common operator.

    Relabelling lends a small side the other's tails. This keeps its own.
    """
    members = np.column_stack([signed < 0, signed > 0])
    overlaps = ratio(products.sum(axis=1), apart.sum(axis=1))
    scales = members @ ratio(overlaps.mean(), overlaps @ members / members.sum(axis=0))
    within = _centred(products, members, np.ones(len(owners)), apart)
    distinct, unit = np.unique(owners, return_inverse=True)
    moves = generator.standard_normal((DRAWS, len(distinct)))[:, unit] * signed * scales
    # As in a bootstrap-t, each draw is divided by a spread that is as uncertain as the side's own.
    spreads = members * np.sum(within**2, axis=1)[:, None]
    weights = generator.standard_exponential((DRAWS, len(distinct)))[:, unit]
    drawn = weights @ spreads / (weights @ members)
    moves *= np.sqrt(ratio(spreads.sum(axis=0) / members.sum(axis=0), drawn)) @ members.T
    return np.asarray(np.vecdot(moves @ within, moves))
