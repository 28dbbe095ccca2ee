"""Real Snakemake runs in a scratch folder."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import yaml

from kbpipe.base.paths import snakefile


def run(
    folder: str,
    config: dict[str, Any],
    *arguments: str,
    workflow: str = snakefile(),
    cores: int = 8,
    preload: bool = True,
) -> float:
    """The seconds that it took."""
    Path(folder, "run.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", *arguments, "--snakefile", workflow]
    started = time.perf_counter()
    subprocess.run(
        [*command, "--configfile", "run.yaml", "--cores", str(cores)],
        cwd=folder,
        env=os.environ | {"KBPIPE_PRELOAD": str(int(preload))},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - started
