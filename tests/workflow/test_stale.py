"""No result is trusted unless it was made from today's settings, code, files and inputs."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from project import SINE, Project, dataset, experiment, rules, wait_until
from truth import assert_relative

import kbpipe

PLUG_IN = """
import numpy
from widths import scale

def kernel(x, y, gamma):
    return numpy.exp(-gamma * scale.FACTOR * ((x[:, None] - y) ** 2).sum(axis=2))
"""
TARGETS = ["datasets/d/spectrum.parquet", "experiments/a/eigenvalues.parquet"]
STEPS = int(os.environ.get("KBPIPE_WALK_STEPS", "0"))


class Walk:
    """A project, and the few values from which its right results follow."""

    def __init__(self, folder, seed=0):
        self.project, self.random = Project.fresh(folder / "project"), random.Random(seed)
        self.values = {"gamma": 0.25, "factor": 1.0, "shift": 0.0, "rate": 1.0, "seed": 0}
        self.spelling = "results"
        (self.project.folder / "own" / "widths").mkdir(parents=True)
        (self.project.folder / "own" / "kernel.py").write_text(PLUG_IN)
        self.write()

    def write(self, **keys):
        values, folder = self.values, self.project.folder
        self.rows = np.column_stack([np.arange(30) ** (0.5 + values["shift"]), np.arange(30) % 3])
        pd.DataFrame(self.rows, columns=["x", "y"]).to_csv(folder / "rows.csv", index=False)
        (folder / "own" / "widths" / "scale.py").write_text(f"FACTOR = {values['factor']}")
        kernel = {"name": "own/kernel.py", "gamma": values["gamma"]}
        self.project.configure(
            results=self.spelling,
            seed=values["seed"],
            datasets=[dataset(kernel=kernel, **keys)],
            experiments=[experiment(kernel=SINE | {"rate": values["rate"]}, measured_r=[])],
        )

    @property
    def targets(self):
        return [f"{self.spelling}/{target}" for target in TARGETS]

    def run_and_check(self):
        """A clean run's results, by NumPy and by the Python functions, which cache nothing."""
        jobs, values = self.project.jobs_of_run(*self.targets), self.values
        squares = ((self.rows[:, None] - self.rows) ** 2).sum(axis=2)
        exact = np.linalg.eigvalsh(np.exp(-values["gamma"] * values["factor"] * squares) / 30)
        stored = self.project.table("d", "spectrum", "datasets").eigenvalue
        assert_relative(stored, exact[:-4:-1], 1e-10)
        kernel = kbpipe.make_kernel(**SINE | {"rate": values["rate"]})
        exact = kbpipe.matrix_eigenvalues(kernel, kernel.sample(20, values["seed"], 3)).eigenvalue
        stored = self.project.table("a", "eigenvalues").query("replicate == 3").eigenvalue
        assert_relative(stored, exact, 1e-10)
        return jobs

    def _results(self):
        return sorted(path for path in self.project.results.rglob("*.*") if path.suffix != ".log")

    def edit(self, key=None):
        key = key or self.random.choice(list(self.values))
        self.values[key] += 1 if key == "seed" else self.random.choice([0.125, 0.25])
        self.write()

    def forget(self):
        shutil.rmtree(self.project.folder / ".snakemake", ignore_errors=True)

    def clone(self):
        """Another folder, whose files have times in any order, some in the future."""
        self.forget()
        self.project = Project(self.project.folder.rename(f"{self.project.folder}+"))
        self.spelling = self.random.choice(["results", str(self.project.results)])
        self.write()
        for path in self._results():
            os.utime(path, (time.time() + self.random.uniform(-1000, 1000),) * 2)

    def delete(self):
        for path in self.random.sample(self._results(), 4):
            path.unlink()

    def damage(self):
        for path in self.random.sample(self._results(), 3):
            path.write_bytes(path.read_bytes()[:100])

    def restore_some(self):
        """Files of the last settings come back, as from a backup or a job that was left over."""
        earlier = {path: path.read_bytes() for path in self._results()}
        self.edit("gamma")
        self.edit("seed")
        self.run_and_check()
        for path in self.random.sample(list(earlier), len(earlier) // 2):
            path.write_bytes(earlier[path])

    def kill(self):
        self.edit("gamma")
        self.edit("rate")
        run = subprocess.Popen(
            self.project.command(*self.targets),
            cwd=self.project.folder,
            start_new_session=True,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: any(self.project.results.rglob("*.claim")) or run.poll() is not None)
        time.sleep(self.random.uniform(0, 0.3))
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
        self.forget()


@pytest.fixture
def walk(tmp_path):
    walk = Walk(tmp_path)
    walk.run_and_check()
    return walk


@pytest.mark.long
def test_a_random_walk_always_ends_at_the_clean_results(walk):
    """Each kind of step once, in a seeded order. KBPIPE_WALK_STEPS adds more."""
    kinds = [
        walk.edit,
        walk.forget,
        walk.clone,
        walk.delete,
        walk.damage,
        walk.restore_some,
        walk.kill,
    ]
    for step in walk.random.sample(kinds, len(kinds)) + walk.random.choices(kinds, k=STEPS):
        step()
        if walk.random.random() < 0.5:
            walk.edit()
        walk.run_and_check()


@pytest.mark.long
def test_a_copy_keeps_what_is_right_and_recomputes_the_rest(walk):
    walk.clone()
    assert walk.run_and_check() == set()
    walk.edit("factor")  # in a file that the plug-in imports
    walk.clone()
    assert rules(walk.run_and_check()) == {"decompose", "landmarks", "intervals"}
    shutil.rmtree(walk.project.results / "cache")
    assert walk.run_and_check() == set()
    shutil.rmtree(walk.project.results / "records")  # as 8b47b57 left its folders
    assert {"decompose", "samples"} <= rules(walk.run_and_check())


def test_a_users_measure_draws_the_same_points_in_every_process():
    code = """
import kbpipe
class Own(kbpipe.Measure):
    def draw(self, generator, count): return generator.random(count)
    def contains(self, points): return points < 1
class Named(Own):
    def __repr__(self): return f"Named({self.draw.__func__!r})"
print(Own().sample(2, seed=0), Named().sample(2, seed=0), Own().sample(2, seed=1), sep="\\n")
"""
    first, second = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(2))
    assert first == second and len(set(first.splitlines())) == 3


@pytest.mark.long
def test_each_file_of_a_folder_is_watched(tmp_path):
    project = Project.fresh(tmp_path).configure(datasets=[dataset(path="parts", kernel="linear")])
    (tmp_path / "parts").mkdir()
    for name, values, right in [("a", [1.0, 3.0], 5), ("b", [2.0, 2.0], 4.5)]:
        pd.DataFrame({"x": values}).to_parquet(tmp_path / "parts" / f"{name}.parquet")
        project.run("results/datasets/d/spectrum.parquet")
        assert_relative(project.table("d", "spectrum", "datasets").eigenvalue[0], right, 1e-12)
