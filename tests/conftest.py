import fcntl
import os

# Tests run in parallel processes, whose BLAS threads would only compete.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Without bytecode, every job of a workflow would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import pytest
import shared_run
from hypothesis import settings
from project import Project, write_rows

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def project(tmp_path):
    return Project.fresh(tmp_path / "project")


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The shared run, which the first of the parallel processes makes. Change only a copy."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    project, printed = Project(base / shared_run.FOLDER, shared_run.RESULTS), base / "printed.txt"
    with (base / "shared_run.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not printed.exists():
            assert not project.folder.exists(), "the shared run failed in another process"
            printed.write_text(shared_run.finish(project.folder))
    project.printed = printed.read_text()
    return project


@pytest.fixture
def copied(finished, tmp_path):
    return finished.copy(tmp_path / "project")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working directory with the rows of `project.dataset()`."""
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path)
    return tmp_path
