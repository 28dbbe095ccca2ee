"""The arguments of `kbpipe`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.version import VERSION

_SWITCH: dict[str, Any] = {"action": "store_true"}
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}
#: Values stay text here; the config model checks them, and knows the defaults.
_SPECTRUM_FLAGS: dict[str, list[tuple[str, str, dict[str, Any]]]] = {
    "kernel": [
        (
            "kernel",
            "rbf (default), laplacian, matern, linear, poly, cosine, precomputed, or FILE.py",
            {},
        ),
        ("gamma", "a number or median (default: 1/columns)", {}),
        ("length-scale", "for rbf and matern: one number, or one for each column", _SEVERAL),
        ("variance", "for rbf and matern (default: 1)", {}),
        ("nu", "for matern (default: 1.5)", {}),
        ("degree", "for poly (default: 3)", {}),
        ("coef0", "for poly (default: 1)", {}),
        ("diagonal-bound", "K ≥ k(x,x), for a guaranteed interval where none is known", {}),
        ("center", "centre in feature space, as kernel PCA does", _SWITCH),
    ],
    "data": [
        ("columns", "names, after spaces or commas (default: the numeric ones)", _SEVERAL),
        ("target", "a column to predict by ridge regression", {}),
        ("standardize", "scale each column to mean 0 and variance 1", _SWITCH),
        ("drop-missing", "leave out rows with missing values", _SWITCH),
        ("header", "true or false: whether the first row has names", {"nargs": "?", "const": True}),
        ("no-header", "the same as --header false", {"action": "store_false", "dest": "header"}),
        ("delimiter", "one character, tab or space", {}),
        ("decimal", ". or ,", {}),
        ("skip-rows", "lines above the table", {}),
        ("encoding", "of a text file (default: UTF-8)", {}),
    ],
    "questions": [
        ("top", "how many eigenvalues (default: 20)", {}),
        ("delta", "the probability that an interval misses (default: 0.05)", {}),
        ("simultaneous", "make the intervals hold for all indices at once", _SWITCH),
        ("ridge", "where to give the effective dimension (default: 0.001)", _SEVERAL),
        ("leftover", "give the rank that leaves this share of the trace (default: 0.05)", {}),
        ("precision", "give the rows needed for this relative precision (default: 0.1)", {}),
    ],
    "solver": [
        ("solver", "auto (default), dense, cholesky or krylov", {}),
        ("tol", "the largest numerical_error/eigenvalue wanted (default: 0.01)", {}),
        ("max-rank", "the budget of cholesky (default: 2000)", {}),
        ("max-passes", "the budget of krylov (default: 12)", {}),
        ("seed", "for the randomised solvers (default: 0)", {}),
    ],
    "output": [
        (
            "output",
            "the table as .csv, .parquet, .md or .tex, or the plot; repeatable",
            {"action": "append"},
        ),
        ("plot", "the plot as .png, .pdf or .svg", {}),
        ("scores", "the kernel PCA scores as .csv or .parquet", {}),
        ("new-rows", "give the scores of this file's rows instead", {}),
    ],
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
    spectrum.add_argument("file", metavar="FILE", help="CSV or TSV (also .gz), Parquet or .npy")
    for title, flags in _SPECTRUM_FLAGS.items():
        group = spectrum.add_argument_group(title)
        for flag, text, options in flags:
            group.add_argument(f"--{flag}", help=text, **options)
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
    except (InputError, OSError) as error:
        print(f"kbpipe {name}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
