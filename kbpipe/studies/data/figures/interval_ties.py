import numpy as np
from matplotlib.figure import Figure

from kbpipe.render.style import COLOURS, legend_below, panels
from kbpipe.results.tables import Results
from kbpipe.studies.data.coverage_plot import coverage_panel, covered


def draw(results: Results) -> Figure:
    figure, (left, right) = panels(1, 2, height=3.3)
    parts = results.parts("data_scenarios")
    ties, tails = parts["ties"], parts["tails"]
    for marker, (name, rows) in zip("os^", ties.groupby("scenario", sort=False), strict=True):
        left.plot(rows.i, covered(rows), marker=marker, label=f"covered: {name}")
    coverage_panel(left, ties, title="Ties and the coin")
    at = np.arange(len(tails))
    right.bar(at - 0.2, covered(tails), 0.4, color=COLOURS[5], label="covered: heavy tails")
    right.bar(at + 0.2, tails.flagged / tails.replicates, 0.4, color=COLOURS[7], label="flagged")
    # The figures' font has no subscript digits.
    right.set_xticks(at, tails.scenario.str.replace("₃", "$_3$"))
    coverage_panel(right, tails, "distribution of the rows", "Heavy tails")
    legend_below(figure, [left, right], columns=3)
    return figure
