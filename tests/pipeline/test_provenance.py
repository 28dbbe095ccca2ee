"""Which code a job's digest covers, and what a job's process loads."""

import subprocess
import sys
from pathlib import Path

import pytest
from project import ROOT, put

from kbpipe.pipeline.provenance import FileCache, SourceDigests, module_file, module_level_imports

SOURCE = """
import os, kbpipe.base.paths
from kbpipe.config import model
if TYPE_CHECKING:
    from kbpipe.render import dataset
def plot():
    import kbpipe.render.experiment
"""


def loaded_by(module):
    """The modules of a new process that imports this one, with their files."""
    listing = "for n, m in list(sys.modules.items()): print(n, vars(m).get('__file__'))"
    command = [sys.executable, "-c", f"import sys, {module}\n{listing}"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return dict(line.split(" ", 1) for line in lines)


def test_only_imports_at_module_level_count_and_their_packages(tmp_path):
    names = ["kbpipe.base", "kbpipe.base.paths", "kbpipe.config", "kbpipe.config.model"]
    assert module_level_imports(put(tmp_path / "script.py", SOURCE)) == names


def test_a_jobs_digest_covers_what_every_job_loads_which_is_little():
    loaded = loaded_by("kbpipe.pipeline.job")
    assert not {"pydantic", "snakemake", "numpy", "kbpipe.pipeline.plan"} & set(loaded)
    files = {Path(file) for name, file in loaded.items() if name.startswith("kbpipe.")}
    sources = SourceDigests(FileCache()).source_files(module_file("kbpipe.pipeline.job"))
    assert files - sources <= {module_file("kbpipe.base.version")}  # which `import kbpipe` loads


@pytest.mark.parametrize("stage", ["decompose", "intervals", "eigenvalues", "bounds"])
def test_the_numbers_depend_on_no_figure_and_not_on_the_lecture_notes(stage):
    sources = SourceDigests(FileCache()).source_files(ROOT / "workflow" / "scripts" / f"{stage}.py")
    layers = {path.relative_to(ROOT).parts[1] for path in sources}
    assert "pipeline" in layers and not layers & {"rkhs", "render"}


def test_a_folder_that_an_upgrade_left_behind_hides_no_module(tmp_path, monkeypatch):
    monkeypatch.setattr("kbpipe.pipeline.provenance.PACKAGE", tmp_path)
    (tmp_path / "former" / "__pycache__").mkdir(parents=True)
    assert module_file.__wrapped__("kbpipe.former") == tmp_path / "former.py"
    (tmp_path / "former" / "__init__.py").touch()
    assert module_file.__wrapped__("kbpipe.former") == tmp_path / "former" / "__init__.py"
