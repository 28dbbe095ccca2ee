import numpy as np
from matplotlib.figure import Figure

from kbpipe.render.style import COLOURS, INDEX_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results


def draw(results: Results) -> Figure:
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
