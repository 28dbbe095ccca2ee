"""From a bound to limits on l_i: for each index alone, or for a set of indices at once."""

from collections.abc import Sequence

import numpy as np

from kbpipe.base.arrays import Array, Columns, columns, quiet_exp, stack
from kbpipe.base.errors import NotApplicable
from kbpipe.base.limits import TABULATED_R
from kbpipe.known.bounds.base import Direct, Ends, Truncated
from kbpipe.known.bounds.search import best_r, error_at, r_by_n
from kbpipe.known.kernels.base import Kernel

#: "best", "index", "by_n", or fixed values.
Truncation = str | Sequence[int]


def term_table(kernel: Kernel, bound: Truncated, n: float, delta: float) -> Columns:
    """C and E for r from 1 to n, at most to the cap."""
    r = np.arange(1, int(min(n, TABULATED_R, kernel.spectrum.known)) + 1)
    terms = bound.terms(kernel, n, delta, r.astype(float))
    return columns(
        r=r,
        relative_term=quiet_exp(terms.log_relative),
        absolute_term=quiet_exp(terms.log_absolute) + terms.constant,
    )


def _chosen_r(
    kernel: Kernel, bound: Truncated, n: float, delta: float, i: Array, r: Truncation
) -> tuple[Array, Array]:
    """Pairs (i, r). A list of fixed values gives every index a row for each."""
    if r == "best":
        return i, best_r(kernel, bound, n, delta, i)
    if r == "index":
        return i, i
    fixed = [r_by_n(kernel, bound, n)] if r == "by_n" else [int(k) for k in r if int(k) <= n]
    if not fixed:
        raise NotApplicable(f"every r asked for exceeds n = {n:.0f}")
    if max(fixed) > kernel.spectrum.known:
        raise NotApplicable(f"r can be at most {kernel.spectrum.known:.0f} for this kernel")
    return np.tile(i, len(fixed)), np.repeat(fixed, len(i))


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
    errors = error_at(kernel, rows, bound.terms(kernel, n, delta / shares, chosen.astype(float)))
    return limit_rows(rows, Ends.around(kernel.spectrum.values(rows), errors), chosen)


def direct_limits(
    kernel: Kernel, bound: Direct, n: float, delta: float, i: Array, simultaneous: bool = False
) -> Columns:
    shares = len(i) if simultaneous and bound.spends != "all indices" else 1
    return limit_rows(i, bound.limits(kernel, n, delta / shares, i))


def limit_rows(i: Array, limits: Ends, r: Array | float = np.nan) -> Columns:
    return columns(
        i=i,
        r=np.asarray(r, dtype=float),
        error_bound=limits.error_bound,
        lower=limits.lower,
        upper=limits.upper,
    )


def labelled(tables: dict[str, Columns], **shared: object) -> Columns:
    """The tables of several bounds as one, with the column `bound`."""
    return stack([columns(**shared, bound=name, **table) for name, table in tables.items()])
