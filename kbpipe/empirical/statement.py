"""What every output says of itself: the kernel, the scaling, the centring and the assumptions."""

from copy import copy
from dataclasses import asdict, dataclass
from typing import Any

from kbpipe.base.matrices import SAVED_ROUNDING
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.guaranteed import Guaranteed
from kbpipe.empirical.intervals.method import NO_BOUND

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
PILOT, OTHER_ROWS = "tune_on: pilot", "a kernel that was fitted to other rows"
_FIXED_KERNEL = "The kernel is positive semidefinite, and was fixed before the rows were seen."
_FITTED_KERNEL = (
    "The kernel is positive semidefinite. Its width or the columns' scales came from these rows, "
    "and both intervals are for the kernel so fitted, not for one fitted to the whole population."
)
_KINDS_OF_INTERVAL = (
    "lower and upper, where given, are guaranteed. approx_lower and approx_upper rest on a normal "
    "approximation."
)


@dataclass(frozen=True)
class Statement:
    scaling: str
    centring: str
    delta: float
    simultaneous: bool
    #: "proved", "conditional" or "none".
    guarantee: str
    #: The same for the lower end alone, which needs no K.
    lower_guarantee: str
    #: Why it is not "proved".
    reasons: list[str]
    assumptions: list[str]
    #: The guaranteed methods in use.
    interval: list[str]


def statement(
    findings: Findings, guaranteed: Guaranteed, delta: float, simultaneous: bool, remedy: str
) -> Statement:
    columns = "standardised" if findings.standardize else "as given"
    return Statement(
        f"eigenvalues of the kernel matrix divided by n; columns {columns}",
        "centred in feature space, as in kernel PCA" if findings.center else "not centred",
        delta,
        simultaneous,
        *_guarantee(findings, guaranteed, delta, remedy),
        _assumptions(findings),
        guaranteed.methods,
    )


def _assumptions(findings: Findings) -> list[str]:
    kernel = findings.kernel
    fitted = kernel.width_from_data or kernel.fitted_to_these_rows or findings.standardize
    found = [
        _INDEPENDENCE[findings.moments.unit].format(units=findings.moments.units),
        _FITTED_KERNEL if fitted else _FIXED_KERNEL,
        _KINDS_OF_INTERVAL,
    ]
    if findings.kernel.stated_bound and not findings.no_guarantee:
        found.append(
            f"The guarantee assumes your diagonal_bound: {findings.kernel.stated_bound}. No sample "
            "can confirm that, and a value taken from these rows voids the guarantee."
        )
    if findings.drop_missing:
        found.append(
            "With drop_missing, the population is that of complete rows. It differs from that of "
            "all rows unless values are missing completely at random."
        )
    return found


def _obstacle(findings: Findings, guaranteed: Guaranteed, delta: float) -> str | None:
    """Why neither end is guaranteed."""
    if findings.no_guarantee:
        return findings.no_guarantee
    if findings.moments.unit == "series":
        return "A series has no guaranteed interval, since no two of its rows are independent."
    if not guaranteed.methods:
        return " ".join(guaranteed.skipped.values())
    if delta <= 2 * findings.solver.certificate_failure:
        return "delta is as small as the chance that the solver's certificate is wrong."
    return None


def _guarantee(
    findings: Findings, guaranteed: Guaranteed, delta: float, remedy: str
) -> tuple[str, str, list[str]]:
    if obstacle := _obstacle(findings, guaranteed, delta):
        return "none", "none", [obstacle]
    kernel = findings.kernel
    conditions = {
        "The width was taken from these rows": kernel.width_from_data,
        "The columns were standardised on these rows": findings.standardize,
    }
    taken = [text for text, applies in conditions.items() if applies and not kernel.tuned_on_pilot]
    reasons = [f"{text}; {remedy} avoids that." for text in taken]
    if kernel.fitted_to_these_rows:
        reasons.append("The kernel was fitted to some of these rows; fit it to others.")
    coarse = findings.moments.input_error > SAVED_ROUNDING * abs(findings.moments.trace)
    if coarse and "split" in guaranteed.methods:
        reasons.append("The split interval allows for the matrix's rounding, but without a proof.")
    if kernel.diagonal_bound is None:
        lower = "conditional" if reasons else "proved"
        return "none", lower, [NO_BOUND, f"There is no upper end, but lower is {lower}.", *reasons]
    if findings.solver.numerical_error == "estimated":
        reasons.append("The solver's error is estimated, not proved.")
    both = "conditional" if reasons else "proved"
    return both, both, reasons


def flat_facts(findings: Findings) -> dict[str, Any]:
    """The records as one dictionary of plain values, for `info` and for a file's metadata."""
    # `asdict` would copy the names of thousands of columns one by one.
    rows = {key: copy(value) for key, value in vars(findings.rows).items()}
    view = asdict(findings.kernel) | rows | asdict(findings.solver)
    view |= {"center": findings.center, "standardize": findings.standardize}
    view |= {"block_length": findings.moments.block_length}
    return view | {"notes": list(findings.notes), "warnings": list(findings.warnings)}
