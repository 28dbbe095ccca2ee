"""All the bounds of one experiment, as the tables of the bounds stage and of the search stage."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array, Columns, columns, select, stack
from kbpipe.base.errors import NotApplicable
from kbpipe.config.bounds import DERIVED_BOUNDS
from kbpipe.known.bounds.base import Direct, Truncated
from kbpipe.known.bounds.best import best_limits
from kbpipe.known.bounds.custom import bound_label, find_bound
from kbpipe.known.bounds.limits import (
    Truncation,
    direct_limits,
    labelled,
    term_table,
    truncated_limits,
)
from kbpipe.known.bounds.paper import hoeffding
from kbpipe.known.bounds.tails import summed_tail, tail_sum
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.kernels.spectra import stored_errors

NOTES = {
    "hoeffding": "A yardstick: it bounds |l_i − E l_i|, not |l_i − λ_i|.",
    "tails": "Only tail_sum is guaranteed. The sums of per-index bounds don't share delta.",
}
_LIMIT_COLUMNS = ("i", "r", "error_bound", "lower", "upper")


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

    def constants(self) -> dict[str, Any]:
        """K and M, and the true eigenvalues of the indices in use."""
        i = np.unique([0, *(k for _, indices in self._sizes_and_indices() for k in indices)])[1:]
        return {
            "diagonal_bound": self.kernel.diagonal_bound,
            "eigenfunction_bound": self.kernel.eigenfunction_bound,
            "true_eigenvalues": {"i": i.tolist(), "value": self.kernel.spectrum.values(i).tolist()},
        } | ({"caveat": self.kernel.caveat} if self.kernel.caveat else {})

    def __post_init__(self) -> None:
        if self.points != "iid":
            reason = "is probabilistic and needs independent points; Theorem 1 is still measured"
            self.skipped |= {(bound_label(name), reason): None for name in self.bounds}
            self.bounds = []
        spectrum = self.kernel.spectrum
        asked = min(max(self.indices or [self.top or 0]), max(self.sizes))
        if spectrum.estimated and asked > spectrum.known:
            self.skipped["all", f"past i = {spectrum.known:.0f}: {spectrum.reach}"] = None
        found = {bound_label(n): find_bound(n) for n in self.bounds if n not in DERIVED_BOUNDS}
        self._truncated = {n: b for n, b in found.items() if isinstance(b, Truncated)}
        self._direct = {n: b for n, b in found.items() if isinstance(b, Direct)}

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

    def terms(self) -> Columns:
        """C and E of the bounds that have an r."""
        tables = []
        for n in self.sizes:
            for name, bound in self._truncated.items():
                with self._skipping(name):
                    table = term_table(self.kernel, bound, n, self.delta)
                    tables.append(columns(n=n, bound=name, delta=self.delta, **table))
        return stack(tables)

    def direct(self) -> Columns:
        """The ends of the bounds that have none."""
        tables = []
        for n, i in self._sizes_and_indices():
            found = {}
            for name, bound in self._direct.items():
                with self._skipping(name):
                    found[name] = direct_limits(
                        self.kernel, bound, n, self.delta, i, self.simultaneous
                    )
            tables.append(labelled(found, n=n))
        return stack(tables)

    def optimal(self, direct: Columns, r: Truncation) -> Columns:
        """Every bound's ends at the chosen r, and the best of them."""
        tables = []
        for n, i in self._sizes_and_indices():
            found = {}
            for name, bound in self._truncated.items():
                with self._skipping(name):
                    found[name] = truncated_limits(
                        self.kernel, bound, n, self.delta, i, r, self.simultaneous
                    )
            for name in self._direct:
                rows = (direct["n"] == n) & (direct["bound"] == name)
                if rows.any():
                    found[name] = select({key: direct[key] for key in _LIMIT_COLUMNS}, rows)
            named = {name: columns(**table, winner="") for name, table in found.items()}
            if "best" in self.bounds:
                with self._skipping("best"):
                    named["best"] = best_limits(
                        self.kernel, n, self.delta, i, self.simultaneous, found
                    )
            tables.append(labelled(named, n=n, delta=self.delta, simultaneous=self.simultaneous))
        table = stack(tables)
        return table and table | {"true_error": stored_errors(self.kernel.spectrum, table["i"])}

    def tails(self, starts: list[int]) -> Columns:
        """Bounds on the sums past each q in `starts`."""
        tables = []
        for n in self.sizes:
            if not (q := np.array([start for start in starts if start < n])).size:
                continue
            found = {}
            for name, bound in self._truncated.items():
                with self._skipping(name):
                    found[name] = summed_tail(self.kernel, bound, n, self.delta, q)
            if "hoeffding" in self._direct:
                with self._skipping("hoeffding"):
                    found["hoeffding"] = hoeffding(self.kernel, n, self.delta, q).error_bound
            if "tail_sum" in self.bounds:
                with self._skipping("tail_sum"):
                    found["tail_sum"] = tail_sum(self.kernel, n, self.delta, q)
            rows = {name: columns(q=q, error_bound=errors) for name, errors in found.items()}
            tables.append(labelled(rows, n=n, delta=self.delta))
        return stack(tables)
