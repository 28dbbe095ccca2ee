"""The Python that runs the jobs: the one that runs Snakemake, or that of the conda environment."""

import os
import re
import sys
from pathlib import Path

from kbpipe.base.paths import PACKAGE
from kbpipe.pipeline.digest import digest_of_value
from kbpipe.pipeline.memo import STATE


def python_command(home: str, in_conda: bool = False) -> list[str]:
    """It finds the kbpipe that planned the run. -P keeps scripts from hiding modules."""
    search_path = [home] if Path(home, "kbpipe").is_dir() else []
    if in_conda:
        search_path = search_path or [_folder_with_only_kbpipe()]
    elif search_path and os.environ.get("PYTHONPATH"):
        search_path.append(os.environ["PYTHONPATH"])
    setting = ["env", f"PYTHONPATH={os.pathsep.join(search_path)}"] if search_path else []
    return [*setting, "python" if in_conda else sys.executable, "-P"]


def _folder_with_only_kbpipe() -> str:
    """The folder that it is installed in would bring this environment's NumPy along."""
    link = STATE / "package" / digest_of_value(PACKAGE) / "kbpipe"
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(PACKAGE)
    return str(link.parent)


def pinned_versions(environment_file: str) -> dict[str, str]:
    return dict(re.findall(r"([\w-]+)==(\S+)", Path(environment_file).read_text("utf-8")))
