import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbpipe.render.style import (
    COLOURS,
    ERROR_LABEL,
    INDEX_LABEL,
    label,
    legend_below,
    log_y,
    panels,
)
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import LAWS, SINE_R
from kbpipe.studies.paper.marks import bands, by_replicate, fixed_r_lines, reference_lines


def draw(results: Results) -> Figure:
    figure, (sections, *rest) = panels(2, 2, height=3.3)
    _sections(sections, results.parts("paper_checks")["sections"])
    for axes, letter, (law, formula) in zip(rest, "bcd", LAWS.items(), strict=True):
        entry = f"paper.sine_{law}"
        errors = results.errors(entry)
        bands(axes, by_replicate(errors, "error"))
        reference_lines(axes, errors)
        curves = results.at_fixed_r(entry, "bounded_eigenfunctions", SINE_R)
        fixed_r_lines(axes, curves)
        log_y(axes, errors.groupby("i").error.quantile(0.02), curves)
        label(axes, INDEX_LABEL, ERROR_LABEL, f"({letter}) {formula}")
    dense = by_replicate(results.errors("paper.sine_exp_dense"), "error")
    bands(rest[-1], dense.loc[:, 30:], COLOURS[4], "quartiles, dense solver")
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
