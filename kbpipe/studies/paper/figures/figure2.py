from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbpipe.render.style import ERROR_LABEL, INDEX_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import LEGENDRE_R
from kbpipe.studies.paper.marks import boxes, by_replicate, reference_lines

_ENTRY = "paper.legendre"


def legendre_errors(axes: Axes, results: Results, title: str = "") -> None:
    errors = results.errors(_ENTRY)
    boxes(axes, by_replicate(errors, "error"), "observed")
    reference_lines(axes, errors)
    theorem3 = results.at_fixed_r(_ENTRY, "bounded_eigenfunctions", [LEGENDRE_R])
    axes.plot(theorem3, label=f"Theorem 3, $r = {LEGENDRE_R}$")
    measured = results.table(_ENTRY, "measured", r=LEGENDRE_R)
    truth = errors.groupby("i").true_eigenvalue.first()
    theorem1 = truth * measured.relative_term.max() + measured.absolute_term.max()
    axes.plot(theorem1, label="Theorem 1, largest observed $C$")
    log_y(axes, errors.error, theorem3)
    label(axes, INDEX_LABEL, ERROR_LABEL, title)


def draw(results: Results) -> Figure:
    figure, (axes,) = panels(height=4.4)
    legendre_errors(axes, results)
    legend_below(figure, [axes], 3)
    return figure
