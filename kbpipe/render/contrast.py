"""Several samples' spectra over each other, and their ratios to the first."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kbpipe.render.style import (
    COLOURS,
    INDEX_LABEL,
    MARKERS,
    Picture,
    column,
    label,
    legend_below,
    log_y,
    plain_ticks,
    short,
    whole_ticks,
)
from kbpipe.results.captions import level_in_words

#: Under these flags the interval stands.
_SOUND = ["", "tie", "tie, unequal_bias", "unequal_bias"]
#: How far past the ratios, as a factor, the axis follows an interval.
_REACH = 5


def draw(parts: dict[str, pd.DataFrame]) -> Picture:
    levels, table = parts["levels"], parts["contrast"]
    names, facts = list(levels.level.unique()), []
    figure, (spectra, ratios) = column([2.5 + 0.05 * len(names)] * 2)
    shown = levels[levels.eigenvalue.gt(0) & levels.approx_lower.ne(0)]  # without numerical noise
    log_y(spectra, shown.eigenvalue, shown.approx_lower, shown.approx_upper)
    _ratio_axis(ratios, table)
    for k, level in enumerate(names):
        spectrum, compared = shown[shown.level == level], table[table.level == level]
        size = levels.n[levels.level == level].iloc[0]
        facts.append(f"{level} has {size:,} rows{_p_value(compared.p_value)}.")
        spectra.fill_between(
            spectrum.i,
            spectrum.approx_lower,
            spectrum.approx_upper,
            color=COLOURS[k],
            alpha=0.22,
            lw=0,
        )
        marks: dict[str, Any] = {"marker": MARKERS[k], "color": COLOURS[k], "ms": 3}
        spectra.plot(spectrum.i, spectrum.eigenvalue, label=short(level, 22), **marks)
        flagged = spectrum[~spectrum.flag.isin(_SOUND)]
        spectra.plot(flagged.i, flagged.eigenvalue, ls="", mfc="white", **marks)
        _ratios(ratios, compared, k, 0.7 * (k / len(names) - 0.5))
    if not table.flag[table.lower.notna()].isin(_SOUND).all():
        ratios.plot([], [], "o:", color="0.3", mfc="white", label="flagged")
    label(spectra, INDEX_LABEL, "eigenvalue")
    label(ratios, INDEX_LABEL, "ratio of eigenvalues", f"Divided by {short(names[0], 26)}")
    for axes in (spectra, ratios):
        axes.set_xlim(0.4, max(shown.i.to_numpy().max(initial=1), 1) + 0.6)
        whole_ticks(axes.xaxis)
    legend_below(figure, [spectra, ratios], 2)
    figure.caption = (
        f"Top: the eigenvalues of each sample under one kernel. Bottom: their ratios to those of "
        f"{names[0]}. Bands and bars are approximate {level_in_words(parts)} for the populations, "
        f"which are in doubt at a hollow mark. {' '.join(facts)}"
    )
    return figure


def _p_value(values: pd.Series) -> str:
    return (
        f", and the test for a difference gives p = {values.iloc[0]:.3g}"
        if values.notna().any()
        else ""
    )


def _ratio_axis(axes: Axes, table: pd.DataFrame) -> None:
    middles = np.append(table.ratio.fillna((table.lower * table.upper) ** 0.5).dropna(), 1.0)
    middles = middles[np.isfinite(middles) & (middles > 0)]
    ends = table[["lower", "upper"]].clip(middles.min() / _REACH, middles.max() * _REACH)
    log_y(axes, middles, ends)
    plain_ticks(axes.yaxis)
    axes.axhline(1, color=COLOURS[0], lw=0.8, ls="--")


def _ratios(axes: Axes, table: pd.DataFrame, k: int, shift: float) -> None:
    place, colour, sound = table.i + shift, COLOURS[k], table.flag.isin(_SOUND)
    ends = [table[end].clip(*axes.get_ylim()) for end in ("lower", "upper")]
    for rows, dashes in ((sound, "solid"), (~sound, "dotted")):  # a null ratio has no mark
        axes.vlines(place[rows], *(end[rows] for end in ends), color=colour, lw=1, ls=dashes)
    for end in (table.lower, table.upper):  # wider than the marks, so a narrow interval shows
        axes.plot(place, end, "_", color=colour, ms=3.5, zorder=3)
    for rows, fill in ((sound, colour), (~sound, "white")):
        axes.plot(place[rows], table.ratio[rows], MARKERS[k], color=colour, mfc=fill, ms=3)
