"""`kbpipe spectrum`: one data file, without a workflow."""

import shutil
import sys
import textwrap
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from kbpipe.api.estimate import request_from
from kbpipe.api.presentation import (
    contrasts_in_words,
    forecasts_in_words,
    meanings_in_words,
    presented,
)
from kbpipe.base.errors import InputError
from kbpipe.base.files import content_digest, sha256, write_text
from kbpipe.base.folders import table_files
from kbpipe.base.paths import located, names_to_show, paths_shown
from kbpipe.config.data import KERNEL_FIELDS, Request, takes_several
from kbpipe.config.data_kernels import is_matrix
from kbpipe.empirical.answers.forecast.growth import measure_growth
from kbpipe.empirical.answers.landmarks import landmarks_or_reason
from kbpipe.empirical.contrast import compare_levels, growth_of_levels
from kbpipe.empirical.fit import completed, fit
from kbpipe.empirical.sample import read_sample
from kbpipe.readers.files import as_table
from kbpipe.render.slim import OF_DATASET, write_slim
from kbpipe.render.tables import plain_text, printable, write_table_files
from kbpipe.results.origin import origin
from kbpipe.results.storage import write_columns
from kbpipe.results.tables import score_columns, write_frame, write_spectrum

_NAME_LISTS = ("columns", "categorical")
_PLOTS = (".png", ".pdf", ".svg")
_PAGES = (".html", ".htm")
_TEXTS = (".csv", ".md", ".tex")
_TABLES = (".csv", ".parquet", ".md", ".tex")
_SPECTRUM = "The eigenvalues of these rows, with intervals for the population's"
_FORECAST = "An approximate forecast of the sums, for a new sample of each size"
_RATIOS = " of each level divided by the reference's, with approximate ends"


def main(
    file: str,
    kernel: str = "rbf",
    output: tuple[str, ...] = (),
    plot: str | None = None,
    scores: str | None = None,
    new_rows: str | None = None,
    report: str | None = None,
    summary: str | None = None,
    stability: str | None = None,
    landmarks: str | None = None,
    contrast: str | None = None,
    forecast_table: str | None = None,
    loadings: str | None = None,
    slim: tuple[str, ...] = (),
    **options: Any,
) -> int:
    given = {"path": file, "kernel": kernel, **options}
    for key in filter(takes_several, set(options) - set(_NAME_LISTS)):
        options[key] = ",".join(options[key]).split(",")
    parameters = {key: options.pop(key) for key in KERNEL_FIELDS if key in options}
    request = request_from(kernel, parameters, **options)
    figures = {p: "spectrum" for p in (*output, plot) if p and p.lower().endswith(_PLOTS)}
    if scores and scores.lower().endswith(_PLOTS):
        figures[scores], scores = "scores", None
    if loadings and is_matrix(request.kernel):
        raise InputError("--loadings: a given matrix has no columns to correlate")
    if loadings and loadings.lower().endswith(_PLOTS):
        figures[loadings], loadings = "loadings", None
    if new_rows and not scores:
        raise InputError("--new-rows needs --scores, the table to write")
    wanted = [(path, _TABLES + _PLOTS) for path in output] + [(plot, _PLOTS), (scores, _TABLES[:2])]
    wanted += [(path, _PLOTS) for path, kind in figures.items() if kind != "spectrum"]
    wanted += [(path, (".csv", ".tex")) for path in slim]
    if contrast and not request.by:
        raise InputError("--contrast needs --by, the column whose levels are compared")
    if forecast_table and not request.forecast:
        raise InputError("--forecast-table needs --forecast, the numbers of rows")
    further_tables = {
        "summary": summary,
        "stability": stability,
        "landmarks": landmarks,
        "contrast": contrast,
        "forecast": forecast_table,
        "loadings": loadings,
    }
    wanted += [(report, _PAGES), *((path, _TABLES) for path in further_tables.values())]
    companions = [_beside(Path(p), "about") for p in output if p.lower().endswith(_TEXTS)]
    pictures = _picture_files(figures, request)
    companions += [p for p in chain(*pictures.values()) if p not in map(Path, figures)]
    named = [(Path(p), endings) for p, endings in wanted if p]
    _check_outputs(named, companions, [file, new_rows, kernel * kernel.endswith(".py")])
    table = as_table(file, request)
    names, labelled = [*table.names, *table.lists], request.categorical
    for key in _NAME_LISTS:  # a comma separates names, unless a column's name has it
        if typed := getattr(request, key):
            setattr(request, key, [n for c in typed for n in ([c] if c in names else c.split(","))])
    if request.categorical != labelled:  # labels must be read as text
        table = as_table(file, request)
    further = as_table(new_rows, request) if new_rows else None

    levels = compare_levels(table, request, request.by) if request.by else None
    sample = read_sample(table, request)
    findings, system = fit(sample)
    chosen = landmarks_or_reason(sample)
    if landmarks and isinstance(chosen, str):
        raise InputError(chosen)
    growth = []
    if request.forecast:
        growth.append(measure_growth(sample, findings.moments, findings.ridge_fit))
        growth += growth_of_levels(table, request, levels) if levels else []
    parts, info = presented(completed(findings, system), request, chosen, levels, growth)
    metadata = {"parameters": {"path": file, **request.model_dump()}, "seed": request.seed}
    if scores:
        values = system.scores(sample.new_rows(further) if further else sample.rows)
        rows = (further or sample.chunk).row_numbers
        if scores.lower().endswith(".csv"):
            write_table_files(pd.DataFrame(score_columns(rows, values)), [scores])
        else:
            write_columns(scores, "scores", score_columns(rows, values), metadata)
    for path in map(Path, output):
        if path.suffix.lower() == ".parquet":
            write_spectrum(path, parts["table"], info, metadata)
        elif path.suffix.lower() in _TEXTS:
            # These formats have no place for metadata, so the statement goes beside them.
            write_table_files(parts["table"], [path])
            write_table_files(parts["about"], [_beside(path, "about")])
    for kind, target in further_tables.items():
        if target and target.lower().endswith(".parquet"):
            write_frame(target, kind, parts[kind], metadata)
        elif target:
            write_table_files(parts[kind], [target])
    write_slim(OF_DATASET["table"](parts), slim)
    _save_pictures(parts, pictures, names_to_show(given))
    for path in companions:
        write_text(_receipt(path), content_digest(path))
    if report:
        inputs = [*table_files(located(file)), *[located(kernel)] * kernel.endswith(".py")]
        made_from = origin(given | {"seed": request.seed}, inputs, sha256)
        _save_page(parts, Path(file).name, Path(report), made_from)
    # Last, so that a reader who stops early, as `head` does, loses no file and no warning.
    with suppress(BrokenPipeError):
        _show(parts, info["delta"])
        sys.stdout.flush()
    with suppress(BrokenPipeError):
        for message in findings.warnings + (levels.warnings if levels else []):
            print(f"warning: {message}", file=sys.stderr)
    return 0


def _beside(path: Path, part: str) -> Path:
    return path.with_suffix(f".{part}{path.suffix}")


def _receipt(companion: Path) -> Path:
    return companion.with_name(f".{companion.name}.receipt")


def _check_outputs(
    named: list[tuple[Path, tuple[str, ...]]], companions: list[Path], inputs: list[str | None]
) -> None:
    """The user named the outputs, but not the files that are written beside them."""
    for path, endings in named:
        if path.suffix.lower() not in endings or path.is_dir():
            raise InputError(f"{path}: the output must be a file ending in {', '.join(endings)}")
    sources = [located(path) for path in inputs if path]
    taken = {file.resolve() for path in sources for file in (path, *table_files(path))}
    for path in [*(path for path, _ in named), *companions]:
        if path.resolve() in taken:
            raise InputError(f"{path}: would overwrite an input or another output")
        if path.suffix.lower() == ".parquet" and taken & set(path.resolve().parents):
            raise InputError(f"{path}: would become a part of the input folder")
        taken.add(path.resolve())
    for path in filter(Path.exists, companions):
        receipt = _receipt(path)
        if path.is_dir() or not receipt.is_file() or receipt.read_text() != content_digest(path):
            raise InputError(
                f"{path}: kbpipe writes this file beside the output, and no receipt shows that it "
                "made the one that is there; move or delete it, or name the output differently"
            )


def _picture_files(figures: dict[str, str], request: Request) -> dict[str, list[Path]]:
    """The files of each kind of figure. The spectrum brings others along, and each its caption."""
    further = {"prediction": request.target, "contrast": request.by, "forecast": request.forecast}
    files: dict[str, list[Path]] = {}
    for name, kind in figures.items():
        files.setdefault(kind, []).append(Path(name))
        for other in filter(further.get, further) if kind == "spectrum" else ():
            files.setdefault(other, []).append(_beside(Path(name), other))
    for paths in files.values():
        paths += dict.fromkeys(path.with_suffix(".caption.txt") for path in paths)
    return files


def _save_pictures(
    parts: dict[str, pd.DataFrame], files: dict[str, list[Path]], names: dict[str, str]
) -> None:
    for kind, paths in files.items():
        from kbpipe.render.style import dataset_figure, save  # Matplotlib is slow to import

        figure = dataset_figure(kind, parts)
        figure.caption = paths_shown(figure.caption, names)
        save(figure, paths)


def _save_page(
    parts: dict[str, pd.DataFrame], title: str, path: Path, made_from: dict[str, Any]
) -> None:
    from kbpipe.render.report import Illustration, dataset_page, figure_kinds
    from kbpipe.render.style import as_png, dataset_figure

    figures = {kind: dataset_figure(kind, parts) for kind in figure_kinds(parts)}
    pictures = {kind: Illustration(as_png(one, 300), one.caption) for kind, one in figures.items()}
    write_text(path, dataset_page(title, parts, pictures, made_from))


def _show(parts: dict[str, pd.DataFrame], delta: float) -> None:
    about = parts["about"]
    closing = about["item"].isin(["assumption", "note"])
    _show_pairs(parts["answers"])
    spectrum = parts["table"].drop(columns="guarantee")
    tables = {_SPECTRUM: spectrum.assign(cut_angle=parts["stability"].angle.round(1))}
    if "ridge" in parts:
        path = parts["ridge"]
        tables["The target's weight on each eigenvector"] = parts["weights"].head(len(spectrum))
        tables["The fit at each ridge"] = path.iloc[path.leave_one_out.argmin() % 4 :: 4]
    if "forecast" in parts:
        tables[_FORECAST] = parts["forecast"]
    if "contrast" in parts:
        tables[f"Eigenvalues{_RATIOS}. A small p_value says that they differ"] = parts["contrast"]
        tables[f"Sums{_RATIOS}"] = parts["contrast_summary"]
    for title, table in tables.items():
        print(f"{title}:", plain_text(table.dropna(axis=1, how="all")), sep="\n", end="\n\n")
    if sentences := [
        *meanings_in_words(parts),
        *forecasts_in_words(parts),
        *contrasts_in_words(parts, delta),
    ]:
        _show_pairs(pd.DataFrame(sentences))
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
