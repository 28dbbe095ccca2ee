from matplotlib.figure import Figure

from kbpipe.io.results import Results
from kbpipe.render.style import ERROR_LABEL, INDEX_LABEL, label, legend_below, log_y, panels
from kbpipe.studies.paper.cases import INDICATOR_R
from kbpipe.studies.paper.marks import bands, by_replicate, fixed_r_lines, reference_lines

_ENTRY = "paper.indicator"
_FORMS = {
    "(a) Equation 6": {"indicator": "-"},
    "(b) Theorem 4": {"chebyshev": "-", "bernstein": "-."},
}
_CLOSE_UP = 50


def draw(results: Results) -> Figure:
    figure, grid = panels(2, 2, height=3.1)
    everything = results.errors(_ENTRY)
    for column, (title, forms) in enumerate(_FORMS.items()):
        for axes, last in zip(grid[column::2], (600, _CLOSE_UP), strict=True):
            errors = everything[everything.i <= last]
            bands(axes, by_replicate(errors, "error"))
            reference_lines(axes, errors)
            peaks = []
            for bound, dashes in forms.items():
                curves = results.at_fixed_r(_ENTRY, bound, INDICATOR_R).loc[:last]
                fixed_r_lines(axes, curves, dashes)
                peaks.append(curves[INDICATOR_R[1 if last == _CLOSE_UP else -1]].max())
            log_y(axes, errors.true_eigenvalue, peaks)
            label(axes, INDEX_LABEL, ERROR_LABEL, title + ", close up" * (last == _CLOSE_UP))
    grid[1].plot([], "-", color="0.4", label="Chebyshev form")
    grid[1].plot([], "-.", color="0.4", label="Bernstein form")
    legend_below(figure, grid, 5)
    return figure
