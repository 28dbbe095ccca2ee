"""Small jobs run as forks of one process. They must be what a process of their own would be."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from project import ROOT, dataset, put, wait_until

from kbpipe.pipeline.execution import handover_command
from kbpipe.pipeline.job import RUN_VARIABLE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux preloads")

TELLS = """
import json, os, sys
preloaded = "pandas" in sys.modules
import numpy as np
own = sorted(name for name in sys.modules if name.startswith("kbpipe."))
given = sys.stdin.read(), os.getcwd(), os.getenv("MARK")
print(json.dumps([preloaded, own, *given, np.random.rand()]))
print("the log", file=sys.stderr)
"""


@pytest.fixture(scope="module")
def handover():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(RUN_VARIABLE, f"{2**62}-later")
        return handover_command(str(ROOT))


def started(handover, folder, code, sources=("base/errors.py",), threads="1"):
    planned = {"sources": [f"<package>/{source}" for source in sources]}
    put(folder / "settings.json", json.dumps(planned))
    command = [*handover, "settings.json", sys.executable, str(put(folder / "script.py", code))]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"OMP_NUM_THREADS": threads, "MARK": folder.name}
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, **streams)


def told(*arguments, **keys):
    printed, log = started(*arguments, TELLS, **keys).communicate("the files")
    assert log == "the log\n"
    return json.loads(printed)


def test_a_job_has_its_own_streams_folder_environment_modules_and_draws(handover, tmp_path):
    first = told(handover, tmp_path / "a", sources=["base/limits.py"])
    second = told(handover, tmp_path / "b")
    assert "kbpipe.base.limits" in set(first[1]) - set(second[1])
    assert first[0] and second[0] and first[-1] != second[-1]
    assert second[2:5] == ["the files", str(tmp_path / "b"), "b"]


def test_a_job_that_is_not_taken_starts_its_own_python(handover, tmp_path):
    assert not told(handover, tmp_path, threads="2")[0]
    assert not told(handover, tmp_path, sources=["deleted.py"])[0]
    assert not told([*handover[:-1], str(tmp_path / "gone")], tmp_path)[0]
    assert told(handover, tmp_path)[0]


def test_code_that_changed_during_the_run_is_loaded_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv(RUN_VARIABLE, "1-long-ago")
    assert not told(handover_command(str(ROOT)), tmp_path)[0]


@pytest.mark.parametrize(
    ("code", "status", "log"),
    [
        ("raise SystemExit('error: no')", 1, "error: no"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("import os; os._exit(7)", 7, ""),
        ("import os; os.kill(os.getpid(), 9)", 128 + 9, ""),
    ],
)
def test_the_command_ends_as_its_job_does(handover, tmp_path, code, status, log):
    command = started(handover, tmp_path, code)
    assert log in command.communicate()[1] and command.returncode == status


def test_a_job_ends_with_its_command(handover, tmp_path):
    command = started(
        handover, tmp_path, "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    )
    job = int(command.stdout.readline())
    assert job != command.pid
    command.send_signal(signal.SIGKILL)
    command.communicate()
    wait_until(lambda: not Path(f"/proc/{job}").exists(), 20)


def test_the_results_and_what_they_depend_on_are_the_same_without_it(project, tmp_path):
    plain = project.configure(datasets=[dataset()]).copy(tmp_path / "plain")
    [wanted] = project.targets("datasets/d/table.csv")
    project.run(wanted)
    plain.run(wanted, env=os.environ | {"KBPIPE_PRELOAD": "0"})
    assert (project.folder / wanted).read_text() == (plain.folder / wanted).read_text()
    receipts = [
        {
            p.name: json.loads(p.read_text())["imported"]
            for p in one.results.glob("records/**/*.json")
        }
        for one in (project, plain)
    ]
    assert receipts[0] == receipts[1] and any(receipts[0].values())


INTERRUPTED = """
import pathlib, time
try:
    print("started", flush=True)
    time.sleep(600)
finally:
    time.sleep(0.2)
    pathlib.Path("cleaned").touch()
"""
WORKFLOW = """
import signal, subprocess, sys
from kbpipe.pipeline.execution import handover_command
signal.signal(signal.SIGINT, signal.default_int_handler)  # the tests may run with both ignored
signal.signal(signal.SIGHUP, signal.SIG_DFL)
job = subprocess.Popen([*handover_command(sys.argv[1]), "settings.json", sys.executable, "job.py"])
try:
    job.wait()
finally:
    job.wait()
"""


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_ended_run_leaves_nothing_and_ctrl_c_lets_a_job_clean_up(tmp_path, ending):
    put(tmp_path / "settings.json", json.dumps({"sources": ["<package>/base/errors.py"]}))
    put(tmp_path / "job.py", INTERRUPTED)
    with tempfile.TemporaryDirectory() as short:
        given = {"TMPDIR": short, "OMP_NUM_THREADS": "1", RUN_VARIABLE: f"{2**62}-later"}
        run = subprocess.Popen(
            [sys.executable, "-c", WORKFLOW, str(ROOT)],
            cwd=tmp_path,
            env=os.environ | given,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert run.stdout.readline() and os.listdir(short)
        os.killpg(run.pid, getattr(signal, ending))
        run.communicate()
        wait_until(lambda: not os.listdir(short), 20)
    assert (tmp_path / "cleaned").exists() == (ending == "SIGINT")
