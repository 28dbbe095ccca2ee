"""From the config to every job of a run. The rules only ask the plan."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.folders import is_hidden
from kbpipe.base.paths import PACKAGE, names_to_show
from kbpipe.config.fields import validated
from kbpipe.config.model import STUDIES, Config
from kbpipe.config.studies import load_study, step_function
from kbpipe.config.sweeps import Sweepable, sweeps_of
from kbpipe.pipeline.parts import Part, round_number, shard_part
from kbpipe.pipeline.provenance import FileCache, Receipts, SourceDigests, module_file
from kbpipe.pipeline.tasks import (
    FIGURE_FORMATS,
    SLIM_FORMATS,
    TABLE_FORMATS,
    DataFiles,
    DatasetTasks,
    ExperimentTasks,
    Task,
)
from kbpipe.results.origin import origin

Names = list[str]


class Plan:
    """Knows all built-in studies, so that `snakemake figure3` works whichever are switched on."""

    def __init__(
        self, config: dict[str, Any], home: str | Path, file_cache: FileCache | None = None
    ) -> None:
        file_cache = file_cache or FileCache()
        self._home, self.digests = Path(home).resolve(), SourceDigests(file_cache)
        self._given, self.config = config, validated(Config, config)
        self.config.results = self.results = Path(self.config.results).expanduser().as_posix()
        self.receipts, self.prefix = Receipts(self.results), self.config.prefix
        self.all_studies = {s: load_study(PACKAGE / "studies" / s / "study.yaml") for s in STUDIES}
        self.studies = {
            name: study for name, study in self.all_studies.items() if name in self.config.studies
        }

        studies, self._data = self.all_studies.values(), DataFiles(file_cache)
        experiments = [*self.config.experiments, *(e for s in studies for e in s.experiments)]
        datasets = [*self.config.datasets, *(d for s in studies for d in s.datasets)]
        self.experiments = {
            e.name: ExperimentTasks(e, self.config, self._data) for e in experiments
        }
        self.datasets = {d.name: DatasetTasks(d, self.config, self._data) for d in datasets}
        entries: list[Any] = [*self.experiments.values(), *self.datasets.values()]
        written = [self.results, *(entry.folder for entry in entries)]
        for folder, results in product(filter(Path.is_dir, self._data.listed), written):
            _refuse_results_within(folder, Path(results))

        self.sweeps = sweeps_of([*experiments, *datasets])
        self.users_sweeps = list(sweeps_of([*self.config.experiments, *self.config.datasets]))
        self._by_source = {tasks.source: tasks for tasks in self.experiments.values()}
        self.analyses = {name: step for study in studies for name, step in study.analyses.items()}
        self.figures = {name: step for study in studies for name, step in study.figures.items()}
        self.tables = {name: step for study in studies for name, step in study.tables.items()}
        self._study_of = {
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
        if hasattr(ExperimentTasks, stage):
            entry = self._by_source[name] if stage == "samples" else self.experiments[name]
            task = getattr(entry, stage)(*([Part.parse(part)] if part else []))
        elif hasattr(DatasetTasks, stage):
            task = getattr(self.datasets[name], stage)(*([part] if part else []))
        else:
            task = getattr(self, f"_{stage}")(*([name] if name else []))
        return task

    def settings(self, task: Task) -> dict[str, Any]:
        """What the script is told, with the digest that makes changed code rerun."""
        code = self.digests.of_files(self.script(task), *task.sources)
        return task.settings | {"digest": code}

    def data_read_by(self, task: Task) -> dict[str, list[str]]:
        """The files that each of the task's data paths stood for when the run was planned."""
        used = set(task.sources)
        read = {path: files for path, files in self._data.listed.items() if used.issuperset(files)}
        return {str(path): list(map(str, files)) for path, files in read.items()}

    def users_files(self) -> list[Path]:
        """All the data and the code that the config names."""
        return self._files_with(self.datasets)

    def _files_with(self, datasets: Iterable[str]) -> list[Path]:
        """Those of the user's experiments, and of these datasets."""
        files = [f for e in self.config.experiments for f in self.experiments[e.name].files()]
        return files + [file for name in datasets for file in self.datasets[name].files]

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
            files += [f"{folder}/table.{ending}" for ending in TABLE_FORMATS + SLIM_FORMATS]
        files += [
            f for entry in self.config.datasets for f in self.datasets[entry.name].everything()
        ]
        gathered = ["table.parquet", *(f"figure.{ending}" for ending in FIGURE_FORMATS)]
        gathered += [f"table.{ending}" for ending in SLIM_FORMATS]
        files += [f"{self.prefix}sweeps/{name}/{f}" for name in self.users_sweeps for f in gathered]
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
        module, function = step_function(self._study_of[name], "analyses", name)
        return self._step("analysis", module, 400, function=function, **used)

    def _study_claims(self, name: str) -> Task:
        return self._step("claims", f"kbpipe.studies.{name}.claims", 300, study=name)

    def _figure(self, name: str) -> Task:
        module, function = step_function(self._study_of[name], "figures", name)
        caption = f"{self.figures[name].title}. {self.figures[name].caption}"
        return self._step("figure", module, 300, function=function, caption=caption)

    def _table(self, name: str) -> Task:
        return Task("table", {"part": name})

    def _experiment_figure(self, name: str) -> Task:
        return self._step("figure", "kbpipe.render.experiment", 300, arguments=[name])

    def _experiment_table(self, name: str) -> Task:
        return Task("experiment_table", {})

    def _sweep(self, name: str) -> Task:
        points = [(entry.name, entry.point.values) for entry in self.sweeps[name] if entry.point]
        settings = {"name": name, "keys": list(points[0][1]), "points": points}
        return Task(
            "sweep", settings | {"paths": names_to_show(points)}, (), 200 + 10 * len(points)
        )

    def _sweep_figure(self, name: str) -> Task:
        kind = "dataset" if self.sweeps[name][0].name in self.datasets else "experiment"
        return self._step(
            "figure", "kbpipe.render.sweep", 400, function=f"{kind}_figure", arguments=[name]
        )

    def _origin(self) -> dict[str, Any]:
        """The user's entries as they were written, with all else that the results depend on."""
        config = {
            "seed": self.config.seed,
            "delta": self.config.delta,
            "studies": list(self.studies),
        }
        config |= {
            key: self._given[key] for key in ("experiments", "datasets") if self._given.get(key)
        }
        built_in = [entry for study in self.studies.values() for entry in study.datasets]
        files = self._files_with(entry.name for entry in (*self.config.datasets, *built_in))
        inputs = [f for f in files if f.suffix != ".py" or not f.is_relative_to(PACKAGE)]
        return origin(config, inputs, self.digests.sha256)

    def _report(self) -> Task:
        studies = [
            study.model_dump(exclude={"experiments", "datasets", "analyses", "claims"})
            | {"name": name, "datasets": [entry.name for entry in study.datasets]}
            for name, study in self.studies.items()
        ]
        settings = {
            "datasets": self.unswept(self.config.datasets),
            "sweeps": self.users_sweeps,
            "seed": self.config.seed,
            "delta": self.config.delta,
            "studies": studies,
            "experiments": self.unswept(self.config.experiments),
            "origin": self._origin(),
        }
        return Task("report", settings, list(PACKAGE.glob("render/templates/*.html")), 200)


class FanOut:
    """The lists over which a rule's inputs fan out. Each method takes the rule's wildcards."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def source(self, name: str, part: str) -> Names:
        """The folder of an experiment's points."""
        return [self._plan.experiments[name].source]

    def source_unless_sharded(self, name: str, part: str) -> Names:
        return [] if self.shards(name, part) else self.source(name, part)

    def shards(self, name: str, part: str) -> Names:
        """None for a sample that is solved whole."""
        whole = Part.parse(part)
        ranges = self._plan.experiments[name].experiment.shards(whole.n)
        return [str(whole._replace(start=a, end=b)) for a, b in ranges if len(ranges) > 1]

    def batches(self, name: str) -> Names:
        experiment = self._plan.experiments[name].experiment
        parts = (Part(n, *batch, 0, n) for n in experiment.sizes for batch in experiment.batches(n))
        return list(map(str, parts))

    def measured_batches(self, name: str) -> Names:
        experiment = self._plan.experiments[name].experiment
        last = experiment.replicates if experiment.measured_r else experiment.all_r_replicates
        return [part for part in self.batches(name) if Part.parse(part).first < last]

    def if_sampled(self, name: str) -> Names:
        """An abstract kernel has bounds, but no eigenvalues."""
        return [name] if self._plan.experiments[name].experiment.sampled else []

    def _needs(self, step: str, name: str) -> Names:
        plan = self._plan
        if step == "study_claims":
            return plan.all_studies[name].claims.needs
        return plan.figures[name].needs if step == "figure" else plan.analyses[name].needs

    def needed_experiments(self, step: str) -> Callable[[str], Names]:
        """Those that a study's file lists for an analysis, a figure or its claims."""
        return lambda name: [n for n in self._needs(step, name) if n not in self._plan.analyses]

    def needed_samples(self, step: str) -> Callable[[str], Names]:
        experiments = self.needed_experiments(step)
        return lambda name: [entry for entry in experiments(name) if self.if_sampled(entry)]

    def needed_analyses(self, step: str) -> Callable[[str], Names]:
        return lambda name: [n for n in self._needs(step, name) if n in self._plan.analyses]

    def analysis_of_table(self, name: str) -> Names:
        return [] if name == "claims" else [self._plan.tables[name].analysis]

    def studies_of_table(self, name: str) -> Names:
        return self.studies() if name == "claims" else []

    def studies(self) -> Names:
        """Those that are switched on."""
        return list(self._plan.studies)

    def figures(self) -> Names:
        return [name for study in self._plan.studies.values() for name in study.figures]

    def tabulated_analyses(self) -> Names:
        tables = (table for study in self._plan.studies.values() for table in study.tables.values())
        return list(dict.fromkeys(table.analysis for table in tables))

    def experiments(self) -> Names:
        """The user's own that have a section in the report. A sweep has one for all its points."""
        return self._plan.unswept(self._plan.config.experiments)

    def datasets(self) -> Names:
        built_in = [entry for study in self._plan.studies.values() for entry in study.datasets]
        return self._plan.unswept([*self._plan.config.datasets, *built_in])

    def sweeps(self) -> Names:
        return self._plan.users_sweeps

    def swept_experiments(self, name: str) -> Names:
        return [e.name for e in self._plan.sweeps[name] if e.name in self._plan.experiments]

    def swept_datasets(self, name: str) -> Names:
        return [e.name for e in self._plan.sweeps[name] if e.name in self._plan.datasets]

    def sharded(self) -> Names:
        return [name for name, tasks in self._plan.datasets.items() if tasks.sharding]

    def unsharded(self) -> Names:
        return [name for name, tasks in self._plan.datasets.items() if not tasks.sharding]

    def dataset_shards(self, name: str, part: str) -> Names:
        """Those of the round `part`."""
        sharding = self._plan.datasets[name].sharding
        return [shard_part(part, shard) for shard in range(sharding.shards if sharding else 0)]

    def pivot_source(self, name: str, part: str) -> Names:
        """The folder with a round's pivots: the pilot's, or that of the merge before."""
        number = round_number(part)
        return [f"merges/{name}/round{number - 1}" if number > 1 else f"pilots/{name}"]

    def if_contrasted(self, name: str) -> Names:
        return [name] if self._plan.datasets[name].dataset.by is not None else []

    def dataset_figures(self) -> Names:
        """Each by its folder and its name."""
        tasks = self._plan.datasets
        return [f"{name}/{figure}" for name in self.datasets() for figure in tasks[name].figures()]

    def if_sharded(self, name: str) -> Names:
        return [name] if self._plan.datasets[name].sharding else []

    def if_forecast(self, name: str) -> Names:
        return [name] if self._plan.datasets[name].dataset.forecast else []


def _refuse_results_within(folder: Path, results: Path) -> None:
    inner, outer = results.resolve(), folder.resolve()
    if inner.is_relative_to(outer) and not any(map(is_hidden, inner.relative_to(outer).parts)):
        raise InputError(
            f"results: {results} lies within the data folder {folder}, and would be read as data; "
            "choose a place outside it"
        )
