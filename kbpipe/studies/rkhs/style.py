"""Labels, axes and legends that only this study's figures use."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

#: A panel's title for each order m of the Sobolev space.
SOBOLEV = {1: r"$m$ = 1: $\min(x, z)$", 2: "$m$ = 2: the cubic spline kernel"}


def log_sizes(axes: Axes, sizes: Iterable[int]) -> None:
    """A logarithmic x axis with a tick at each of a few sizes."""
    ticks = sorted(set(sizes))
    axes.set_xscale("log")
    axes.set_xticks(ticks, labels=[f"{n:,}" for n in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def legend_under(axes: Axes, columns: int = 2) -> None:
    """One panel's own legend, under its axis label."""
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=columns, columnspacing=1)
