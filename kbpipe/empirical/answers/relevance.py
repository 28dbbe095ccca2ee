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

#: Every number up to this is tried. Later ones grow by the step.
_EVERY_NUMBER, _STEP = 20, 1.12
#: The power p for those first numbers and for the later ones. The work is in proportion to it.
_SHARP, _SOFT = 32, 8
#: Fewer components are preferred if they lose at most a standard error, and at most this share of
#: the error that none leave.
_NEGLIGIBLE = 0.002
#: About how many numbers the residuals of one pass may hold.
_ROOM = 2**22


@dataclass(frozen=True)
class Relevance:
    #: A row for each number of components that was tried, from 0.
    path: Columns
    dimension: int


def relevance(system: Eigensystem, independent: Units, most: int | None = None) -> Relevance:
    held_out, values = LeaveOneOut.of(system), system.values
    usable = min(int(np.sum(values > least_ridge(system))), most or len(values))
    steps = np.arange(np.log(max(usable, 1)) / np.log(_STEP))
    later = np.minimum(np.round(_EVERY_NUMBER * _STEP**steps), usable)
    counts = np.union1d(np.arange(min(usable, _EVERY_NUMBER) + 1), later).astype(int)
    padded = np.concatenate([[100 * max(values[0], 1e-100)], values, [0]])
    thresholds = np.sqrt(padded[counts] * np.maximum(padded[counts + 1], padded[counts] / 100))
    # Each ridge costs a pass over the blocks of all the groups.
    sharp = (counts <= _EVERY_NUMBER) & (held_out.units.sizes is None)
    errors, tables = [], []
    for chosen, power in ((thresholds[sharp], _SHARP), (thresholds[~sharp], _SOFT)):
        at_once = max(_ROOM // (held_out.target.size * power), 4)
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


def _residuals(held_out: LeaveOneOut, thresholds: Array, power: int) -> Array:
    """The roots ω come in conjugate pairs, so half of them give the real part."""
    roots = np.exp(1j * np.pi * (2 * np.arange(power // 2) + 1) / power)
    residuals = held_out.residuals(-np.outer(thresholds, roots).ravel()).real
    return residuals.reshape(len(residuals), len(thresholds), len(roots), -1).mean(axis=2)
