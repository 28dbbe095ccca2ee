from matplotlib.figure import Figure

from kbpipe.render.marks import bound_lines
from kbpipe.render.style import INDEX_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import LAWS

_TITLES = {"legendre": "Legendre", **{f"sine_{law}": f"Sine, {text}" for law, text in LAWS.items()}}


def draw(results: Results) -> Figure:
    curves = results.parts("sharpness")["curves"].query("bound != 'shrunken'")
    figure, grid = panels(2, 2, height=2.9)
    for axes, (name, title) in zip(grid, _TITLES.items(), strict=True):
        rows = curves[curves.experiment == f"paper.{name}"]
        bound_lines(axes, rows, y="ratio")
        axes.axhline(1, color="black", lw=0.6)
        axes.set_xscale("log")
        log_y(axes, [1, 1e4])
        label(axes, INDEX_LABEL, "bound ÷ observed error", title)
    legend_below(figure, grid, 4)
    return figure
