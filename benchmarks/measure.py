"""Time and peak memory of one piece of work, in a process of its own."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]

_ENOUGH_SECONDS = 5


class Measured(NamedTuple):
    result: Any
    seconds: float
    megabytes: int


def figures(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def timed(work: Callable[..., Any], *arguments: Any) -> Measured:
    """Short work is repeated and the least time taken, which leaves out its imports."""
    times: list[float] = []
    while sum(times) < _ENOUGH_SECONDS and len(times) < 200:
        started = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - started)
    # getrusage would include the peak of the parent process.
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return Measured(result, min(times), round(int(kibibytes) * 1024 / 1e6))


def isolated(work: Callable[..., Any], *arguments: Any) -> Measured:
    """Every such process gets all the cores, so peers have equal threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(timed, work, *arguments).result()
