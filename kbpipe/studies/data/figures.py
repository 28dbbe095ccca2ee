"""The figures of the intervals from data: their width and their coverage."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbpipe.render.style import COLOURS, INDEX_LABEL, SIZE_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results

_INDEX = 5
_WIDTH_LABEL = r"width over $\lambda_i$"


def interval_width(results: Results) -> Figure:
    figure, (by_index, by_size) = panels(2, 2, height=2.8, count=2)
    attacked = figure.add_subplot(2, 2, (3, 4))
    parts = results.parts("data_coverage")
    sizes, cases = parts["sizes"], parts["cases"]
    _widths(by_index, cases, "i")
    by_index.set_xticks([1, 5, 10, 15, 20])
    label(by_index, INDEX_LABEL, _WIDTH_LABEL, f"$n$ = {cases.n.iloc[0]:,}")
    _widths(by_size, sizes[sizes.i == _INDEX], "n")
    by_size.set_xscale("log")
    by_size.set_xticks(sizes.n.unique(), [f"{n:,}" for n in sizes.n.unique()])
    by_size.set_xticks([], minor=True)
    label(by_size, SIZE_LABEL, _WIDTH_LABEL, f"$i$ = {_INDEX}")
    _attacks(attacked, results.parts("data_attacks")["cases"])
    legend_below(figure, [by_index, attacked], columns=3)
    return figure


def _widths(axes: Axes, cases: pd.DataFrame, x: str) -> None:
    for centred, rows in cases.groupby("centred"):
        style, kind = ("--", "centred") if centred else ("-", "not centred")
        default, chernoff = (rows[rows.interval == name] for name in ("guaranteed", "chernoff"))
        axes.plot(chernoff[x], chernoff.width, "s" + style, c=COLOURS[1], label=f"chernoff, {kind}")
        axes.plot(default[x], default.width, "o" + style, c=COLOURS[0], label=f"default, {kind}")
        axes.plot(default[x], default.spread, style, c="black", label=f"real 95% spread, {kind}")
    log_y(axes)


def _attacks(axes: Axes, cases: pd.DataFrame) -> None:
    rates = (cases.misses / cases.replicates).groupby(cases.attack, sort=False).max()
    names = [fill(name, 14) for name in rates.index]
    axes.bar_label(axes.bar(names, rates, color=COLOURS[0]), fmt="{:.0%}")
    delta = cases.delta.iloc[0]
    axes.axhline(delta, color=COLOURS[3], ls=":", label=rf"allowed miss rate $\delta$ = {delta:g}")
    axes.set_ylim(0, 1)
    label(axes, "population", "largest miss rate, $i$ ≤ 4", "The default on hard populations")


def interval_ties(results: Results) -> Figure:
    figure, (left, right) = panels(1, 2, height=3.3)
    parts = results.parts("data_scenarios")
    ties, tails = parts["ties"], parts["tails"]
    for marker, (name, rows) in zip("os^", ties.groupby("scenario", sort=False), strict=True):
        left.plot(rows.i, _covered(rows), marker=marker, label=f"covered: {name}")
    _coverage_panel(left, ties, title="Ties and the coin")
    at = np.arange(len(tails))
    right.bar(at - 0.2, _covered(tails), 0.4, color=COLOURS[5], label="covered: heavy tails")
    right.bar(at + 0.2, tails.flagged / tails.replicates, 0.4, color=COLOURS[7], label="flagged")
    # The figures' font has no subscript digits.
    right.set_xticks(at, tails.scenario.str.replace("₃", "$_3$"))
    _coverage_panel(right, tails, "distribution of the rows", "Heavy tails")
    legend_below(figure, [left, right], columns=3)
    return figure


def interval_dependence(results: Results) -> Figure:
    figure, grid = panels(1, 2, height=3.1)
    cases = results.parts("data_scenarios")["dependent"].groupby("scenario", sort=False)
    for axes, (name, rows) in zip(grid, cases, strict=True):
        keyed, plain = rows[rows.keyed], rows[~rows.keyed]
        axes.plot(keyed.i, _covered(keyed), "o-", label="covered with groups or series")
        axes.plot(plain.i, _covered(plain), "s--", label="covered without the key")
        _coverage_panel(axes, rows, title=f"{name}, $n$ = {rows.n.iloc[0]:,}")
    legend_below(figure, grid)
    return figure


def _coverage_panel(axes: Axes, cases: pd.DataFrame, x: str = INDEX_LABEL, title: str = "") -> None:
    """Labels, and a line at the nominal level of `cases`."""
    nominal = 1 - cases.delta.iloc[0]
    axes.axhline(nominal, color="black", lw=0.8, ls=":", label=f"nominal {nominal:.0%}")
    axes.set_ylim(0, 1.04)
    if x == INDEX_LABEL:
        axes.set_xticks(np.arange(1, cases.i.max() + 1, 1 + cases.i.max() // 10))
    label(axes, x, "share of the samples", title)


def _covered(cases: pd.DataFrame) -> pd.Series:
    return 1 - cases.misses / cases.replicates
