"""Stochastic Lanczos quadrature of the eigenvalues that lie past the known components."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.answers.levels import CountedValues, levels
from kbpipe.empirical.model import Model
from kbpipe.empirical.solvers.krylov import kernel_times
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS

_PROBES = 24
#: How many standard errors of the probes' mean count as its error.
_REACH = 3.5
_MOVED_ALONE = 64


@dataclass(frozen=True)
class Quadrature:
    """An estimate of the whole spectrum, and the variants of it that show its error."""

    pooled: CountedValues
    #: From each random vector alone.
    probes: list[CountedValues]
    #: From half the steps, and with the known components moved by what their residuals allow.
    variants: list[CountedValues]

    def measure(self, quantity: Callable[[CountedValues], float]) -> tuple[float, float]:
        """A quantity of the spectrum, and its estimated error."""
        value, own = quantity(self.pooled), [quantity(probe) for probe in self.probes]
        spread = _REACH * float(np.std(own, ddof=1)) / len(own) ** 0.5
        return value, spread + sum(abs(quantity(other) - value) for other in self.variants)


def lanczos_quadrature(model: Model, steps: int) -> Quadrature:
    """Takes steps + 2 passes over the matrix."""
    problem = model.problem
    roots = np.sqrt(problem.units.shares)[:, None]

    def centred(columns: Array) -> Array:
        return columns - roots * (roots.T @ columns) if problem.center else columns

    scores = [model.found.training_scores(rows)[0] for rows in row_blocks(problem.n, BLOCK_ROWS)]
    scores_kept = np.vstack(scores)
    # Scores from single precision lean towards the mean, which no residual below would show.
    basis = np.linalg.qr(centred(roots * scores_kept[:, scores_kept.any(axis=0)]))[0]

    def deflated(columns: Array) -> Array:
        return centred(columns - basis @ (basis.T @ columns))

    with workers() as team:

        def times(columns: Array) -> Array:
            return centred(roots * kernel_times(problem, roots * columns, team, "whole spectrum"))

        trace, shares = problem.mean_diagonal, problem.units.shares
        if problem.center:
            trace -= float(shares @ kernel_times(problem, shares[:, None], team, "mean")[:, 0])
        images = times(basis)
        known, rotation = np.linalg.eigh(basis.T @ images)
        residuals = np.linalg.norm(deflated(images) @ rotation, axis=0)
        signs = np.random.default_rng(problem.seed).choice([-1.0, 1.0], (problem.n, _PROBES))
        matrices = _tridiagonals(lambda block: deflated(times(block)), deflated(signs), steps)

    def joined(head: Array, chosen: Array) -> CountedValues:
        nodes, vectors = np.linalg.eigh(chosen)
        nodes, weights = np.maximum(nodes, 0), vectors[:, 0] ** 2
        # The trace is known, so the probes need only give the shape.
        scale = ratio(np.array(trace - head.sum()), np.sum(nodes * weights))
        return levels(head, nodes, weights * scale)

    gaps = known - np.linalg.eigvalsh(matrices).max()
    rises = ratio(residuals**2, np.maximum(gaps, residuals))
    # One at a time, since their effects on a sum could cancel.
    ranks = np.minimum(np.arange(len(known))[::-1], _MOVED_ALONE)
    moved = ranks == np.unique(ranks)[:, None]
    half = matrices[:, : steps // 2, : steps // 2]
    return Quadrature(
        joined(known, matrices),
        [joined(known, matrix[None]) for matrix in matrices],
        [joined(known, half), *(joined(known + rises * own, matrices) for own in moved)],
    )


def _tridiagonals(times: Callable[[Array], Array], start: Array, steps: int) -> Array:
    """One Lanczos matrix for each column of `start`."""
    matrices = np.zeros((start.shape[1], steps + 1, steps + 1))
    before, length = np.zeros_like(start), np.zeros(start.shape[1])
    current = ratio(start, np.linalg.norm(start, axis=0))
    for k in range(steps):
        image = times(current) - length * before
        matrices[:, k, k] = np.sum(image * current, axis=0)
        image -= matrices[:, k, k] * current
        length = np.linalg.norm(image, axis=0)
        matrices[:, k, k + 1] = matrices[:, k + 1, k] = length
        before, current = current, ratio(image, length)
    return matrices[:, :steps, :steps]
