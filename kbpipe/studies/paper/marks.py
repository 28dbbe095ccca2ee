"""Observed errors and bounds at fixed r, drawn as the paper draws them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from kbpipe.render.style import COLOURS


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
