"""The leading components, each as its correlations with the columns."""

import numpy as np
import pandas as pd

from kbpipe.render.style import COLOURS, Picture, column, label, legend_below, short
from kbpipe.results.captions import flag_key, leading_loadings, level_in_words


def draw(parts: dict[str, pd.DataFrame]) -> Picture:
    table = leading_loadings(parts["loadings"])
    components = [rows for _, rows in table.groupby("i")]
    figure, grid = column([0.75 + 0.135 * len(rows) for rows in components] or [1.5])
    for axes, rows in zip(grid, components, strict=False):
        places, tied = -np.arange(len(rows)), "tie" in rows.flag.iloc[0]
        for chosen, colour, fill, text in [
            (rows.flag == "", COLOURS[0], COLOURS[0], "no flag"),
            (rows.flag != "", "0.45", "white", "flagged"),
        ]:
            if chosen.any():
                some = rows[chosen]
                axes.hlines(places[chosen], some.lower, some.upper, color=colour, lw=1.2)
                axes.plot(some.correlation, places[chosen], "o", c=colour, mfc=fill, label=text)
        axes.axvline(0, color="0.7", lw=0.6, zorder=0)
        axes.set_yticks(places, [short(name, 22) for name in rows.column], fontsize=8)
        axes.set(xlim=(-1.05, 1.05), ylim=(places[-1] - 0.6, 0.6), xticks=np.linspace(-1, 1, 5))
        axes.set_title(f"Component {rows.i.iloc[0]}" + ": tied" * tied)
        axes.set_ylabel("column")
    label(grid[-1], "correlation with the score", "column", grid[-1].get_title("left"))
    if key := flag_key(table.flag):
        legend_below(figure, grid, 2)
    count = parts["loadings"].column.nunique()
    some = f" Of the {count:,} columns, each panel has those that correlate most." * (count > 10)
    figure.caption = (
        "The correlation of each column with the scores on the leading components. The bars are "
        f"approximate {level_in_words(parts)} for the population, which allow for the component's "
        f"own uncertainty.{some}"
        + f" The flags mean: {key}." * bool(key)
        + " A tied component means nothing by itself." * ("tie:" in key)
    )
    return figure
