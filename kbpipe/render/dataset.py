"""The spectrum of a user's data, with both intervals."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kbpipe.render.style import (
    COLOURS,
    INDEX_LABEL,
    PAGE_WIDTH,
    Picture,
    label,
    legend_below,
    literal,
    log_y,
)
from kbpipe.results.tables import Results

#: What the intervals assume, by the kind of independent unit.
_DEPENDENCE = {
    "rows": "The rows are taken as independent: for others, set groups or series.",
    "groups": "The groups are taken as independent.",
    "blocks": "The series is taken as stationary.",
}


def draw(results: Results, name: str) -> Figure:
    return spectrum_figure(results.parts(name, "answers"), name)


def spectrum_figure(parts: dict[str, pd.DataFrame], name: str) -> Figure:
    small = [(panel, parts[part]) for part, panel in _PANELS if len(parts.get(part, ()))]
    rows = (len(small) + 1) // 2
    figure = Picture(figsize=(PAGE_WIDTH, 4.8 + 2.4 * rows), layout="constrained")
    upper, *lower = figure.subfigures(1 + rows, squeeze=False, height_ratios=[2] + [1] * rows)[:, 0]
    axes = upper.add_subplot()
    _spectrum(axes, parts["table"])
    about = parts["about"].groupby("item").value.first()
    unit = about.get("independent units", "rows").split()[-1]
    facts = [
        f"{about.kernel}. Rows: {about.rows}.",
        f"{about.scaling.capitalize()}; {about.centring}. The intervals {about.intervals}.",
        f"Guarantee: {about.guarantee} {_DEPENDENCE[unit]}",
    ]
    note = "\n".join(textwrap.fill(literal(fact), 115) for fact in facts)
    label(axes, INDEX_LABEL, "eigenvalue")
    axes.set_title(note, fontsize=8, color="0.25")
    upper.suptitle(literal(name))
    legend_below(upper, [axes], 3)
    for row, start in zip(lower, range(0, len(small), 2), strict=True):
        pair = small[start : start + 2]
        for place, (panel, table) in enumerate(pair, start=1):
            panel(row.add_subplot(1, len(pair), place), table)
        legend_below(row, row.axes, 4)
    return figure


def _spectrum(axes: Axes, table: pd.DataFrame) -> None:
    log_y(
        axes,
        table.eigenvalue,
        table.upper,
        table.approx_lower[table.flag.isin(["", "tie"])],
        table.approx_upper,
    )
    floor = axes.get_ylim()[0]
    width = min(max(150 / len(table), 1), 9)
    if table.upper.notna().any():
        reach = table.lower.clip(lower=floor), table.upper
        axes.vlines(table.i, *reach, color=COLOURS[5], alpha=0.45, lw=width, label="guaranteed")
    near = table.approx_lower.clip(lower=floor), table.approx_upper
    # Its caps are wider than the marks and lie over them, so that a narrow interval still shows.
    axes.vlines(table.i, *near, color=COLOURS[0], lw=width / 4, label="approximate")
    for end in near:
        axes.plot(table.i, end, "_", color=COLOURS[0], ms=width * 1.4, mew=0.8, zorder=3)
    noise, tie, plain = (table.flag == flag for flag in ("noise", "tie", ""))
    size = min(max(width / 2, 2), 3.5)
    for rows, marker, fill, text in [
        (plain & table.resolved, "o", "black", "resolved"),
        (plain & ~table.resolved, "o", "white", "not resolved"),
        (tie, "s", COLOURS[2], "tie: component not identified, interval valid"),
        (~(plain | tie | noise), "D", COLOURS[1], "flagged: approximate interval in doubt"),
        (noise, "x", "black", "numerical noise"),
    ]:
        if rows.any():
            points = table.i[rows], table.eigenvalue[rows].clip(lower=floor * 1.05)
            axes.plot(*points, marker, color="black", mfc=fill, ms=size, mew=0.5, label=text)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _cuts(axes: Axes, table: pd.DataFrame) -> None:
    for rows, colour, text in [
        (table.stable, COLOURS[0], "safe cut"),
        (~table.stable, "0.8", "unsafe cut"),
    ]:
        if rows.any():
            axes.bar(table.q[rows], table.angle[rows].fillna(90), color=colour, label=text)
    axes.set(ylim=(0, 90), yticks=range(0, 91, 30))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    label(
        axes,
        "components kept $q$",
        "largest angle (degrees)",
        "How far the top $q$ space may be off",
    )


def _landmarks(axes: Axes, curve: pd.DataFrame) -> None:
    axes.plot(curve["count"], curve.left, ".-", color=COLOURS[2], label="chosen rows")
    axes.plot(curve["count"], curve.uniform_left, "--", color=COLOURS[3], label="random rows")
    log_y(axes, curve.left.clip(lower=1e-8), curve.uniform_left.clip(lower=1e-8))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    label(axes, "landmarks", "share of the trace left", "Inducing points")


def _weights(axes: Axes, shares: pd.DataFrame) -> None:
    axes.plot(shares.i.head(100), shares.share.head(100), "o", ms=2, color="black")
    log_y(axes)
    label(axes, INDEX_LABEL, "share of the target", "The target on each eigenvector")


def _ridge(axes: Axes, path: pd.DataFrame) -> None:
    axes.plot(path.ridge, path.leave_one_out, color=COLOURS[3], label="leave-one-out error")
    axes.plot(path.ridge, path.training_error, "--", color=COLOURS[2], label="training error")
    axes.set_xscale("log")
    log_y(axes, path.leave_one_out, [path.leave_one_out.min() / 4])
    label(axes, r"ridge $\rho$", "mean squared error", "The ridge path")


_PANELS = [
    ("stability", _cuts),
    ("landmarks", _landmarks),
    ("weights", _weights),
    ("ridge", _ridge),
]
