"""A user's rows: the top 50 of the centred RBF kernel, beside scikit-learn."""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks import datasets, embeddings
from benchmarks.measure import Measured, Row, figures, isolated
from kbpipe.api.estimate import estimate_spectrum, request_from
from kbpipe.api.known import make_kernel
from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.stationary import Rbf
from kbpipe.empirical.sample import read_sample
from kbpipe.empirical.solvers.cholesky import factored, goal_for

TOP = 50
SENTENCES = 8000
#: Eigenvalues, and their stated errors where there are any.
Found = tuple[Array, Array | None]

# The peers import scikit-learn themselves, so that it doesn't count towards kbpipe's memory.


def ours(rows: Array, center: bool = False, gamma: str | None = None) -> Found:
    table = estimate_spectrum(rows, top=TOP, center=center, gamma=gamma).table
    return table.eigenvalue.to_numpy(), table.numerical_error.to_numpy()


def solver_alone(rows: Array, sampled: bool) -> Found:
    sample = read_sample(rows, request_from("rbf", None, center=True, top=TOP))
    found = factored(sample, goal_for(sample, False)._replace(sampled=sampled))
    return found.values[:TOP], found.errors[:TOP]


def kernel_pca(rows: Array, solver: str, gamma: float | None = None) -> Found:
    from sklearn.decomposition import KernelPCA

    model = KernelPCA(TOP, kernel="rbf", gamma=gamma, eigen_solver=solver, random_state=0).fit(rows)
    return model.eigenvalues_ / len(rows), None


def nystroem(rows: Array, landmarks: int) -> Found:
    from sklearn.kernel_approximation import Nystroem

    features = Nystroem(n_components=landmarks, random_state=0).fit_transform(rows)
    features -= features.mean(axis=0)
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


def _embeddings(data: str, rows: Array, gamma: str | None) -> Iterator[Row]:
    """The peers are handed the width, so only kbpipe's time includes finding a median."""
    own, width = isolated(ours, rows, True, gamma), Rbf(gamma).fitted(rows).parameters["gamma"]
    peers = {name: isolated(kernel_pca, rows, name, width) for name in ("arpack", "randomized")}
    exact = peers["arpack"].result[0]
    yield _row(data, "kbpipe", own, own, exact)
    for name, run in peers.items():
        yield _row(data, f"KernelPCA, {name}", run, own, exact)


def _noise() -> Iterator[Row]:
    """At 20,000 rows `randomized` is the fastest solver. Here it is too rough to check others."""
    data, rows = "64 noisy columns", datasets.standardised(datasets.gaussian(20_000, 64))
    own, peer = isolated(ours, rows, True), isolated(kernel_pca, rows, "randomized")
    yield _row(data, "kbpipe", own, own, None)
    yield _row(data, "KernelPCA, randomized", peer, own, None)


def _diamonds() -> Iterator[Row]:
    """These eigenvalues fall so fast that `randomized` has seven digits, and serves as exact."""
    data, rows = "diamonds", datasets.diamonds(20_000)
    own, peer = isolated(ours, rows, True), isolated(kernel_pca, rows, "randomized")
    exact = peer.result[0]
    yield _row(data, "kbpipe", own, own, exact)
    yield _row(data, "KernelPCA, randomized", peer, own, None)
    for landmarks in (1000, 2000):
        yield _row(data, f"Nystroem, {landmarks}", isolated(nystroem, rows, landmarks), own, exact)
    sampled, by_trace = (isolated(solver_alone, rows, flag) for flag in (True, False))
    yield _row(data, "the solver alone", sampled, sampled, exact)
    yield _row(data, "the solver, trace bound only", by_trace, sampled, exact)


def rows() -> Iterator[Row]:
    if embeddings.available(SENTENCES):
        sentences = embeddings.sentence_embeddings(SENTENCES)
        yield from _embeddings("embeddings, median width", sentences, "median")
        yield from _embeddings("embeddings, standardised", datasets.standardised(sentences), None)
    else:
        print("The embeddings are left out: install the extra `embeddings`.", file=sys.stderr)
    yield from _noise()
    yield from _diamonds()
    flights = isolated(ours, datasets.flights())
    yield _row("flights", "kbpipe", flights, flights, None)
    truth = make_kernel("gaussian", gamma=1 / 3, dim=3).true_eigenvalues(TOP)
    fewer, more = (isolated(ours, datasets.gaussian(n, 3)) for n in (10**5, 10**6))
    for data, run in (("100,000 Gaussian", fewer), ("1,000,000 Gaussian", more)):
        from_truth = figures(abs(run.result[0] / truth - 1).max(), 2)
        yield _row(data, "kbpipe", run, fewer, None) | {"from_true_spectrum": from_truth}
