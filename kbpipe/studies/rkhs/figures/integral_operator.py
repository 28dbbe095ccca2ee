from matplotlib.figure import Figure

from kbpipe.render.style import (
    COLOURS,
    SIZE_LABEL,
    label,
    log_y,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.rkhs.style import legend_under, log_sizes


def draw(results: Results) -> Figure:
    parts = results.parts("rkhs_spectra")
    figure, (errors, functions) = panels(1, 2, height=3.6)
    for (name, rows), marker in zip(parts["convergence"].groupby("of"), "os", strict=True):
        errors.plot(rows.n, rows.error, marker=marker, label=name)
    errors.plot(rows.n, rows.n**-0.5, ":", color="black", label=r"$n^{-1/2}$")
    log_sizes(errors, rows.n)
    log_y(errors)
    label(errors, SIZE_LABEL, r"error in $L^2(\mu)$", "Convergence")
    legend_under(errors, 3)
    for (j, rows), colour in zip(parts["eigenfunctions"].groupby("j"), COLOURS[2:], strict=False):
        functions.plot(rows.x, rows.exact, color=colour, label=rf"$\psi_{j}$")
        functions.plot(rows.x, rows.extended, "--", color=colour)
    functions.plot([], "--", color="0.4", label="extended")
    label(functions, "$x$", r"$\psi_j(x)$", "Eigenvectors as functions")
    legend_under(functions, 4)
    return figure
