"""How far a run is, in a number of lines that doesn't grow with its jobs."""

import time
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from kbpipe.pipeline.closing import counted


class Progress:
    """`stages` has the rule of each job that will run."""

    def __init__(self, stages: Iterable[str]) -> None:
        self._planned = Counter(stages)
        self._done: Counter[str] = Counter()
        self._started = time.monotonic()

    def opening(self) -> str:
        jobs, stages = self._planned.total(), len(self._planned)
        return f"Running {counted(jobs, 'job')} in {counted(stages, 'stage')}."

    def add(self, stage: str) -> None:
        self._planned[stage] += 1

    def remaining(self) -> int:
        return self._planned.total() - self._done.total()

    def after(self, stage: str) -> str | None:
        """Count a finished job. There is a line when a stage ends, and at each tenth of the run."""
        self._done[stage] += 1
        done, total = self._done.total(), self._planned.total()
        if self._done[stage] == self._planned[stage]:
            news = f"{stage} done ({counted(self._done[stage], 'job')})"
        elif 10 * done // total > 10 * (done - 1) // total:
            begun = [name for name in self._done if self._done[name] < self._planned[name]]
            news = ", ".join(f"{name} {self._done[name]}/{self._planned[name]}" for name in begun)
        else:
            return None
        elapsed = timedelta(seconds=round(time.monotonic() - self._started))
        return f"{elapsed} {100 * done // total:3}%  {news}"
