from matplotlib.figure import Figure

from kbpipe.render.style import INDEX_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results
from kbpipe.studies.paper.figures.figure2 import legendre_errors
from kbpipe.studies.paper.marks import boxes, by_replicate


def draw(results: Results) -> Figure:
    figure, (values, errors) = panels(1, 2, height=3.5)
    rows = results.table("paper.legendre", "eigenvalues")
    boxes(values, by_replicate(rows, "eigenvalue"), "observed")
    values.plot(rows.groupby("i").true_eigenvalue.first(), ":", color="black", lw=1)
    log_y(values, rows.eigenvalue)
    label(values, INDEX_LABEL, "eigenvalue $l_i$", "(a) Eigenvalues")
    legendre_errors(errors, results, "(b) Errors")
    legend_below(figure, [errors], 3)
    return figure
