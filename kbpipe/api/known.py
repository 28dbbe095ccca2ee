"""The Python functions for kernels whose true spectrum is known."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd

from kbpipe.base import limits
from kbpipe.base.arrays import Array, Columns
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.optimise import smallest_size
from kbpipe.config.experiment import Indices, Truncation
from kbpipe.config.fields import BoundName, Count, Positive, Probability, Strict, at_most, validated
from kbpipe.config.kernels import known_kernel
from kbpipe.known.bounds.base import Truncated, trace_conflict
from kbpipe.known.bounds.limits import (
    best_limits,
    direct_limits,
    find_bound,
    summed_tail,
    truncated_limits,
    with_caveat,
)
from kbpipe.known.bounds.sharper import tail_sum
from kbpipe.known.kernels.base import Kernel, known_only
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.samples import Sample
from kbpipe.known.solvers import solve


class _Arguments(Strict):
    bound: BoundName = "best"
    n: Annotated[Count, at_most(10**300)] = 1
    delta: Probability = 0.05
    indices: Indices | None = None
    r: Truncation = "best"
    simultaneous: bool = False
    top: Count | None = None
    relative_error: Positive = 0.1


def make_kernel(name: str | Path, **parameters: Any) -> Kernel:
    """A kernel whose true eigenvalues λ_1 ≥ λ_2 ≥ … are known, to sample from and to bound.

    Parameters
    ----------
    name
        A built-in kernel, such as "sine", "gaussian" or "brownian", or the path of a Python file
        that defines one subclass of `Kernel`. "covariance" takes any data kernel as `kernel`, on
        the interval or box from `low` to `high`; see docs/known-spectra.md.
    **parameters
        That kernel's keys, as in the config. config/README.md lists them.

    Returns
    -------
    Kernel
        With its spectrum, and the distribution that its points are drawn from.

    Examples
    --------
    >>> kernel = make_kernel("sine", decay="polynomial", rate=2, terms=100)
    >>> kernel.true_eigenvalues(3).round(4).tolist()
    [1.0, 0.25, 0.1111]
    """
    try:
        spec = known_kernel({"name": name, **parameters})
    except ValueError as error:
        raise InputError(str(error)) from None
    kernel = load_kernel(spec)
    if conflict := trace_conflict(kernel):
        warnings.warn(conflict, KbpipeWarning, stacklevel=2)
    return kernel


def matrix_eigenvalues(
    kernel: Kernel,
    points: Any,
    weights: Any = None,
    *,
    top: int | None = None,
    solver: str = "auto",
) -> pd.DataFrame:
    """The eigenvalues l_1 ≥ l_2 ≥ … of the matrix k(x_a, x_b)/n, which estimate the true ones.

    Parameters
    ----------
    kernel
        The kernel k, from `make_kernel`.
    points
        The n points x_a, with shape (n,) or (n, dim).
    weights
        Quadrature weights w_a in place of 1/n. The matrix is then √w_a·k(x_a, x_b)·√w_b.
    top
        How many eigenvalues to return. By default all that can be nonzero, at most 1,000.
    solver
        "auto" uses the kernel's structure, which can keep tiny eigenvalues accurate. "dense"
        forms the whole matrix. "graded", "cells" or "tridiagonal" suit some kernels only.

    Returns
    -------
    DataFrame
        The columns i, eigenvalue and numerical_error. `attrs` names the solver, and says whether
        that error is proved or estimated.

    Examples
    --------
    Two cells have probability ½ each, but three of these four points fall into the second:

    >>> kernel = make_kernel("indicator", values=[0.5, 0.5])
    >>> matrix_eigenvalues(kernel, [0.1, 0.6, 0.7, 0.8]).eigenvalue.round(6).tolist()
    [0.75, 0.25]
    """
    known_only(kernel)
    points = kernel.checked_points(points)
    n = len(points)
    if weights is not None:
        weights = np.asarray(weights, dtype=float)
        if weights.shape != (n,) or not np.all((weights >= 0) & np.isfinite(weights)):
            raise InputError(f"weights: expected {n} finite, non-negative numbers")
    count = validated(_Arguments, {"top": top}).top or kernel.default_top(n)
    solved = solve(Sample(kernel, n, points, weights), min(count, n), solver)
    i = np.arange(1, len(solved.values) + 1)
    table = pd.DataFrame({"i": i, "eigenvalue": solved.values, "numerical_error": solved.errors})
    table.attrs = {"solver": solved.solver, "numerical_error": solved.error_kind}
    return table


def error_bounds(
    kernel: Kernel,
    bound: str | Path = "best",
    n: int | None = None,
    delta: float = 0.05,
    indices: Sequence[int] | Array | None = None,
    r: str | int | Sequence[int] = "best",
    simultaneous: bool = False,
) -> pd.DataFrame:
    """How far l_i, the i-th eigenvalue of the kernel matrix over n, can lie from the true λ_i.

    Parameters
    ----------
    kernel
        From `make_kernel`.
    bound
        "best" takes the tightest that applies. Otherwise a built-in bound's name, or a Python
        file. "hoeffding" is a yardstick for |l_i − E l_i|, and gives no ends.
    n
        The number of independent points. It must be given.
    delta
        The probability that the bound may fail.
    indices
        The i, from 1. By default all whose l_i can be nonzero, at most 1,000.
    r
        For the paper's bounds, how many leading terms of the kernel are treated apart from the
        rest: "best" for the tightest, "index" for r = i, "by_n" for the paper's growth law, or
        whole numbers.
    simultaneous
        Whether the bound holds for all the indices at once, rather than for each alone.

    Returns
    -------
    DataFrame
        The columns i, r, error_bound, lower and upper: |l_i − λ_i| ≤ error_bound, and
        lower ≤ l_i ≤ upper. "best" adds winner, the bound that it chose. Where λ_i comes from
        quadrature, true_error is its estimated error, which the other columns allow for.
        `attrs["caveat"]` says which parts of the result are estimated. It is absent where all is
        proved.

    Raises
    ------
    NotApplicable
        If the bound needs something that the kernel lacks.

    Examples
    --------
    With 1,000 points, l_1 stays near λ_1 = 0.405:

    >>> bounds = error_bounds(make_kernel("brownian"), n=1000, indices=[1])
    >>> bounds[["lower", "upper"]].round(2).to_dict("records")
    [{'lower': 0.38, 'upper': 0.43}]
    """
    known_only(kernel)
    given = {"n": n, "delta": delta, "indices": indices, "r": r, "simultaneous": simultaneous}
    request = validated(_Arguments, {"bound": str(bound), **given})
    if request.bound == "tail_sum":
        raise InputError("bound: tail_sum bounds sums of eigenvalues; call tail_bounds")
    i = np.array(request.indices or range(1, kernel.default_top(request.n) + 1))
    for key, last in (
        ("indices", i[-1]),
        ("r", 1 if isinstance(request.r, str) else request.r[-1]),
    ):
        if last > request.n:
            raise InputError(f"{key}: {last} is past n = {request.n}")
    if i[-1] > kernel.spectrum.known:
        raise InputError(f"indices: {kernel.spectrum.reach}")
    shared = (float(request.n), request.delta, i)
    table: Columns
    if request.bound == "best":
        table = best_limits(kernel, *shared, request.simultaneous)
    elif isinstance(record := find_bound(request.bound), Truncated):
        table = truncated_limits(kernel, record, *shared, request.r, request.simultaneous)
    else:
        table = direct_limits(kernel, record, *shared, request.simultaneous)
    frame = pd.DataFrame(table)
    if kernel.spectrum.estimated:
        frame["true_error"] = kernel.spectrum.errors(table["i"])
    frame = frame if frame.r.isna().any() else frame.astype({"r": int})
    return with_caveat(frame, kernel, request.bound)


def samples_needed(
    kernel: Kernel,
    indices: int | Sequence[int],
    relative_error: float = 0.1,
    delta: float = 0.05,
    bound: str | Path = "best",
    simultaneous: bool = False,
) -> pd.DataFrame:
    """How many independent points bring the matrix's eigenvalue l_i close to the true λ_i.

    Parameters
    ----------
    kernel
        From `make_kernel`.
    indices
        The i, from 1.
    relative_error
        The largest |l_i − λ_i|/λ_i to allow.
    delta
        The probability that the error may be larger.
    bound
        The bound that vouches for it, as in `error_bounds`.
    simultaneous
        Whether one n must serve all the indices at once.

    Returns
    -------
    DataFrame
        The columns i and n. By the bound n is enough, and within 0.1% of the least that is. It is
        infinite where 10^18 points are not. `attrs["caveat"]` is as in `error_bounds`.

    Examples
    --------
    >>> needed = samples_needed(make_kernel("brownian"), [1, 5], relative_error=0.1)
    >>> [round(int(n), -2) for n in needed.n]
    [400, 900]
    """
    known_only(kernel)
    request = validated(_Arguments, {"indices": indices, "relative_error": relative_error})
    if bound == "hoeffding":
        raise InputError("bound: hoeffding is a yardstick, and doesn't bound |l_i − λ_i|")
    i = np.array(request.indices)
    if i[-1] > kernel.spectrum.known:
        raise InputError(f"indices: {kernel.spectrum.reach}")
    allowed = request.relative_error * kernel.spectrum.values(i)
    if not allowed.all():
        raise InputError(f"indices: λ_{i[allowed == 0][0]} is 0, so it has no relative error")

    def size_for(rows: slice) -> float:
        def excess(n: int) -> float:
            table = error_bounds(kernel, bound, n, delta, i[rows], simultaneous=simultaneous)
            return float((table.error_bound / allowed[rows]).max())

        return smallest_size(excess, least=int(i[rows][-1]))

    groups = [slice(None)] if simultaneous else [slice(k, k + 1) for k in range(len(i))]
    frame = pd.DataFrame({"i": i, "n": np.resize([size_for(rows) for rows in groups], len(i))})
    return with_caveat(frame, kernel, str(bound))


def tail_bounds(
    kernel: Kernel, n: int, q: Sequence[int], delta: float = 0.05, bound: str = "tail_sum"
) -> pd.DataFrame:
    """How far the sum of the small eigenvalues can lie from its true value.

    It bounds |Σ_{i>q} l_i − Σ_{i>q} λ_i|, where the l_i belong to the kernel matrix over n and
    the λ_i are the true eigenvalues.

    Parameters
    ----------
    kernel
        From `make_kernel`.
    n
        The number of independent points.
    q
        How many leading eigenvalues each sum leaves out, from 0 to n − 1.
    delta
        The probability that a bound may fail.
    bound
        "tail_sum" holds with probability 1 − delta. One of the paper's bounds with an r, such as
        "chebyshev", gives the sum of its bounds on each l_i, which carries no guarantee.

    Returns
    -------
    DataFrame
        The columns q and error_bound.

    Examples
    --------
    >>> tail_bounds(make_kernel("brownian"), n=1000, q=[1, 10]).error_bound.round(3).tolist()
    [0.095, 0.01]
    """
    known_only(kernel)
    request = validated(_Arguments, {"bound": bound, "n": n, "delta": delta})
    starts = np.atleast_1d(q)
    last = min(request.n - 1, limits.INDEX)
    if starts.dtype.kind != "i" or starts.min() < 0 or starts.max() > last:
        raise InputError(f"q: must be whole numbers from 0 to {last}")
    if bound == "tail_sum":
        errors = tail_sum(kernel, request.n, request.delta, starts)
    elif bound != "best" and isinstance(record := find_bound(bound), Truncated):
        errors = summed_tail(kernel, record, request.n, request.delta, starts)
    else:
        raise InputError(f"bound: must be tail_sum or a bound with an r, not {bound!r}")
    return with_caveat(pd.DataFrame({"q": starts, "error_bound": errors}), kernel)
