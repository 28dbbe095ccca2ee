"""Threads over blocks of rows. Each runs the kernel as well as the BLAS, which alone would not."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from kbpipe.base.arrays import Array

_CELLS_AT_ONCE = 2**21
Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _controller(with_scipy: bool) -> ThreadpoolController:
    """It knows only the libraries that are loaded, and SciPy brings a BLAS of its own."""
    return ThreadpoolController().select(user_api="blas")


def row_blocks(n: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def progress(label: str, total: int | None, unit: str) -> tqdm:
    """Shown on a terminal, once the work has taken a while."""
    return tqdm(desc=label, total=total, unit=unit, delay=1.5, leave=False, disable=None)


class Workers:
    def __init__(self, executor: ThreadPoolExecutor, count: int) -> None:
        self._executor, self._count = executor, count

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[Result]:
        """Results in order, so that their sum doesn't depend on the number of threads."""
        if len(items) == 1:  # a thread would take longer to start than a small block to run
            yield work(items[0])
            return
        if not label:
            yield from self._executor.map(work, items)
            return
        # Only a few run ahead, so that finished results can't pile up in memory.
        submitted = (self._executor.submit(work, item) for item in items)
        running = deque(islice(submitted, 8 * self._count))
        with progress(label, len(items), " blocks") as bar:
            while running:
                result = running.popleft().result()
                running.extend(islice(submitted, 1))
                bar.update()
                yield result

    def both(self, first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
        one, other = self._executor.submit(first), self._executor.submit(second)
        return one.result(), other.result()


@contextmanager
def workers() -> Iterator[Workers]:
    """As many threads as the BLAS was allowed, which meanwhile gets one."""
    blas = _controller("scipy.linalg" in sys.modules)
    count = min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(count) as executor:
        yield Workers(executor, count)


def by_row_blocks(work: Callable[[Array], Array], rows: Array) -> Array:
    """One pass that gives a value for each row. A large one is shared among the threads."""
    step = max(_CELLS_AT_ONCE // max(rows.shape[1], 1), 1)
    if len(rows) <= 4 * step:
        return work(rows)
    with workers() as team:
        return np.concatenate([*team.map(lambda b: work(rows[b]), row_blocks(len(rows), step))])
