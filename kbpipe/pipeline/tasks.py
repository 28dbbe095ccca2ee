"""The jobs of one experiment or one dataset: each one's script, settings, sources and cost.

A method that returns a `Task` has the name of its rule.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.folders import table_files
from kbpipe.base.limits import DENSE_ROWS
from kbpipe.base.paths import PACKAGE, located
from kbpipe.config.data import Dataset, Questions, SolverOptions
from kbpipe.config.data_kernels import is_matrix, kernel_names
from kbpipe.config.experiment import SCHEMES, Experiment
from kbpipe.config.kernels import (
    KERNELS,
    dimension,
    entry_of,
    known_kernel_module,
    on_a_box,
    sampling_kernel,
)
from kbpipe.config.model import Config
from kbpipe.pipeline import costs
from kbpipe.pipeline.parts import Part, shard_number, sharding
from kbpipe.pipeline.provenance import FileCache, digest_of_value, module_file
from kbpipe.readers.extent import Extent, file_extent

FIGURE_FORMATS = ("pdf", "png", "caption.txt")
SLIM_FORMATS = ("slim.csv", "slim.tex")
TABLE_FORMATS = ("csv", "md", "tex")


@dataclass(frozen=True)
class Task:
    """One job as the plan has it."""

    #: The file in workflow/scripts, without its ending.
    script: str
    #: All that the script is told. A change here reruns the job, so it holds only what is used.
    settings: dict[str, Any]
    #: The files that it reads beside its inputs and its imports: users' files, templates, and the
    #: module that its settings name.
    sources: Sequence[Path] = ()
    #: Estimates for one attempt, without the interpreter and its imports.
    megabytes: float = 100
    seconds: float = 5
    threads: int = 1
    #: Jobs that share a submission on a cluster. They fail together too.
    group: str | None = None
    #: What only other settings make in the entry's folder, by the path within the results.
    obsolete: Sequence[str] = ()


class DataFiles:
    """The files behind the config's data paths. A folder is listed once, for all who read it."""

    def __init__(self, file_cache: FileCache) -> None:
        self._file_cache = file_cache
        #: Each path that was asked for, with its files.
        self.listed: dict[Path, list[Path]] = {}
        self.extent = cache(self._measure)

    def files(self, path: str) -> list[Path]:
        if (place := located(path)) not in self.listed:
            self.listed[place] = table_files(place)
        return self.listed[place]

    def _measure(self, path: str) -> Extent:
        each = [Extent(*self._file_cache.get(file, file_extent)) for file in self.files(path)]
        rows, cells, forms, in_parts = zip(*each, strict=True)
        return Extent(sum(rows), sum(cells), forms[0], all(in_parts))


def _kernel_plugins(kernel: dict[str, Any]) -> list[Path]:
    return [located(name) for name in kernel_names(kernel) if name.endswith(".py")]


class ExperimentTasks:
    """Samples, eigenvalues, Theorem 1, bounds and the best r."""

    def __init__(self, experiment: Experiment, config: Config, data: DataFiles) -> None:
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
        if kernel == "population":
            self._kernel_files += data.files(experiment.kernel["path"])
            self._kernel_files += _kernel_plugins(experiment.kernel["kernel"])
        self._sampling_files = list(self._kernel_files)
        if on_a_box(experiment.kernel):
            self._kernel_files += _kernel_plugins(experiment.kernel["kernel"])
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
        cost = self._cost(part, solves + 1)
        return Task("measure", settings, self._kernel_files, *cost, self._group)

    def gather(self) -> Task:
        experiment = self.experiment
        settings = self._settings("sizes", "replicates", "points", "solver", **self._top())
        return Task("gather", settings, (), 100 + experiment.result_rows / 1e4, group=self._group)

    def _bounds_task(self, script: str, *keys: str) -> Task:
        experiment = self.experiment
        shared = ("sizes", "bounds", "simultaneous", "top", "indices", "points")
        settings = self._settings(*shared, *keys, delta=experiment.delta or self.config.delta)
        del settings["seed"]
        sizes = len(experiment.sizes)
        spectrum = costs.quadrature(experiment)
        rules = dimension(experiment.kernel) ** 2  # those of the bound mgf grow with it
        megabytes = 200 + 15 * sizes + min(40 * rules, 400) + spectrum.megabytes
        cost = megabytes, (5 + min(2 * rules, 20)) * sizes + spectrum.seconds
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


class DatasetTasks:
    """The decomposition, in one job or in shards, and then everything that depends on δ."""

    def __init__(self, dataset: Dataset, config: Config, data: DataFiles) -> None:
        self.dataset, self.config = dataset, config
        self.folder = f"{config.prefix}datasets/{dataset.name}"
        self.files = [*data.files(dataset.path), *_kernel_plugins(dataset.kernel)]
        extent = data.extent(dataset.path)
        coded = costs.USUAL_LEVELS * len(dataset.categorical or ())
        self.extent = extent._replace(cells=extent.cells + coded * extent.rows)
        self.sharding = sharding(dataset, self.extent)

    def _further_results(self) -> dict[str, bool]:
        """Those with a figure that only some settings make, and whether these do."""
        dataset = self.dataset
        return {
            "loadings": not is_matrix(dataset.kernel),
            "prediction": dataset.target is not None,
            "contrast": dataset.by is not None,
            "forecast": dataset.forecast is not None,
        }

    def figures(self) -> list[str]:
        return [
            "figure",
            "scores",
            *(name for name, made in self._further_results().items() if made),
        ]

    def _optional_files(self) -> dict[str, bool]:
        tables = product(("weights", "ridge", "components"), TABLE_FORMATS)
        files = dict.fromkeys(map(".".join, tables), self.dataset.target is not None)
        for name, made in self._further_results().items():
            stored = () if name == "prediction" else ("parquet", *SLIM_FORMATS)
            files |= {f"{name}.{ending}": made for ending in (*stored, *FIGURE_FORMATS)}
        return files

    def everything(self) -> list[str]:
        kinds = [
            *product(("table", "answers", "about"), TABLE_FORMATS),
            *product(("table", "summary"), SLIM_FORMATS),
            *product(("spectrum", "scores", "summary", "stability", "landmarks"), ["parquet"]),
            *product(("figure", "scores"), FIGURE_FORMATS),
        ]
        files = [*map(".".join, kinds), *(f for f, made in self._optional_files().items() if made)]
        return [f"{self.folder}/{file}" for file in files]

    def _on_rows(
        self,
        script: str,
        cost: costs.Cost,
        unused: Iterable[str] = Questions.model_fields,
        **more: Any,
    ) -> Task:
        """A job that reads the dataset's file, and is told all its keys but the unused."""
        settings = self.dataset.model_dump(exclude={*unused, "shard_size"})
        return Task(script, settings | {"seed": self.config.seed, **more}, self.files, *cost)

    def preflight(self) -> Task | None:
        """Refuses too many rows. Where only reading can count them, it gives the task for that."""
        dataset, extent = self.dataset, self.extent
        rows = extent.rows if dataset.rows is None else min(extent.rows, dataset.rows)
        exact = extent.form not in ("text", "workbook") and not dataset.drop_missing
        try:
            dataset.refuse_too_many(rows)
        except InputError as error:
            if exact and dataset.groups is None:
                raise InputError(f"dataset {dataset.name}: {error}") from None
        else:
            if dataset.rows is None or (exact and dataset.rows <= extent.rows):
                return None
        return self._on_rows("preflight", costs.Cost(0, 0))

    def decompose(self) -> Task:
        return self._on_rows("decompose", costs.decomposing(self.dataset, self.extent))

    def levels(self) -> Task:
        cost = costs.contrasting(self.dataset, self.extent)
        return self._on_rows("levels", cost, {*Questions.model_fields, "score_rows"})

    def landmarks(self) -> Task:
        unused = {*Questions.model_fields, *SolverOptions.model_fields, "score_rows"}
        cost = costs.choosing_landmarks(self.dataset, self.extent)
        return self._on_rows("landmarks", cost, unused - {"leftover", "max_rank"})

    def subsamples(self) -> Task:
        unused = {*Questions.model_fields, *SolverOptions.model_fields, "score_rows"}
        cost = costs.subsampling(self.dataset, None if self.sharding else self.extent)
        return self._on_rows("subsamples", cost, unused)

    def pilot(self) -> Task:
        assert self.sharding
        cost, shards = costs.piloting(self.dataset, self.sharding), self.sharding.shards
        return self._on_rows("pilot", cost, shards=shards, chunk_rows=self.sharding.chunk_rows)

    def dataset_shard(self, part: str) -> Task:
        assert self.sharding
        cost = costs.passing(self.dataset, self.sharding)
        return self._on_rows("dataset_shard", cost, shard=shard_number(part))

    def merge(self, part: str) -> Task:
        assert self.sharding
        return self._on_rows("merge", costs.merging(self.dataset, self.sharding))

    def merged(self) -> Task:
        return Task("merged", self.dataset.model_dump(include={"name", "score_rows"}), (), 300)

    def sample_landmarks(self) -> Task:
        return replace(self.landmarks(), megabytes=500, seconds=120)

    def intervals(self) -> Task:
        settings = self.dataset.model_dump(include={"name", "path", *Questions.model_fields})
        settings |= {"delta": self.dataset.delta or self.config.delta, "seed": self.config.seed}
        unmade = [file for file, made in self._optional_files().items() if not made]
        obsolete = [f"datasets/{self.dataset.name}/{file}" for file in unmade]
        size = costs.interval_megabytes(self.dataset, self.dataset.rows or self.extent.rows)
        return Task("intervals", settings, (), 100 + size, obsolete=obsolete)

    def dataset_figure(self) -> Task:
        return Task("dataset_figure", {"name": self.dataset.name}, (), 300)

    loadings = prediction = contrast = forecast = dataset_figure

    def dataset_table(self) -> Task:
        return Task("dataset_table", {})

    target_table = dataset_table
