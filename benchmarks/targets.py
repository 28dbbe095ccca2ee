"""The whole ridge path with its leave-one-out errors, beside one fit of scikit-learn's."""

import warnings
from collections.abc import Iterator

import numpy as np

from benchmarks.datasets import regression
from benchmarks.measure import Measured, Row, figures, isolated
from kbpipe import estimate_spectrum
from kbpipe.base.arrays import Array


def ours(rows: Array, target: Array) -> Row:
    with warnings.catch_warnings(action="ignore"):
        spectrum = estimate_spectrum(rows, target=target)
    path = spectrum.ridge_path
    assert path is not None
    facts = {"solver": spectrum.info["solver"], **spectrum.info["solver_details"]}
    return facts | {
        "path": path.set_index("ridge"),
        "best": path.ridge[path.leave_one_out.idxmin()],
    }


def kernel_ridge(rows: Array, target: Array, ridge: float) -> None:
    from sklearn.kernel_ridge import KernelRidge

    KernelRidge(alpha=len(rows) * ridge, kernel="rbf").fit(rows, target)


def held_out_error(rows: Array, target: Array, ridge: float) -> float:
    """From the inverse of the whole matrix."""
    from sklearn.metrics.pairwise import rbf_kernel

    inverse = np.linalg.inv(rbf_kernel(rows) + len(rows) * ridge * np.eye(len(rows)))
    return float(np.mean((inverse @ target / np.diag(inverse)) ** 2))


def _row(n: int, columns: int, run: Measured) -> Row:
    found = run.result
    best = found["path"].loc[found["best"]]
    return {
        "data": f"{n:,} × {columns}",
        "solver": found["solver"],
        "rank": found.get("rank"),
        "least_ridge": figures(found["path"].index[0], 1),
        "seconds": figures(run.seconds),
        "MB": run.megabytes,
        "stated_error": figures(best.numerical_error / best.leave_one_out, 1),
    }


def rows() -> Iterator[Row]:
    for columns in (2, 3, 4, 6):
        data = regression(5000, columns)
        run = isolated(ours, *data)
        ridge = run.result["best"]
        peer, exact = isolated(kernel_ridge, *data, ridge), held_out_error(*data, ridge)
        error = abs(run.result["path"].leave_one_out[ridge] / exact - 1)
        yield _row(5000, columns, run) | {
            "real_error": figures(error, 1),
            "times_kernel_ridge": figures(run.seconds / peer.seconds, 2),
            "peer_MB": peer.megabytes,
        }
    for n, columns in ((50_000, 2), (200_000, 2), (800_000, 2), (50_000, 3), (200_000, 3)):
        yield _row(n, columns, isolated(ours, *regression(n, columns)))
