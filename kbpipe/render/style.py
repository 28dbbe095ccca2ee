"""The look that all figures share."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator
from numpy.typing import ArrayLike

from kbpipe.base.files import atomic, write_text

#: seaborn's palette for colour-blind readers. Only figures that aggregate import seaborn itself,
#: which takes longer than drawing does.
COLOURS = [
    "#0173b2",
    "#de8f05",
    "#029e73",
    "#d55e00",
    "#cc78bc",
    "#56b4e9",
    "#ca9161",
    "#949494",
    "#fbafe4",
    "#ece133",
]
MARKERS = "osD^v<>pXh"
#: The widths of a journal's page and of one of its two columns, in inches.
PAGE_WIDTH, COLUMN_WIDTH = 7.2, 3.4
INDEX_LABEL = "index $i$"
SIZE_LABEL = "sample size $n$"
ERROR_LABEL = r"error $|l_i - \lambda_i|$"
_DETAILS: Any = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.labelsize": 9.6,
    "axes.linewidth": 0.8,
    "font.size": 9,
    "lines.linewidth": 1.2,
    "lines.markeredgewidth": 0.8,
    **{f"{axis}tick.labelsize": 8.8 for axis in "xy"},
    **{f"{axis}tick.major.size": 4 for axis in "xy"},
    **{f"{axis}tick.minor.size": 2.5 for axis in "xy"},
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
}


class Picture(Figure):
    """A figure that a notebook shows without pyplot. Its caption is text, and is never drawn."""

    caption = ""

    def _repr_png_(self) -> bytes:
        return as_png(self, dpi=120)


def as_png(figure: Figure, dpi: int = 200) -> bytes:
    content = io.BytesIO()
    with themed():
        figure.savefig(content, format="png", dpi=dpi)
    return content.getvalue()


@contextmanager
def themed() -> Iterator[None]:
    with style.context(["default", "seaborn-v0_8-ticks", "seaborn-v0_8-paper", _DETAILS]):
        yield


def panels(
    rows: int = 1, columns: int = 1, height: float = 3.0, count: int | None = None
) -> tuple[Picture, list[Axes]]:
    """A page-wide figure; `height` is that of one row."""
    figure = Picture(figsize=(PAGE_WIDTH, height * rows), layout="constrained")
    places = range(1, (count or rows * columns) + 1)
    return figure, [figure.add_subplot(rows, columns, place) for place in places]


def column(heights: Sequence[float]) -> tuple[Picture, list[Axes]]:
    """A column-wide figure, with panels of these heights below each other."""
    figure = Picture(figsize=(COLUMN_WIDTH, sum(heights)), layout="constrained")
    return figure, list(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])


def dataset_figure(kind: str, parts: Mapping[str, Any]) -> Picture:
    """Each kind has a module of its name, so that a job depends only on those that it draws."""
    with themed():
        figure: Picture = import_module(f"kbpipe.render.{kind}").draw(parts)
    return figure


def label(axes: Axes, x: str, y: str, title: str = "") -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.set_title(title)


def log_y(axes: Axes, *data: ArrayLike) -> None:
    """A logarithmic y axis that spans the positive, finite values of `data`, or of its lines."""
    arrays = data or [line.get_ydata() for line in axes.lines]
    values = np.concatenate([np.empty(0), *(np.ravel(np.asarray(a, dtype=float)) for a in arrays)])
    logs = np.log10(values[np.isfinite(values) & (values > 0)])
    low, high = np.clip([logs.min(), logs.max()], -280, 280) if logs.size else (-1, 1)
    margin = max(0.03 * (high - low), 0.1)
    axes.set_ylim(10 ** (low - margin), 10 ** (high + margin))
    axes.set_yscale("log")
    if high - low > 3:
        axes.yaxis.set_major_locator(LogLocator(numticks=7))
        axes.yaxis.set_minor_locator(NullLocator())


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))


def plain_ticks(axis: Axis) -> None:
    """Ordinary numbers on a logarithmic axis that spans few powers of ten."""
    low, high = axis.get_view_interval()
    if high < 1000 * low:
        axis.set_major_locator(MaxNLocator(6) if high < 5 * low else LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def legend_below(
    figure: Figure | SubFigure, sources: Iterable[Axes], columns: int = 4, title: str = ""
) -> None:
    """One legend outside the axes, where it can hide nothing."""
    entries: dict[str, Any] = {}
    for axes in sources:
        handles, labels = axes.get_legend_handles_labels()
        entries |= {text: h for text, h in zip(labels, handles, strict=True) if text not in entries}
    if entries:
        outside: Any = "outside lower center"  # missing from Matplotlib's type hints
        close: Any = {"fontsize": 8, "columnspacing": 1, "handlelength": 1.6, "handletextpad": 0.5}
        options = close if figure.bbox.width < PAGE_WIDTH / 2 * figure.dpi else {}
        options |= {"loc": outside, "ncols": columns, "title": title or None}
        figure.legend(entries.values(), entries.keys(), **options)


def literal(text: str) -> str:
    """A user's text, which Matplotlib must neither read as mathematics nor hide from a legend."""
    escaped = text.replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def short(value: object, longest: int) -> str:
    """A user's value as literal text on one line, without its middle if it is long."""
    text = " ".join((f"{value:g}" if isinstance(value, float) else str(value)).split())
    longest = 2 * longest // 3 if text.isupper() else longest  # capitals are wide
    kept = (longest - 1) // 2
    return literal(text if len(text) <= longest else f"{text[:kept]}…{text[-kept:]}")


def save(figure: Picture, paths: Sequence[str | Path]) -> None:
    """A path that ends in .txt gets the caption."""
    dpi = 200 if figure.get_figwidth() > COLUMN_WIDTH else 300
    with themed():
        if engine := figure.get_layout_engine():
            figure.set_dpi(dpi)
            engine.execute(figure)
        figure.set_layout_engine(None)  # with an engine, each file would be drawn twice
    for path in paths:
        if (ending := Path(path).suffix[1:].lower()) == "txt":
            write_text(path, f"{figure.caption}\n")
            continue
        # Without a date, equal results give equal files.
        undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(ending)
        with atomic(path) as partial, themed():
            figure.savefig(partial, format=ending, dpi=dpi, metadata=undated)
