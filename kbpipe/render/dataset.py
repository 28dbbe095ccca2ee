"""The spectrum of a user's data, with both intervals."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kbpipe.io.results import Results
from kbpipe.render.style import (
    COLOURS,
    INDEX_LABEL,
    PAGE_WIDTH,
    label,
    legend_below,
    literal,
    log_y,
)

#: What the intervals assume, by the kind of independent unit.
_DEPENDENCE = {
    "rows": "The rows are taken as independent: for others, set groups or series.",
    "groups": "The groups are taken as independent.",
    "blocks": "The series is taken as stationary.",
}


def draw(results: Results, name: str) -> Figure:
    return spectrum_figure(results.parts(name, "answers"), name)


def spectrum_figure(parts: dict[str, pd.DataFrame], name: str) -> Figure:
    has_target = "ridge" in parts
    figure = Figure(figsize=(PAGE_WIDTH, 7.2 if has_target else 4.8), layout="constrained")
    grid = figure.add_gridspec(2, 1, height_ratios=[2, 1])
    upper, lower = map(figure.add_subfigure, (grid[0], grid[1])) if has_target else (figure, None)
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
    if lower is None:
        legend_below(figure, [axes], 3)
    else:
        weights, path = lower.subplots(1, 2)
        _target(weights, path, parts["weights"].head(100), parts["ridge"])
        legend_below(figure, [axes, path], 3)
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


def _target(weights: Axes, path: Axes, shares: pd.DataFrame, ridge: pd.DataFrame) -> None:
    weights.plot(shares.i, shares.share, "o", ms=2, color="black")
    log_y(weights)
    label(weights, INDEX_LABEL, "share of the target", "The target on each eigenvector")
    path.plot(ridge.ridge, ridge.leave_one_out, color=COLOURS[3], label="leave-one-out error")
    path.plot(ridge.ridge, ridge.training_error, "--", color=COLOURS[2], label="training error")
    path.set_xscale("log")
    log_y(path, ridge.leave_one_out, [ridge.leave_one_out.min() / 4])
    label(path, r"ridge $\rho$", "mean squared error", "The ridge path")
