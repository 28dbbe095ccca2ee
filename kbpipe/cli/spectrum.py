"""`kbpipe spectrum`: one data file, without a workflow."""

import shutil
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from kbpipe.api.keywords import request_from
from kbpipe.base.errors import InputError
from kbpipe.base.paths import located
from kbpipe.cli.flags import KERNEL_FIELDS, takes_several
from kbpipe.empirical.fit import fit_rows
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.presentation import presented
from kbpipe.io.reader import as_table
from kbpipe.io.spectra import score_columns, write_spectrum
from kbpipe.io.storage import write_columns
from kbpipe.render.tables import readable, write_table_files

_PLOTS = (".png", ".pdf", ".svg")
_TABLES = (".csv", ".parquet", ".md", ".tex")


def main(
    file: str,
    kernel: str = "rbf",
    output: tuple[str, ...] = (),
    plot: str | None = None,
    scores: str | None = None,
    new_rows: str | None = None,
    **options: Any,
) -> int:
    for key in filter(takes_several, set(options) - {"columns"}):
        options[key] = ",".join(options[key]).split(",")
    parameters = {key: options.pop(key) for key in KERNEL_FIELDS if key in options}
    request = request_from(kernel, parameters, **options)
    if new_rows and not scores:
        raise InputError("--new-rows needs --scores, the file to write")
    wanted = [(path, _TABLES + _PLOTS) for path in output] + [(plot, _PLOTS), (scores, _TABLES[:2])]
    _check_outputs([(Path(p), endings) for p, endings in wanted if p], [file, new_rows, kernel])
    table = as_table(file, request)
    if request.columns:  # a comma separates names, unless a column's name has it
        names = [*table.names, *table.lists]
        request.columns = [
            n for c in request.columns for n in ([c] if c in names else c.split(","))
        ]
    further = as_table(new_rows, request) if new_rows else None

    findings, model = fit_rows(table, request)
    inference = Inference(findings, request)
    parts = presented(inference)

    metadata = {"parameters": {"path": file, **request.model_dump()}, "seed": request.seed}
    if scores:
        values = model.scores(further)
        rows = further.row_numbers if further else model.row_numbers
        if scores.lower().endswith(".csv"):
            write_table_files(pd.DataFrame(score_columns(rows, values)), [scores])
        else:
            write_columns(scores, "scores", score_columns(rows, values), metadata)
    for path in map(Path, filter(None, (*output, plot))):
        if path.suffix.lower() in _PLOTS:
            _save_plot(parts, Path(file).name, path)
        elif path.suffix.lower() == ".parquet":
            write_spectrum(path, inference.table, inference.info, metadata)
        else:
            # These formats have no place for metadata, so the statement goes beside them.
            write_table_files(inference.table, [path])
            write_table_files(parts["about"], [_about_file(path)])
    # Last, so that a reader who stops early, as `head` does, loses no file and no warning.
    with suppress(BrokenPipeError):
        _show(parts)
        sys.stdout.flush()
    with suppress(BrokenPipeError):
        for message in findings.warnings:
            print(f"warning: {message}", file=sys.stderr)
    return 0


def _about_file(path: Path) -> Path:
    return path.with_suffix(f".about{path.suffix}")


def _check_outputs(outputs: list[tuple[Path, tuple[str, ...]]], inputs: list[str | None]) -> None:
    taken = {located(path).resolve() for path in inputs if path}
    for path, endings in outputs:
        if path.suffix.lower() not in endings or path.is_dir():
            raise InputError(f"{path}: the output must be a file ending in {', '.join(endings)}")
        if taken & {path.resolve(), _about_file(path).resolve()}:
            raise InputError(f"{path}: would overwrite an input or another output")
        if path.suffix.lower() == ".parquet" and taken & set(path.resolve().parents):
            raise InputError(f"{path}: would become a part of the input folder")
        taken.add(path.resolve())


def _save_plot(parts: dict[str, pd.DataFrame], title: str, path: Path) -> None:
    from kbpipe.render.dataset import spectrum_figure  # Matplotlib is slow to import
    from kbpipe.render.style import save, themed

    with themed():
        save(spectrum_figure(parts, title), [path])


def _show(parts: dict[str, pd.DataFrame]) -> None:
    about = parts["about"]
    closing = about["item"].isin(["assumption", "note"])
    _show_pairs(about[~closing & (about["item"] != "warning")])
    _show_table(parts["table"].drop(columns="guarantee").dropna(axis=1, how="all"))
    if "ridge" in parts:
        _show_table(parts["weights"].head(len(parts["table"])))
        _show_table(parts["ridge"].iloc[::4])
    _show_pairs(parts["answers"])
    _show_pairs(about[closing])


def _show_pairs(pairs: pd.DataFrame) -> None:
    indent = pairs.iloc[:, 0].str.len().max() + 2
    width = max(shutil.get_terminal_size((110, 0)).columns, indent + 40)
    for key, text in pairs.itertuples(index=False):
        printable = "".join(c if c.isprintable() else " " for c in text)
        lines = textwrap.wrap(
            printable, width - indent, break_long_words=False, break_on_hyphens=False
        )
        print(key.ljust(indent) + f"\n{' ' * indent}".join(lines))
    print()


def _show_table(table: pd.DataFrame) -> None:
    _, cells, numeric = readable(table)
    rows = [list(table.columns), *cells]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = zip(row, widths, numeric, strict=True)
        print("  ".join(t.rjust(w) if right else t.ljust(w) for t, w, right in padded).rstrip())
    print()
