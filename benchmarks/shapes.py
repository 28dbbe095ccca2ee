"""Long, given, wide and small inputs: the whole call, beside the fastest peer for each."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter

import numpy as np
from scipy.linalg import eigh
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

import kbpipe.sklearn
from benchmarks.datasets import gaussian, standardised
from benchmarks.measure import Row, figures
from kbpipe import estimate_spectrum
from kbpipe.base.arrays import Array

TOP = 50
_ENOUGH_SECONDS, _LEAST_ROUNDS = 2, 4
#: Gives the leading eigenvalues of the matrix over n.
Work = Callable[[], Array]


def ours(rows: Array, kernel: str, top: int, center: bool = True) -> Array:
    with warnings.catch_warnings(action="ignore"):
        return estimate_spectrum(rows, kernel, top=top, center=center).table.eigenvalue.to_numpy()


def pca(rows: Array, kernel: str) -> Array:
    model = PCA(TOP, svd_solver="covariance_eigh")
    model.fit(normalize(rows) if kernel == "cosine" else rows)
    return model.explained_variance_ * (1 - 1 / len(rows))


def kernel_pca(rows: Array, top: int, solver: str) -> Array:
    model = KernelPCA(top, kernel="rbf", eigen_solver=solver, random_state=0)
    return model.fit(rows).eigenvalues_ / len(rows)


def transformer(rows: Array, components: int | str) -> Array:
    return kbpipe.sklearn.KernelPCA(components, kernel="rbf").fit(rows).eigenvalues_ / len(rows)


def _kernel_pcas(rows: Array, top: int) -> dict[str, Work]:
    return {f"KernelPCA, {own}": partial(kernel_pca, rows, top, own) for own in ("dense", "arpack")}


def _row(data: str, own: Work, peers: dict[str, Work]) -> Row:
    """They take turns, so that a busy machine slows them alike, and the least time counts."""
    works, seconds, values = {"kbpipe": own} | peers, dict[str, float](), {}
    began, rounds = perf_counter(), 0
    while rounds < _LEAST_ROUNDS or perf_counter() - began < _ENOUGH_SECONDS:
        rounds += 1
        for name, work in works.items():
            started = perf_counter()
            values[name] = work()
            seconds[name] = min(perf_counter() - started, seconds.get(name, np.inf))
    peer = min(peers, key=seconds.__getitem__)
    return {
        "data": data,
        "seconds": figures(seconds["kbpipe"]),
        "fastest_peer": peer,
        "peer_seconds": figures(seconds[peer]),
        "times_slower": figures(seconds["kbpipe"] / seconds[peer], 2),
        "difference": figures(abs(values["kbpipe"] / values[peer] - 1).max(), 2),
    }


def _long() -> Iterator[Row]:
    doubles = gaussian(200_000, 384) / np.sqrt(np.arange(1, 385)) + 0.1
    for rows in (doubles, doubles.astype(np.float32)):
        for kernel in ("linear", "cosine"):
            own, peer = partial(ours, rows, kernel, TOP), partial(pca, rows, kernel)
            yield _row(f"200,000 × 384, {kernel}, {rows.dtype}", own, {"PCA": peer})


def _given(n: int) -> Row:
    matrix = rbf_kernel(gaussian(n, 8))
    peers: dict[str, Work] = {
        "NumPy's eigh": lambda: np.linalg.eigh(matrix)[0][: -TOP - 1 : -1] / n,
        "SciPy's eigh, top": lambda: eigh(matrix, subset_by_index=(n - TOP, n - 1))[0][::-1] / n,
    }
    return _row(f"{n:,}, precomputed", partial(ours, matrix, "precomputed", TOP, False), peers)


def rows() -> Iterator[Row]:
    yield from _long()
    yield _given(2200)
    for n, columns, top in ((60, 8000, 5), (500, 10, 20), (1000, 10, 20), (2000, 10, 20)):
        data = gaussian(n, columns)
        own = partial(ours, data, "rbf", top)
        yield _row(f"{n:,} × {columns:,}, rbf, top {top}", own, _kernel_pcas(data, top))
    data = gaussian(500, 10)
    for top in (2, 20):
        own = partial(transformer, data, top)
        yield _row(f"500 × 10, the transformer, {top} components", own, _kernel_pcas(data, top))
    tumours = standardised(load_breast_cancer().data)
    peers = _kernel_pcas(tumours, len(transformer(tumours, "stable")))
    yield _row("569 × 30, the transformer, stable", partial(transformer, tumours, "stable"), peers)
