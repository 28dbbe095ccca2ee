from textwrap import fill

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbpipe.render.style import COLOURS, INDEX_LABEL, SIZE_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results
from kbpipe.studies.data.sampling import ROWS

_INDEX = 5
_WIDTH_LABEL = r"width over $\lambda_i$"


def draw(results: Results) -> Figure:
    figure, (by_index, by_size) = panels(2, 2, height=2.8, count=2)
    attacked = figure.add_subplot(2, 2, (3, 4))
    sizes = results.parts("data_coverage")["sizes"]
    _widths(by_index, sizes[sizes.n == ROWS], "i")
    by_index.set_xticks([1, 5, 10, 15, 20])
    label(by_index, INDEX_LABEL, _WIDTH_LABEL, f"$n$ = {ROWS:,}")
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
