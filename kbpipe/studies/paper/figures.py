"""The paper's six figures."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from kbpipe.render.marks import bound_lines
from kbpipe.render.style import (
    COLOURS,
    ERROR_LABEL,
    INDEX_LABEL,
    SIZE_LABEL,
    label,
    legend_below,
    log_y,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import (
    EXP,
    INDICATOR_R,
    LAWS,
    LEGENDRE_R,
    SINE_R,
    SINGLE_INDICES,
    legendre_bounds,
)

#: The bounds in each column of Figure 4, with their dashes.
_FORMS = {
    "Equation 6": {"indicator": "-"},
    "Theorem 4": {"chebyshev": "-", "bernstein": "-."},
}
#: The last index in each of its rows.
_WIDE, _CLOSE_UP = 300, 50
#: The largest r would need 150 decades. These show where each of the others levels off.
_WIDE_RANGE = (1e-18, 1e6)


def figure1(results: Results) -> Figure:
    figure, (values, errors) = panels(1, 2, height=3.5)
    rows = results.table("paper.legendre", "eigenvalues")
    _boxes(values, _by_replicate(rows, "eigenvalue"), "observed")
    values.plot(rows.groupby("i").true_eigenvalue.first(), ":", color="black", lw=1)
    log_y(values, rows.eigenvalue)
    label(values, INDEX_LABEL, "eigenvalue $l_i$", "(a) Eigenvalues")
    _legendre_errors(errors, results, "(b) Errors")
    legend_below(figure, [errors], 3)
    return figure


def figure2(results: Results) -> Figure:
    figure, (axes,) = panels(height=4.4)
    _legendre_errors(axes, results)
    legend_below(figure, [axes], 3)
    return figure


def _legendre_errors(axes: Axes, results: Results, title: str = "") -> None:
    errors = results.errors("paper.legendre")
    _boxes(axes, _by_replicate(errors, "error"), "observed")
    _reference_lines(axes, errors)
    theorem1, theorem3 = legendre_bounds(results)
    axes.plot(theorem3, label=f"Theorem 3, $r = {LEGENDRE_R}$")
    axes.plot(theorem1, label="Theorem 1, largest observed $C$")
    log_y(axes, errors.error, theorem3)
    label(axes, INDEX_LABEL, ERROR_LABEL, title)


def figure3(results: Results) -> Figure:
    figure, (sections, *rest) = panels(2, 2, height=3.3)
    _sections(sections, results.parts("paper_checks")["sections"])
    for axes, letter, (law, formula) in zip(rest, "bcd", LAWS.items(), strict=True):
        entry = f"paper.sine_{law}"
        errors = results.errors(entry)
        _bands(axes, _by_replicate(errors, "error"))
        _reference_lines(axes, errors)
        curves = results.at_fixed_r(entry, "bounded_eigenfunctions", SINE_R)
        _fixed_r_lines(axes, curves)
        log_y(axes, errors.groupby("i").error.quantile(0.02), curves)
        label(axes, INDEX_LABEL, ERROR_LABEL, f"({letter}) {formula}")
    dense = _by_replicate(results.errors("paper.sine_exp_dense"), "error")
    _bands(rest[-1], dense.loc[:, 30:], COLOURS[4], "quartiles, dense solver")
    legend_below(figure, rest, 5)
    return figure


def _sections(axes: Axes, sections: pd.DataFrame) -> None:
    for (law, formula), dashes in zip(LAWS.items(), (":", "--", "-"), strict=True):
        rows = sections[sections.entry == f"paper.sine_{law}"]
        wide = rows.pivot(index="y", columns="x", values="k") / rows.k.max()
        axes.plot(wide, dashes, color="0.15", lw=1)[0].set_label(formula)
    marks = sections.x.unique()
    axes.plot(marks, 0 * marks, "+", color=COLOURS[3], ms=9, mew=1.5)
    axes.set_ylim(-0.05, 1.22)
    axes.legend(loc="upper center", ncols=3, columnspacing=0.8, handletextpad=0.4, borderaxespad=0)
    label(axes, "$y$", r"$k(x, y)\,/\,\max k$", "(a) The kernel at three points $x$")


def figure4(results: Results) -> Figure:
    figure, grid = panels(2, 2, height=3.1)
    everything = results.errors("paper.indicator")
    for column, (title, forms) in enumerate(_FORMS.items()):
        for place, last in ((column, _WIDE), (column + 2, _CLOSE_UP)):
            axes, errors = grid[place], everything[everything.i <= last]
            _bands(axes, _by_replicate(errors, "error"))
            _reference_lines(axes, errors)
            peaks = []
            for bound, dashes in forms.items():
                curves = results.at_fixed_r("paper.indicator", bound, INDICATOR_R).loc[:last]
                _fixed_r_lines(axes, curves, dashes)
                peaks.append(curves[INDICATOR_R[1]].max())
            log_y(axes, _WIDE_RANGE if last == _WIDE else [*errors.true_eigenvalue, *peaks])
            heading = f"({'abcd'[place]}) {title}" + ", close up" * (last == _CLOSE_UP)
            label(axes, INDEX_LABEL, ERROR_LABEL, heading)
    grid[1].plot([], "-", color="0.4", label="Chebyshev form")
    grid[1].plot([], "-.", color="0.4", label="Bernstein form")
    legend_below(figure, grid, 5)
    return figure


def figure5(results: Results) -> Figure:
    figure, (*curves, choice) = panels(2, 2, height=3.1)
    styles = zip(curves, "abc", (":", "--", "-"), LAWS.items(), strict=True)
    for axes, letter, dashes, (law, formula) in styles:
        rows = results.table(f"paper.single_{law}", "optimal")
        shown = SINGLE_INDICES[:-1] if law == EXP else SINGLE_INDICES
        _against_yardstick(axes, rows, "i", shown)
        label(axes, SIZE_LABEL, "error bound", f"({letter}) {formula}")
        largest = rows[(rows.bound == "chebyshev") & (rows.n == rows.n.max())]
        choice.plot(largest.i, largest.r, dashes, color="0.15", label=formula)
    choice.legend(loc="upper left")
    label(choice, INDEX_LABEL, "best $r$", "(d) The best truncation point")
    legend_below(figure, curves, 4)
    return figure


def figure6(results: Results) -> Figure:
    figure, row = panels(1, 3, height=3.2)
    for axes, letter, (law, formula) in zip(row, "abc", LAWS.items(), strict=True):
        rows = results.table(f"paper.tails_{law}", "tails")
        _against_yardstick(axes, rows, "q", rows.q.unique())
        label(axes, SIZE_LABEL, "bound on the tail sum's error", f"({letter}) {formula}")
    legend_below(figure, row, 6)
    return figure


def _against_yardstick(axes: Axes, rows: pd.DataFrame, key: str, shown: Sequence[int]) -> None:
    """Equation 2 against n, one line for each shown value of the column `key`."""
    for value in shown:
        curve = rows[(rows.bound == "chebyshev") & (rows[key] == value)]
        axes.plot(curve.n, curve.error_bound, label=f"${key} = {value}$")
    bound_lines(axes, rows[rows.bound == "hoeffding"], x="n")
    axes.set_xscale("log")
    log_y(axes)


# Observed errors and bounds at fixed r, drawn as the paper draws them


def _by_replicate(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.pivot(index="replicate", columns="i", values=column)


def _boxes(axes: Axes, wide: pd.DataFrame, text: str) -> None:
    thin = {"linewidth": 0.6}
    axes.boxplot(
        wide.to_numpy(),
        positions=list(wide.columns),
        widths=0.6,
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": "0.85", **thin},
        medianprops={"color": "black", "linewidth": 0.8},
        whiskerprops=thin,
        capprops=thin,
        flierprops={"marker": ".", "markersize": 1.5},
        label=text,
    )
    axes.set_xticks([1, *range(5, len(wide.columns) + 1, 5)])


def _bands(axes: Axes, wide: pd.DataFrame, colour: ColorType = "0.25", text: str = "") -> None:
    """Box plots for many indices: the quartiles, the whiskers' reach, and the outliers."""
    low, high = wide.quantile(0.25), wide.quantile(0.75)
    inside = wide.ge(low - 1.5 * (high - low)) & wide.le(high + 1.5 * (high - low))
    reach = wide.where(inside)
    outer = "" if text else "within 1.5 IQR"
    axes.fill_between(wide.columns, reach.min(), reach.max(), fc=colour, alpha=0.25, label=outer)
    axes.fill_between(wide.columns, low, high, color=colour, lw=0.6, label=text or "quartiles")
    rows, places = np.nonzero(~inside.to_numpy())
    outliers = wide.to_numpy()[rows, places]
    axes.plot(wide.columns[places], outliers, ".", ms=1.2, mew=0, color=colour)


def _reference_lines(axes: Axes, errors: pd.DataFrame) -> None:
    truth = errors.groupby("i").true_eigenvalue.first()
    axes.plot(truth, ":", color="black", lw=1, label=r"true $\lambda_i$")
    axes.axhline(
        errors.error.max(), ls="--", color="black", lw=0.9, label="least non-scaling bound"
    )


def _fixed_r_lines(axes: Axes, curves: pd.DataFrame, dashes: str = "-") -> None:
    for r, colour in zip(curves, COLOURS, strict=False):
        text = f"$r = {r}$" if dashes == "-" else None
        axes.plot(curves[r], color=colour, ls=dashes, lw=1.1, label=text)
