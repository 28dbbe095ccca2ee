"""The arguments of `kbpipe`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.version import VERSION
from kbpipe.cli.flags import add_dataset_flags

_OUTPUTS = {
    "plot": "the plot as .png, .pdf or .svg",
    "scores": "the kernel PCA scores as .csv or .parquet",
    "new-rows": "give the scores of this file's rows instead",
    "report": "one self-contained page with the answers, figures and assumptions, as .html",
    "summary": "the sums over the spectrum, as a table",
    "stability": "the angle at each cut, as a table",
    "landmarks": "the rows to use as inducing points, as a table",
    "contrast": "with --by: the ratios of the levels' eigenvalues, as a table",
}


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
        return int(import_module(f"kbpipe.cli.{name}").main(**options))
    except BrokenPipeError:
        return 141
    except (InputError, OSError, MemoryError) as error:
        print(f"kbpipe {name}: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
