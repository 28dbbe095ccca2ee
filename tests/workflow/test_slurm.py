"""Both shipped profiles, on a real SLURM."""

import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from project import Project, dataset, experiment, wait_until
from slurm import PROGRAMS, running_cluster
from truth import assert_relative

import kbpipe
from kbpipe.results.compare import differences

PLUGINS = ("snakemake_executor_plugin_slurm", "snakemake_executor_plugin_cluster_generic")
ABSENT = [name for name in PROGRAMS if not shutil.which(name)]
ABSENT += [name for name in PLUGINS if not find_spec(name)]
pytestmark = pytest.mark.skipif(
    bool(ABSENT) and not os.environ.get("KBPIPE_REQUIRE_SLURM"),
    reason=f"needs SLURM and the extras slurm and generic; absent: {', '.join(ABSENT)}",
)
CONFIG = {
    "experiments": [experiment("sharded", sizes=[300], shard_size=150, replicates=1)],
    "datasets": [
        {
            "name": "rows",
            "path": "kbpipe:penguins.csv",
            "kernel": "laplacian",
            "drop_missing": True,
        },
        {"name": "parts", "path": "kbpipe:penguins.csv", "kernel": "linear", "drop_missing": True}
        | {"top": 3, "shard_size": 200},
    ],
}


SPECTRUM = "results/datasets/d/spectrum.parquet"
SLURM = ["--profile", "profiles/slurm", "--slurm-init-seconds-before-status-checks", "2"]


@contextmanager
def new_cluster(**keys):
    # munged wants a short path that everyone may pass through.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        with running_cluster(Path(folder), **keys) as running:
            yield running


@pytest.fixture(scope="module")
def cluster():
    with new_cluster() as running:
        yield running


@pytest.fixture(scope="module")
def local(cluster, tmp_path_factory):
    project = Project.fresh(tmp_path_factory.mktemp("local") / "project").configure(**CONFIG)
    project.run(env=cluster.environment)
    return project


def megabytes(job):
    text = job["MinMemoryNode"]
    return int(text[:-1]) * {"M": 1, "G": 1024}[text[-1]]


@pytest.mark.parametrize("profile", ["slurm", "generic"])
def test_a_profile_gives_the_local_results_and_retries(cluster, local, project, profile):
    earlier = set(cluster.jobs())
    arguments = ["--profile", f"profiles/{profile}", "--seconds-between-status-checks", "1"]
    if profile == "slurm":
        arguments += ["--slurm-init-seconds-before-status-checks", "2"]
        arguments += ["--default-resources", "slurm_partition=lab", "slurm_account=physics"]
        arguments += ["mem_mb_per_cpu=100"]  # as a site's profile may set it
    seen = {}

    def new_jobs():
        """SLURM may forget the first before the last has ended."""
        seen.update({id: job for id, job in cluster.jobs().items() if id not in earlier})
        return seen

    with ThreadPoolExecutor() as pool:
        run = pool.submit(project.configure(**CONFIG).run, *arguments, env=cluster.environment)
        wait_until(lambda: run.done() or new_jobs())
        assert new_jobs(), run.result()
        subprocess.run(["scancel", str(min(new_jobs()))], env=cluster.environment, check=True)
        wait_until(lambda: time.sleep(2) or (new_jobs() and run.done()), 900)
        run.result()

    cancelled, *others = (job for _, job in sorted(new_jobs().items()))
    assert cancelled["JobState"] == "CANCELLED"
    # The samples and the experiment; a dataset and its landmarks; a pilot, two shards, their merge
    # and their landmarks. One of them is the retry, with twice the memory.
    assert [job["JobState"] for job in others] == ["COMPLETED"] * 9
    assert any(abs(megabytes(job) - 2 * megabytes(cancelled)) <= 4 for job in others)
    if profile == "slurm":
        assert {(job["Partition"], job["Account"]) for job in others} == {("lab", "physics")}
    assert list(differences(local.results, project.results)) == []
    assert project.table("sharded", "eigenvalues").equals(local.table("sharded", "eigenvalues"))
    spectra = [own.table("parts", "spectrum", "datasets") for own in (project, local)]
    assert spectra[0].equals(spectra[1])


@pytest.mark.parametrize("edited", ["config", "data"])
def test_an_edit_while_jobs_wait_does_not_reach_them(cluster, project, edited):
    project.configure(datasets=[dataset(kernel={"name": "rbf", "gamma": 0.1})])
    rows, earlier = project.folder / "rows.csv", set(cluster.jobs())
    cluster.call("scontrol", "update", "PartitionName=main", "State=DOWN")
    with ThreadPoolExecutor() as pool:
        keys = {"env": cluster.environment, "fails": edited == "data"}
        run = pool.submit(project.run, SPECTRUM, *SLURM, "--retries", "0", **keys)
        wait_until(lambda: run.done() or set(cluster.jobs()) - earlier)
        if edited == "config":
            project.configure(datasets=[dataset(kernel={"name": "rbf", "gamma": 9})])
        else:
            rows.write_text(rows.read_text() + "7,7\n")
        cluster.call("scontrol", "update", "PartitionName=main", "State=UP")
        output = run.result()
    if edited == "data":
        assert "changed after this run began" in output
        assert not (project.folder / SPECTRUM).exists()
    else:
        right = kbpipe.estimate_spectrum(rows, gamma=0.1, top=3).table.eigenvalue
        assert_relative(project.table("d", "spectrum", "datasets").eigenvalue, right, 1e-10)


def test_immediate_submission_is_refused(cluster, project):
    arguments = [*SLURM, "--immediate-submit", "--notemp"]
    output = project.configure(**CONFIG).run(*arguments, env=cluster.environment, fails=True)
    assert "--immediate-submit can't" in output


def test_a_job_is_seen_before_slurm_forgets_it(project):
    """Left to itself, the plugin would next look 100 s after this job's start."""
    code = "import time\ntime.sleep(20)\ndef kernel(x, y): return x @ y.T"
    (project.folder / "slow.py").write_text(code)
    project.configure(datasets=[dataset(kernel="slow.py")])
    arguments = [*SLURM[:-1], "100", "--seconds-between-status-checks", "100"]
    with new_cluster(min_job_age=9) as cluster:
        project.run("results/datasets/d/scores.parquet", *arguments, env=cluster.environment)
    assert len(project.table("d", "scores", "datasets")) == 40
