from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbpipe.render.marks import bound_lines
from kbpipe.render.style import (
    INDEX_LABEL,
    SIZE_LABEL,
    label,
    legend_below,
    log_y,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import LAWS, SINGLE_INDICES


def against_yardstick(axes: Axes, rows: pd.DataFrame, key: str, shown: Sequence[int]) -> None:
    """Equation 2 against n, one line for each shown value of the column `key`."""
    for value in shown:
        curve = rows[(rows.bound == "chebyshev") & (rows[key] == value)]
        axes.plot(curve.n, curve.error_bound, label=f"${key} = {value}$")
    bound_lines(axes, rows[rows.bound == "hoeffding"], x="n")
    axes.set_xscale("log")
    log_y(axes)


def draw(results: Results) -> Figure:
    figure, (*curves, choice) = panels(2, 2, height=3.1)
    styles = zip(curves, "abc", (":", "--", "-"), LAWS.items(), strict=True)
    for axes, letter, dashes, (law, formula) in styles:
        rows = results.table(f"paper.single_{law}", "optimal")
        shown = SINGLE_INDICES[:-1] if law == "exp" else SINGLE_INDICES
        against_yardstick(axes, rows, "i", shown)
        label(axes, SIZE_LABEL, "error bound", f"({letter}) {formula}")
        largest = rows[(rows.bound == "chebyshev") & (rows.n == rows.n.max())]
        choice.plot(largest.i, largest.r, dashes, color="0.15", label=formula)
    choice.legend(loc="upper left")
    label(choice, INDEX_LABEL, "best $r$", "(d) The best truncation point")
    legend_below(figure, curves, 4)
    return figure
