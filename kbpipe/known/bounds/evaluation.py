"""All the bounds of one experiment, as the tables of the bounds stage and of the search stage."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from kbpipe.base.arrays import Array, Columns, columns, select, stack
from kbpipe.base.errors import NotApplicable
from kbpipe.config.bounds import DERIVED_BOUNDS
from kbpipe.known.bounds.base import Direct, Truncated
from kbpipe.known.bounds.limits import (
    Truncation,
    best_limits,
    bound_label,
    caveat,
    direct_limits,
    find_bound,
    summed_tail,
    term_table,
    truncated_limits,
)
from kbpipe.known.bounds.paper import hoeffding
from kbpipe.known.bounds.sharper import tail_sum
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.kernels.spectra import stored_errors

NOTES = {
    "hoeffding": "A yardstick: it bounds |l_i − E l_i|, not |l_i − λ_i|.",
    "tails": "Only tail_sum is guaranteed. The sums of per-index bounds don't share delta.",
}
_LIMIT_COLUMNS = ("i", "r", "error_bound", "lower", "upper")
_T = TypeVar("_T")


@dataclass
class Evaluation:
    kernel: Kernel
    sizes: list[int]
    delta: float
    bounds: list[str]
    simultaneous: bool = False
    top: int | None = None
    indices: list[int] | None = None
    points: str = "iid"
    #: Pairs (bound, reason), in the order met.
    skipped: dict[tuple[str, str], None] = field(default_factory=dict)

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Evaluation":
        keys = ("sizes", "delta", "bounds", "simultaneous", "top", "indices", "points")
        return cls(load_kernel(settings["kernel"]), **{key: settings[key] for key in keys})

    def __post_init__(self) -> None:
        if self.points != "iid":
            reason = "is probabilistic and needs independent points; Theorem 1 is still measured"
            self.skipped |= {(bound_label(name), reason): None for name in self.bounds}
            self.bounds = []
        spectrum = self.kernel.spectrum
        asked = min(max(self.indices or [self.top or 0]), max(self.sizes))
        if spectrum.estimated and asked > spectrum.known:
            self.skipped["all", f"past i = {spectrum.known:.0f}: {spectrum.reach}"] = None
        bounds = {bound_label(n): find_bound(n) for n in self.bounds if n not in DERIVED_BOUNDS}
        self._truncated = {n: b for n, b in bounds.items() if isinstance(b, Truncated)}
        self._direct = {n: b for n, b in bounds.items() if isinstance(b, Direct)}

    def constants(self) -> dict[str, Any]:
        """K and M, the true eigenvalues of the indices in use, and what is only estimated."""
        doubt = caveat(self.kernel, self.bounds)
        i = np.unique([0, *(k for _, indices in self._sizes_and_indices() for k in indices)])[1:]
        return {
            "diagonal_bound": self.kernel.diagonal_bound,
            "eigenfunction_bound": self.kernel.eigenfunction_bound,
            "true_eigenvalues": {"i": i.tolist(), "value": self.kernel.spectrum.values(i).tolist()},
        } | ({"caveat": doubt} if doubt else {})

    @contextmanager
    def _skipping(self, name: str) -> Iterator[None]:
        try:
            yield
        except NotApplicable as reason:
            self.skipped[name, str(reason)] = None

    def _sizes_and_indices(self) -> Iterator[tuple[int, Array]]:
        for n in self.sizes:
            i = np.array(self.indices or range(1, (self.top or self.kernel.default_top(n)) + 1))
            if (i := i[i <= min(n, self.kernel.spectrum.known)]).size:
                yield n, i

    def _each(
        self, bounds: Mapping[str, Truncated | Direct], evaluate: Callable[..., _T], *arguments: Any
    ) -> dict[str, _T]:
        """evaluate(kernel, bound, *arguments), for each of the bounds that applies."""
        evaluated = {}
        for name, bound in bounds.items():
            with self._skipping(name):
                evaluated[name] = evaluate(self.kernel, bound, *arguments)
        return evaluated

    def terms(self) -> Columns:
        """C and E of the bounds that have an r."""
        tables = []
        for n in self.sizes:
            by_bound = self._each(self._truncated, term_table, n, self.delta)
            tables.append(_labelled(by_bound, n=n, delta=self.delta))
        return stack(tables)

    def direct(self) -> Columns:
        """The ends of the bounds that have none."""
        tables = []
        for n, i in self._sizes_and_indices():
            by_bound = self._each(self._direct, direct_limits, n, self.delta, i, self.simultaneous)
            tables.append(_labelled(by_bound, n=n))
        return stack(tables)

    def optimal(self, direct: Columns, r: Truncation) -> Columns:
        """Every bound's ends at the chosen r, and the best of them."""
        tables, delta, simultaneous = [], self.delta, self.simultaneous
        for n, i in self._sizes_and_indices():
            limits = self._each(self._truncated, truncated_limits, n, delta, i, r, simultaneous)
            for name in self._direct:
                rows = (direct["n"] == n) & (direct["bound"] == name)
                if rows.any():
                    limits[name] = select({key: direct[key] for key in _LIMIT_COLUMNS}, rows)
            by_bound = {name: columns(**table, winner="") for name, table in limits.items()}
            if "best" in self.bounds:
                with self._skipping("best"):
                    by_bound["best"] = best_limits(self.kernel, n, delta, i, simultaneous, limits)
            tables.append(_labelled(by_bound, n=n, delta=delta, simultaneous=simultaneous))
        table = stack(tables)
        return table and table | {"true_error": stored_errors(self.kernel.spectrum, table["i"])}

    def tails(self, starts: list[int]) -> Columns:
        """Bounds on the sums past each q in `starts`."""
        tables = []
        for n in self.sizes:
            if not (q := np.array([start for start in starts if start < n])).size:
                continue
            errors = self._each(self._truncated, summed_tail, n, self.delta, q)
            if "hoeffding" in self._direct:
                with self._skipping("hoeffding"):
                    errors["hoeffding"] = hoeffding(self.kernel, n, self.delta, q).error_bound
            if "tail_sum" in self.bounds:
                with self._skipping("tail_sum"):
                    errors["tail_sum"] = tail_sum(self.kernel, n, self.delta, q)
            by_bound = {name: columns(q=q, error_bound=error) for name, error in errors.items()}
            tables.append(_labelled(by_bound, n=n, delta=self.delta))
        return stack(tables)


def _labelled(tables: dict[str, Columns], **shared: object) -> Columns:
    """The tables of several bounds as one, with the column `bound`."""
    return stack([columns(**shared, bound=name, **table) for name, table in tables.items()])
