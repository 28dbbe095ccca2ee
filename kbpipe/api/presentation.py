"""A dataset as the tables and sentences that the command line and the report show."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from kbpipe.api.contrast import contrast_parts
from kbpipe.api.spectrum import Spectrum
from kbpipe.base.errors import InputError
from kbpipe.base.limits import FORECAST_ROWS
from kbpipe.config.data import Questions
from kbpipe.empirical.answers.decay import describe_decay
from kbpipe.empirical.answers.forecast.growth import Growth
from kbpipe.empirical.answers.landmarks import Landmarks, landmark_table
from kbpipe.empirical.answers.stability import safe_cuts
from kbpipe.empirical.answers.words import (
    cuts_in_words,
    doubts,
    ends_in_words,
    listed,
    number,
    share_ends,
    verdict_of_test,
)
from kbpipe.empirical.contrast import Comparison
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.approximate import IN_DOUBT
from kbpipe.results.captions import flag_key, leading_loadings

#: Each with its topic.
Sentences = Iterator[tuple[str, str]]
_SUMS = {
    "effective_dimension": "effective dimension at ridge {:g}",
    "information_gain": "information gain at noise {:g}",
    "vendi": "Vendi score",
    "truncated_vendi": "Vendi score truncated at {:g}",
    "rankme": "RankMe",
    "vendi_order": "Vendi score of order {:g}",
}
#: A sentence on a component leaves out the columns that correlate less.
_NOTABLE = 0.3
_FORECASTS = {
    "vendi": ("Diversity of {size}", "the Vendi score"),
    "prediction_error": ("Prediction from {size}", "the mean squared error on new rows"),
}


def presented(
    findings: Findings,
    questions: Questions,
    landmarks: Landmarks | str,
    levels: Comparison | None,
    growth: Sequence[Growth] = (),
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """From complete findings: the tables by name, and the spectrum's `info`.

    A forecast needs `growth`: that of all the rows, and then that of each level.
    """
    if growth:
        every = zip([findings, *(levels.sides if levels else [])], growth, strict=True)
        findings, *sides = (replace(side, growth=its) for side, its in every)
        levels = levels and replace(levels, sides=sides)
    spectrum = Spectrum(findings, questions)
    parts = spectrum._parts() | spectrum._plane_parts() | spectrum._target_parts()
    if findings.loadings:
        parts["loadings"] = spectrum.loadings()
    parts |= {"summary": spectrum.summary(), "landmarks": landmark_table(landmarks)}
    remarks = []
    if questions.forecast:
        parts["forecast"] = spectrum.forecast()
        parts["curves"] = spectrum._forecaster.curves(questions.forecast)
        remarks.append(("note", _about_forecast(findings.rows.n)))
    if levels:
        parts |= contrast_parts(levels, questions)
        tests = zip(levels.names[1:], levels.tests, strict=True)
        remarks += [("note", f"Level {name!r}: {test.note}") for name, test in tests if test.note]
        remarks += [("warning", text) for text in levels.warnings]
    flagged = ("table", "loadings", "summary", "forecast", "contrast", "levels", "contrast_summary")
    if key := flag_key(flag for name in flagged if name in parts for flag in parts[name].flag):
        remarks.append(("note", f"The flags mean: {key}."))
    for remark in remarks:
        parts["about"].loc[len(parts["about"])] = remark
    parts["answers"] = _answers(spectrum, findings, questions, parts, landmarks)
    parts["words"] = _in_words(spectrum, findings, parts, landmarks)
    return parts, spectrum.info


def _about_forecast(n: int) -> str:
    read = f"{FORECAST_ROWS:,} random rows" if n > FORECAST_ROWS else "these rows"
    return (
        f"The forecast is approximate. It rests on subsamples of {read}, and assumes that further "
        "rows come from the same population, under the same kernel."
    )


def _answers(
    spectrum: Spectrum,
    findings: Findings,
    questions: Questions,
    parts: dict[str, pd.DataFrame],
    landmarks: Landmarks | str,
) -> pd.DataFrame:
    """A question that has no answer for these rows gets the reason instead."""
    rows = []
    for question, answer in _questions(spectrum, findings, questions, parts, landmarks):
        try:
            rows.append((question, answer()))
        except InputError as reason:
            rows.append((question, f"unknown: {reason}"))
    return pd.DataFrame(rows, columns=["question", "answer"])


def _questions(
    spectrum: Spectrum,
    findings: Findings,
    questions: Questions,
    parts: dict[str, pd.DataFrame],
    landmarks: Landmarks | str,
) -> Iterator[tuple[str, Callable[[], str]]]:
    top = findings.moments.top
    leading, flags = spectrum.resolved_components, spectrum.table.flag

    def share(q: int) -> str:
        part = spectrum.variance_share(q)
        return f"{part.value:.1%} in these rows; population {share_ends(part)}"

    def total(row: Any) -> str:
        error = (
            f" ± {row.numerical_error:.2g}" if row.numerical_error > 1e-4 * abs(row.value) else ""
        )
        ends = ends_in_words(row.lower, row.upper, row.flag)
        return f"{row.value:.4g}{error} in these rows; population {ends}"

    def inducing() -> str:
        if isinstance(landmarks, str):
            raise InputError(landmarks)
        return f"{len(landmarks.positions):,} chosen rows. {_uniform(landmarks)}"

    def rank() -> str:
        ends = dict.fromkeys(spectrum.rank_limits(questions.leftover))
        return f"{' to '.join(map(str, ends))} in these rows; the population may need more"

    def rows_needed(i: int) -> str:
        needed, flag = spectrum.rows_needed(i, questions.precision), flags[i - 1]
        if needed < float("inf"):
            return f"about {float(f'{needed:.2g}'):,.0f}{doubts(flag)}"
        return f"unknown: these rows can't tell it from 0{doubts(flag)}"

    yield "safe cuts, for reading and plotting", partial(cuts_in_words, parts["stability"])
    yield "leading eigenvalues that stand apart", lambda: f"{leading} of the top {top}"
    shown = sorted({1, max([leading, 1, *safe_cuts(parts["stability"])]), min(5, top), top})
    for q in shown:
        yield f"share of variance in the top {q}", partial(share, q)
    held = f"{100 * (1 - questions.leftover):.10g}%"
    yield f"components needed for {held} of the trace", rank
    yield f"landmarks needed for {held} of the trace", inducing
    for row in parts["summary"].dropna(subset="value").itertuples():
        name = _SUMS.get(row.quantity, row.quantity.replace("_", " "))
        yield name.format(row.parameter), partial(total, row)
    for i in shown:
        yield (
            f"rows needed to know eigenvalue {i} within {100 * questions.precision:g}%",
            partial(rows_needed, i),
        )
    yield "decay", lambda: describe_decay(spectrum.decay())
    if ridges := findings.ridge_fit:
        best = pd.Series(ridges.best())
        yield (
            "best ridge",
            lambda: f"{best.ridge:.3g}, leave-one-out error {best.leave_one_out:.4g}",
        )
        yield "standard error of that error", lambda: f"{best.standard_error:.2g}"
        yield "components that predict best", lambda: f"{spectrum.relevant_dimension}"
        yield "effective dimension at that ridge", lambda: f"{best.effective_dimension:.4g}"
        yield "Rademacher bound at that ridge", lambda: f"{best.rademacher_bound:.4g}"


def _in_words(
    spectrum: Spectrum,
    findings: Findings,
    parts: dict[str, pd.DataFrame],
    landmarks: Landmarks | str,
) -> pd.DataFrame:
    sentences = [
        *_components(spectrum, parts["stability"], "ridge" in parts),
        *_for_a_model(parts),
        *contrasts_in_words(parts, spectrum.info["delta"]),
        *meanings_in_words(parts),
        *_largest(spectrum),
        *_sums(parts["summary"], "ridge" in parts),
        ("Inducing points", _landmarks(landmarks)),
        *_target(findings),
        *forecasts_in_words(parts),
    ]
    return pd.DataFrame(sentences, columns=["topic", "answer"])


def _components(spectrum: Spectrum, stability: pd.DataFrame, has_target: bool) -> Sentences:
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
        share = spectrum.variance_share(q)
        text += (
            f" {'It holds' if q == 1 else 'They hold'} {share.value:.1%} of the variance in these "
            f"rows, and {share_ends(share)} in the population."
        )
    more = " A model that predicts from components often needs many more: set target to find out."
    yield topic, text + more * (not has_target)


def _error_in_words(fit: pd.Series) -> str:
    spread = float(f"{fit.standard_error:.2g}")
    error = f"{number(fit.leave_one_out)} (standard error {number(spread)})"
    wrong = f", and puts {fit.misclassified:.1%} in a wrong class" if "misclassified" in fit else ""
    return f"On rows that are left out, it has a mean squared error of {error}{wrong}."


def _for_a_model(parts: dict[str, pd.DataFrame]) -> Sentences:
    if "components" not in parts:
        return
    count, path = parts["facts"].relevant_dimension[0], parts["components"].set_index("components")
    text = "No component predicts the target better than its mean does."
    if count:
        text = (
            f"A fit to the first {count} predicts the target best. "
            f"{_error_in_words(path.loc[count])} "
            f"The target's mean alone has the error {number(path.leave_one_out[0])}."
        )
    uncentred = " Without center the fit has no intercept." * (not parts["facts"].center[0])
    yield "Components for a model", text + uncentred


def meanings_in_words(parts: dict[str, pd.DataFrame]) -> Sentences:
    if "loadings" not in parts:
        return
    for i, rows in leading_loadings(parts["loadings"], components=3, columns=5).groupby("i"):
        flag = parts["table"].flag[i - 1]
        rows = rows[(rows.correlation.abs() >= _NOTABLE) & (rows.lower * rows.upper > 0)]
        named = rows.column.astype(str) + rows.correlation.map(" ({:.2f})".format).astype(str)
        sides = {"rises": named[rows.correlation > 0], "falls": named[rows.correlation < 0][::-1]}
        moves = [f"{verb} with {listed(list(n), 'and')}" for verb, n in sides.items() if len(n)]
        text = "No single column clearly follows it."
        if "tie" in flag:
            text = "It is tied with a neighbour, so by itself it means nothing."
        elif moves:
            text = f"It {'; it '.join(moves)}. Those are correlations{doubts(flag)}."
        yield f"Component {i}", text


def _largest(spectrum: Spectrum) -> Sentences:
    row = spectrum.table.iloc[0]
    text = (
        f"It is {number(row.eigenvalue)} in these rows. The population's is "
        f"{ends_in_words(row.approx_lower, row.approx_upper, row.flag)}."
    )
    if pd.notna(row.lower):
        end = number(row.lower)
        ends = f"at least {end}" if pd.isna(row.upper) else f"{end} to {number(row.upper)}"
        text += f" The guaranteed interval says {ends}"
        proved = spectrum.info["lower_guarantee"] == "proved"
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


def _uniform(landmarks: Landmarks) -> str:
    count = f"{landmarks.uniform:,}" if landmarks.uniform else "more than max_rank"
    return f"Of rows drawn at random, {count} would be needed."


def _landmarks(landmarks: Landmarks | str) -> str:
    if isinstance(landmarks, str):
        return f"Unknown: {landmarks}."
    return (
        f"{len(landmarks.positions):,} chosen rows can stand in for all: they miss "
        f"{landmarks.left:.1%} of the kernel matrix's trace. {_uniform(landmarks)}"
    )


def _target(findings: Findings) -> Sentences:
    if ridges := findings.ridge_fit:
        best = pd.Series(ridges.best())
        text = f"Ridge regression predicts the target best at the ridge {best.ridge:.3g}."
        yield "Prediction", f"{text} {_error_in_words(best)}"
        size = f"{number(best.effective_dimension)} degrees of freedom"
        yield "Model size", f"At that ridge, {best.ridge:.3g}, the fit has {size}."


def _size(rows: float) -> str:
    return "the population" if rows == math.inf else f"{rows:,.0f} rows"


def forecasts_in_words(parts: dict[str, pd.DataFrame]) -> Sentences:
    if "forecast" not in parts:
        return
    table = parts["forecast"]
    for row in table[table.quantity.isin(_FORECASTS)].itertuples():
        topic, name = _FORECASTS[row.quantity]
        ends = ends_in_words(row.lower, row.upper, row.flag)
        ends = ends if pd.isna(row.estimate) else f"{number(row.estimate)}, with a range of {ends}"
        yield topic.format(size=_size(row.rows)), f"By an approximate forecast, {name} is {ends}."


def contrasts_in_words(parts: dict[str, pd.DataFrame], delta: float) -> Sentences:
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
            f"clearly {side} at i = {listed(indices, 'and')}"
            for side, indices in sides.items()
            if indices
        ]
        verdict = ", and ".join(clear) or "nowhere clearly larger or smaller"
        text += f"Beside those of {reference}, the eigenvalues of {level} are {verdict}."
        if len(sound) < len(rows):
            text += f" That leaves out {len(rows) - len(sound)} whose intervals are flagged."
        for row in sums[(sums.level == level) & (sums.quantity == "vendi")].itertuples():
            size = f" at {row.rows:,.0f} rows each" if row.rows < math.inf else ", as populations,"
            text += (
                f" The diversity (Vendi score) of {level} over that of {reference}{size} is "
                f"{ends_in_words(row.lower, row.upper, row.flag)}."
            )
        yield f"{level} against {reference}", text
