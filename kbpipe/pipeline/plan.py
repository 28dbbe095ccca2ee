"""From the config to every job of a run. The rules only ask the plan."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.folders import is_hidden
from kbpipe.base.paths import PACKAGE
from kbpipe.config.fields import validated
from kbpipe.config.model import STUDIES, Config
from kbpipe.config.studies import load_study, step_function
from kbpipe.config.sweeps import Sweepable, sweeps_of
from kbpipe.pipeline.datasets import DatasetJobs
from kbpipe.pipeline.digest import Digests, module_file
from kbpipe.pipeline.experiments import ExperimentJobs
from kbpipe.pipeline.memo import Memo
from kbpipe.pipeline.receipts import Receipts
from kbpipe.pipeline.task import FIGURE_FORMATS, TABLE_FORMATS, Part, Task


class Plan:
    """Knows all built-in studies, so that `snakemake figure3` works whichever are switched on."""

    def __init__(self, config: dict[str, Any], home: str | Path, memo: Memo | None = None) -> None:
        memo = memo or Memo()
        self._home, self.digests = Path(home).resolve(), Digests(memo)
        self.config = validated(Config, config)
        self.config.results = self.results = Path(self.config.results).expanduser().as_posix()
        self.receipts, self.prefix = Receipts(self.results), self.config.prefix
        self.all_studies = {s: load_study(PACKAGE / "studies" / s / "study.yaml") for s in STUDIES}
        self.studies = {
            name: study for name, study in self.all_studies.items() if name in self.config.studies
        }
        studies = self.all_studies.values()
        entries = [*self.config.experiments, *(e for study in studies for e in study.experiments)]
        self.experiments = {entry.name: ExperimentJobs(entry, self.config) for entry in entries}
        datasets = [*self.config.datasets, *(d for study in studies for d in study.datasets)]
        self.datasets = {entry.name: DatasetJobs(entry, self.config, memo) for entry in datasets}
        everyone: list[Any] = [*self.experiments.values(), *self.datasets.values()]
        self._data = {path: files for jobs in everyone for path, files in jobs.tables.items()}
        written = [self.results, *(jobs.folder for jobs in everyone)]
        for folder, results in product(filter(Path.is_dir, self._data), written):
            _refuse_results_within(folder, Path(results))
        self.sweeps = sweeps_of([*entries, *datasets])
        self.own_sweeps = list(sweeps_of([*self.config.experiments, *self.config.datasets]))
        self._sources = {jobs.source: jobs for jobs in self.experiments.values()}
        self.analyses = {name: step for study in studies for name, step in study.analyses.items()}
        self.figures = {name: step for study in studies for name, step in study.figures.items()}
        self.tables = {name: step for study in studies for name, step in study.tables.items()}
        self._owners = {
            step: name
            for name, study in self.all_studies.items()
            for step in (*study.analyses, *study.figures)
        }
        self._tasks: dict[tuple[str, ...], Task] = {}

    def task(self, stage: str, name: str = "", part: str = "") -> Task:
        """The job of the rule `stage` with these wildcards."""
        key = (stage, name, part)
        if key not in self._tasks:
            self._tasks[key] = self._new_task(stage, name, part)
        return self._tasks[key]

    def _new_task(self, stage: str, name: str, part: str) -> Task:
        task: Task
        if hasattr(ExperimentJobs, stage):
            jobs = self._sources[name] if stage == "samples" else self.experiments[name]
            task = getattr(jobs, stage)(*([Part.parse(part)] if part else []))
        elif hasattr(DatasetJobs, stage):
            task = getattr(self.datasets[name], stage)(*([part] if part else []))
        else:
            task = getattr(self, f"_{stage}")(*([name] if name else []))
        return task

    def settings(self, task: Task) -> dict[str, Any]:
        """What the script is told, with the digest that makes changed code rerun."""
        code = self.digests.of_files(self.script(task), *task.sources)
        return task.settings | {"digest": code}

    def tables_read_by(self, task: Task) -> dict[str, list[str]]:
        """The files that each of the task's data paths stood for when the run was planned."""
        used = set(task.sources)
        read = {path: files for path, files in self._data.items() if used.issuperset(files)}
        return {str(path): list(map(str, files)) for path, files in read.items()}

    def users_files(self) -> list[Path]:
        """All the data and the code that the config names."""
        own = [self.experiments[entry.name] for entry in self.config.experiments]
        files = [file for jobs in own for file in jobs.files()]
        return files + [file for jobs in self.datasets.values() for file in jobs.files]

    def script(self, task: Task) -> Path:
        return self._home / "workflow" / "scripts" / f"{task.script}.py"

    def targets(self) -> dict[str, list[str]]:
        """The files behind each name that can be given to Snakemake."""
        targets = {name: self._figure_files(name) for name in self.figures}
        targets |= {name: self._table_files(name) for name in [*self.tables, "claims"]}
        for name, study in self.all_studies.items():
            files = [f for e in study.experiments for f in self.experiments[e.name].results()]
            files += [f for entry in study.datasets for f in self.datasets[entry.name].everything()]
            targets[name] = files + [f for x in (*study.figures, *study.tables) for f in targets[x]]
        return targets

    def everything(self) -> list[str]:
        targets = self.targets()
        files = [file for name in (*self.studies, "claims") for file in targets[name]]
        for entry in self.config.experiments:
            folder = self.experiments[entry.name].folder
            files += self.experiments[entry.name].results()
            files += [f"{folder}/figure.{ending}" for ending in FIGURE_FORMATS]
            files += [f"{folder}/table.{ending}" for ending in TABLE_FORMATS]
        files += [
            f for entry in self.config.datasets for f in self.datasets[entry.name].everything()
        ]
        gathered = ["table.parquet", *(f"figure.{ending}" for ending in FIGURE_FORMATS)]
        files += [f"{self.prefix}sweeps/{name}/{f}" for name in self.own_sweeps for f in gathered]
        return [*files, f"{self.prefix}report.html"]

    @staticmethod
    def unswept(entries: Sequence[Sweepable]) -> list[str]:
        return [entry.name for entry in entries if not entry.point]

    def _figure_files(self, name: str) -> list[str]:
        return [f"{self.prefix}figures/{name}.{ending}" for ending in FIGURE_FORMATS]

    def _table_files(self, name: str) -> list[str]:
        return [f"{self.prefix}tables/{name}.{ending}" for ending in TABLE_FORMATS]

    def _step(self, script: str, module: str, megabytes: float, **settings: Any) -> Task:
        """A job whose script loads a module by name."""
        return Task(script, {"module": module, **settings}, [module_file(module)], megabytes, 30)

    def _analysis(self, name: str) -> Task:
        used = {key: getattr(self.config, key) for key in self.analyses[name].uses}
        module, function = step_function(self._owners[name], "analyses", name)
        return self._step("analysis", module, 400, function=function, **used)

    def _study_claims(self, name: str) -> Task:
        return self._step("claims", f"kbpipe.studies.{name}.claims", 300, study=name)

    def _figure(self, name: str) -> Task:
        module, function = step_function(self._owners[name], "figures", name)
        return self._step("figure", module, 300, function=function)

    def _table(self, name: str) -> Task:
        return Task("table", {"part": name})

    def _experiment_figure(self, name: str) -> Task:
        return self._step("figure", "kbpipe.render.experiment", 300, arguments=[name])

    def _experiment_table(self, name: str) -> Task:
        return Task("table", {"part": "table"})

    def _sweep(self, name: str) -> Task:
        points = [(own.name, own.point.values) for own in self.sweeps[name] if own.point]
        settings = {"name": name, "keys": list(points[0][1]), "points": points}
        return Task("sweep", settings, (), 200 + 10 * len(points))

    def _sweep_figure(self, name: str) -> Task:
        kind = "dataset" if self.sweeps[name][0].name in self.datasets else "experiment"
        return self._step("figure", f"kbpipe.render.sweeps.{kind}", 400, arguments=[name])

    def _report(self) -> Task:
        studies = [
            study.model_dump(exclude={"experiments", "datasets", "analyses", "claims"})
            | {"name": name, "datasets": [entry.name for entry in study.datasets]}
            for name, study in self.studies.items()
        ]
        settings = {
            "datasets": self.unswept(self.config.datasets),
            "sweeps": self.own_sweeps,
            "seed": self.config.seed,
            "delta": self.config.delta,
            "studies": studies,
            "experiments": self.unswept(self.config.experiments),
        }
        return Task("report", settings, list(PACKAGE.glob("render/templates/*.html")), 200)


def _refuse_results_within(folder: Path, results: Path) -> None:
    inner, outer = results.resolve(), folder.resolve()
    if inner.is_relative_to(outer) and not any(map(is_hidden, inner.relative_to(outer).parts)):
        raise InputError(
            f"results: {results} lies within the data folder {folder}, and would be read as data; "
            "choose a place outside it"
        )
