"""Tables as CSV, Markdown and LaTeX. In each, text stays text."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from kbpipe.base.files import write_csv, write_text

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}", '"': r"\texttt{\char34}", "`": r"\`{}"},
    **{"…": r"\dots{}", "–": "--", "—": "---", "’": "'", "\n": " ", "\r": " ", "\t": " "},
}
_MATHEMATICS = {
    **{"<": "<", ">": ">", "|": "|", "−": "-", "·": r"\cdot", "×": r"\times", "÷": r"\div"},
    **{"≤": r"\le", "≥": r"\ge", "≈": r"\approx", "√": r"\surd", "∞": r"\infty", "±": r"\pm"},
    **{"²": "^2", "³": "^3", "⁴": "^4", "½": "1/2", "‖": r"\|", "⟨": r"\langle", "⟩": r"\rangle"},
    **{"α": r"\alpha", "β": r"\beta", "γ": r"\gamma", "δ": r"\delta", "λ": r"\lambda"},
    **{"ν": r"\nu", "π": r"\pi", "ρ": r"\rho", "σ": r"\sigma", "ψ": r"\psi", "ω": r"\omega"},
    **{"ᵀ": r"^\top", "₁": "_1", "Γ": r"\Gamma", "μ": r"\mu", "η": r"\eta", "κ": r"\kappa"},
    **{"Λ": r"\Lambda", "Σ": r"\Sigma", "∫": r"\int", "′": "'", "″": "''", "ℓ": r"\ell"},
}
_LATEX |= {character: f"${code}$" for character, code in _MATHEMATICS.items()}
_ACCENTED = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
_WRAPPED_FROM = 40


def cell_text(value: object) -> str:
    """A value as people read it: four digits, and nothing for a null."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
    return str(value)


def readable(table: pd.DataFrame) -> tuple[list[str], list[list[str]], list[bool]]:
    """The headings, the cells, and which columns hold numbers."""
    headings = [str(column).replace("_", " ") for column in table.columns]
    cells = [[cell_text(value) for value in row] for row in table.astype(object).to_numpy()]
    return headings, cells, [dtype.kind in "iuf" for dtype in table.dtypes]


def printable(text: str) -> str:
    """Without the characters that would steer a terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


def plain_text(table: pd.DataFrame) -> str:
    """In aligned columns, for a terminal."""
    _, cells, numeric = readable(table)
    rows = [list(map(printable, row)) for row in (table.columns, *cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: list[str]) -> str:
        padded = zip(row, widths, numeric, strict=True)
        return "  ".join(t.rjust(w) if right else t.ljust(w) for t, w, right in padded).rstrip()

    return "\n".join(map(line, rows))


def markdown(table: pd.DataFrame) -> str:
    def escaped(text: str) -> str:
        plain = re.sub(r"([\\`*_|\[\]$~])", r"\\\1", " ".join(text.split()))
        return html.escape(plain, quote=False)

    headings, cells, numeric = readable(table)
    rows = [[escaped(text) for text in row] for row in (headings, *cells)]
    rows.insert(1, ["--:" if right else "---" for right in numeric])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    # pdfLaTeX stops at a character that it has no glyph for.
    return (
        character
        if " " <= character <= "~" or character in _ACCENTED
        else f"(U+{ord(character):04X})"
    )


def latex_text(text: str) -> str:
    return "".join(map(_latex_character, text))


def latex(table: pd.DataFrame) -> str:
    """`tabular` environments for \\input, which need no package. A long table is split."""
    headings, cells, numeric = readable(table)
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    wrapped = sum(width > _WRAPPED_FROM for width in widths)
    paragraph = f"p{{{0.54 / max(wrapped, 1):.2f}\\linewidth}}"
    layout = "".join(
        "r" if right else paragraph if width > _WRAPPED_FROM else "l"
        for right, width in zip(numeric, widths, strict=True)
    )
    head, *lines = (" & ".join(map(latex_text, row)) + " \\\\\n" for row in (headings, *cells))
    step = 6 if wrapped else 40
    return "\n".join(
        f"\\begin{{tabular}}{{{layout}}}\n\\hline\n{head}\\hline\n"
        f"{''.join(lines[start : start + step])}\\hline\n\\end{{tabular}}\n"
        for start in range(0, max(len(lines), 1), step)
    )


def write_table_files(table: pd.DataFrame, paths: Sequence[str | Path]) -> None:
    for path in map(Path, paths):
        if path.suffix.lower() == ".csv":
            rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
            write_csv(path, list(table.columns), rows)
        else:
            write_text(path, {".md": markdown, ".tex": latex}[path.suffix.lower()](table))
