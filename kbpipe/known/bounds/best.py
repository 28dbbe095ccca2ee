"""The tightest valid limits. They are chosen from λ, n and δ alone, so the choice costs no δ."""

from contextlib import suppress

import numpy as np

from kbpipe.base.arrays import TINY, Array, Columns, columns
from kbpipe.base.errors import NotApplicable
from kbpipe.known.bounds.base import Direct, Ends, Truncated
from kbpipe.known.bounds.limits import direct_limits, limit_rows, truncated_limits
from kbpipe.known.bounds.registry import BOUNDS
from kbpipe.known.kernels.base import Kernel

_COMPETING = {
    name: bound for name, bound in BOUNDS.items() if not isinstance(bound, Direct) or bound.competes
}
_ONE_SIDED = [n for n, b in _COMPETING.items() if isinstance(b, Direct) and b.spends == "each side"]


def best_limits(
    kernel: Kernel,
    n: float,
    delta: float,
    i: Array,
    simultaneous: bool = False,
    ready: dict[str, Columns] | None = None,
) -> Columns:
    """`ready` holds direct bounds that were already evaluated with these arguments."""
    ready = dict(ready or {})
    shares = len(i) if simultaneous else 1
    each: dict[str, Columns] = {}
    together: dict[str, Columns] = {}
    for name, bound in _COMPETING.items():
        with suppress(NotApplicable):
            if isinstance(bound, Truncated):
                each[name] = truncated_limits(kernel, bound, n, delta / shares, i)
                if simultaneous:
                    together[name] = truncated_limits(kernel, bound, n, delta, i, simultaneous=True)
            elif bound.spends == "all indices":
                each[name] = direct_limits(kernel, bound, n, delta / shares, i)
                together[name] = direct_limits(kernel, bound, n, delta, i)
            else:
                each[name] = ready.get(name) or direct_limits(kernel, bound, n, delta / shares, i)
    if not each:
        raise NotApplicable("no bound applies: give diagonal_bound or eigenfunction_bound")

    # Only bounds that spend δ/2 on each side may lend one side.
    sided = {name: each.pop(name) for name in _ONE_SIDED if name in each}
    candidates = [_paired(kernel, i, sided)] if sided else []
    candidates += [columns(**table, winner=name) for name, table in each.items()]
    chosen = np.argmin([table["error_bound"] for table in candidates], axis=0)
    mixed = {
        key: np.array([table[key] for table in candidates])[chosen, np.arange(len(i))]
        for key in candidates[0]
    }
    if not simultaneous:
        return mixed
    # A bound that spends all of δ on the whole set is taken for every index, or for none.
    options = [mixed, *(columns(**table, winner=name) for name, table in together.items())]
    return min(options, key=lambda table: np.log(table["error_bound"] + TINY).sum())


def _paired(kernel: Kernel, i: Array, tables: dict[str, Columns]) -> Columns:
    """The best end on each side. The winner gave the one that is farther from λ_i."""
    values = kernel.spectrum.values(i)
    lowers = np.array([table["lower"] for table in tables.values()])
    uppers = np.array([table["upper"] for table in tables.values()])
    lower, upper = lowers.max(axis=0), uppers.min(axis=0)
    source = np.where(values - lower > upper - values, lowers.argmax(axis=0), uppers.argmin(axis=0))
    rows = limit_rows(i, Ends.between(values, lower, upper, kernel.spectrum.errors(i)))
    return columns(**rows, winner=np.array(list(tables))[source])
