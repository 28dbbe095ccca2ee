"""The lists over which a rule's inputs fan out. Each function takes the rule's wildcards."""

from collections.abc import Callable

from kbpipe.pipeline.plan import Plan
from kbpipe.pipeline.shards import round_number, shard_part
from kbpipe.pipeline.task import Part

Names = list[str]


class FanOut:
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
        return [str(Part(n, *own, 0, n)) for n in experiment.sizes for own in experiment.batches(n)]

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
        return self._plan.own_sweeps

    def swept_experiments(self, name: str) -> Names:
        return [own.name for own in self._plan.sweeps[name] if own.name in self._plan.experiments]

    def swept_datasets(self, name: str) -> Names:
        return [own.name for own in self._plan.sweeps[name] if own.name in self._plan.datasets]

    def sharded(self) -> Names:
        return [name for name, jobs in self._plan.datasets.items() if jobs.sharding]

    def dataset_shards(self, name: str, part: str) -> Names:
        """Those of the round `part`."""
        own = self._plan.datasets[name].sharding
        return [shard_part(part, shard) for shard in range(own.shards if own else 0)]

    def pivot_source(self, name: str, part: str) -> Names:
        """The folder with a round's pivots: the pilot's, or that of the merge before."""
        number = round_number(part)
        return [f"merges/{name}/round{number - 1}" if number > 1 else f"pilots/{name}"]

    def if_contrasted(self, name: str) -> Names:
        return [name] if self._plan.datasets[name].dataset.by is not None else []

    def contrasted(self) -> Names:
        return [name for name in self.datasets() if self.if_contrasted(name)]
