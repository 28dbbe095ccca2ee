"""Interruptions, failed writes and bad files, through real runs."""

import itertools
import os
import signal
import subprocess

import pandas as pd
import pytest
from project import Project, dataset, experiment, put, wait_until

from kbpipe.results.compare import differences

CONFIG = {"experiments": [experiment(measured_r=[])], "datasets": [dataset()]}
pytestmark = pytest.mark.long
STAGES = ["samples", "eigenvalues", "gather", "optimal", "decompose", "report"]
# A checkout's jobs have its folder on their path, so they run this as sitecustomize.py. The first
# job of each stage then stops with its output written but not yet in place.
PAUSE = """
import os, pathlib, sys, time
def replace(source, target, real=os.replace):
    stage = pathlib.Path(sys.argv[0]).stem
    if stage in {stages} and not os.path.exists("met_" + stage):
        for name in ("met_" + stage, "paused"):
            pathlib.Path(name).touch()
        while os.path.exists("paused"):
            time.sleep(0.1)
    real(source, target)
os.replace = replace
"""
LINGERING = """
import os, pathlib, time, numpy
pathlib.Path("job").write_text(str(os.getpid()))
pathlib.Path("paused").touch()
while os.path.exists("paused"):
    time.sleep(0.1)
def kernel(x, y, gamma):
    return numpy.exp(-gamma * ((x[:, None] - y) ** 2).sum(axis=2))
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project.fresh(tmp_path_factory.mktemp("undisturbed") / "project")
    project.configure(**CONFIG).run()
    return project


def run_until_paused(project, *targets, output=subprocess.DEVNULL):
    run = subprocess.Popen(
        project.command(*targets, cores=1),
        cwd=project.folder,
        start_new_session=True,
        # A test run in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stdout=output,
        stderr=output,
    )
    wait_until(lambda: (project.folder / "paused").exists() or run.poll() is not None)
    assert run.poll() is None
    return run


def finished_files(project):
    files = (
        path
        for path in project.results.rglob("[!.]*.*")
        if path.suffix not in (".log", ".json", ".claim")
    )
    return {path: path.stat().st_mtime_ns for path in files}


def test_every_stage_survives_an_interruption(project, undisturbed):
    (project.configure(**CONFIG).folder / "sitecustomize.py").write_text(
        PAUSE.format(stages=STAGES)
    )
    done = {}
    for _, sent in zip(STAGES, itertools.cycle([signal.SIGINT, signal.SIGKILL])):
        run = run_until_paused(project)
        assert done.items() <= finished_files(project).items()
        done = finished_files(project)
        os.killpg(run.pid, sent)
        assert run.wait(60) != 0
        (project.folder / "paused").unlink()
        if sent == signal.SIGKILL:
            project.run("--unlock")
    project.run()
    assert done and done.items() <= finished_files(project).items()
    assert list(differences(undisturbed.results, project.results)) == []
    assert not list(project.results.rglob("*.partial"))


def test_a_second_run_for_the_folder_is_turned_away(project, undisturbed, tmp_path):
    hook = PAUSE.format(stages=["eigenvalues"])
    (project.configure(**CONFIG).folder / "sitecustomize.py").write_text(hook)
    first = run_until_paused(project)
    try:
        assert "Directory cannot be locked" in project.run(fails=True)
        elsewhere = Project.fresh(tmp_path / "elsewhere")
        elsewhere.configure(**CONFIG, seed=1, results=str(project.results))
        assert "another run is writing" in elsewhere.run(fails=True)
    finally:
        (project.folder / "paused").unlink()
    assert first.wait(300) == 0
    assert list(differences(undisturbed.results, project.results)) == []


def test_a_size_limit_leaves_no_half_written_file(project, undisturbed):
    hook = project.configure(**CONFIG).folder / "sitecustomize.py"
    hook.write_text(
        "import resource, sys\nsys.dont_write_bytecode = True\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))\n"
    )
    output = project.run(fails=True)
    assert "could not write results/" in output and "Traceback" not in output
    for difference in differences(undisturbed.results, project.results):
        assert difference.endswith(f"only in {undisturbed.results}")
    assert all(len(pd.read_parquet(path)) for path in project.results.rglob("*.parquet"))
    assert not list(project.results.rglob("*.partial"))
    hook.unlink()
    project.run()
    assert list(differences(undisturbed.results, project.results)) == []


def test_a_job_that_outlives_its_run_leaves_a_newer_result_alone(project, undisturbed):
    # It pauses with its rows read, and goes on when the next run has ended.
    (project.folder / "rows.py").write_text(LINGERING)
    target = "results/datasets/d/spectrum.parquet"
    project.configure(datasets=[dataset(kernel={"name": "rows.py", "gamma": 5})])
    first = run_until_paused(project, target)
    first.kill()
    first.wait()
    project.run("--unlock")
    project.configure(**CONFIG).run(target)
    newer = finished_files(project)
    (project.folder / "paused").unlink()
    wait_until(lambda: not os.path.exists(f"/proc/{(project.folder / 'job').read_text()}/cwd"))
    assert finished_files(project) == newer
    assert project.jobs_of_run(target) == set()
    assert project.table("d", "scores", "datasets").equals(
        undisturbed.table("d", "scores", "datasets")
    )


def test_a_failing_entry_costs_the_others_nothing(project, undisturbed):
    datasets = [dataset("broken", columns=["absent"]), *CONFIG["datasets"]]
    output = project.configure(**CONFIG | {"datasets": datasets}).run(fails=True)
    assert "report.html" not in output and "CalledProcessError" not in output
    assert "decompose broken" in output.splitlines()[-1]
    assert "unknown column 'absent'" in output.splitlines()[-1]
    found = list(differences(undisturbed.results, project.results))
    assert found == [f"report.html: only in {undisturbed.results}"]


def test_removed_work_leaves_nothing_stale(undisturbed, tmp_path):
    project = undisturbed.copy(tmp_path / "project")
    more = [experiment(measured_r=[], sizes=[20, 33]), experiment("gone")]
    project.configure(**CONFIG | {"experiments": more}).run()
    assert "Experiment gone" in (project.results / "report.html").read_text()
    project.configure(**CONFIG).run()
    for file in ("report.html", "experiments/a/table.csv"):
        assert (project.results / file).read_text() == (undisturbed.results / file).read_text()
    assert set(project.table("a", "eigenvalues").n) == set(project.table("a", "optimal").n) == {20}


def test_a_killed_job_is_named_without_snakemakes_repetitions(project):
    put(project.folder / "greedy.py", "import os\nos.kill(os.getpid(), 9)")
    project.configure(datasets=[dataset(kernel="greedy.py")])
    lines = project.run("results/datasets/d/scores.parquet", fails=True).splitlines()
    cause = "it was killed, which often means that memory ran out"
    opening = lines.index("Running 1 job in 1 stage.")
    assert [line for line in lines[opening + 1 :] if "Killed" not in line] == [
        "Error in decompose d (log: results/logs/decompose/d.log):",
        f"  {cause}",
        f"Snakemake's full output: {next(project.folder.glob('.snakemake/log/*.log'))}",
        "Failed, with 1 job not done; the next run does only those. The cause:",
        f"  decompose d: {cause}",
    ]


def test_ctrl_c_blames_no_job(project):
    put(project.folder / "sitecustomize.py", PAUSE.format(stages=["decompose"]))
    project.configure(datasets=[dataset()])
    with (project.folder / "printed.txt").open("w") as printed:
        run = run_until_paused(project, "results/datasets/d/scores.parquet", output=printed)
        os.killpg(run.pid, signal.SIGINT)
        run.wait(60)
    lines = (project.folder / "printed.txt").read_text().splitlines()
    assert lines[-1] == "Stopped, with 1 job not done; the next run does only those."
    assert not [line for line in lines if "Error" in line]


def test_a_lazily_loaded_module_that_changes_during_a_run_stops_its_job(project):
    put(project.folder / "kbpipe" / "lazy.py", "")
    project.before_each_job("open('kbpipe/lazy.py', 'w').write('A = 1')", "decompose")
    put(project.folder / "k.py", "def kernel(x, y):\n    import kbpipe.lazy\n    return x @ y.T")
    project.configure(datasets=[dataset(kernel="k.py")])
    output = project.run("results/datasets/d/scores.parquet", fails=True)
    assert "changed after this run began" in output
    assert not list(project.results.rglob("*.parquet"))
