"""A dataset's results on a terminal."""

import shutil
import textwrap

import pandas as pd

from kbpipe.render.tables import plain_text, printable

_SPECTRUM = "The eigenvalues of these rows, with intervals for the population's"
_RATIOS = " of each level over the reference's, with approximate ends"


def show(parts: dict[str, pd.DataFrame]) -> None:
    about = parts["about"]
    closing = about["item"].isin(["assumption", "note"])
    _show_pairs(parts["answers"])
    spectrum = parts["table"].drop(columns="guarantee")
    tables = {_SPECTRUM: spectrum.assign(cut_angle=parts["stability"].angle.round(1))}
    if "ridge" in parts:
        path = parts["ridge"]
        tables["The target's weight on each eigenvector"] = parts["weights"].head(len(spectrum))
        tables["The fit at each ridge"] = path.iloc[path.leave_one_out.argmin() % 4 :: 4]
    if "contrast" in parts:
        tables[f"Eigenvalues{_RATIOS}. A small p_value says that they differ"] = parts["contrast"]
        tables[f"Sums{_RATIOS}"] = parts["contrast_summary"]
    for title, table in tables.items():
        print(f"{title}:", plain_text(table.dropna(axis=1, how="all")), sep="\n", end="\n\n")
    if "contrast" in parts:
        _show_pairs(parts["words"][parts["words"].topic.str.contains(" against ")])
    _show_pairs(about[~closing & (about["item"] != "warning")])
    _show_pairs(about[closing])


def _show_pairs(pairs: pd.DataFrame) -> None:
    indent = pairs.iloc[:, 0].str.len().max() + 2
    width = max(shutil.get_terminal_size((110, 0)).columns, indent + 40)
    for key, text in pairs.itertuples(index=False):
        lines = textwrap.wrap(
            printable(text), width - indent, break_long_words=False, break_on_hyphens=False
        )
        print(printable(key).ljust(indent) + f"\n{' ' * indent}".join(lines))
    print()
