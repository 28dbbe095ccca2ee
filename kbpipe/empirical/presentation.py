"""A spectrum as the tables that people read, the same on the command line and in the report."""

from typing import Any

import pandas as pd

from kbpipe.empirical.answers.groundwork import Groundwork, LandmarkAnswer
from kbpipe.empirical.answers.questions import answers
from kbpipe.empirical.answers.stability import stability
from kbpipe.empirical.answers.sums import summary
from kbpipe.empirical.answers.words import flag_key, in_words
from kbpipe.empirical.contrast.levels import LevelFindings, contrast_parts
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.intervals.moments import Moments

_MOST_NAMES = 30


def basic_parts(inference: Inference) -> dict[str, pd.DataFrame]:
    """Those that need no further work on the rows."""
    parts = {"table": inference.table, "about": _about(inference)}
    if target := inference.findings.target:
        parts |= {"weights": target.weights, "ridge": target.ridge}
    return parts


def presented(
    inference: Inference,
    groundwork: Groundwork,
    landmarks: LandmarkAnswer,
    levels: LevelFindings | None = None,
) -> dict[str, pd.DataFrame]:
    parts = basic_parts(inference)
    parts["summary"] = summary(inference, groundwork.whole, groundwork.overfit)
    parts["stability"] = stability(inference, groundwork.angles)
    parts["landmarks"] = landmarks.table
    if levels:
        parts |= contrast_parts(levels, inference.questions)
        parts["about"] = pd.concat([parts["about"], _about_levels(levels)], ignore_index=True)
    flags = (flag for table in parts.values() for flag in table.get("flag", ()))
    if key := flag_key(flags):
        parts["about"].loc[len(parts["about"])] = "note", f"The flags mean: {key}."
    parts["answers"] = answers(inference, groundwork, parts, landmarks.found)
    return parts | {"words": in_words(inference, groundwork.overfit, parts, landmarks.found)}


def _listed(items: list[str]) -> str:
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


def _about(inference: Inference) -> pd.DataFrame:
    def pairs(values: dict[str, Any]) -> str:
        return "".join(f"; {key} = {_value(value)}" for key, value in values.items())

    findings, stated = inference.findings, inference.statement
    kernel, rows, solver = findings.kernel, findings.rows, findings.solver
    scope = "for all indices at once" if stated.simultaneous else "for each index by itself"
    bound = "" if kernel.diagonal_bound is None else f", with K = {kernel.diagonal_bound:g}"
    items = [
        ("kernel", f"{kernel.kernel}: k(x,y) = {kernel.formula}{pairs(kernel.width)}"),
        ("scaling", stated.scaling),
        ("centring", stated.centring),
        ("rows", f"{rows.n:,} used, {rows.dropped_rows:,} dropped for missing values"),
        *_units(findings.moments),
        ("columns used", _listed(rows.columns)),
        ("columns left out", _listed([f"{name} ({why})" for name, why in rows.left_out.items()])),
        (
            "solver",
            f"{solver.solver}, error {solver.numerical_error}{pairs(solver.solver_details)}",
        ),
        ("intervals", f"miss with probability delta = {stated.delta:g}, {scope}"),
        ("guarantee", " ".join([f"{stated.guarantee}{bound}.", *stated.reasons])),
        *(("assumption", text) for text in stated.assumptions),
        *(("note", text) for text in findings.notes),
        *(("warning", text) for text in findings.warnings),
    ]
    return pd.DataFrame(items, columns=["item", "value"])


def _about_levels(levels: LevelFindings) -> pd.DataFrame:
    tests = zip(levels.names[1:], (pair.test.note for pair in levels.pairs), strict=True)
    items = [("note", f"Level {name!r}: {note}") for name, note in tests if note]
    items += [("warning", text) for text in levels.warnings]
    return pd.DataFrame(items, columns=["item", "value"])
