"""The figures of the lecture notes' statements."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from kbpipe.render.style import COLOURS, INDEX_LABEL, SIZE_LABEL, label, legend_below, log_y, panels
from kbpipe.results.tables import Results

#: A panel's title for each order m of the Sobolev space.
_SOBOLEV = {1: r"$m$ = 1: $\min(x, z)$", 2: "$m$ = 2: the cubic spline kernel"}


def reproducing_property(results: Results) -> Figure:
    figure, grid = panels(1, 2, height=3.3)
    orders = results.parts("rkhs_spaces")["reproduction"].groupby("order")
    for axes, (order, rows) in zip(grid, orders, strict=True):
        axes.plot(rows.x, rows.value, color="black", label="$f(x)$")
        axes.plot(rows.x, rows.inner, "o", color=COLOURS[1], label=r"$\langle f, k_x\rangle$")
        axes.plot(rows.x, rows.bound, "--", color=COLOURS[0], label=r"$\|k_x\|\,\|f\|$")
        label(axes, "$x$", "value", _SOBOLEV[order])
    legend_below(figure, grid)
    return figure


def greens_functions(results: Results) -> Figure:
    parts = results.parts("rkhs_spaces")
    figure, grid = panels(2, 2, height=2.9)
    for order, kernels, diagonals in zip(_SOBOLEV, grid[:2], grid[2:], strict=True):
        for x, rows in parts["green"].query("order == @order").groupby("x"):
            kernels.plot([0, *rows.z], [0, *rows.exact], color="black", lw=1, label="closed form")
            kernels.plot(rows.z, rows.solved, "o", color="0.55", label="finite differences")
            end = (1, rows.exact.iloc[-1])
            kernels.annotate(f"$x$ = {x:g}", end, (4, 0), textcoords="offset points", va="center")
        kernels.set_xlim(0, 1.05)
        label(kernels, "$z$", "$k_x(z)$", _SOBOLEV[order])
        sums = parts["diagonals"].query("m == @order").groupby("d")
        for (d, rows), marker in zip(sums, "os^D", strict=True):
            diagonals.loglog(rows.cutoff, rows.diagonal, marker=marker, label=f"$d$ = {d}")
        label(diagonals, "frequency cutoff", "$k(x, x)$", f"$m$ = {order} on the torus")
    legend_below(figure, grid, 6)
    return figure


def representer_theorem(results: Results) -> Figure:
    parts = results.parts("rkhs_spaces")
    figure, (fits, descents) = panels(1, 2, height=3.5)
    observed, curves = parts["observed"], parts["fits"]
    fits.plot(observed.x, observed.y, "o", color="black", label="data")
    fits.plot(curves.x, curves.primal, lw=3, color=COLOURS[5], label="primal")
    fits.plot(curves.x, curves.dual, "--", lw=1, color="black", label="dual")
    label(fits, "$x$", "$f(x)$", "One fit, two forms")
    _legend_under(fits, 3)
    for (loss, rows), dashes in zip(parts["descents"].groupby("loss"), ("-", "--"), strict=True):
        descents.plot(rows.step, rows.share, dashes, label=f"{loss} loss")
    log_y(descents)
    label(descents, "step of L-BFGS", r"share of $\|f\|$ outside the span", "A free optimiser")
    _legend_under(descents)
    return figure


def rademacher_complexity(results: Results) -> Figure:
    figure, grid = panels(1, 3, height=3.1)
    table = results.parts("rkhs_spectra")["rademacher"]
    for axes, (name, rows) in zip(grid, table.groupby("kernel"), strict=True):
        axes.plot(rows.n, rows.upper, color=COLOURS[0], label="trace bound")
        axes.plot(rows.n, rows.lower, "--", color=COLOURS[0], label=r"trace bound$/\sqrt{2}$")
        reach = 2 * rows.standard_error
        axes.errorbar(rows.n, rows.value, reach, fmt="o", color="black", ms=2, label="Monte Carlo")
        _log_sizes(axes, rows.n)
        axes.set_ylim(0, 1.05 * table.upper.max())
        label(axes, SIZE_LABEL, "Rademacher complexity", name)
    legend_below(figure, grid)
    return figure


def shift_invariance(results: Results) -> Figure:
    parts = results.parts("rkhs_spectra")
    figure, (values, angles) = panels(1, 2, height=3.6)
    circle = parts["circle"]
    values.plot(circle.i, circle.coefficient, "o", ms=6, mfc="none", label="Fourier coefficient")
    values.plot(circle.i, circle.eigenvalue, ".", color="black", label="$l_i$ on a grid")
    log_y(values)
    values.set_xticks(circle.i[::4])
    label(values, INDEX_LABEL, "eigenvalue", "Eigenvalues come in pairs")
    _legend_under(values)
    samples = parts["angles"].groupby(["points", "n"])
    for ((points, n), rows), marker in zip(samples, "os^", strict=True):
        angles.plot(rows.m, rows.angle, marker=marker, label=f"{points}, $n$ = {n}")
    label(angles, "frequency $m$", "angle in radians", r"Eigenvectors against $\cos mx$, $\sin mx$")
    _legend_under(angles, 3)
    return figure


def ridge_filter(results: Results) -> Figure:
    import seaborn as sns  # slow, and no other figure needs it

    parts = results.parts("rkhs_spectra")
    figure, (weights, fits, norms, errors) = panels(2, 2, height=3.3)
    dimensions = parts["dimensions"].set_index("ridge").dimension
    for ridge, rows in parts["weights"].groupby("ridge"):
        text = rf"$\rho$ = {ridge:g}: dimension {dimensions[ridge]:.1f}"
        weights.semilogx(rows.i, rows.weight, label=text)
        filtered = parts["filtered"].query("ridge == @ridge")
        fits.plot(filtered.x, filtered.fit)
    weights.axhline(0.5, color="0.6", lw=0.6, ls=":", label=r"$l_i = \rho$")
    label(weights, INDEX_LABEL, r"weight $l_i/(l_i + \rho)$", "The filter")
    _legend_under(weights)
    fits.plot(filtered.x, filtered.y, ".", color="0.5", zorder=1)
    label(fits, "$x$", "$f(x)$", "The fits rebuilt from it")

    colours = {"inside": COLOURS[3], "outside": COLOURS[4]}
    for (target, colour), dashes in zip(colours.items(), ("-", "--"), strict=True):
        sums = parts["norms"]
        norms.plot(sums.terms, sums[target], dashes, color=colour, label=f"{target} the space")
    label(
        norms, "terms", r"$\sum \langle f, \psi_i \rangle^2/\lambda_i$", "The target's squared norm"
    )
    _legend_under(norms)
    shown = {"hue": "target", "style": "target", "palette": colours, "errorbar": ("se", 2)}
    sns.lineplot(parts["learning"], x="n", y="error", legend=False, ax=errors, **shown)
    _log_sizes(errors, parts["learning"].n)
    log_y(errors)
    label(errors, SIZE_LABEL, "mean squared error", "Learning curves")
    return figure


def integral_operator(results: Results) -> Figure:
    parts = results.parts("rkhs_spectra")
    figure, (errors, functions) = panels(1, 2, height=3.6)
    for (name, rows), marker in zip(parts["convergence"].groupby("of"), "os", strict=True):
        errors.plot(rows.n, rows.error, marker=marker, label=name)
    errors.plot(rows.n, rows.n**-0.5, ":", color="black", label=r"$n^{-1/2}$")
    _log_sizes(errors, rows.n)
    log_y(errors)
    label(errors, SIZE_LABEL, r"error in $L^2(\mu)$", "Convergence")
    _legend_under(errors, 3)
    for (j, rows), colour in zip(parts["eigenfunctions"].groupby("j"), COLOURS[2:], strict=False):
        functions.plot(rows.x, rows.exact, color=colour, label=rf"$\psi_{j}$")
        functions.plot(rows.x, rows.extended, "--", color=colour)
    functions.plot([], "--", color="0.4", label="extended")
    label(functions, "$x$", r"$\psi_j(x)$", "Eigenvectors as functions")
    _legend_under(functions, 4)
    return figure


def effective_dimension(results: Results) -> Figure:
    figure, grid = panels(1, 2, height=3.3)
    cases = results.parts("rkhs_dimension")["curves"].groupby(["kernel", "n"], sort=False)
    for axes, ((kernel, n), rows) in zip(grid, cases, strict=True):
        axes.fill_between(
            rows.ridge, rows.lower, rows.upper, fc=COLOURS[5], alpha=0.45, label="guaranteed bounds"
        )
        axes.fill_between(
            rows.ridge, rows.low, rows.high, color="black", label="95% of the samples"
        )
        axes.set_xscale("log")
        log_y(axes, rows.low, rows.upper)
        label(axes, r"ridge $\rho$", "effective dimension", f"{kernel}, $n$ = {n:,}")
    legend_below(figure, grid)
    return figure


def _log_sizes(axes: Axes, sizes: Iterable[int]) -> None:
    """A logarithmic x axis with a tick at each of a few sizes."""
    ticks = sorted(set(sizes))
    axes.set_xscale("log")
    axes.set_xticks(ticks, labels=[f"{n:,}" for n in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def _legend_under(axes: Axes, columns: int = 2) -> None:
    """One panel's own legend, under its axis label."""
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=columns, columnspacing=1)
