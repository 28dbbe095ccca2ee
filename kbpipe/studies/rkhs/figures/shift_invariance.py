from matplotlib.figure import Figure

from kbpipe.render.style import (
    INDEX_LABEL,
    label,
    log_y,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.rkhs.style import legend_under


def draw(results: Results) -> Figure:
    parts = results.parts("rkhs_spectra")
    figure, (values, angles) = panels(1, 2, height=3.6)
    circle = parts["circle"]
    values.plot(circle.i, circle.coefficient, "o", ms=6, mfc="none", label="Fourier coefficient")
    values.plot(circle.i, circle.eigenvalue, ".", color="black", label="$l_i$ on a grid")
    log_y(values)
    values.set_xticks(circle.i[::4])
    label(values, INDEX_LABEL, "eigenvalue", "Eigenvalues come in pairs")
    legend_under(values)
    samples = parts["angles"].groupby(["points", "n"])
    for ((points, n), rows), marker in zip(samples, "os^", strict=True):
        angles.plot(rows.m, rows.angle, marker=marker, label=f"{points}, $n$ = {n}")
    label(angles, "frequency $m$", "angle in radians", r"Eigenvectors against $\cos mx$, $\sin mx$")
    legend_under(angles, 3)
    return figure
