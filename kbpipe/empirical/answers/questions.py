"""The answers that the command line and the report give for a spectrum, as a table of text."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.empirical.answers import components, totals
from kbpipe.empirical.answers.decay import decay, describe_decay
from kbpipe.empirical.answers.groundwork import Groundwork
from kbpipe.empirical.answers.landmarks import Landmarks
from kbpipe.empirical.answers.shares import variance_share
from kbpipe.empirical.answers.stability import safe_cuts
from kbpipe.empirical.answers.words import (
    cuts_in_words,
    doubts,
    ends_in_words,
    share_ends,
    uniform_in_words,
)
from kbpipe.empirical.inference import Inference

_SUMS = {
    "effective_dimension": "effective dimension at ridge {:g}",
    "information_gain": "information gain at noise {:g}",
    "vendi": "Vendi score",
    "truncated_vendi": "Vendi score truncated at {:g}",
}


def answers(
    inference: Inference,
    groundwork: Groundwork,
    parts: dict[str, pd.DataFrame],
    landmarks: Landmarks | str,
) -> pd.DataFrame:
    """A question that has no answer for these rows gets the reason instead."""
    rows = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", KbpipeWarning)  # both ends are shown anyway
        for question, answer in _questions(inference, groundwork, parts, landmarks):
            try:
                rows.append((question, answer()))
            except InputError as reason:
                rows.append((question, f"unknown: {reason}"))
    return pd.DataFrame(rows, columns=["question", "answer"])


def _questions(
    inference: Inference,
    groundwork: Groundwork,
    parts: dict[str, pd.DataFrame],
    landmarks: Landmarks | str,
) -> Iterator[tuple[str, Callable[[], str]]]:
    options, top = inference.questions, inference.moments.top
    leading, flags = components.resolved_components(inference), inference.table.flag

    def share(q: int) -> str:
        found = variance_share(inference, groundwork.overfit, q)
        return f"{found.value:.1%} in these rows; population {share_ends(found)}"

    def total(row: Any) -> str:
        error = (
            f" ± {row.numerical_error:.2g}" if row.numerical_error > 1e-4 * abs(row.value) else ""
        )
        ends = ends_in_words(row.lower, row.upper, row.flag)
        return f"{row.value:.4g}{error} in these rows; population {ends}"

    def inducing() -> str:
        if isinstance(landmarks, str):
            raise InputError(landmarks)
        return f"{len(landmarks.positions):,} chosen rows. {uniform_in_words(landmarks)}"

    def rank() -> str:
        ends = dict.fromkeys(totals.rank_limits(inference, options.leftover, groundwork.whole))
        return f"{' to '.join(map(str, ends))} in these rows; the population may need more"

    def rows_needed(i: int) -> str:
        needed, flag = components.rows_needed(inference, i, options.precision), flags[i - 1]
        if needed < float("inf"):
            return f"about {float(f'{needed:.2g}'):,.0f}{doubts(flag)}"
        return f"unknown: these rows can't tell it from 0{doubts(flag)}"

    yield "safe cuts, for reading and plotting", partial(cuts_in_words, parts["stability"])
    yield "leading eigenvalues that stand apart", lambda: f"{leading} of the top {top}"
    shown = sorted({1, max([leading, 1, *safe_cuts(parts["stability"])]), min(5, top), top})
    for q in shown:
        yield f"share of variance in the top {q}", partial(share, q)
    yield f"rank that leaves {100 * options.leftover:g}% of the trace", rank
    yield f"landmarks that leave {100 * options.leftover:g}% of the trace", inducing
    for row in parts["summary"].dropna(subset="value").itertuples():
        name = _SUMS.get(row.quantity, row.quantity.replace("_", " "))
        yield name.format(row.parameter), partial(total, row)
    for i in shown:
        yield (
            f"rows for eigenvalue {i} within {100 * options.precision:g}%",
            partial(rows_needed, i),
        )
    yield "decay", lambda: describe_decay(decay(inference))
    if target := inference.findings.target:
        best = target.ridge.loc[target.ridge.leave_one_out.idxmin()]
        yield (
            "best ridge",
            lambda: f"{best.ridge:.3g}, leave-one-out error {best.leave_one_out:.4g}",
        )
        yield "effective dimension at that ridge", lambda: f"{best.effective_dimension:.4g}"
        yield "Rademacher bound at that ridge", lambda: f"{best.rademacher_bound:.4g}"
