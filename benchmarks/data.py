"""A user's rows: the top 50 of the RBF kernel with γ = 1/columns, beside scikit-learn."""

from collections.abc import Iterator

import numpy as np

from benchmarks import datasets
from benchmarks.measure import Measured, Row, figures, isolated
from kbpipe.api.estimate import estimate_spectrum
from kbpipe.api.known import make_kernel
from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.rbf import Rbf
from kbpipe.empirical.solvers.cholesky import cholesky_decomposition
from kbpipe.empirical.solvers.decomposition import Problem

TOP = 50
#: Eigenvalues, and their stated errors where there are any.
Found = tuple[Array, Array | None]

# The peers import scikit-learn themselves, so that it doesn't count towards kbpipe's memory.


def ours(rows: Array, center: bool = False) -> Found:
    table = estimate_spectrum(rows, top=TOP, center=center).table
    return table.eigenvalue.to_numpy(), table.numerical_error.to_numpy()


def solver_alone(rows: Array, sampled: bool) -> Found:
    problem = Problem(Rbf().fitted(rows), rows, np.ones(len(rows)), center=False, top=TOP)
    found = cholesky_decomposition(problem, sampled=sampled)
    return found.values[:TOP], found.errors[:TOP]


def lanczos(rows: Array) -> Found:
    from scipy.sparse.linalg import eigsh
    from sklearn.metrics.pairwise import rbf_kernel

    return np.sort(eigsh(rbf_kernel(rows), TOP, return_eigenvectors=False))[::-1] / len(rows), None


def kernel_pca(rows: Array, solver: str) -> Found:
    from sklearn.decomposition import KernelPCA

    model = KernelPCA(TOP, kernel="rbf", eigen_solver=solver, random_state=0).fit(rows)
    return model.eigenvalues_ / len(rows), None


def nystroem(rows: Array, landmarks: int) -> Found:
    from sklearn.kernel_approximation import Nystroem

    features = Nystroem(n_components=landmarks, random_state=0).fit_transform(rows)
    return np.linalg.eigvalsh(features.T @ features)[: -TOP - 1 : -1] / len(rows), None


def _row(data: str, method: str, run: Measured, base: Measured, exact: Array | None) -> Row:
    values, errors = run.result
    row = {"data": data, "method": method, "seconds": figures(run.seconds)}
    row |= {"time_ratio": figures(run.seconds / base.seconds), "MB": run.megabytes}
    if errors is not None:
        row["stated_error"] = figures((errors / values).max(), 2)
    if exact is not None:
        row["real_error"] = figures(abs(values / exact - 1).max(), 2)
    if errors is not None and exact is not None:
        row["enclosed"] = bool(np.all(abs(values - exact) <= errors))
    return row


def _beside_peers(data: str, rows: Array, low_rank: bool) -> Iterator[Row]:
    plain, centred = isolated(ours, rows), isolated(ours, rows, True)
    whole, arpack = isolated(lanczos, rows), isolated(kernel_pca, rows, "arpack")
    exact, exact_centred = whole.result[0], arpack.result[0]
    yield _row(data, "kbpipe", plain, plain, exact)
    yield _row(data, "rbf_kernel + eigsh", whole, plain, exact)
    yield _row(data, "kbpipe, centred", centred, centred, exact_centred)
    yield _row(data, "KernelPCA, arpack", arpack, centred, exact_centred)
    randomized = isolated(kernel_pca, rows, "randomized")
    yield _row(data, "KernelPCA, randomized", randomized, centred, exact_centred)
    if not low_rank:
        return
    for landmarks in (1000, 2000, 3000):
        run = isolated(nystroem, rows, landmarks)
        yield _row(data, f"Nystroem, {landmarks}", run, plain, exact)
    sampled, by_trace = (isolated(solver_alone, rows, flag) for flag in (True, False))
    yield _row(data, "the solver alone", sampled, sampled, exact)
    yield _row(data, "the solver, trace bound only", by_trace, sampled, exact)


def rows() -> Iterator[Row]:
    yield from _beside_peers("diamonds", datasets.diamonds(20_000), low_rank=True)
    noisy = datasets.standardised(datasets.gaussian(20_000, 64))
    yield from _beside_peers("64 noisy columns", noisy, low_rank=False)
    flights = isolated(ours, datasets.flights())
    yield _row("flights", "kbpipe", flights, flights, None)
    truth = make_kernel("gaussian", gamma=1 / 3, dim=3).true_eigenvalues(TOP)
    fewer, more = (isolated(ours, datasets.gaussian(n, 3)) for n in (10**5, 10**6))
    for data, run in (("100,000 Gaussian", fewer), ("1,000,000 Gaussian", more)):
        from_truth = figures(abs(run.result[0] / truth - 1).max(), 2)
        yield _row(data, "kbpipe", run, fewer, None) | {"from_true_spectrum": from_truth}
