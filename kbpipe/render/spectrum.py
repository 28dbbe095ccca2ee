"""The spectrum of a user's data, with both intervals."""

import pandas as pd
from matplotlib.axes import Axes

from kbpipe.render.style import (
    COLOURS,
    INDEX_LABEL,
    Picture,
    column,
    label,
    legend_below,
    log_y,
    plain_ticks,
    whole_ticks,
)
from kbpipe.results.captions import level_in_words

#: What the intervals assume, by the kind of independent unit.
_DEPENDENCE = {
    "rows": "The rows are taken as independent: for others, set groups or series.",
    "groups": "The groups are taken as independent.",
    "blocks": "The series is taken as stationary.",
}


def draw(parts: dict[str, pd.DataFrame]) -> Picture:
    landmarks = parts.get("landmarks", ())
    figure, grid = column([3.2, 1.9, *[1.9] * bool(len(landmarks))])
    _spectrum(grid[0], parts["table"])
    _cuts(grid[1], parts["stability"])
    if len(landmarks):
        _landmarks(grid[2], landmarks)
    legend_below(figure, grid, 3)
    about = parts["about"].groupby("item").value.first()
    unit = about.get("independent units", "rows").split()[-1]
    figure.caption = " ".join(
        [
            f"Top: the {about.scaling}; {about.centring}. The bars are {level_in_words(parts)} for "
            "the population's. A resolved eigenvalue stands apart from the next. A tied one has a "
            "valid interval, but its component is not identified.",
            "Below it: how far the space of the first q components may be turned from the "
            "population's, approximately. A safe cut stays below 30°.",
            *["Bottom: the share of the trace that inducing points leave."] * bool(len(landmarks)),
            f"Kernel {about.kernel}. Rows: {about.rows}.",
            f"Guarantee: {about.guarantee} {_DEPENDENCE[unit]}",
        ]
    )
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
    width = min(max(90 / len(table), 0.8), 7)
    if table.upper.notna().any():
        reach = table.lower.clip(lower=floor), table.upper
        axes.vlines(table.i, *reach, color=COLOURS[5], alpha=0.45, lw=width, label="guaranteed")
    near = table.approx_lower.clip(lower=floor), table.approx_upper
    # Its caps are wider than the marks and lie over them, so that a narrow interval still shows.
    axes.vlines(table.i, *near, color=COLOURS[0], lw=max(width / 4, 0.6), label="approximate")
    for end in near:
        axes.plot(table.i, end, "_", color=COLOURS[0], ms=width * 1.4, mew=0.8, zorder=3)
    noise, tie, plain = (table.flag == flag for flag in ("noise", "tie", ""))
    size = min(max(width / 2, 2), 3.5)
    for rows, marker, fill, text in [
        (plain & table.resolved, "o", "black", "resolved"),
        (plain & ~table.resolved, "o", "white", "not resolved"),
        (tie, "s", COLOURS[2], "tie"),
        (~(plain | tie | noise), "D", COLOURS[1], "flagged"),
        (noise, "x", "black", "numerical noise"),
    ]:
        if rows.any():
            points = table.i[rows], table.eigenvalue[rows].clip(lower=floor * 1.05)
            axes.plot(*points, marker, color="black", mfc=fill, ms=size, mew=0.5, label=text)
    whole_ticks(axes.xaxis)
    plain_ticks(axes.yaxis)
    label(axes, INDEX_LABEL, "eigenvalue")


def _cuts(axes: Axes, table: pd.DataFrame) -> None:
    for rows, colour, text in [
        (table.stable, COLOURS[0], "safe cut"),
        (~table.stable, "0.8", "unsafe cut"),
    ]:
        if rows.any():
            axes.bar(table.q[rows], table.angle[rows].fillna(90), color=colour, label=text)
    axes.set(ylim=(0, 90), yticks=range(0, 91, 30))
    whole_ticks(axes.xaxis)
    label(axes, "components kept $q$", "angle (degrees)")


def _landmarks(axes: Axes, curve: pd.DataFrame) -> None:
    axes.plot(curve["count"], curve.left, ".-", color=COLOURS[2], label="chosen rows")
    axes.plot(curve["count"], curve.uniform_left, "--", color=COLOURS[3], label="random rows")
    log_y(axes, curve.left.clip(lower=1e-8), curve.uniform_left.clip(lower=1e-8))
    whole_ticks(axes.xaxis)
    plain_ticks(axes.yaxis)
    label(axes, "landmarks", "share left")
