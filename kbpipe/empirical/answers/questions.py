"""The answers that the command line and the report give for a spectrum, as a table of text."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.empirical.answers import components, totals
from kbpipe.empirical.answers.decay import LEAST_EIGENVALUES
from kbpipe.empirical.answers.decay import decay as fitted_decay
from kbpipe.empirical.inference import Inference


def answers(inference: Inference) -> pd.DataFrame:
    """A question that has no answer for these rows gets the reason instead."""
    rows = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", KbpipeWarning)  # the limits are shown anyway
        for question, answer in _questions(inference):
            try:
                rows.append((question, answer()))
            except InputError as reason:
                rows.append((question, f"unknown: {reason}"))
    return pd.DataFrame(rows, columns=["question", "answer"])


def _questions(inference: Inference) -> Iterator[tuple[str, Callable[[], str]]]:
    options, top = inference.questions, inference.moments.top
    leading = components.resolved_components(inference)

    def share(q: int) -> str:
        found = components.variance_share(inference, q)
        return (
            f"{found.value:.1%} in these rows; population about {found.estimate:.1%} "
            f"({found.lower:.1%} to {found.upper:.1%})"
        )

    def dimension(ridge: float) -> str:
        value, lower, upper = (f"{x:.4g}" for x in totals.effective_dimension(inference, ridge))
        return value if lower == upper else f"{value} (numerically {lower} to {upper})"

    def rows_needed(i: int) -> str:
        needed = components.rows_needed(inference, i, options.precision)
        return (
            f"about {float(f'{needed:.2g}'):,.0f}"
            if needed < float("inf")
            else "unknown: it is noise"
        )

    yield (
        "resolved components",
        lambda: f"the first {leading} of {top}",
    )
    shown = sorted({1, max(leading, 1), min(5, top), top})
    for q in shown:
        yield f"share of variance in the top {q}", partial(share, q)
    yield (
        f"rank that leaves {100 * options.leftover:g}% of the trace",
        lambda: " to ".join(
            map(str, dict.fromkeys(totals.rank_limits(inference, options.leftover)))
        ),
    )
    for ridge in options.ridges(inference.moments.n):
        yield f"effective dimension at ridge {ridge:g}", partial(dimension, ridge)
    for i in shown:
        yield (
            f"rows for eigenvalue {i} within {100 * options.precision:g}%",
            partial(rows_needed, i),
        )
    yield "decay", partial(_decay, inference)
    if target := inference.findings.target:
        best = target.ridge.loc[target.ridge.leave_one_out.idxmin()]
        yield (
            "best ridge",
            lambda: f"{best.ridge:.3g}, leave-one-out error {best.leave_one_out:.4g}",
        )
        yield "Rademacher bound at that ridge", lambda: f"{best.rademacher_bound:.4g}"


def _decay(inference: Inference) -> str:
    decay = fitted_decay(inference)
    if decay.fitted < LEAST_EIGENVALUES:
        return (
            f"unclear: {decay.fitted} eigenvalues stand apart, and {LEAST_EIGENVALUES} are needed"
        )
    if decay.rate is None:
        return f"unclear: the {decay.fitted} resolved eigenvalues fit both laws, or neither"
    return (
        f"{decay.law} with rate {decay.rate:.3g} (approximately {decay.lower:.3g} to "
        f"{decay.upper:.3g}), from {decay.fitted} resolved eigenvalues"
    )
