"""The panel that the study's figures of coverage share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kbpipe.render.style import INDEX_LABEL, label


def coverage_panel(axes: Axes, cases: pd.DataFrame, x: str = INDEX_LABEL, title: str = "") -> None:
    """Labels, and a line at the nominal level of `cases`."""
    nominal = 1 - cases.delta.iloc[0]
    axes.axhline(nominal, color="black", lw=0.8, ls=":", label=f"nominal {nominal:.0%}")
    axes.set_ylim(0, 1.04)
    if x == INDEX_LABEL:
        axes.set_xticks(np.arange(1, cases.i.max() + 1, 1 + cases.i.max() // 10))
    label(axes, x, "share of the samples", title)


def covered(cases: pd.DataFrame) -> pd.Series:
    return 1 - cases.misses / cases.replicates
