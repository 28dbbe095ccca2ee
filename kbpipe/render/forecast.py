"""Sums against the number of rows: as measured, as rehearsed, and as forecast."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbpipe.empirical.answers.words import flag_key
from kbpipe.render.style import COLOURS, label, legend_below, literal, log_y, panels, plain_ticks

#: The first four of these that a forecast has are drawn.
_SHOWN = {
    "vendi": "Vendi score",
    "rankme": "RankMe",
    "rank_leaving": "rank that leaves {:g} of the trace",
    "prediction_error": "mean squared error on new rows",
    "effective_dimension": "effective dimension",
}


def forecast_figure(curves: pd.DataFrame, name: str) -> Figure:
    figure, grid = panels(2, 2, height=2.9)
    present = [quantity for quantity in _SHOWN if quantity in set(curves.quantity)]
    for axes, quantity in zip(grid, present, strict=False):
        rows = curves[curves.quantity == quantity]
        # Of several ridges, the first.
        rows = rows[rows.groupby(["part", "rows"]).cumcount() == 0]
        _panel(axes, rows)
        label(axes, "rows", _SHOWN[quantity].format(rows.parameter.iloc[0]))
        flags = rows.flag[rows.part == "asked"].str.replace(r"unsettled(, )?", "", regex=True)
        axes.set_title(textwrap.fill(flag_key(flags), 62), fontsize=7.5, color="0.25")
    figure.suptitle(f"{literal(name)}: an approximate forecast" if name else "Approximate forecast")
    legend_below(figure, grid, 3)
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
    axes.plot(measured.rows, measured.estimate, "o-", color="black", label="measured on subsamples")
    axes.plot(forecast.rows, forecast.estimate, color=COLOURS[0], label="forecast")
    axes.fill_between(*band, color=COLOURS[0], alpha=0.2, lw=0, label="its approximate ends")
    if len(rehearsal):
        text = "rehearsal: forecast from a quarter"
        points = rehearsal.rows, rehearsal.estimate
        axes.plot(*points, "x:", color=COLOURS[3], ms=8, markevery=[1], label=text)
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
