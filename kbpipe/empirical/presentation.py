"""A spectrum as the tables that people read, the same on the command line and in the report."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.api.spectrum import Spectrum
from kbpipe.config.data import DataOptions
from kbpipe.empirical.answers.questions import answers
from kbpipe.io.storage import Metadata, write_columns

_MOST_NAMES = 30


def presented(spectrum: Spectrum, options: DataOptions) -> dict[str, pd.DataFrame]:
    parts = {
        "table": spectrum.table,
        "answers": answers(spectrum, options),
        "about": about(spectrum.info),
    }
    if spectrum.ridge_path is not None:
        parts |= {"weights": spectrum.target_weights, "ridge": spectrum.ridge_path}
    return parts


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _MOST_NAMES} more" * (len(items) > _MOST_NAMES)
    return ", ".join(items[:_MOST_NAMES]) + more or "none"


def _value(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_value, value[:_MOST_NAMES]))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def about(info: dict[str, Any]) -> pd.DataFrame:
    def pairs(values: dict[str, Any]) -> str:
        return "".join(f"; {key} = {_value(value)}" for key, value in values.items())

    scope = "for all indices at once" if info["simultaneous"] else "for each index by itself"
    bound = "" if info["diagonal_bound"] is None else f", with K = {info['diagonal_bound']:g}"
    rows = [
        ("kernel", f"{info['kernel']}: k(x,y) = {info['formula']}{pairs(info['width'])}"),
        ("scaling", info["scaling"]),
        ("centring", info["centring"]),
        ("rows", f"{info['n']:,} used, {info['dropped_rows']:,} dropped for missing values"),
        ("columns used", _listed(info["columns"])),
        ("columns left out", _listed([f"{n} ({why})" for n, why in info["left_out"].items()])),
        (
            "solver",
            f"{info['solver']}, error {info['numerical_error']}{pairs(info['solver_details'])}",
        ),
        ("intervals", f"miss with probability delta = {info['delta']:g}, {scope}"),
        ("guarantee", " ".join([f"{info['guarantee']}{bound}.", *info["reasons"]])),
        *(("assumption", text) for text in info["assumptions"]),
        *(("note", text) for text in info["notes"]),
        *(("warning", text) for text in info["warnings"]),
    ]
    return pd.DataFrame(rows, columns=["item", "value"])


def write_spectrum(path: str | Path, spectrum: Spectrum, metadata: Metadata) -> None:
    table = {name: np.array(column.tolist()) for name, column in spectrum.table.items()}
    facts = {key: spectrum.info[key] for key in ("solver", "numerical_error")}
    write_columns(path, "spectrum", table, metadata | facts | {"info": spectrum.info})
