from matplotlib.figure import Figure

from kbpipe.render.style import ERROR_LABEL, INDEX_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import INDICATOR_R
from kbpipe.studies.paper.marks import bands, by_replicate, fixed_r_lines, reference_lines

_ENTRY = "paper.indicator"
_FORMS = {
    "Equation 6": {"indicator": "-"},
    "Theorem 4": {"chebyshev": "-", "bernstein": "-."},
}
_WIDE, _CLOSE_UP = 300, 50
#: The largest r would need 150 decades. These show where each of the others levels off.
_WIDE_RANGE = (1e-18, 1e6)


def draw(results: Results) -> Figure:
    figure, grid = panels(2, 2, height=3.1)
    everything = results.errors(_ENTRY)
    for column, (title, forms) in enumerate(_FORMS.items()):
        for place, last in ((column, _WIDE), (column + 2, _CLOSE_UP)):
            axes, errors = grid[place], everything[everything.i <= last]
            bands(axes, by_replicate(errors, "error"))
            reference_lines(axes, errors)
            peaks = []
            for bound, dashes in forms.items():
                curves = results.at_fixed_r(_ENTRY, bound, INDICATOR_R).loc[:last]
                fixed_r_lines(axes, curves, dashes)
                peaks.append(curves[INDICATOR_R[1]].max())
            log_y(axes, _WIDE_RANGE if last == _WIDE else [*errors.true_eigenvalue, *peaks])
            heading = f"({'abcd'[place]}) {title}" + ", close up" * (last == _CLOSE_UP)
            label(axes, INDEX_LABEL, ERROR_LABEL, heading)
    grid[1].plot([], "-", color="0.4", label="Chebyshev form")
    grid[1].plot([], "-.", color="0.4", label="Bernstein form")
    legend_below(figure, grid, 5)
    return figure
