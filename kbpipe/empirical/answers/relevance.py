"""How many leading components predict the target best. docs/approximate.md has the method.

A row that is left out must not have shaped the components either, or its leverage makes many
components look worse than they are. Ridge regression has that leave-one-out error in closed form,
and a cut after d components is nearly a mean of ridge fits at complex ridges:

    l^p/(l^p + τ^p) = mean over k of l/(l − τω_k),    where ω_k^p = −1 and l_d > τ > l_{d+1}.
"""

from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array, Columns, stack
from kbpipe.empirical.answers.ridge import LeaveOneOut, least_ridge, standard_error
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.units import Units

#: Every number of components up to the first of these is tried, and later ones grow by the second.
#: Groups of more rows than `_LARGE_GROUP` make each trial dear, and get the coarse steps.
_FINE, _COARSE, _LARGE_GROUP = (20, 1.12), (5, 1.5), 30
#: The power p for those first numbers and for the later ones. The work is in proportion to it.
_SHARP, _SOFT = 32, 8
#: Fewer components are preferred if they lose at most a standard error, and at most this share of
#: the mean's error.
_NEGLIGIBLE = 0.002
#: About how many numbers the residuals of one pass may hold.
_ROOM = 2**22


@dataclass(frozen=True)
class Relevance:
    #: A row for each number of components that was tried, from 0, which is the mean.
    path: Columns
    dimension: int


def relevance(system: Eigensystem, independent: Units, most: int | None = None) -> Relevance:
    held_out, values = LeaveOneOut.of(system), system.values
    units = held_out.units
    usable = min(int(np.sum(values > least_ridge(system))), most or len(values))
    every, step = _COARSE if units.n > _LARGE_GROUP * units.count else _FINE
    later = np.round(every * step ** np.arange(np.log(max(usable, 1)) / np.log(step)))
    counts = np.union1d(np.arange(min(usable, every) + 1), np.minimum(later, usable)).astype(int)
    last, following = values[counts[1:] - 1], np.append(values, 0)[counts[1:]]
    thresholds = np.sqrt(last * np.maximum(following, last / 100))
    # Each ridge costs a pass over the blocks of all the groups.
    sharp = (counts[1:] <= every) & (units.sizes is None)
    plain = _of_the_mean(held_out)
    errors, tables = [held_out.unit_errors(plain, independent)], [held_out.misclassified(plain)]
    for chosen, power in ((thresholds[sharp], _SHARP), (thresholds[~sharp], _SOFT)):
        at_once = max(_ROOM // (held_out.target.size * power), 1)
        for start in range(0, len(chosen), at_once):
            residuals = _residuals(held_out, chosen[start : start + at_once], power)
            errors.append(held_out.unit_errors(residuals, independent))
            tables.append(held_out.misclassified(residuals))
    by_unit = np.vstack(errors)
    excess = by_unit - by_unit[np.nanargmin(by_unit.sum(axis=1))]
    as_good = excess.sum(axis=1) <= np.minimum(
        standard_error(excess), _NEGLIGIBLE * by_unit[0].sum()
    )
    path = {
        "components": counts,
        "leave_one_out": by_unit.sum(axis=1),
        "standard_error": standard_error(by_unit),
    }
    return Relevance(path | stack(tables), int(counts[as_good.argmax()]))


def _of_the_mean(held_out: LeaveOneOut) -> Array:
    """The residuals with no component. An uncentred fit has no intercept, but must beat one too."""
    units = held_out.units
    centred = own = held_out.target - units.mean(held_out.target)
    if units.labels is not None:
        batch = units.batch(np.arange(units.count))
        own = batch.means(centred[batch.rows])[units.labels]
    return np.asarray(centred + own / (units.count - 1))[:, None]


def _residuals(held_out: LeaveOneOut, thresholds: Array, power: int) -> Array:
    """The roots ω come in conjugate pairs, so half of them give the real part."""
    roots = np.exp(1j * np.pi * (2 * np.arange(power // 2) + 1) / power)
    residuals = held_out.residuals(-np.outer(thresholds, roots).ravel()).real
    return residuals.reshape(len(residuals), len(thresholds), len(roots), -1).mean(axis=2)
