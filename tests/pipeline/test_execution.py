"""What is checked and set up before the first job."""

import subprocess
import sys

import numpy as np
import pytest
from project import ROOT, dataset, experiment, plan_of, put

from kbpipe import InputError
from kbpipe.pipeline.execution import pinned_versions, preflight, python_command

POPULATION = {"name": "population", "path": "many.csv", "kernel": "rbf"}
SLOW_SERIES = experiment(kernel={"name": "gaussian", "dim": 50}, sizes=[10**6])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"datasets": [dataset(path="long.npy", solver="dense")]}, "at most 20,000 rows"),
        (
            {"datasets": [dataset(path="long.csv", target="y", solver="dense")]},
            "at most 20,000 rows",
        ),
        ({"experiments": [SLOW_SERIES]}, "at most 20,000 rows"),
        ({"experiments": [experiment(kernel=POPULATION)]}, "at most 5,000 rows, not 5,001"),
        ({"experiments": [experiment(kernel="partial.py")]}, "experiment a: partial.py: .*measure"),
        ({"experiments": [experiment(bounds=["partial.py"])]}, "partial.py: must define limits"),
    ],
)
def test_work_that_cannot_succeed_is_refused_before_any_job(here, keys, message):
    np.save("long.npy", np.ones(25_000))
    put("long.csv", "x,y\n" + "1,2\n" * 25_000)
    put("many.csv", "x\n" + "0.5\n" * 5001)
    code = "class Own(kbpipe.Kernel):\n    spectrum = kbpipe.decay_spectrum(values=[1])"
    put("partial.py", f"import kbpipe\n{code}")
    with pytest.raises(InputError, match=message) as raised:
        preflight(plan_of(**keys), python_command(str(ROOT)))
    assert "Traceback" not in str(raised.value)


def test_a_job_of_an_ended_run_does_not_plan_anew(here):
    code = "from kbpipe.pipeline.execution import RunRecord; RunRecord({}, is_main=False)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "has ended" in done.stderr


def test_the_conda_environment_pins_what_the_tests_do():
    pinned = pinned_versions(ROOT / "workflow" / "envs" / "jobs.yaml")
    assert pinned.items() <= pinned_versions(ROOT / "constraints.txt").items() and "numpy" in pinned
