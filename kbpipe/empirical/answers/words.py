"""The main answers as sentences, for a reader who will not study the tables."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import pandas as pd

from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.estimate import Estimate
from kbpipe.empirical.answers.landmarks import Landmarks
from kbpipe.empirical.answers.shares import Overfit, variance_share
from kbpipe.empirical.answers.stability import safe_cuts
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.intervals.approximate import IN_DOUBT

Sentences = Iterator[tuple[str, str]]
_MOST_NUMBERS = 20
#: What each flag means, for the sentences that hold a flagged number.
FLAG_WORDS = {
    "tie": "it may equal its neighbours",
    "few_rows": "too few rows carry it for these ends to be sure",
    "few_units": "there are too few groups or blocks for these ends to be sure",
    "few_scores": "these ends may be too close; raise top",
    "heavy_tails": "a few large rows dominate it, so these ends may miss",
    "noise": "it is lost in rounding",
    "negative": "it is below 0",
    "unsettled": "it would still grow with more rows",
    "saturated": "it is near its ceiling, where it tells few samples apart",
    "numerical": "the solver's error outweighs the sampling error",
    "positive_part": "negative eigenvalues were left out",
    "unequal_bias": "the samples' sizes alone would move the ratio, so only its ends are given",
}


def listed(numbers: Sequence[int], joint: str = "or") -> str:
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


def flag_key(flags: Iterable[str]) -> str:
    """Each flag that occurs, with its meaning."""
    names = dict.fromkeys(name for own in flags for name in own.split(", ") if name)
    return "; ".join(f"{name}: {FLAG_WORDS[name]}" for name in names)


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


def in_words(
    inference: Inference,
    overfit: Overfit,
    parts: dict[str, pd.DataFrame],
    landmarks: Landmarks | str,
) -> pd.DataFrame:
    sentences = [
        *_components(inference, overfit, parts["stability"]),
        *_contrasts(parts, inference.delta),
        *_largest(inference),
        *_sums(parts["summary"], "ridge" in parts),
        ("Inducing points", _landmarks(landmarks)),
        *_target(inference),
    ]
    return pd.DataFrame(sentences, columns=["topic", "answer"])


def _components(inference: Inference, overfit: Overfit, stability: pd.DataFrame) -> Sentences:
    topic = "Components to read or plot"
    if not (cuts := safe_cuts(stability)):
        text = "another sample could give quite different ones. More rows may help"
        yield topic, f"No number of components up to {len(stability)} is safe to read: {text}."
        return
    q = cuts[-1]
    kept = "The first component lies" if q == 1 else f"The first {q} components together lie"
    text = (
        f"It is safe to keep {listed(cuts)}: another sample would give much the same picture. "
        f"{kept} within about {stability.angle.iloc[q - 1]:.0f}° of the population's."
    )
    with suppress(InputError):
        share = variance_share(inference, overfit, q)
        text += (
            f" {'It holds' if q == 1 else 'They hold'} {share.value:.1%} of the variance in these "
            f"rows, and {share_ends(share)} in the population."
        )
    yield topic, f"{text} A model that predicts from components often needs many more."


def _largest(inference: Inference) -> Sentences:
    row = inference.table.iloc[0]
    text = (
        f"It is {number(row.eigenvalue)} in these rows. The population's is "
        f"{ends_in_words(row.approx_lower, row.approx_upper, row.flag)}."
    )
    if pd.notna(row.lower):
        end = number(row.lower)
        ends = f"at least {end}" if pd.isna(row.upper) else f"{end} to {number(row.upper)}"
        text += f" The guaranteed interval says {ends}"
        proved = inference.statement.lower_guarantee == "proved"
        text += "." if proved else ", under the conditions that the guarantee lists."
    yield "The largest eigenvalue", text


def _sums(summary: pd.DataFrame, has_target: bool) -> Sentences:
    wording = {
        "vendi": (
            "Diversity",
            "The rows are as varied as {value} unrelated items (the Vendi score)",
        ),
        "effective_dimension": (
            "Model size",
            "A ridge regression with the ridge {parameter:.3g} would have {value} degrees of "
            "freedom on these rows",
        ),
        "information_gain": (
            "Information",
            "At the noise variance {parameter:.3g}, the rows give a Gaussian process {value} nats",
        ),
    }
    if has_target:  # the size that matters is then that of the best fit
        del wording["effective_dimension"]
    for row in summary[summary.quantity.isin(wording) & summary.value.notna()].itertuples():
        topic, text = wording[row.quantity]
        text = text.format(value=number(row.value), parameter=row.parameter)
        ends = ends_in_words(row.lower, row.upper, row.flag)
        yield topic, f"{text}. For the population it is {ends}."


def uniform_in_words(landmarks: Landmarks) -> str:
    count = f"{landmarks.uniform:,}" if landmarks.uniform else "more than max_rank"
    return f"Of rows drawn at random, {count} would be needed."


def _landmarks(landmarks: Landmarks | str) -> str:
    if isinstance(landmarks, str):
        return f"Unknown: {landmarks}."
    return (
        f"{len(landmarks.positions):,} chosen rows can stand in for all: they miss "
        f"{landmarks.left:.1%} of the kernel matrix's trace. {uniform_in_words(landmarks)}"
    )


def _target(inference: Inference) -> Sentences:
    if target := inference.findings.target:
        best = target.ridge.loc[target.ridge.leave_one_out.idxmin()]
        error = f"a mean squared error of {number(best.leave_one_out)} on rows that are left out"
        yield "Prediction", f"The ridge {best.ridge:.3g} predicts the target best, with {error}."
        size = f"{number(best.effective_dimension)} degrees of freedom"
        yield "Model size", f"At that ridge, {best.ridge:.3g}, the fit has {size}."


def _contrasts(parts: dict[str, pd.DataFrame], delta: float) -> Sentences:
    if "contrast" not in parts:
        return
    sums = parts["contrast_summary"]
    for (level, reference), rows in parts["contrast"].groupby(["level", "reference"], sort=False):
        p_value = rows.p_value.iloc[0]
        text = "" if pd.isna(p_value) else f"{verdict_of_test(p_value, delta)} "
        sound = rows[~rows.flag.str.contains(IN_DOUBT)]
        sides = {
            "larger": sound.i[sound.lower > 1].tolist(),
            "smaller": sound.i[sound.upper < 1].tolist(),
        }
        clear = [
            f"clearly {side} at i = {listed(own, 'and')}" for side, own in sides.items() if own
        ]
        found = ", and ".join(clear) or "nowhere clearly larger or smaller"
        text += f"Beside those of {reference}, the eigenvalues of {level} are {found}."
        if len(sound) < len(rows):
            text += f" That leaves out {len(rows) - len(sound)} whose intervals are flagged."
        for row in sums[(sums.level == level) & (sums.quantity == "vendi")].itertuples():
            text += (
                f" The diversity (Vendi score) of {level} over that of {reference} is "
                f"{ends_in_words(row.lower, row.upper, row.flag)}."
            )
        yield f"{level} against {reference}", text
