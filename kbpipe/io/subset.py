"""`rows`: a random part of a dataset. For one seed, a smaller part lies within a larger one."""

from dataclasses import replace

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import Request
from kbpipe.io.prepare import Prepared, some_rows
from kbpipe.io.table import holds_matrix

#: Keeps this draw apart from the others that the seed governs, such as the pilot's.
_STREAM = 7411
#: This many groups show their mean size well enough.
_AMPLE_GROUPS = 20


def subset(prepared: Prepared, request: Request) -> Prepared:
    n, size = len(prepared.rows), request.rows
    if size is None or size == n:
        return prepared
    if size > n:
        raise InputError(f"rows: {size:,} are asked for, and there are {n:,} complete ones")
    random = np.random.default_rng([request.seed, _STREAM])
    if request.series:
        kept, kind = int(random.random() * (n - size + 1)) + np.arange(size), "unbroken stretch of"
    elif prepared.groups is None:
        kept, kind = np.sort(random.permutation(n)[:size]), "subset of"
    else:
        kept, kind = _whole_groups(random, prepared.groups, size), "set of whole groups with"
    part = some_rows(prepared, kept, request.series, prepared.facts.dropped_rows)
    if holds_matrix(request):
        if prepared.rows.shape != (n, n):
            raise InputError(f"a given matrix must be square, not {n:,} × {part.rows.shape[1]:,}")
        names, places = prepared.choice.names, prepared.choice.positions
        choice = replace(
            part.choice, names=[names[k] for k in kept], positions=[places[k] for k in kept]
        )
        facts = replace(part.facts, columns=choice.names)
        part = replace(part, rows=part.rows[:, kept], choice=choice, facts=facts)
    note = f"A random {kind} {len(kept):,} of the {n:,} complete rows was used."
    return replace(part, notes=[*part.notes, note])


def _whole_groups(random: np.random.Generator, groups: Array, size: int) -> Array:
    """The positions of groups with about this many rows.

    Groups are put aside until the rest would fit at the mean size of those put aside. So the
    number that stay depends on none of them, and they are still independent draws.
    """
    _, labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order, aside = random.permutation(len(sizes)), np.arange(1, len(sizes) + 1)
    fits = (len(sizes) - aside) * np.cumsum(sizes[order]) <= size * aside
    fits &= aside >= min(len(sizes) / 10, _AMPLE_GROUPS)
    first = min(int(fits.argmax()) + 1, len(sizes) - 2)
    return np.flatnonzero(np.isin(labels, order[first:]))
