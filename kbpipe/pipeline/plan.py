"""From the config to every job of a run. The rules only ask the plan."""

import json
from pathlib import Path
from typing import Any

from kbpipe.config.fields import validated
from kbpipe.config.model import STUDIES, Config
from kbpipe.config.studies import load_study
from kbpipe.pipeline import digest
from kbpipe.pipeline.datasets import DatasetJobs
from kbpipe.pipeline.digest import PACKAGE, digest_of_files, module_file
from kbpipe.pipeline.experiments import ExperimentJobs
from kbpipe.pipeline.task import FIGURE_FORMATS, TABLE_FORMATS, Part, Task


class Plan:
    """Knows all built-in studies, so that `snakemake figure3` works whichever are switched on."""

    def __init__(self, config: dict[str, Any], home: str | Path) -> None:
        digest.forget()
        self.config = validated(Config, config)
        self.config.results = self.results = Path(self.config.results).expanduser().as_posix()
        self.scripts = Path(home, "workflow", "scripts")
        self._all = {s: load_study(PACKAGE / "studies" / s / "study.yaml") for s in STUDIES}
        self.studies = {
            name: study for name, study in self._all.items() if name in self.config.studies
        }
        studies = self._all.values()
        entries = [*self.config.experiments, *(e for study in studies for e in study.experiments)]
        self.experiments = {entry.name: ExperimentJobs(entry, self.config) for entry in entries}
        datasets = [*self.config.datasets, *(d for study in studies for d in study.datasets)]
        self.datasets = {entry.name: DatasetJobs(entry, self.config) for entry in datasets}
        self._sources = {jobs.source: jobs for jobs in self.experiments.values()}
        self.analyses = {name: step for study in studies for name, step in study.analyses.items()}
        self.figures = {name: step for study in studies for name, step in study.figures.items()}
        self.tables = {name: step for study in studies for name, step in study.tables.items()}
        self._owners = {
            step: name
            for name, study in self._all.items()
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

    def settings(self, task: Task) -> str:
        """What the script reads on stdin, with the digest that makes changed code rerun."""
        code = digest_of_files(self.scripts / f"{task.script}.py", *task.sources)
        return json.dumps(task.settings | {"digest": code}, default=str)

    def targets(self) -> dict[str, list[str]]:
        """The files behind each name that can be given to Snakemake."""
        targets = {name: self._figure_files(name) for name in self.figures}
        targets |= {name: self._table_files(name) for name in [*self.tables, "claims"]}
        for name, study in self._all.items():
            files = self._needs([entry.name for entry in study.experiments])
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
        return [*files, f"{self.results}/report.html"]

    def _figure_files(self, name: str) -> list[str]:
        return [f"{self.results}/figures/{name}.{ending}" for ending in FIGURE_FORMATS]

    def _table_files(self, name: str) -> list[str]:
        return [f"{self.results}/tables/{name}.{ending}" for ending in TABLE_FORMATS]

    def _needs(self, names: list[str]) -> list[str]:
        """The results of built-in entries and analyses."""
        files = []
        for name in names:
            if name in self.analyses:
                files.append(f"{self.results}/cache/analyses/{name}/tables.parquet")
            else:
                files += (self.experiments.get(name) or self.datasets[name]).results()
        return files

    def _analysis(self, name: str) -> Task:
        step, module = self.analyses[name], f"kbpipe.studies.{self._owners[name]}.analyses.{name}"
        settings = {"module": module} | {key: getattr(self.config, key) for key in step.uses}
        return Task("analysis", settings, self._needs(step.needs), [module_file(module)], 400, 30)

    def _study_claims(self, name: str) -> Task:
        module = f"kbpipe.studies.{name}.claims"
        inputs = self._needs(self._all[name].claims.needs)
        return Task("claims", {"module": module, "study": name}, inputs, [module_file(module)], 300)

    def _figure(self, name: str) -> Task:
        module = f"kbpipe.studies.{self._owners[name]}.figures.{name}"
        inputs = self._needs(self.figures[name].needs)
        return Task("figure", {"module": module}, inputs, [module_file(module)], 300)

    def _table(self, name: str) -> Task:
        inputs = (
            self._claim_files() if name == "claims" else self._needs([self.tables[name].analysis])
        )
        return Task("table", {"part": name}, inputs)

    def _claim_files(self) -> list[str]:
        return [f"{self.results}/cache/claims/{name}/claims.parquet" for name in self.studies]

    def _summary_file(self, name: str) -> str:
        return f"{self.results}/cache/summaries/{name}/summary.parquet"

    def _experiment_figure(self, name: str) -> Task:
        module = "kbpipe.render.experiment"
        settings = {"module": module, "arguments": [name]}
        return Task("figure", settings, [self._summary_file(name)], [module_file(module)], 300)

    def _experiment_table(self, name: str) -> Task:
        return Task("table", {"part": "table"}, [self._summary_file(name)])

    def _report(self) -> Task:
        inputs, studies = self._claim_files(), []
        for name, study in self.studies.items():
            inputs += [self._figure_files(figure)[1] for figure in study.figures]
            inputs += self._needs([table.analysis for table in study.tables.values()])
            shown = study.model_dump(include={"title", "summary", "figures", "tables"})
            datasets = [entry.name for entry in study.datasets]
            inputs += [file for entry in datasets for file in self.datasets[entry].shown()]
            studies.append({"name": name, "datasets": datasets, **shown})
        for entry in self.config.experiments:
            folder = self.experiments[entry.name].folder
            inputs += [f"{folder}/figure.png", self._summary_file(entry.name)]
        inputs += [f for entry in self.config.datasets for f in self.datasets[entry.name].shown()]
        settings = {
            "datasets": [entry.name for entry in self.config.datasets],
            "seed": self.config.seed,
            "delta": self.config.delta,
            "studies": studies,
            "experiments": [entry.name for entry in self.config.experiments],
        }
        template = PACKAGE / "render" / "report.html"
        return Task("report", settings, list(dict.fromkeys(inputs)), [template], 200)
