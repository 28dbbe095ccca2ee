from matplotlib.figure import Figure

from kbpipe.render.experiment import errors_and_bounds
from kbpipe.render.style import legend_below, panels
from kbpipe.results.tables import Results

_TITLES = {
    "gaussian": "Gaussian",
    "periodic": "Periodic",
    "sphere": "Sphere",
    "brownian": "Brownian motion",
    "bridge": "Brownian bridge",
    "ornstein_uhlenbeck": "Ornstein–Uhlenbeck",
}


def draw(results: Results) -> Figure:
    curves = results.parts("sharpness")["curves"].query("bound != 'shrunken'")
    figure, grid = panels(2, 3, height=2.9)
    for axes, (name, title) in zip(grid, _TITLES.items(), strict=True):
        errors_and_bounds(axes, curves[curves.experiment == f"beyond.{name}"], title)
    legend_below(figure, grid, 4)
    return figure
