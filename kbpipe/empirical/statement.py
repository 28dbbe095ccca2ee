"""What every output says of itself: the kernel, the scaling, the centring and the assumptions."""

from typing import Any

ASSUMPTIONS = [
    "The rows are independent draws from one distribution. A time series, repeated measurements or "
    "designed points void both intervals.",
    "The kernel is positive semidefinite, and was fixed before the rows were seen.",
    "lower and upper are guaranteed. approx_lower and approx_upper rest on a normal limit, which a "
    "flagged eigenvalue lacks.",
]


def statement(facts: dict[str, Any], delta: float, simultaneous: bool) -> dict[str, Any]:
    guarantee, reasons = _guarantee(facts, delta)
    scaling = "eigenvalues of the kernel matrix divided by n; columns "
    return facts | {
        "scaling": scaling + ("standardised" if facts["standardize"] else "as given"),
        "centring": "centred in feature space, as in kernel PCA"
        if facts["center"]
        else "not centred",
        "delta": delta,
        "simultaneous": simultaneous,
        "guarantee": guarantee,
        "reasons": reasons,
        "assumptions": ASSUMPTIONS,
    }


def _guarantee(facts: dict[str, Any], delta: float) -> tuple[str, list[str]]:
    if facts["diagonal_bound"] is None:
        return "none", ["No bound K on k(x,x) is known for this kernel; give diagonal_bound."]
    if delta <= 2 * facts["certificate_failure"]:
        return "none", ["delta is as small as the chance that the solver's certificate is wrong."]
    conditions = {
        "The width was taken from these rows.": facts["width_from_data"],
        "The columns were standardised on these rows.": facts["standardize"],
        "The solver's error is estimated, not proved.": facts["numerical_error"] == "estimated",
    }
    reasons = [reason for reason, applies in conditions.items() if applies]
    return "conditional" if reasons else "proved", reasons
