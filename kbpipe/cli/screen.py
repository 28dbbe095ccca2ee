"""A dataset's results on a terminal."""

import shutil
import textwrap

import pandas as pd

from kbpipe.render.tables import plain_text, printable


def show(parts: dict[str, pd.DataFrame]) -> None:
    about = parts["about"]
    closing = about["item"].isin(["assumption", "note"])
    _show_pairs(parts["answers"])
    tables = [
        parts["table"].drop(columns="guarantee").assign(cut_angle=parts["stability"].angle.round(1))
    ]
    if "ridge" in parts:
        tables += [parts["weights"].head(len(parts["table"])), parts["ridge"].iloc[::4]]
    tables += [parts[name] for name in ("contrast", "contrast_summary") if name in parts]
    for table in tables:
        print(plain_text(table.dropna(axis=1, how="all")), end="\n\n")
    _show_pairs(about[~closing & (about["item"] != "warning")])
    _show_pairs(about[closing])


def _show_pairs(pairs: pd.DataFrame) -> None:
    indent = pairs.iloc[:, 0].str.len().max() + 2
    width = max(shutil.get_terminal_size((110, 0)).columns, indent + 40)
    for key, text in pairs.itertuples(index=False):
        lines = textwrap.wrap(
            printable(text), width - indent, break_long_words=False, break_on_hyphens=False
        )
        print(key.ljust(indent) + f"\n{' ' * indent}".join(lines))
    print()
