"""A copy of the checkout in which real Snakemake runs."""

import compileall
import re
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pandas as pd
import yaml

from kbpipe.pipeline.plan import Plan

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "tests" / "reference"
SINE = {"name": "sine", "decay": "exponential", "rate": 1, "terms": 12}


def experiment(name="a", **keys):
    return {"name": name, "kernel": SINE, "sizes": [20], "replicates": 4, **keys}


def dataset(name="d", **keys):
    return {"name": name, "path": "rows.csv", "kernel": "rbf", "top": 3, **keys}


def write_rows(folder):
    (folder / "rows.csv").write_text("x,y\n" + "".join(f"{k**0.5},{k % 3}\n" for k in range(40)))


@cache
def _compile_package():
    """Copies then bring their bytecode, and their jobs don't each compile it."""
    compileall.compile_dir(ROOT / "kbpipe", quiet=2)


class Project:
    def __init__(self, folder, results="results"):
        self.folder = folder
        self.results = folder / results

    @classmethod
    def fresh(cls, folder):
        _compile_package()
        half_written = shutil.ignore_patterns("*.pyc.*")  # by a parallel test process
        for name in ("kbpipe", "workflow", "config", "profiles"):
            shutil.copytree(ROOT / name, folder / name, ignore=half_written)
        shutil.copy(ROOT / "Snakefile", folder)
        write_rows(folder)
        return cls(folder)

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return Project(folder, self.results.name)

    def configure(self, **keys):
        (self.folder / "mine.yaml").write_text(yaml.safe_dump({"studies": [], **keys}))
        return self

    def command(self, *arguments, cores=2):
        snakemake = [sys.executable, "-m", "snakemake", *arguments]
        return [*snakemake, "--configfile", "mine.yaml", "--cores", str(cores)]

    def run(self, *arguments, cores=2, fails=False, **options):
        done = subprocess.run(
            self.command(*arguments, cores=cores),
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
            **options,
        )
        assert (done.returncode != 0) == fails, done.stdout[-4000:]
        return done.stdout

    def _logs(self):
        logs = self.results / "logs"
        return {
            log.relative_to(logs).with_suffix("").as_posix(): log.stat().st_mtime_ns
            for log in logs.rglob("*.log")
        }

    def jobs_of_run(self, *arguments):
        """The jobs that a real run executes, as rule/name/part."""
        before = self._logs()
        self.run(*arguments)
        return {job for job, time in self._logs().items() if before.get(job) != time}

    def jobs_of_dry_run(self, *arguments):
        """Those that a run would execute."""
        return set(re.findall(r"^ +log: .*/logs/(.*)\.log$", self.run(*arguments, "-n"), re.M))

    def targets(self, *names):
        return [f"{self.results.name}/{name}" for name in names]

    def edit(self, path):
        with (self.folder / path).open("a") as file:
            file.write("\n# edited\n")

    def before_each_job(self, code, script=""):
        """Of those whose script has this in its name. A forked job starts no Python of its own."""
        hook = f"""
import sys
def hook(event, arguments):
    name = getattr(arguments[0], "co_filename", "") if event == "exec" else ""
    if "workflow/scripts/" in name and {script!r} in name.rpartition("/")[2]:
        exec({code!r}, {{}})
sys.addaudithook(hook)
"""
        put(self.folder / "sitecustomize.py", hook)  # a checkout's folder is on its jobs' path

    def table(self, entry, kind, folder="experiments"):
        return pd.read_parquet(self.results / folder / entry / f"{kind}.parquet")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


def rules(jobs):
    return {job.split("/")[0] for job in jobs}


def put(path, text="the user's own"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def plan_of(*datasets, **keys):
    return Plan({"studies": [], "datasets": list(datasets or [dataset()]), **keys}, ROOT)
