"""A slim table in LaTeX, set so that it fits the width and the height of a page."""

from decimal import Decimal
from itertools import chain
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbpipe.render.tables import cell_text, latex_text
from kbpipe.results.captions import flag_key

_ROWS_ON_A_PAGE = 32
#: The text width of LaTeX's `article`, and the space between two columns, in points.
_WIDTH, _GUTTER = 345, 8
#: Each size of type, with about the width of a character.
_SIZES = {"small": 4.9, "footnotesize": 4.5, "scriptsize": 4.1}
#: Longer text loses its middle. The CSV has all of it.
_LONGEST_TEXT = 36


class _Cell(NamedTuple):
    code: str
    #: About how many characters wide it prints.
    width: float


class _Column(NamedTuple):
    #: "l" or "r".
    side: str
    head: _Cell
    cells: list[_Cell]


def _number(value: Any) -> _Cell:
    text = cell_text(value)
    if text.endswith("inf"):
        return _Cell(text.replace("inf", r"\infty"), 2)
    digits, _, power = text.partition("e")
    if not power:
        return _Cell(text, len(text) + 0.5 * text.startswith("-") - 0.4 * ("." in text))
    return _Cell(rf"{digits}{{\cdot}}10^{{{int(power)}}}", len(digits) + 2.4 + 0.9 * len(power))


def _text(text: str) -> _Cell:
    shown, kept = text, min(len(text), 2 * _LONGEST_TEXT)
    while (width := sum(map(_character_width, shown))) > _LONGEST_TEXT:
        kept -= 2
        shown = f"{text[: kept // 2]}…{text[len(text) - kept // 2 :]}"
    return _Cell(latex_text(shown), width)


def _character_width(character: str) -> float:
    if "(U+" in (code := latex_text(character)):  # LaTeX lacks it, and it is spelt out
        return 1.2 * len(code)
    return (
        2.1 if character in "MW…" else 1.6 if character.isupper() or character in "mw%&@#" else 1.05
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal | np.number) and not isinstance(value, bool)


def _column(table: pd.DataFrame, name: str) -> _Column:
    """Both ends of an interval share a cell."""
    cells, heading = table[name], name.replace("_", " ")
    numeric = all(map(_is_number, cells.dropna()))
    if name.endswith("lower"):
        heading = heading.removesuffix("lower").strip() or "interval"
        uppers = table.get(name.replace("lower", "upper"), pd.Series(np.nan, cells.index))
        body = [_interval(*pair) for pair in zip(cells, uppers, strict=True)]
    elif numeric:
        body = [_Cell(f"${c.code}$" * bool(c.code), c.width) for c in map(_number, cells)]
    else:
        body = [_text(cell_text(cell)) for cell in cells]
    width = max((cell.width for cell in body), default=0)
    first, _, last = heading.rpartition(" ") if len(heading) > width else ("", "", heading)
    lines = [_text(line) for line in (first, last) if line]
    side = "r" if numeric else "l"
    stacked = r"\shortstack[" + side + "]{" + r"\\".join(line.code for line in lines) + "}"
    head = _Cell(stacked if first else lines[0].code, max(line.width for line in lines))
    return _Column(side, head, body)


def _interval(lower: Any, upper: Any) -> _Cell:
    below, above = _number(lower), _number(upper)
    if pd.isna(upper):
        return _Cell("", 0) if pd.isna(lower) else _Cell(rf"$\ge {below.code}$", below.width + 2.5)
    return _Cell(f"$[{below.code}, {above.code}]$", below.width + above.width + 2.2)


def fitted_latex(table: pd.DataFrame, note: str) -> str:
    """`tabular` environments for \\input, which need no package. Flags become lettered notes."""
    if "flag" in table:
        cells = [list(filter(None, cell.split(", "))) for cell in table.flag]
        letters = dict(zip(dict.fromkeys(chain(*cells)), ascii_lowercase, strict=False))
        table = table.assign(flag=[",".join(letters.get(f, "?") for f in cell) for cell in cells])
        table = table if letters else table.drop(columns="flag")
        note += "".join(f" ({letter}) {flag_key([flag])}." for flag, letter in letters.items())
    names = [name for name in table if not name.endswith("upper")]
    columns = [_column(table, name) for name in names]
    size = next((size for size in _SIZES if _width(columns, size) <= _WIDTH), None)
    parts = [columns]
    if size is None:  # the columns then go on in further tables, whose rows are numbered
        size, parts = "footnotesize", []
        numbers = _column(pd.DataFrame({"row": range(1, len(table) + 1)}), "row")
        for column in columns:
            if not parts or _width([*parts[-1], column], size) > _WIDTH:
                parts.append([numbers])
            parts[-1].append(column)
    starts = range(0, max(len(table), 1), _ROWS_ON_A_PAGE)
    pages = (_tabular(part, start) for start in starts for part in parts)
    setting = rf"\{size}\setlength{{\tabcolsep}}{{{_GUTTER // 2}pt}}\setlength{{\parindent}}{{0pt}}"
    below = rf"\parbox{{\linewidth}}{{\footnotesize\raggedright {latex_text(note)}}}\par"
    return f"{{{setting}\n{''.join(pages)}{below}}}\n"


def _width(columns: list[_Column], size: str) -> float:
    widths = (max(cell.width for cell in (column.head, *column.cells)) for column in columns)
    return sum(widths) * _SIZES[size] + _GUTTER * len(columns)


def _tabular(columns: list[_Column], start: int) -> str:
    cells = ([column.head, *column.cells[start : start + _ROWS_ON_A_PAGE]] for column in columns)
    head, *lines = (" & ".join(c.code for c in row) + " \\\\\n" for row in zip(*cells, strict=True))
    return (
        f"\\begin{{tabular}}{{{''.join(column.side for column in columns)}}}\n"
        f"\\hline\n\\noalign{{\\smallskip}}\n{head}\\hline\n{''.join(lines)}\\hline\n"
        "\\end{tabular}\\par\\smallskip\n"
    )
