"""Each bound's line, drawn alike in every figure."""

from collections.abc import Iterable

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
    "mgf": ("mgf", "#4b2991", "-"),
    "best": ("best", COLOURS[3], ":"),
    "theorem1": ("Theorem 1, measured", COLOURS[6], "--"),
}


def bound_styles(names: Iterable[str]) -> dict[str, tuple[str, ColorType, str]]:
    """Each bound's text, colour and dashes. A user's own take the colours from the end."""
    names = list(names)
    unstyled = [name for name in names if name not in _BOUND_STYLES]
    styles = {
        name: (literal(name), COLOURS[-k % 10], "--") for k, name in enumerate(unstyled, start=1)
    }
    return {name: (_BOUND_STYLES | styles)[name] for name in names}


def bound_lines(axes: Axes, rows: pd.DataFrame, x: str = "i", y: str = "error_bound") -> None:
    """One line for each bound; where it has several r, its least value."""
    for name, (text, colour, dashes) in bound_styles(rows.bound.unique()).items():
        least = rows[rows.bound == name].groupby(x)[y].min().replace(np.inf, np.nan)
        width, layer = (2.2, 4) if name == "best" else (1.1, 2)
        marker = "o" if len(least) < 4 else ""
        axes.plot(least, color=colour, ls=dashes, label=text, marker=marker, lw=width, zorder=layer)
