"""The guaranteed interval at one δ, and what a result may therefore say of itself."""

from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.matrices import SAVED_ROUNDING
from kbpipe.config.data import INTERVALS
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.chernoff import NO_BOUND

#: For each kind of unit, what is taken to be independent.
_INDEPENDENCE = {
    "rows": "The rows are independent draws from one distribution. Neither interval holds for rows "
    "that were placed by design, as on a grid. For repeated measurements set groups, and for a "
    "time series set series.",
    "groups": "The {units:,} groups are independent draws from one distribution, and count equally "
    "whatever their sizes. The rows of one group may depend on each other.",
    "series": "The rows are a stationary series in order, and its {units:,} blocks are long enough "
    "to be nearly independent. The interval fails under a trend, or a cycle longer than a block.",
}
#: What keeps a guarantee proved, where the key `tune_on` is offered and where it is not.
PILOT, OTHER_ROWS = "setting tune_on to pilot", "a kernel that was fitted to other rows"
_FIXED_KERNEL = "The kernel is positive semidefinite, and was fixed before the rows were seen."
_FITTED_KERNEL = (
    "The kernel is positive semidefinite. Its width or the columns' scales came from these rows, "
    "and both intervals are for the kernel so fitted, not for one fitted to the whole population."
)
_KINDS_OF_INTERVAL = (
    "lower and upper, where given, are guaranteed. approx_lower and approx_upper rest on a normal "
    "approximation."
)


class Guarantee:
    """The methods that apply share δ, and each end is the best of theirs."""

    def __init__(self, findings: Findings, delta: float, simultaneous: bool, remedy: str) -> None:
        self._findings, self._delta, self._simultaneous = findings, delta, simultaneous
        self._methods = {k: v for k, v in findings.evidence.items() if not isinstance(v, str)}
        #: "proved", "conditional" or "none"; the same for the lower end alone, which needs no K;
        #: and why it is not "proved".
        self.label, self.lower_label, self.reasons = self._judged(remedy)

    def ends(self, i: Array, rows: float | None = None) -> Array:
        """The lower ends and the upper ends. With `rows`, those to expect from that many."""
        findings, (lower, upper) = self._findings, np.full((2, len(i)), np.nan)
        if self.lower_label == "none":
            return np.array([lower, upper])
        delta = self._delta - findings.solver.certificate_failure
        delta /= findings.moments.top if self._simultaneous else 1
        start = 0.0
        for stop in sorted({INTERVALS[name].last_index for name in self._methods}):
            serving = [name for name in self._methods if INTERVALS[name].last_index >= stop]
            served, start = (i > start) & (i <= stop), stop
            total = sum(INTERVALS[name].weight for name in serving)
            for name in serving if served.any() else ():
                share = delta * INTERVALS[name].weight / total
                below, above = self._methods[name].ends(findings.moments, share, i[served], rows)
                lower[served] = np.fmax(lower[served], below)
                upper[served] = np.fmin(upper[served], above)
        # Where no method serves, what is true of every spectrum still holds.
        bound = findings.kernel.diagonal_bound or np.nan
        return np.array([np.fmax(lower, 0), np.where(np.isnan(upper), bound / i, upper)])

    def statement(self) -> dict[str, Any]:
        """The part of `info` that depends on δ."""
        findings = self._findings
        columns = "standardised" if findings.standardize else "as given"
        centred = "centred in feature space, as in kernel PCA"
        return {
            "scaling": f"eigenvalues of the kernel matrix divided by n; columns {columns}",
            "centring": centred if findings.center else "not centred",
            "delta": self._delta,
            "simultaneous": self._simultaneous,
            "guarantee": self.label,
            "lower_guarantee": self.lower_label,
            "reasons": list(self.reasons),
            "assumptions": _assumptions(findings),
            "interval": list(self._methods),
        }

    def _obstacle(self) -> str | None:
        """Why neither end is guaranteed."""
        findings = self._findings
        if findings.no_guarantee:
            return findings.no_guarantee
        if findings.moments.unit == "series":
            return "A series has no guaranteed interval, since no two of its rows are independent."
        if not self._methods:
            return " ".join(map(str, findings.evidence.values()))
        if self._delta <= 2 * findings.solver.certificate_failure:
            return "delta is as small as the chance that the solver's certificate is wrong."
        return None

    def _judged(self, remedy: str) -> tuple[str, str, list[str]]:
        if obstacle := self._obstacle():
            return "none", "none", [obstacle]
        findings, kernel = self._findings, self._findings.kernel
        conditions = {
            "The width was taken from these rows": kernel.width_from_data,
            "The columns were standardised on these rows": findings.standardize,
        }
        taken = [] if kernel.tuned_on_pilot else [text for text in conditions if conditions[text]]
        reasons = [f"{text}; {remedy} avoids that." for text in taken]
        if kernel.fitted_to_these_rows:
            reasons.append("The kernel was fitted to some of these rows; fit it to others.")
        if kernel.counts_levels:
            reasons.append(
                "The kernel depends on how many levels these rows have, as a default gamma does; "
                "a built-in kernel with a stated width avoids that."
            )
        coarse = findings.moments.input_error > SAVED_ROUNDING * abs(findings.moments.trace)
        if coarse and "split" in self._methods:
            reasons.append(
                "The split interval allows for the matrix's rounding, but without a proof."
            )
        if kernel.diagonal_bound is None:
            lower = "conditional" if reasons else "proved"
            reasons = [NO_BOUND, f"There is no upper end, but lower is {lower}.", *reasons]
            return "none", lower, reasons
        if findings.solver.numerical_error == "estimated":
            reasons.append("The solver's error is estimated, not proved.")
        both = "conditional" if reasons else "proved"
        return both, both, reasons


def _assumptions(findings: Findings) -> list[str]:
    kernel = findings.kernel
    fitted = kernel.width_from_data or kernel.fitted_to_these_rows or findings.standardize
    fitted |= kernel.counts_levels
    assumptions = [
        _INDEPENDENCE[findings.moments.unit].format(units=findings.moments.units),
        _FITTED_KERNEL if fitted else _FIXED_KERNEL,
        _KINDS_OF_INTERVAL,
    ]
    if findings.kernel.stated_bound and not findings.no_guarantee:
        assumptions.append(
            f"The guarantee assumes your diagonal_bound: {findings.kernel.stated_bound}. No sample "
            "can confirm that, and a value taken from these rows voids the guarantee."
        )
    if findings.drop_missing:
        assumptions.append(
            "With drop_missing, the population is that of complete rows. It differs from that of "
            "all rows unless values are missing completely at random."
        )
    return assumptions
