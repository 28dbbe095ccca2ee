"""The main answers as sentences, for a reader who will not study the tables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.empirical.answers import components
from kbpipe.empirical.answers.landmarks import Landmarks
from kbpipe.empirical.answers.stability import safe_cuts
from kbpipe.empirical.inference import Inference

Sentences = Iterator[tuple[str, str]]
_MOST_NUMBERS = 20
_SAME = "The test that both vary by the same amounts in the same directions"


def listed(numbers: Sequence[int], joint: str = "or") -> str:
    *others, last = map(str, numbers)
    if len(others) > _MOST_NUMBERS:
        others = [*others[:_MOST_NUMBERS], "…"]
    return f"{', '.join(others)} {joint} {last}" if others else last


def cuts_in_words(stability: pd.DataFrame) -> str:
    cuts = safe_cuts(stability)
    return f"after {listed(cuts)}" if cuts else f"none among the top {len(stability)}"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"


def population_ends(row: Any) -> str:
    """Of one row of the summary."""
    doubt = f" ({row.flag})" if row.flag else ""
    if pd.isna(row.lower):
        return f"unknown{doubt}"
    if pd.isna(row.upper):
        return f"at least {number(row.lower)}{doubt}"
    if number(row.lower) == number(row.upper):
        return f"{number(row.lower)}{doubt}"
    return f"about {number(row.lower)} to {number(row.upper)}{doubt}"


def in_words(
    inference: Inference, parts: dict[str, pd.DataFrame], landmarks: Landmarks | str
) -> pd.DataFrame:
    sentences = [
        *_components(inference, parts["stability"]),
        *_contrasts(parts),
        *_largest(inference),
        *_sums(parts["summary"]),
        ("Inducing points", _landmarks(landmarks)),
        *_target(inference),
    ]
    return pd.DataFrame(sentences, columns=["topic", "answer"])


def _components(inference: Inference, stability: pd.DataFrame) -> Sentences:
    if not (cuts := safe_cuts(stability)):
        text = "another sample could give a quite different space. More rows would help"
        yield "How many components", f"No cut among the top {len(stability)} is safe: {text}."
        return
    q = cuts[-1]
    text = (
        f"It is safe to keep {listed(cuts)}: another sample would give much the same space. "
        f"That of the first {q} lies within about {stability.angle.iloc[q - 1]:.0f}° of the "
        "population's"
    )
    with suppress(InputError):
        share = components.variance_share(inference, q)
        text += (
            f", and holds {share.value:.1%} of the variance here; in the population, about "
            f"{share.lower:.1%} to {share.upper:.1%}"
        )
    yield "How many components", f"{text}."


def _largest(inference: Inference) -> Sentences:
    row = inference.table.iloc[0]
    doubt = f" (flagged: {row.flag})" if row.flag else ""
    text = (
        f"It is {number(row.eigenvalue)} here. The population's is about "
        f"{number(row.approx_lower)} to {number(row.approx_upper)}{doubt}"
    )
    if pd.notna(row.lower):
        end = number(row.lower)
        ends = f"at least {end}" if pd.isna(row.upper) else f"{end} to {number(row.upper)}"
        text += f", and {ends} by the guaranteed interval ({inference.statement.lower_guarantee})"
    yield "The largest eigenvalue", f"{text}."


def _sums(summary: pd.DataFrame) -> Sentences:
    wording = {
        "vendi": (
            "Diversity",
            "The rows are as varied as {value} unrelated items (the Vendi score)",
        ),
        "effective_dimension": (
            "Model size",
            "A fit at the ridge {parameter:.3g} has {value} degrees of freedom",
        ),
        "information_gain": (
            "Information",
            "At the noise {parameter:.3g}, the rows give a Gaussian process {value} nats",
        ),
    }
    for row in summary[summary.quantity.isin(wording) & summary.value.notna()].itertuples():
        topic, text = wording[row.quantity]
        text = text.format(value=number(row.value), parameter=row.parameter)
        yield topic, f"{text}. For the population it is {population_ends(row)}."


def _landmarks(landmarks: Landmarks | str) -> str:
    if isinstance(landmarks, str):
        return f"Unknown: {landmarks}."
    uniform = f"{landmarks.uniform:,}" if landmarks.uniform else "more than was tried"
    return (
        f"{len(landmarks.positions):,} chosen rows reproduce the kernel but for "
        f"{landmarks.left:.1%} of its trace. Random rows would need {uniform}."
    )


def _target(inference: Inference) -> Sentences:
    if target := inference.findings.target:
        best = target.ridge.loc[target.ridge.leave_one_out.idxmin()]
        error = f"a mean squared error of {number(best.leave_one_out)} on rows that are left out"
        yield "Prediction", f"The ridge {best.ridge:.3g} is best, with {error}."


def _contrasts(parts: dict[str, pd.DataFrame]) -> Sentences:
    if "contrast" not in parts:
        return
    sums = parts["contrast_summary"]
    for (level, reference), rows in parts["contrast"].groupby(["level", "reference"], sort=False):
        p_value = rows.p_value.iloc[0]
        text = "" if pd.isna(p_value) else f"{_SAME} gives p = {p_value:.2g}. "
        sides = {
            "larger": rows.i[rows.lower > 1].tolist(),
            "smaller": rows.i[rows.upper < 1].tolist(),
        }
        clear = [
            f"clearly {side} at i = {listed(own, 'and')}" for side, own in sides.items() if own
        ]
        text += f"Its eigenvalues are {', and '.join(clear) or 'nowhere clearly different'}."
        for row in sums[(sums.level == level) & (sums.quantity == "vendi")].itertuples():
            text += f" The ratio of their diversities (Vendi scores) is {population_ends(row)}."
        yield f"{level} against {reference}", text
