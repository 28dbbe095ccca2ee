"""The jobs of one experiment: samples, eigenvalues, Theorem 1, bounds, best r."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kbpipe.base.folders import table_files
from kbpipe.base.limits import DENSE_ROWS
from kbpipe.base.paths import PACKAGE, located
from kbpipe.config.experiment import SCHEMES, Experiment
from kbpipe.config.kernels import KERNELS, entry_of, known_kernel_module, on_a_box, sampling_kernel
from kbpipe.config.model import Config
from kbpipe.pipeline import costs
from kbpipe.pipeline.datasets import kernel_files
from kbpipe.pipeline.digest import digest_of_value, module_file
from kbpipe.pipeline.task import Part, Task


class ExperimentJobs:
    def __init__(self, experiment: Experiment, config: Config) -> None:
        self.experiment, self.config = experiment, config
        self.name = experiment.name
        self.folder = f"{config.prefix}experiments/{self.name}"
        self._sampling = {
            "kernel": sampling_kernel(experiment.kernel),
            "points": experiment.points,
            "seed": config.seed,
        }
        kernel = experiment.kernel["name"]
        builtin = kernel in KERNELS
        #: Names the samples' folder. Experiments with the same measure share it.
        self.source = f"{kernel if builtin else 'file'}-{digest_of_value(self._sampling)}"
        self._kernel_files = [
            module_file(known_kernel_module(kernel)) if builtin else located(kernel)
        ]
        #: Each data path that is read, with its files.
        self.tables: dict[Path, list[Path]] = {}
        if kernel == "population":
            path = located(experiment.kernel["path"])
            self.tables[path] = table_files(path)
            self._kernel_files += [*self.tables[path], *kernel_files(experiment.kernel["kernel"])]
        self._sampling_files = list(self._kernel_files)
        if on_a_box(experiment.kernel):
            self._kernel_files += kernel_files(experiment.kernel["kernel"])
        points = experiment.points
        self._point_files = [] if points in SCHEMES else [located(points)]
        self._bound_files = [located(name) for name in experiment.bounds if name.endswith(".py")]

    def files(self) -> list[Path]:
        return [*self._kernel_files, *self._point_files, *self._bound_files]

    def results(self) -> list[str]:
        kinds = ["eigenvalues", "measured"] if self.experiment.sampled else []
        files = [f"{self.folder}/{kind}.parquet" for kind in (*kinds, "bounds", "optimal", "tails")]
        return [*files, f"{self.folder}/skipped.csv"]

    def _settings(self, *keys: str, **more: Any) -> dict[str, Any]:
        shared = {"name": self.name, "kernel": self.experiment.kernel, "seed": self.config.seed}
        return shared | {key: getattr(self.experiment, key) for key in keys} | more

    def _top(self) -> dict[str, Any]:
        """`top`, and the last index that the bounds need if that is past the default."""
        last = (self.experiment.indices or [0])[-1]
        past_default = last > min(self.experiment.kernel.get("terms", 1000), 1000)
        past_default |= last > len(self.experiment.kernel.get("values", range(last)))
        return {"top": self.experiment.top or (last if past_default else None)}

    def _cost(self, part: Part, solves: int = 1) -> costs.Cost:
        # Merging shards costs about as much as a sample of a few thousand points for each.
        shards = len(self.experiment.shards(part.n))
        rows = part.n if shards == 1 else min(part.n, 2000 * shards, 100_000)
        return costs.solving(self.experiment, part._replace(end=rows), solves)

    @cached_property
    def _group(self) -> str | None:
        """A short experiment is one submission, from its shards to the gathered table."""
        experiment = self.experiment
        wholes = (Part(n, 0, experiment.replicates, 0, n) for n in experiment.sizes)
        seconds = sum(costs.solving(experiment, whole).seconds for whole in wholes)
        return f"experiment_{self.name}" if seconds < costs.SMALL_SECONDS else None

    def samples(self, part: Part) -> Task:
        cost = costs.sampling(self.experiment, part)
        sources = self._sampling_files + self._point_files
        # A user's file can be faulty, and must not take other experiments' samples with it.
        group = "small_samples" if all(path.is_relative_to(PACKAGE) for path in sources) else None
        return Task("samples", self._sampling | part._asdict(), sources, *cost, group)

    def shard(self, part: Part) -> Task:
        settings = self._settings(**part._asdict())
        cost = costs.solving(self.experiment, part)
        return Task("shard", settings, self._kernel_files, *cost, self._group)

    def eigenvalues(self, part: Part) -> Task:
        settings = self._settings("solver", "points", **self._top(), **part._asdict())
        return Task("eigenvalues", settings, self._kernel_files, *self._cost(part), self._group)

    def measure(self, part: Part) -> Task:
        thorough = max(min(self.experiment.all_r_replicates, part.stop) - part.first, 0)
        settings = self._settings("measured_r", all_r_until=part.first + thorough, **part._asdict())
        solves = len(self.experiment.measured_r or ())
        solves += thorough * min(part.n, 1000) // (part.stop - part.first)
        return Task(
            "measure",
            settings,
            self._kernel_files,
            *self._cost(part, solves + 1),
            self._group,
        )

    def gather(self) -> Task:
        experiment = self.experiment
        settings = self._settings("sizes", "replicates", "points", "solver", **self._top())
        return Task(
            "gather",
            settings,
            (),
            100 + experiment.result_rows / 1e4,
            group=self._group,
        )

    def _bounds_task(self, script: str, *keys: str) -> Task:
        experiment = self.experiment
        shared = ("sizes", "bounds", "simultaneous", "top", "indices", "points")
        settings = self._settings(*shared, *keys, delta=experiment.delta or self.config.delta)
        del settings["seed"]
        sizes = len(experiment.sizes)
        spectrum = costs.quadrature(experiment)
        cost = 200 + 15 * sizes + spectrum.megabytes, 5 * sizes + spectrum.seconds
        return Task(script, settings, self._kernel_files + self._bound_files, *cost)

    def bounds(self) -> Task:
        return self._bounds_task("bounds")

    def optimal(self) -> Task:
        unmade = () if self.experiment.sampled else ("eigenvalues", "measured")
        obsolete = [f"experiments/{self.name}/{kind}.parquet" for kind in unmade]
        return replace(self._bounds_task("optimal", "r", "tails"), obsolete=obsolete)

    def preflight(self) -> Task | None:
        """None where no file of the user's, no quadrature and no solver can fail."""
        experiment = self.experiment
        bounds = [name for name in experiment.bounds if name.endswith(".py")]
        settings: dict[str, Any] = {"kernel": experiment.kernel, "bounds": bounds}
        # Only its terms show whether an infinite series falls fast enough for its own solver.
        endless = "graded" in entry_of(experiment.kernel).solvers and not experiment.terms
        if endless and (experiment.sizes[-1] > DENSE_ROWS or experiment.solver == "graded"):
            settings |= {"n": experiment.sizes[-1], "solver": experiment.solver}
        elif on_a_box(experiment.kernel):
            settings["indices"] = experiment.indices
        elif not bounds and all(path.is_relative_to(PACKAGE) for path in self._kernel_files):
            return None
        return Task("preflight", settings, self._kernel_files + self._bound_files)

    def summary(self) -> Task:
        size = 100 + self.experiment.result_rows / 3e3
        return Task("summary", {"name": self.name}, (), size)
