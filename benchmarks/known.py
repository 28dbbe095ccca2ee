"""Known spectra: the structured solvers beside forming the matrix, and the cost of the bounds."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import Row, figures, isolated, timed
from kbpipe.api.known import error_bounds, make_kernel
from kbpipe.base.arrays import Array
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.samples import Sample
from kbpipe.known.solvers import solve

SINE = make_kernel("sine", decay="exponential", rate=1, terms=1000)
SLOW_SINE = make_kernel("sine", decay="polynomial", rate=2, terms=1000)
CASES = [
    ("legendre", make_kernel("legendre", decay="exponential", rate=1, first=1, terms=20), 1000),
    ("indicator", make_kernel("indicator", decay="exponential", rate=0.05, terms=1000), 1000),
    ("sine, exp(−i)", SINE, 200),
    ("sine, 1/i²", SLOW_SINE, 200),
    ("sine, 1/i²", SLOW_SINE, 10_000),
]


def structured(kernel: Kernel, points: Array, top: int) -> Array:
    return solve(Sample(kernel, len(points), points), top).values


def dense(kernel: Kernel, points: Array) -> Array:
    return np.linalg.eigvalsh(kernel.gram(points, points) / len(points))[::-1]


def _row(work: str, seconds: float, peer: str, peer_seconds: float, **more: float) -> Row:
    times = {"seconds": figures(seconds), "peer": peer, "peer_seconds": figures(peer_seconds)}
    return {"work": work, **times, "times_faster": figures(peer_seconds / seconds), **more}


def rows() -> Iterator[Row]:
    for name, kernel, n in CASES:
        points = kernel.sample(n)
        ours = isolated(structured, kernel, points, kernel.default_top(n))
        peer = isolated(dense, kernel, points)
        error = figures(abs(ours.result[:5] / peer.result[:5] - 1).max(), 1)
        costs = {"MB": ours.megabytes, "peer_MB": peer.megabytes, "differs_by": error}
        yield _row(f"{name}, n = {n:,}", ours.seconds, "eigvalsh", peer.seconds, **costs)

    n, j = 10**6, np.arange(1, 101)
    string = isolated(structured, make_kernel("brownian"), np.arange(1, n + 1) / n, 100)
    exact = (2 * n * np.sin((2 * j - 1) * np.pi / (4 * n + 2))) ** -2.0
    error = figures(abs(string.result / exact - 1).max(), 1)
    work = {"work": "brownian, a grid of 1,000,000, top 100", "peer": "closed form"}
    yield work | {
        "seconds": figures(string.seconds),
        "MB": string.megabytes,
        "differs_by": error,
    }

    for name, kernel in (("exp(−i)", SINE), ("1/i²", SLOW_SINE)):
        with threadpool_limits(1):  # as in the workflow
            limits = timed(error_bounds, kernel, "best", 200, 0.05, np.arange(1, 201))
            solved = timed(structured, kernel, kernel.sample(200), 200)
        work_name = f"every bound for 200 indices, sine, {name}"
        yield _row(work_name, limits.seconds, "100 solves", 100 * solved.seconds)
