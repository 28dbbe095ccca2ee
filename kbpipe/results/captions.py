"""What figures, tables and sentences say of a dataset's result tables. It needs no solver."""

from collections.abc import Iterable

import pandas as pd

from kbpipe.base.limits import FORECAST_ROWS, LEAST_FORECAST_UNITS

#: What each flag means, for the sentences that hold a flagged number.
FLAG_WORDS = {
    "tie": "it may equal its neighbours",
    "few_rows": "too few rows carry it for these ends to be sure",
    "few_units": "there are too few groups or blocks for these ends to be sure",
    "few_scores": "these ends may be too close; raise top",
    "heavy_tails": "a few large rows dominate it, so these ends may miss",
    "noise": "it is lost in rounding",
    "negative": "it is below 0",
    "constant": "the column or the component does not vary",
    "unsettled": "it would still grow with more rows",
    "saturated": "it is near its ceiling, where it tells few samples apart",
    "numerical": "the solver's error outweighs the sampling error",
    "positive_part": "negative eigenvalues were left out",
    "unequal_bias": "the samples' sizes alone would move the ratio, so only its ends are given",
    "repeats": "the ends allow both for copies that recur and for copies that come as pairs",
    "rehearsal_missed": "a quarter of the rows forecast all of them poorly",
    "no_limit": "it has no limit, since its ridge falls with the rows",
    "too_few_rows": "the sample, or the size that was asked for, is too small",
    "too_few_units": (
        f"a forecast needs {LEAST_FORECAST_UNITS} whole groups or blocks within "
        f"{FORECAST_ROWS:,} rows"
    ),
    "not_positive": "the matrix has negative eigenvalues, so it has no forecast",
}
#: A flag that goes on with the most rows for which there is a forecast.
SEES_TO = "sees_to_"


def flag_key(flags: Iterable[str]) -> str:
    """Each flag that occurs, with its meaning."""
    names = dict.fromkeys(name for cell in flags for name in cell.split(", ") if name)
    return "; ".join(f"{name}: {_meaning(name)}" for name in names)


def _meaning(flag: str) -> str:
    if flag.startswith(SEES_TO):
        return f"these rows can see no further than {int(flag.removeprefix(SEES_TO)):,} rows"
    return FLAG_WORDS[flag]


def level_in_words(parts: dict[str, pd.DataFrame], each: bool = False) -> str:
    """`each` for intervals that never share δ."""
    facts = parts["facts"].iloc[0]
    together = " for all indices at once" * bool(facts.simultaneous and not each)
    return f"{100 * (1 - facts.delta):.10g}% intervals{together}"


def plane_in_words(parts: dict[str, pd.DataFrame]) -> tuple[str, str]:
    """Whether the plane of the first two components is stable: in two words, and in a sentence."""
    cuts = parts["stability"].set_index("q")
    if 2 not in cuts.index or pd.isna(cuts.angle[2]):
        cause = "these rows can't show it" if 2 in cuts.index else "top is 1"
        return "Stability unknown", f"Whether the plane is stable is unknown, since {cause}."
    if not cuts.stable[2]:
        return "Unstable plane", "The plane is not stable: another sample could give another."
    turning = "" if cuts.stable[1] else ", though its two axes may turn within it"
    reason = f"it lies within about {cuts.angle[2]:.0f}° of the population's{turning}"
    return "Stable plane", f"The plane is stable: {reason}."


def leading_loadings(table: pd.DataFrame, components: int = 3, columns: int = 10) -> pd.DataFrame:
    """For each leading component, the columns that correlate most, from positive to negative.

    The defaults are what the figure and its slim table both show.
    """
    known = table[(table.i <= components) & table.correlation.notna()]
    strongest = known.sort_values("correlation", key=abs, ascending=False, kind="stable")
    kept = strongest.groupby("i").head(columns)
    return kept.sort_values(["i", "correlation"], ascending=[True, False], kind="stable")
