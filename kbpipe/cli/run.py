"""`kbpipe run`: Snakemake on the shipped workflow, in the working directory."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from kbpipe.base.errors import InputError
from kbpipe.base.paths import HOME, snakefile

#: Each shipped profile has an extra of its name, which installs this plugin.
_PLUGINS = {"slurm": "slurm", "generic": "cluster_generic"}


def _profile(given: str) -> str:
    name = given.rstrip("/").removeprefix("profiles/")
    if name not in _PLUGINS or Path(given).exists():
        return given
    if find_spec(f"snakemake_executor_plugin_{_PLUGINS[name]}") is None:
        package = f"snakemake-executor-plugin-{_PLUGINS[name].replace('_', '-')}"
        raise InputError(f"the profile {name} needs the extra `{name}`: pip install {package}")
    return str(HOME / "profiles" / name)


def main(arguments: list[str]) -> NoReturn:
    # -P keeps the user's files in this folder from hiding modules.
    command = [sys.executable, "-P", "-m", "snakemake"]
    for argument in arguments:
        if argument.startswith("--profile="):
            command += ["--profile", _profile(argument.removeprefix("--profile="))]
        else:
            command.append(_profile(argument) if command[-1] == "--profile" else argument)
    command.insert(4, f"--snakefile={snakefile()}")
    os.execv(sys.executable, command)
