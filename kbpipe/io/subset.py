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


def subset(prepared: Prepared, request: Request) -> Prepared:
    n, size = len(prepared.rows), request.rows
    if size is None or size == n:
        return prepared
    if size > n:
        raise InputError(f"rows: {size:,} are asked for, and there are {n:,} complete ones")
    random = np.random.default_rng([request.seed, _STREAM])
    if request.series:
        kept, kind = int(random.random() * (n - size + 1)) + np.arange(size), "unbroken stretch"
    else:
        kept, kind = np.sort(_shuffled(random, n, prepared.groups)[:size]), "subset"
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
    note = f"A random {kind} of {size:,} of the {n:,} complete rows was used."
    return replace(part, notes=[*part.notes, note])


def _shuffled(random: np.random.Generator, n: int, groups: Array | None) -> Array:
    """A group stays together, so that only the last one taken is cut."""
    order = random.permutation(n)
    if groups is None:
        return order
    return order[np.argsort(random.permutation(groups.max() + 1)[groups[order]], kind="stable")]
