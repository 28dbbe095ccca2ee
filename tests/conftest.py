import os

# Tests run in parallel processes, whose BLAS threads would only compete.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Without bytecode, every job of a workflow would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import pytest
from hypothesis import settings
from project import Project

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def project(tmp_path):
    return Project.fresh(tmp_path / "project")
