"""From a bound's name to its limits on l_i: for each index alone, or for a set of them at once."""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kbpipe.base.arrays import TINY, Array, Columns, columns, quiet_exp
from kbpipe.base.errors import InputError, NotApplicable
from kbpipe.base.limits import INDEX, TABULATED_R
from kbpipe.base.plugins import blamed_on, load_file
from kbpipe.config.bounds import BASIC_BOUNDS
from kbpipe.known.bounds import mgf, paper, sharper
from kbpipe.known.bounds.base import Direct, Ends, Terms, Truncated
from kbpipe.known.kernels.base import Kernel

if TYPE_CHECKING:
    import pandas as pd

#: "best", "index", "by_n", or fixed values.
Truncation = str | Sequence[int]

BOUNDS: dict[str, Truncated | Direct] = {
    name: (vars(paper) | vars(sharper) | vars(mgf))[name.upper()] for name in BASIC_BOUNDS
}


def bound_label(name: str) -> str:
    """What the results call a bound: its name, or its file's stem."""
    return Path(name).stem


def find_bound(name: str) -> Truncated | Direct:
    """A built-in bound, or a user's file with `limits(kernel, n, delta, indices)`."""
    if name in BOUNDS:
        return BOUNDS[name]
    function = getattr(load_file(name), "limits", None)
    if not callable(function):
        raise InputError(f"{name}: must define limits(kernel, n, delta, indices)")

    def limits(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
        with blamed_on(name):
            lower, upper = (
                np.broadcast_to(np.asarray(side, dtype=float), i.shape)
                for side in function(kernel, n, delta, i.copy())
            )
        if not np.all(lower <= upper):
            raise InputError(f"{name}: limits must return (lower, upper), in order and without NaN")
        return Ends.between(kernel.spectrum.values(i), lower, upper, kernel.spectrum.errors(i))

    # Nobody has checked its proof, so `best` never chooses it.
    return Direct(limits, "each index", competes=False)


def term_table(kernel: Kernel, bound: Truncated, n: float, delta: float) -> Columns:
    """C and E for r from 1 to n, at most to the cap."""
    r = np.arange(1, int(min(n, TABULATED_R, kernel.spectrum.known)) + 1)
    terms = bound.terms(kernel, n, delta, r.astype(float))
    return columns(
        r=r,
        relative_term=quiet_exp(terms.log_relative),
        absolute_term=quiet_exp(terms.log_absolute) + terms.constant,
    )


def truncated_limits(
    kernel: Kernel,
    bound: Truncated,
    n: float,
    delta: float,
    i: Array,
    r: Truncation = "best",
    simultaneous: bool = False,
) -> Columns:
    shares = 1
    while True:
        # One r serves all indices, so δ is shared among the distinct r. Those depend on the share.
        rows, chosen = _chosen_r(kernel, bound, n, delta / shares, i, r)
        distinct = len(np.unique(chosen))
        if not simultaneous or distinct <= shares:
            break
        shares = distinct
    errors = _error_at(kernel, rows, bound.terms(kernel, n, delta / shares, chosen.astype(float)))
    return _limit_rows(rows, Ends.around(kernel.spectrum.values(rows), errors), chosen)


def direct_limits(
    kernel: Kernel, bound: Direct, n: float, delta: float, i: Array, simultaneous: bool = False
) -> Columns:
    shares = len(i) if simultaneous and bound.spends != "all indices" else 1
    return _limit_rows(i, bound.limits(kernel, n, delta / shares, i))


def _limit_rows(i: Array, limits: Ends, r: Array | float = np.nan) -> Columns:
    return columns(
        i=i,
        r=np.asarray(r, dtype=float),
        error_bound=limits.error_bound,
        lower=limits.lower,
        upper=limits.upper,
    )


def summed_tail(kernel: Kernel, bound: Truncated, n: int, delta: float, q: Array) -> Array:
    """The paper's Figure 6: the per-index bounds at their best r, summed, plus Λ_{>n}.

    δ is not shared among the indices, so the sum carries no guarantee.
    """
    terms = kernel.spectrum.terms
    # All indices past the last term have the same bound, so one stands for the rest.
    last = n if terms is None else min(n, max(terms, int(q.max())) + 1)
    if last > INDEX + 1:
        raise NotApplicable(f"its tail sum adds up n bounds, which is done up to n = {INDEX:,}")
    errors = truncated_limits(kernel, bound, n, delta, np.arange(1, last + 1))["error_bound"].copy()
    errors[-1] *= n - last + 1
    return np.cumsum(errors[::-1])[::-1][q] + kernel.spectrum.above.tail(n)


# The choice of the truncation point r

_LOOKUP_SIZE = 16_384
_INDICES_AT_ONCE = 1024


def _chosen_r(
    kernel: Kernel, bound: Truncated, n: float, delta: float, i: Array, r: Truncation
) -> tuple[Array, Array]:
    """Pairs (i, r). A list of fixed values gives every index a row for each."""
    if r == "best":
        return i, _best_r(kernel, bound, n, delta, i)
    if r == "index":
        return i, i
    fixed = [_r_by_n(kernel, bound, n)] if r == "by_n" else [int(k) for k in r if int(k) <= n]
    if not fixed:
        raise NotApplicable(f"every r asked for exceeds n = {n:.0f}")
    if max(fixed) > kernel.spectrum.known:
        raise NotApplicable(f"r can be at most {kernel.spectrum.known:.0f} for this kernel")
    return np.tile(i, len(fixed)), np.repeat(fixed, len(i))


def _largest_r(kernel: Kernel, n: float) -> int:
    """Past the last term E has reached its floor and C only grows, so one more r is enough."""
    spectrum = kernel.spectrum
    return int(min(n, spectrum.known, (spectrum.terms or math.inf) + 1, 2**53))


def _log_error(log_values: Array, log_relative: Array, log_absolute: Array) -> Array:
    """log(λ_i·C + E). Where λ_i is exactly 0, so is its term, even if C is infinite."""
    return np.logaddexp(log_values + np.where(log_values > -np.inf, log_relative, 0), log_absolute)


def _error_at(kernel: Kernel, i: Array, terms: Terms) -> Array:
    logs = _log_error(kernel.spectrum.above.log_values(i), terms.log_relative, terms.log_absolute)
    return quiet_exp(logs) + terms.constant + kernel.spectrum.errors(i)


def _best_r(kernel: Kernel, bound: Truncated, n: float, delta: float, i: Array) -> Array:
    """The smallest r in 1…n that minimises the bound, for each index."""
    last = _largest_r(kernel, n)
    table = bound.terms(kernel, n, delta, np.arange(1.0, min(last, _LOOKUP_SIZE) + 1))

    def terms(r: Array) -> tuple[Array, Array]:
        inside = np.minimum(r, len(table.log_relative)) - 1
        relative, absolute = table.log_relative[inside], table.log_absolute[inside]
        if (far := r > _LOOKUP_SIZE).any():
            distinct, place = np.unique(r[far], return_inverse=True)
            computed = bound.terms(kernel, n, delta, distinct.astype(float))
            relative[far], absolute[far] = computed[0][place], computed[1][place]
        return relative, absolute

    logs = kernel.spectrum.log_values(i)
    starts = range(0, len(i), _INDICES_AT_ONCE)
    return np.concatenate([_minimise(terms, logs[s : s + _INDICES_AT_ONCE], last) for s in starts])


def _minimise(terms: Callable[[Array], tuple[Array, Array]], logs: Array, last: int) -> Array:
    """Branch and bound: as C rises and E falls, no r in [a, b] does better than λ·C(a) + E(b)."""
    index = np.arange(len(logs))
    low, high = np.ones_like(index), np.full_like(index, last)
    best, chosen = np.full(len(logs), np.inf), np.full_like(index, last)
    while index.size:
        middle = (low + high) // 2
        value = _log_error(logs[index], *terms(middle))
        improved = best.copy()
        np.minimum.at(improved, index, value)
        chosen[improved < best] = last
        reached = value == improved[index]
        np.minimum.at(chosen, index[reached], middle[reached])
        best = improved

        index = np.append(index, index)
        low, high = np.append(low, middle + 1), np.append(middle - 1, high)
        filled = low <= high
        index, low, high = index[filled], low[filled], high[filled]
        floor = _log_error(logs[index], terms(low)[0], terms(high)[1])
        live = (floor < best[index]) | ((floor == best[index]) & (low < chosen[index]))
        index, low, high = index[live], low[live], high[live]
    return chosen


def _r_by_n(kernel: Kernel, bound: Truncated, n: float) -> int:
    """The growth law of the paper's Table 1 or 2, rounded."""
    if kernel.spectrum.law is None:
        raise NotApplicable("r: by_n needs a polynomial or exponential decay law")
    decay, rate = kernel.spectrum.law
    if decay == "polynomial":
        r = n ** (1 / (bound.growth_offset + bound.growth_slope * rate))
    else:
        r = math.log(n) / (bound.growth_slope * rate)
    return max(1, min(round(r), _largest_r(kernel, n)))


# The tightest valid limits. They are chosen from λ, n and δ alone, so the choice costs no δ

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
    proved_only: bool = False,
) -> Columns:
    """`ready` holds direct bounds that were already evaluated with these arguments.

    `proved_only` leaves out the bounds that have a caveat of their own.
    """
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
            elif proved_only and bound.caveat(kernel):
                continue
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


def caveat(kernel: Kernel, names: Collection[str]) -> str:
    """What is only estimated in the results of these bounds. Empty where all is proved."""
    sentences = [kernel.caveat]
    for name, bound in BOUNDS.items():
        if isinstance(bound, Direct) and (name in names or ("best" in names and bound.competes)):
            with suppress(NotApplicable):
                sentences.append(bound.caveat(kernel))
    return " ".join(filter(None, sentences))


def with_caveat(frame: "pd.DataFrame", kernel: Kernel, *names: str) -> "pd.DataFrame":
    if doubt := caveat(kernel, names):
        frame.attrs["caveat"] = doubt
    return frame


def _paired(kernel: Kernel, i: Array, tables: dict[str, Columns]) -> Columns:
    """The best end on each side. The winner gave the one that is farther from λ_i."""
    values = kernel.spectrum.values(i)
    lowers = np.array([table["lower"] for table in tables.values()])
    uppers = np.array([table["upper"] for table in tables.values()])
    lower, upper = lowers.max(axis=0), uppers.min(axis=0)
    source = np.where(values - lower > upper - values, lowers.argmax(axis=0), uppers.argmin(axis=0))
    rows = _limit_rows(i, Ends.between(values, lower, upper, kernel.spectrum.errors(i)))
    return columns(**rows, winner=np.array(list(tables))[source])
