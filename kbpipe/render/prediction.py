"""A target: its error against the number of components and against the ridge, and its weights."""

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
)

_ERROR = "mean squared error"
_WEIGHTS = 100


def draw(parts: dict[str, pd.DataFrame]) -> Picture:
    figure, grid = column([2.1, 2.1, 2.0])
    by_count, by_ridge, weights = grid
    path, ridges = parts["components"], parts["ridge"]
    relevant = int(parts["facts"].relevant_dimension[0])
    _errors(by_count, path.components, path)
    by_count.set_xscale("symlog", linthresh=1, linscale=0.3)
    by_count.set_xlim(0, max(path.components.max(), 1) * 1.1)
    by_count.xaxis.set_major_formatter("{x:g}")
    by_count.axvline(relevant, color="black", ls=":", label="chosen")
    label(by_count, "components kept", _ERROR, "Least squares on the components")

    _errors(by_ridge, ridges.ridge, ridges)
    by_ridge.plot(ridges.ridge, ridges.training_error, "--", color=COLOURS[2], label="training")
    by_ridge.axvline(ridges.ridge[ridges.leave_one_out.idxmin()], color="black", ls=":")
    by_ridge.set_xscale("log")
    label(by_ridge, r"ridge $\rho$", _ERROR, "Ridge regression")

    # A factor's last row is the sum of many.
    shares = parts["weights"].query("eigenvalue != 0 or i == 1").head(_WEIGHTS)
    weights.plot(shares.i, shares.share, "o", ms=2, color="black")
    log_y(weights)
    label(weights, INDEX_LABEL, "share of the target", "The target on each eigenvector")
    legend_below(figure, grid, 3)
    classes = " It is summed over a 0/1 column for each class." * ("misclassified" in path)
    figure.caption = (
        "The error in predicting the target for rows that are left out of the fit, with a band of "
        f"one standard error.{classes} Top: least squares on the leading components, of which "
        f"{relevant} predict best. Middle: kernel ridge regression, with its error on the fitted "
        f"rows. Bottom: the target's share along each of the first {len(shares)} eigenvectors."
    )
    return figure


def _errors(axes: Axes, places: pd.Series, path: pd.DataFrame) -> None:
    errors, least = path.leave_one_out, path.leave_one_out.min()
    axes.plot(places, errors, color=COLOURS[3], label="leave-one-out")
    band = (errors - path.standard_error).clip(lower=least / 10), errors + path.standard_error
    axes.fill_between(places, *band, color=COLOURS[3], alpha=0.2, lw=0)
    # A fit far worse than the mean says nothing, and mustn't squeeze the rest.
    plainest = errors.iloc[0 if "components" in path else -1]
    log_y(axes, errors.clip(upper=3 * plainest), [least / 1.5])
    plain_ticks(axes.yaxis)
