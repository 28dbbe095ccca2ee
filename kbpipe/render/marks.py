"""Ways to draw observed errors and bounds."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from kbpipe.render.style import COLOURS, literal

_BOUND_STYLES: dict[str, tuple[str, ColorType, str]] = {
    "bounded_eigenfunctions": ("Theorem 3", COLOURS[0], "-"),
    "bernstein": ("Theorem 4, Bernstein", COLOURS[5], "-."),
    "chebyshev": ("Theorem 4, Chebyshev", COLOURS[5], "-"),
    "indicator": ("Equation 6", COLOURS[6], "-"),
    "hoeffding": (r"yardstick for $|l_i - \mathrm{E}\,l_i|$", "0.3", "--"),
    "uniform": ("uniform", COLOURS[7], "-."),
    "relative": ("relative", COLOURS[1], "-"),
    "chernoff": ("chernoff", COLOURS[4], "-"),
    "variance": ("variance", COLOURS[2], "-"),
    "best": ("best", COLOURS[3], ":"),
    "theorem1": ("Theorem 1, measured", COLOURS[6], "--"),
}


def bound_lines(axes: Axes, rows: pd.DataFrame, x: str = "i", y: str = "error_bound") -> None:
    """One line for each bound; where it has several r, its least value."""
    own = 0
    for name, curve in rows.groupby("bound", sort=False):
        least = curve.groupby(x)[y].min().replace(np.inf, np.nan)
        if name not in _BOUND_STYLES:
            own += 1
        fallback = (literal(name), COLOURS[-own], "--")
        text, colour, dashes = _BOUND_STYLES.get(name, fallback)
        width, layer = (2.2, 4) if name == "best" else (1.1, 2)
        marker = "o" if len(least) < 4 else ""
        axes.plot(least, color=colour, ls=dashes, label=text, marker=marker, lw=width, zorder=layer)


def by_replicate(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.pivot(index="replicate", columns="i", values=column)


def boxes(axes: Axes, wide: pd.DataFrame, text: str) -> None:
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


def bands(axes: Axes, wide: pd.DataFrame, colour: ColorType = "0.25", text: str = "") -> None:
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


def reference_lines(axes: Axes, errors: pd.DataFrame) -> None:
    truth = errors.groupby("i").true_eigenvalue.first()
    axes.plot(truth, ":", color="black", lw=1, label=r"true $\lambda_i$")
    axes.axhline(
        errors.error.max(), ls="--", color="black", lw=0.9, label="least non-scaling bound"
    )


def fixed_r_lines(axes: Axes, curves: pd.DataFrame, dashes: str = "-") -> None:
    for r, colour in zip(curves, COLOURS, strict=False):
        text = f"$r = {r}$" if dashes == "-" else None
        axes.plot(curves[r], color=colour, ls=dashes, lw=1.1, label=text)
