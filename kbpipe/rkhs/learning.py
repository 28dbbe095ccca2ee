"""What the true spectrum says of learning: a target's norm, its error, the effective dimension.

See docs/rkhs.md.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from kbpipe.base import limits
from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, NotApplicable
from kbpipe.config.fields import Count, Positive, Probability, Strict, as_list, at_most, validated
from kbpipe.known.bounds.limits import best_limits, with_caveat
from kbpipe.known.bounds.sharper import tail_sum
from kbpipe.known.kernels.base import Kernel, known_only
from kbpipe.known.solvers import weighted_matrix
from kbpipe.rkhs.operator import quadrature_rule

_MOST_TERMS = 200


def squared_norm_sums(kernel: Kernel, f: Callable[[Array], Array], terms: int) -> Array:
    """See whether a function lies in the kernel's space, from the partial sums of its norm.

    The squared norm is ‖f‖² = Σ ⟨f,ψ_j⟩²/λ_j, with the kernel's eigenvalues λ_j and
    eigenfunctions ψ_j. For f outside the space the sum diverges.

    Parameters
    ----------
    kernel
        From `make_kernel`.
    f
        Takes an array of points, and returns one value for each.
    terms
        How many terms to sum, at most 200.

    Returns
    -------
    ndarray
        The sums of the first 1, 2, … `terms` terms.

    Examples
    --------
    For Brownian motion ‖f‖² = ∫ f′², which is 1 for f(x) = x:

    >>> from kbpipe import make_kernel
    >>> sums = squared_norm_sums(make_kernel("brownian"), lambda x: x, 100)
    >>> sums[[0, 9, 99]].round(3).tolist()
    [0.811, 0.98, 0.998]
    """
    known_only(kernel)
    if not 1 <= terms <= _MOST_TERMS:
        raise InputError(f"terms: must be from 1 to {_MOST_TERMS}")
    values = kernel.true_eigenvalues(terms)
    if values[-1] < 1e-20 * values[0]:
        usable = np.sum(values >= 1e-20 * values[0])
        raise InputError(f"terms: past {usable}, dividing by λ_j would only magnify rounding")
    nodes, weights = quadrature_rule(kernel)
    return np.cumsum(((weights * f(nodes)) @ kernel.basis(nodes, terms)) ** 2 / values)


def learning_curve(
    kernel: Kernel,
    f: Callable[[Array], Array],
    sizes: Sequence[int],
    noise: float = 0.1,
    replicates: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """How the error of ridge regression falls as the sample grows.

    At each size the ridge is the one with the least mean error, which only someone who knows the
    target could choose.

    Parameters
    ----------
    kernel
        From `make_kernel`. The points are drawn from its measure μ.
    f
        The target. Takes an array of points, and returns one value for each.
    sizes
        The sample sizes n.
    noise
        The standard deviation of the normal noise that is added to f.
    replicates
        How many samples of each size.
    seed
        Fixes the points and the noise.

    Returns
    -------
    DataFrame
        The columns n, replicate, ridge and error, which is ∫(fit − f)² dμ.

    Examples
    --------
    >>> from kbpipe import make_kernel
    >>> curve = learning_curve(make_kernel("brownian"), np.sin, sizes=[10, 100], noise=0.3)
    >>> curve.groupby("n").error.mean().round(3).to_dict()
    {10: 0.014, 100: 0.002}
    """
    known_only(kernel)
    if replicates < 1 or not len(sizes) or not 0 <= noise < np.inf:
        raise InputError("give at least one size and one replicate, and a noise of 0 or more")
    nodes, weights = quadrature_rule(kernel)
    truth, ridges = f(nodes), kernel.spectrum.trace * np.logspace(-8, 0, 25)

    def errors(n: int, replicate: int) -> Array:
        points = kernel.sample(n, seed, replicate)
        values, vectors = np.linalg.eigh(weighted_matrix(kernel, points, None))
        target = f(points) + noise * np.random.default_rng([seed, n, replicate]).standard_normal(n)
        alphas = (vectors.T @ target / np.add.outer(ridges, values)) @ vectors.T / len(values)
        return (alphas @ kernel.gram(points, nodes) - truth) ** 2 @ weights

    tables = []
    for n in sizes:
        by_ridge = np.array([errors(n, replicate) for replicate in range(replicates)])
        best = by_ridge.mean(axis=0).argmin()
        row = {"n": n, "replicate": range(replicates), "ridge": ridges[best]}
        tables.append(pd.DataFrame(row | {"error": by_ridge[:, best]}))
    return pd.concat(tables, ignore_index=True)


class _Arguments(Strict):
    n: Annotated[Count, at_most(limits.BOUND_SIZE)]
    ridge: Annotated[list[Positive], BeforeValidator(as_list), Field(min_length=1)]
    delta: Probability


def effective_dimension_limits(
    kernel: Kernel, n: int, ridge: float | Sequence[float] | Array, delta: float = 0.05
) -> pd.DataFrame:
    """A bound on the effective dimension of a ridge fit, known before any point is drawn.

    The "limits" of the name are the bound's two ends.

    The effective dimension is Σ l_i/(l_i + ridge), where the l_i are the eigenvalues of the kernel
    matrix over n. It counts the directions that the fit keeps.

    Parameters
    ----------
    kernel
        From `make_kernel`.
    n
        The number of independent points.
    ridge
        One or more weights of ‖f‖² beside the mean squared error.
    delta
        The probability that the bound may fail. It holds for all the ridges at once.

    Returns
    -------
    DataFrame
        The columns ridge, lower and upper.

    Examples
    --------
    >>> from kbpipe import make_kernel
    >>> kernel = make_kernel("sine", decay="exponential", rate=1, terms=20)
    >>> effective_dimension_limits(kernel, n=1000, ridge=0.01).round(2).to_dict("records")
    [{'ridge': 0.01, 'lower': 3.92, 'upper': 4.22}]
    """
    known_only(kernel)
    request = validated(_Arguments, {"n": n, "ridge": ridge, "delta": delta})
    ridges, last = np.array(request.ridge), kernel.default_top(request.n)
    # More indices thin out δ. The choice looks at no sample, so it costs none.
    counts = [q for q in (4, 16, 64, 256) if 2 * q <= last] + [last]
    candidates = (_from_leading(kernel, request.n, ridges, request.delta, q) for q in counts)
    lower, upper = min(candidates, key=lambda ends: np.sum((ends[1] - ends[0]) / (1 + ends[0])))
    return with_caveat(pd.DataFrame({"ridge": ridges, "lower": lower, "upper": upper}), kernel)


def _from_leading(
    kernel: Kernel, n: int, ridges: Array, delta: float, q: int
) -> tuple[Array, Array]:
    """From simultaneous bounds on the first q eigenvalues, and one on the sum of the others."""
    others = min(n, kernel.spectrum.terms or n) - q
    their_sum = np.inf
    if others:
        with suppress(NotApplicable):
            excess = tail_sum(kernel, n, delta / 2, np.array([q]))[0]
            their_sum, delta = kernel.spectrum.tail(q) + excess, delta / 2
    ends = best_limits(
        kernel, float(n), delta, np.arange(1, q + 1), simultaneous=True, proved_only=True
    )
    # The eigenvalues are ordered, so each end also serves its neighbours.
    lower = np.maximum.accumulate(np.maximum(ends["lower"], 0)[::-1])[::-1]
    upper = np.minimum.accumulate(np.minimum(ends["upper"], 1e200))
    # The weight is concave, so a given sum counts most when it is shared equally.
    each = np.array([min(upper[-1], their_sum / max(others, 1))])

    def total(values: Array) -> Array:
        return np.sum(values / (values + ridges[:, None]), axis=1)

    return total(lower), total(upper) + others * total(each)
