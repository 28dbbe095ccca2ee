"""Sums against the number of rows: as measured, as rehearsed, and as forecast."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kbpipe.render.style import COLOURS, Picture, column, label, legend_below, log_y, plain_ticks
from kbpipe.results.captions import flag_key, level_in_words

#: The first four of these that a forecast has are drawn.
_SHOWN = {
    "vendi": "Vendi score",
    "rankme": "RankMe",
    "rank_leaving": "rank leaving {:g}",
    "prediction_error": "prediction error",
    "effective_dimension": "effective dimension",
}


def draw(parts: dict[str, pd.DataFrame]) -> Picture:
    curves, doubts = parts["curves"], []
    present = [quantity for quantity in _SHOWN if quantity in set(curves.quantity)][:4]
    figure, grid = column([1.85] * len(present))
    for axes, quantity in zip(grid, present, strict=True):
        rows = curves[curves.quantity == quantity]
        # Of several ridges, the first.
        rows = rows[rows.groupby(["part", "rows"]).cumcount() == 0]
        _panel(axes, rows)
        label(axes, "rows", name := _SHOWN[quantity].format(rows.parameter.iloc[0]))
        flags = rows.flag[rows.part == "asked"].str.replace(r"unsettled(, )?", "", regex=True)
        doubts += [f" Flags of the {name}: {key}." for key in [flag_key(flags)] if key]
    legend_below(figure, grid, 3)
    figure.caption = (
        "Sums over the spectrum against the number of rows: as measured on subsamples, and as an "
        f"approximate forecast, with {level_in_words(parts, each=True)}. The rehearsal forecasts "
        f"all the rows from a quarter of them.{''.join(doubts)}"
    )
    return figure


def _panel(axes: Axes, rows: pd.DataFrame) -> None:
    measured, rehearsal, forecast, asked = (
        rows[(rows.part == part) & rows.estimate.notna()]
        for part in ("measured", "rehearsal", "forecast", "asked")
    )
    if measured.empty:
        axes.text(0.5, 0.5, "no forecast", ha="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return
    band = forecast.rows, forecast.lower, forecast.upper
    axes.plot(measured.rows, measured.estimate, "o-", color="black", label="measured")
    axes.plot(forecast.rows, forecast.estimate, color=COLOURS[0], label="forecast")
    axes.fill_between(*band, color=COLOURS[0], alpha=0.2, lw=0, label="its ends")
    if len(rehearsal):
        points = rehearsal.rows, rehearsal.estimate
        axes.plot(*points, "x:", color=COLOURS[3], ms=8, markevery=[1], label="rehearsal")
    if len(finite := asked[np.isfinite(asked.rows)]):
        marks = {"color": COLOURS[0], "mfc": "white", "label": "sizes asked for"}
        axes.plot(finite.rows, finite.estimate, "D", ms=4.5, **marks)  # type: ignore[arg-type]
    for population in asked[np.isinf(asked.rows)].itertuples():
        axes.axhline(population.estimate, color=COLOURS[2], ls="--", label="population")
        axes.axhspan(population.lower, population.upper, color=COLOURS[2], alpha=0.12, lw=0)
    axes.set_xscale("log")
    ahead = pd.concat([forecast, asked])
    log_y(axes, rows.estimate, ahead.lower.clip(lower=ahead.estimate / 10), ahead.upper)
    plain_ticks(axes.xaxis)
    plain_ticks(axes.yaxis)
