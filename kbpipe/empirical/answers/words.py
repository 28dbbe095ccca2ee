"""Answers and what was assumed, in the words that every output uses for them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from kbpipe.empirical.answers.components import Estimate
from kbpipe.empirical.answers.stability import safe_cuts
from kbpipe.empirical.findings import Findings, RowFacts
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.results.captions import flag_key

_MOST_NAMES = 30
_MOST_NUMBERS = 20


def listed(numbers: Sequence[object], joint: str = "or") -> str:
    *others, last = map(str, numbers)
    if len(others) > _MOST_NUMBERS:
        others = [*others[:_MOST_NUMBERS], "…"]
    return f"{', '.join(others)} {joint} {last}" if others else last


def cuts_in_words(stability: pd.DataFrame) -> str:
    cuts = safe_cuts(stability)
    return f"after component {listed(cuts)}" if cuts else f"none among the top {len(stability)}"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"


def doubts(flag: str) -> str:
    """To follow a number."""
    return f" ({flag_key([flag])})" if flag else ""


def ends_in_words(lower: float, upper: float, flag: str) -> str:
    if pd.isna(lower):
        return f"unknown{doubts(flag)}"
    if pd.isna(upper):
        return f"at least {number(lower)}{doubts(flag)}"
    if number(lower) == number(upper):
        return f"{number(lower)}{doubts(flag)}"
    return f"about {number(lower)} to {number(upper)}{doubts(flag)}"


def share_ends(share: Estimate) -> str:
    return f"about {share.lower:.1%} to {share.upper:.1%}{doubts(share.flag)}"


def verdict_of_test(p_value: float, delta: float) -> str:
    """A small p rejects sameness. A large one does not show it."""
    if p_value <= delta:
        return f"They differ in how much or in which directions they vary (p = {p_value:.3g})."
    return f"The test finds no clear difference in how they vary (p = {p_value:.3g})."


def about_table(findings: Findings, stated: dict[str, Any]) -> pd.DataFrame:
    """What was computed and assumed. `stated` is the part of `info` that depends on δ."""

    def pairs(values: dict[str, Any]) -> str:
        return "".join(f"; {key} = {_value(value)}" for key, value in values.items())

    kernel, rows, solver = findings.kernel, findings.rows, findings.solver
    scope = "for all indices at once" if stated["simultaneous"] else "for each index by itself"
    limit = kernel.diagonal_bound
    bound = "" if limit is None else f", where k(x,x) is at most K = {limit:g}"
    items = [
        ("kernel", f"{kernel.kernel}: k(x,y) = {kernel.formula}{pairs(kernel.width)}"),
        ("scaling", stated["scaling"]),
        ("centring", stated["centring"]),
        ("rows", f"{rows.n:,} used, {rows.dropped_rows:,} dropped for missing values"),
        *_units(findings.moments),
        ("columns used", _names(rows.columns)),
        *([("target", _target(rows))] if rows.target else []),
        ("columns left out", _names([f"{name} ({why})" for name, why in rows.left_out.items()])),
        (
            "solver",
            f"{solver.solver}, error {solver.numerical_error}{pairs(solver.solver_details)}",
        ),
        ("intervals", f"miss with probability delta = {stated['delta']:g}, {scope}"),
        ("guarantee", " ".join([f"{stated['guarantee']}{bound}.", *stated["reasons"]])),
        *(("assumption", text) for text in stated["assumptions"]),
        *(("note", text) for text in findings.notes),
        *(("warning", text) for text in findings.warnings),
    ]
    return pd.DataFrame(items, columns=["item", "value"])


def _target(rows: RowFacts) -> str:
    return f"{rows.target}, " + (
        f"with the classes {_names(rows.classes)}" if rows.classes else "as numbers"
    )


def _names(items: list[str]) -> str:
    more = f", and {len(items) - _MOST_NAMES} more" * (len(items) > _MOST_NAMES)
    return ", ".join(items[:_MOST_NAMES]) + more or "none"


def _value(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_value, value[:_MOST_NAMES]))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _units(moments: Moments) -> list[tuple[str, str]]:
    """Nothing for single rows. The figure reads the last word."""
    kinds = {"groups": "groups", "series": f"{moments.block_length}-row blocks"}
    if moments.unit not in kinds:
        return []
    return [("independent units", f"{moments.units:,} {kinds[moments.unit]}")]
