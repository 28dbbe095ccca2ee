"""The figures of the bounds, kernels and points that go past the paper."""

import numpy as np
from matplotlib.figure import Figure

from kbpipe.render.experiment import errors_and_bounds
from kbpipe.render.marks import bound_lines
from kbpipe.render.style import COLOURS, INDEX_LABEL, SIZE_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import LAWS

#: The panels' titles, by experiment.
_PAPER_KERNELS = {"paper.legendre": "Legendre"} | {
    f"paper.sine_{law}": f"Sine, {formula}" for law, formula in LAWS.items()
}
_MATERN_KERNELS = {
    f"beyond.matern.kernel.nu-{nu}": rf"Matérn, $\nu$ = {2 * nu:g}/2" for nu in (0.5, 2.5)
}
_USUAL_KERNELS = {
    "beyond.gaussian": "Gaussian",
    "beyond.usual.kernel-periodic": "Periodic",
    "beyond.sphere": "Sphere",
    "beyond.usual.kernel-brownian": "Brownian motion",
    "beyond.usual.kernel-bridge": "Brownian bridge",
    "beyond.usual.kernel-ornstein_uhlenbeck": "Ornstein–Uhlenbeck",
}


def sharper_bounds(results: Results) -> Figure:
    curves = results.parts("sharpness")["curves"].query("bound != 'shrunken'")
    figure, grid = panels(3, 2, height=2.6)
    for axes, (entry, title) in zip(grid, (_PAPER_KERNELS | _MATERN_KERNELS).items(), strict=True):
        rows = curves[curves.experiment == entry]
        bound_lines(axes, rows, y="ratio")
        axes.axhline(1, color="black", lw=0.6)
        axes.set_xscale("log")
        log_y(axes, [1, 1e4])
        label(axes, INDEX_LABEL, "bound ÷ observed error", title)
    legend_below(figure, grid, 4)
    return figure


def usual_kernels(results: Results) -> Figure:
    curves = results.parts("sharpness")["curves"].query("bound != 'shrunken'")
    figure, grid = panels(2, 3, height=2.9)
    for axes, (entry, title) in zip(grid, _USUAL_KERNELS.items(), strict=True):
        errors_and_bounds(axes, curves[curves.experiment == entry], title)
    legend_below(figure, grid, 4)
    return figure


def point_schemes(results: Results) -> Figure:
    figure, (axes,) = panels(height=4.2)
    schemes = results.parts("schemes")["medians"].groupby("scheme", sort=False)
    for (scheme, rows), colour, marker in zip(schemes, COLOURS, "os^D", strict=False):
        axes.plot(rows.n, rows.error, marker=marker, color=colour, label=scheme)
        axes.plot(rows.n, rows.error_bound, "--", color=colour)
    axes.plot([], "--", color="0.4", label="Theorem 1")
    axes.set_xscale("log")
    log_y(axes)
    label(axes, SIZE_LABEL, r"error $|l_5 - \lambda_5|$")
    legend_below(figure, [axes], 5)
    return figure


def matern_decay(results: Results) -> Figure:
    curves = results.parts("matern")["curves"]
    figure, grid = panels(1, curves.nu.nunique(), height=2.9)
    for axes, (_, rows) in zip(grid, curves.groupby("nu"), strict=True):
        last = rows.iloc[-1]
        rate = last.true_eigenvalue * (rows.i / last.i) ** -(2 * last.nu + 1)
        axes.plot(rows.i, rows.true_eigenvalue, color="black", label=r"true $\lambda_i$")
        axes.plot(rows.i, rate, "--", color=COLOURS[1], label=r"rate $i^{-(2\nu+1)}$")
        spaced = rows[rows.i.isin(np.geomspace(1, last.i, 14).round())]
        axes.plot(spaced.i, spaced.eigenvalue, "o", ms=3, color=COLOURS[0], label="median $l_i$")
        band = "best bound on $l_i$"
        axes.fill_between(rows.i, rows.lower, rows.upper, color="0.88", lw=0, label=band)
        axes.set_xscale("log")
        log_y(axes, rows.true_eigenvalue, rows.eigenvalue, rows.upper)
        label(axes, INDEX_LABEL, "eigenvalue", rf"$\nu$ = {2 * last.nu:g}/2")
    legend_below(figure, grid, 4)
    return figure
