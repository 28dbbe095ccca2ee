"""Both shipped profiles, on a real SLURM."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest
from project import Project, experiment, wait_until
from slurm import PROGRAMS, running_cluster

from kbpipe.io.comparison import differences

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


@pytest.fixture(scope="module")
def cluster():
    # munged wants a short path that everyone may pass through.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        with running_cluster(Path(folder)) as running:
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

    def new_jobs():
        return {id: job for id, job in cluster.jobs().items() if id not in earlier}

    with ThreadPoolExecutor() as pool:
        run = pool.submit(project.configure(**CONFIG).run, *arguments, env=cluster.environment)
        wait_until(lambda: run.done() or new_jobs())
        assert new_jobs(), run.result()
        subprocess.run(["scancel", str(min(new_jobs()))], env=cluster.environment, check=True)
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
