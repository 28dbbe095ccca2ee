"""The jobs of one dataset: its decomposition, then everything that depends on δ."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kbpipe.base.errors import InputError
from kbpipe.base.folders import table_files
from kbpipe.base.paths import located
from kbpipe.config.data import Dataset, Questions, SolverOptions
from kbpipe.config.data_kernels import kernel_names
from kbpipe.config.model import Config
from kbpipe.pipeline import costs
from kbpipe.pipeline.digest import module_file
from kbpipe.pipeline.memo import Memo
from kbpipe.pipeline.shards import shard_number, sharding, table_extent
from kbpipe.pipeline.task import FIGURE_FORMATS, TABLE_FORMATS, Task


def kernel_files(kernel: dict[str, Any]) -> list[Path]:
    return [located(name) for name in kernel_names(kernel) if name.endswith(".py")]


class DatasetJobs:
    def __init__(self, dataset: Dataset, config: Config, memo: Memo) -> None:
        self.dataset, self.config = dataset, config
        self.folder = f"{config.prefix}datasets/{dataset.name}"
        #: Each data path that is read, with its files.
        self.tables = {located(dataset.path): table_files(located(dataset.path))}
        self.files = [*self.tables[located(dataset.path)], *kernel_files(dataset.kernel)]
        self.extent = table_extent(dataset.path, memo)
        self.sharding = sharding(dataset, self.extent)

    def _optional_files(self) -> dict[str, bool]:
        """Those that only some settings make, and whether these do."""
        tables = [f"{name}.{ending}" for name in ("weights", "ridge") for ending in TABLE_FORMATS]
        contrasts = [f"contrast.{ending}" for ending in ("parquet", *FIGURE_FORMATS)]
        made = dict.fromkeys(tables, self.dataset.target is not None)
        return made | dict.fromkeys(contrasts, self.dataset.by is not None)

    def everything(self) -> list[str]:
        files = [f"{name}.{e}" for name in ("table", "answers", "about") for e in TABLE_FORMATS]
        kinds = ["spectrum", "scores", "summary", "stability", "landmarks"]
        files += [*(f"{kind}.parquet" for kind in kinds), *(f"figure.{e}" for e in FIGURE_FORMATS)]
        files += [file for file, made in self._optional_files().items() if made]
        return [f"{self.folder}/{file}" for file in files]

    def _on_rows(self, script: str, unused: set[str], cost: costs.Cost, **more: Any) -> Task:
        """A job that reads the dataset's file, and is told all its keys but these."""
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
        return self._on_rows("preflight", {*Questions.model_fields}, costs.Cost(0, 0))

    def decompose(self) -> Task:
        cost = costs.decomposing(self.dataset, self.extent)
        return self._on_rows("decompose", {*Questions.model_fields}, cost)

    def levels(self) -> Task:
        cost = costs.contrasting(self.dataset, self.extent)
        return self._on_rows("levels", {*Questions.model_fields, "score_rows"}, cost)

    def landmarks(self) -> Task:
        unused = {*Questions.model_fields, *SolverOptions.model_fields, "score_rows"}
        cost = costs.choosing_landmarks(self.dataset, self.extent)
        return self._on_rows("landmarks", unused - {"leftover", "max_rank"}, cost)

    def _in_shards(self, script: str, cost: costs.Cost, **more: Any) -> Task:
        return self._on_rows(script, {*Questions.model_fields}, cost, **more)

    def pilot(self) -> Task:
        own = self.sharding
        assert own
        cost = costs.piloting(self.dataset, own)
        return self._in_shards("pilot", cost, shards=own.shards, piece_rows=own.piece_rows)

    def dataset_shard(self, part: str) -> Task:
        assert self.sharding
        return self._in_shards(
            "dataset_shard", costs.passing(self.dataset, self.sharding), shard=shard_number(part)
        )

    def merge(self, part: str) -> Task:
        assert self.sharding
        return self._in_shards("merge", costs.merging(self.dataset, self.sharding))

    def merged(self) -> Task:
        return Task("merged", self.dataset.model_dump(include={"name", "score_rows"}), (), 300)

    def sample_landmarks(self) -> Task:
        return replace(self.landmarks(), megabytes=500, seconds=120)

    def contrast(self) -> Task:
        return Task("contrast", {"name": self.dataset.name}, (), 300)

    def intervals(self) -> Task:
        settings = self.dataset.model_dump(include={"name", "path", *Questions.model_fields})
        settings |= {"delta": self.dataset.delta or self.config.delta, "seed": self.config.seed}
        unmade = [file for file, made in self._optional_files().items() if not made]
        obsolete = [f"datasets/{self.dataset.name}/{file}" for file in unmade]
        size = costs.interval_megabytes(self.dataset, self.dataset.rows or self.extent.rows)
        return Task("intervals", settings, (), 100 + size, obsolete=obsolete)

    def dataset_figure(self) -> Task:
        module = "kbpipe.render.dataset"
        settings = {"module": module, "arguments": [self.dataset.name]}
        return Task("figure", settings, [module_file(module)], 300)

    def dataset_table(self) -> Task:
        return Task("dataset_table", {})

    target_table = dataset_table
