"""How many leading components predict the target best. docs/approximate.md has the method.

A row that is left out must not have shaped the components either, or its leverage makes many
components look worse than they are. Ridge regression has that leave-one-out error in closed form,
and a cut after d components is nearly a mean of ridge fits at complex ridges:

    l^p/(l^p + τ^p) = mean over k of l/(l − τω_k),    where ω_k^p = −1 and l_d > τ > l_{d+1}.
"""

from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array, Columns
from kbpipe.empirical.answers.leave_one_out import LeaveOneOut, by_unit, standard_error
from kbpipe.empirical.answers.ridge import least_ridge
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


@dataclass(frozen=True)
class Relevance:
    #: A row for each number of components that was tried, from 0, which is the mean.
    path: Columns
    dimension: int


def relevance(system: Eigensystem, independent: Units, most: int | None = None) -> Relevance:
    model = LeaveOneOut.of(system)
    units, values = model.units, model.values
    usable = min(int(np.sum(values > least_ridge(system))), most or len(values))
    every, step = _COARSE if units.n > _LARGE_GROUP * units.count else _FINE
    later = np.round(every * step ** np.arange(np.log(max(usable, 1)) / np.log(step)))
    counts = np.union1d(np.arange(min(usable, every) + 1), np.minimum(later, usable)).astype(int)
    last, following = values[counts[1:] - 1], np.append(values, 0)[counts[1:]]
    thresholds = np.sqrt(last * np.maximum(following, last / 100))
    # Each ridge costs a pass over the blocks of all the groups.
    sharp = (counts[1:] <= every) & (units.sizes is None)
    kinds = [_ridges(thresholds[sharp], _SHARP), _ridges(thresholds[~sharp], _SOFT)]
    fits = [model.of_the_mean(), *([model.fits(kinds)] if usable else [])]
    errors = np.vstack([by_unit(fit.squares, independent) for fit in fits])
    excess = errors - errors[np.nanargmin(errors.sum(axis=1))]
    as_good = excess.sum(axis=1) <= np.minimum(
        standard_error(excess), _NEGLIGIBLE * errors[0].sum()
    )
    path = {
        "components": counts,
        "leave_one_out": errors.sum(axis=1),
        "standard_error": standard_error(errors),
    }
    return Relevance(
        path | model.columns(np.concatenate([fit.wrong for fit in fits])),
        int(counts[as_good.argmax()]),
    )


def _ridges(thresholds: Array, power: int) -> Array:
    """The roots ω come in conjugate pairs, so half of them give the real part."""
    return -np.outer(thresholds, np.exp(1j * np.pi * (2 * np.arange(power // 2) + 1) / power))
