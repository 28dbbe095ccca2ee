"""The rows in the plane of the first two components."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kbpipe.render.style import COLOURS, MARKERS, Picture, column, label, legend_below, short
from kbpipe.results.captions import plane_in_words

#: More labels than colours get no legend.
_MOST_LABELS = len(COLOURS)


def draw(parts: dict[str, pd.DataFrame]) -> Picture:
    points, facts = parts["scores"], parts["plane"].iloc[0]
    name = facts.coloured_by
    figure, (axes,) = column([3.3 + 0.3 * bool(name)])
    marks: dict[str, Any] = {"s": np.clip(4000 / len(points), 3, 14), "lw": 0, "alpha": 0.8}
    marks["rasterized"] = len(points) > 1000
    colours = f" The rows are coloured by {name}." * bool(name)
    if not name:
        axes.scatter(points["first"], points.second, color=COLOURS[0], **marks)
    elif points.colour.dtype.kind == "f":
        drawn = axes.scatter(
            points["first"], points.second, c=points.colour, cmap="viridis", **marks
        )
        figure.colorbar(drawn, location="bottom", aspect=30, label=short(name, 40))
    elif (count := _by_label(axes, points, marks)) > _MOST_LABELS:
        colours += f" Its {count:,} labels share {_MOST_LABELS} colours."
    else:
        legend_below(
            figure, [axes], 3 if points.colour.str.len().max() < 11 else 2, short(name, 40)
        )
    total = "variance" if parts["facts"].center[0] else "trace"
    shares = facts.first_share, facts.second_share
    across, up = (
        f"component {k} ({share:.0%} of the {total})" for k, share in enumerate(shares, 1)
    )
    verdict, reason = plane_in_words(parts)
    label(axes, across, up, verdict)
    n = parts["facts"].n[0]
    some = f"the {n:,} rows" if len(points) == n else f"{len(points):,} random rows of the {n:,}"
    figure.caption = f"The first two kernel PCA scores of {some}.{colours} {reason}"
    return figure


def _by_label(axes: Axes, points: pd.DataFrame, marks: dict[str, Any]) -> int:
    places, names = pd.factorize(points.colour, sort=True)
    for k in range(min(len(names), _MOST_LABELS)):
        some = points[places % _MOST_LABELS == k]
        style: dict[str, Any] = {
            "color": COLOURS[k],
            "marker": MARKERS[k],
            "label": short(names[k], 20),
        }
        axes.scatter(some["first"], some.second, **style, **marks)
    return len(names)
