from matplotlib.figure import Figure

from kbpipe.render.style import SIZE_LABEL, label, legend_below, panels
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import LAWS
from kbpipe.studies.paper.figures.figure5 import against_yardstick


def draw(results: Results) -> Figure:
    figure, row = panels(1, 3, height=3.2)
    for axes, letter, (law, formula) in zip(row, "abc", LAWS.items(), strict=True):
        rows = results.table(f"paper.tails_{law}", "tails")
        against_yardstick(axes, rows, "q", rows.q.unique())
        label(axes, SIZE_LABEL, "bound on the tail sum's error", f"({letter}) {formula}")
    legend_below(figure, row, 6)
    return figure
