"""The arguments of `kbpipe`, and its two small commands. The flags come from the config's model."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from pydantic.fields import FieldInfo

from kbpipe.base.errors import InputError
from kbpipe.base.files import write_text
from kbpipe.base.paths import HOME
from kbpipe.base.version import VERSION
from kbpipe.config.data import (
    KERNEL_FIELDS,
    FileOptions,
    Questions,
    Request,
    RowOptions,
    SolverOptions,
    takes_several,
)
from kbpipe.config.data_kernels import DATA_KERNELS
from kbpipe.config.fields import Strict

_OUTPUTS = {
    "plot": "the plot as .png, .pdf or .svg",
    "scores": "the kernel PCA scores as .csv or .parquet, or the first two as a plot",
    "loadings": "each column's correlation with each component, as a table or a plot",
    "new-rows": "give the scores of this file's rows instead",
    "report": "one self-contained page with the answers, figures and assumptions, as .html",
    "summary": "the sums over the spectrum, as a table",
    "stability": "the angle at each cut, as a table",
    "landmarks": "the rows to use as inducing points, as a table",
    "contrast": "with --by: the ratios of the levels' eigenvalues, as a table",
    "forecast-table": "with --forecast: the approximate sums at each size, as a table",
}


_GROUPS: dict[str, type[Strict]] = {
    "file": FileOptions,
    "rows": RowOptions,
    "questions": Questions,
    "computation": SolverOptions,
    "other": Request,
}


def _add(group: Any, key: str, field: FieldInfo, prefix: str = "") -> None:
    """Values stay text, for the model to check."""
    options: dict[str, Any] = {}
    if field.annotation is bool:
        options = {"action": "store_true"}
    elif bool in get_args(field.annotation):
        options = {"nargs": "?", "const": True}
    elif takes_several(key):
        options = {"nargs": "+", "action": "extend"}
    shown = field.default if isinstance(field.default, list) else [field.default]
    default = f" (default: {' '.join(map(str, shown))})" if field.default else ""
    text = f"{prefix}{field.description}{default}".replace("%", "%%")
    group.add_argument(f"--{key.replace('_', '-')}", help=text, **options)


def add_dataset_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("kernel")
    simple = [name for name, e in DATA_KERNELS.items() if "parts" not in e.parameters.model_fields]
    group.add_argument("--kernel", help=f"{', '.join(simple)} or FILE.py (default: rbf)")
    for key, field in KERNEL_FIELDS.items():
        users = [name for name, e in DATA_KERNELS.items() if key in e.parameters.model_fields]
        _add(group, key, field, f"for {', '.join(users)}: ")
    done = {"kernel"}
    for title, model in _GROUPS.items():
        group = parser.add_argument_group(title)
        for key, field in model.model_fields.items():
            if key not in done:
                _add(group, key, field)
        done |= set(model.model_fields)
        if model is FileOptions:
            same = "the same as --header false"
            group.add_argument("--no-header", action="store_false", dest="header", help=same)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kbpipe", description="How far are the eigenvalues of a kernel matrix from the true ones?"
    )
    parser.add_argument("--version", action="version", version=f"kbpipe {VERSION}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, text: str, **more: Any) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text, allow_abbrev=False, **more)

    spectrum = command(
        "spectrum",
        "Eigenvalues with intervals for one data file.",
        argument_default=argparse.SUPPRESS,
    )
    spectrum.add_argument(
        "file", metavar="FILE", help="CSV, TSV, Parquet, Feather, .xlsx, .npy or .npz"
    )
    add_dataset_flags(spectrum)
    outputs = spectrum.add_argument_group("output")
    table = "the table as .csv, .parquet, .md or .tex, or the plot; repeatable"
    outputs.add_argument("--output", action="append", help=table)
    slim = "the eigenvalues, rounded for a paper, as .tex or .csv; repeatable"
    outputs.add_argument("--slim", action="append", help=slim)
    for flag, text in _OUTPUTS.items():
        outputs.add_argument(f"--{flag}", help=text)
    command("init", "Write a commented config/config.yaml to start from.")
    command(
        "run",
        "Run the workflow in this folder.",
        usage="kbpipe run [Snakemake's arguments]",
        epilog="For example --cores 8, --dry-run, --configfile FILE, --profile slurm, or a target "
        "such as figure3. `snakemake --help` lists them all.",
    )
    compare = command("compare", "Compare two result folders within their numerical errors.")
    compare.add_argument("first", metavar="A")
    compare.add_argument("second", metavar="B")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """0 on success, 1 where `compare` finds a difference, 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII locale has no δ
    try:
        return _run(arguments)
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except BrokenPipeError:  # else Python reports the closed pipe as it exits
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run(arguments: Sequence[str] | None) -> int:
    parser = _parser()
    parsed, rest = parser.parse_known_args(arguments)
    options = vars(parsed)
    name = options.pop("command")
    if name == "run":
        options["arguments"] = rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        command: Any = {"init": _init, "compare": _compare}.get(name)
        return int((command or import_module(f"kbpipe.cli.{name}").main)(**options))
    except BrokenPipeError:
        return 141
    except (InputError, OSError, MemoryError) as error:
        print(f"kbpipe {name}: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _init() -> int:
    path = Path("config", "config.yaml")
    if path.exists():
        raise InputError(f"{path} exists already; move it away to start afresh")
    write_text(path, (HOME / "config" / "examples" / "start.yaml").read_text("utf-8"))
    print(f"Wrote {path}. Edit it, then: kbpipe run --cores 2")
    print(f"Every key is described in {HOME / 'config' / 'README.md'}")
    return 0


def _compare(first: str, second: str) -> int:
    from kbpipe.results.compare import differences, result_files  # pandas is slow to import

    for folder in (first, second):
        if not result_files(Path(folder)):
            raise InputError(f"{folder} is not a results folder: it has no results")
    lines = list(differences(Path(first), Path(second)))
    print("\n".join(lines) or f"{first} and {second} agree within their numerical errors.")
    return int(bool(lines))
