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
from kbpipe.known.bounds.best import best_limits
from kbpipe.known.bounds.custom import find_bound
from kbpipe.known.bounds.limits import direct_limits, truncated_limits
from kbpipe.known.bounds.tails import summed_tail, tail_sum
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.solvers.auto import solve
from kbpipe.known.solvers.sample import Sample


class _BoundArguments(Strict):
    bound: BoundName = "best"
    n: Annotated[Count, at_most(10**300)] = 1
    delta: Probability = 0.05
    indices: Indices | None = None
    r: Truncation = "best"
    simultaneous: bool = False
    top: Count | None = None
    relative_error: Positive = 0.1


def make_kernel(name: str | Path, **parameters: Any) -> Kernel:
    """A kernel by its name or its Python file, with the parameters of the config.

    >>> make_kernel("sine", decay="polynomial", rate=2, terms=100).true_eigenvalues(2)
    array([1.  , 0.25])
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
    """The eigenvalues of the matrix k(x_a, x_b)/n, or of W^½GW^½ with quadrature weights.

    `points` has shape (n,) or (n, dim). The columns are i, eigenvalue and numerical_error, and
    `attrs` names the solver and says whether the error is proved or estimated.

    >>> kernel = make_kernel("indicator", values=[0.5, 0.5])
    >>> matrix_eigenvalues(kernel, [0.1, 0.6, 0.7, 0.8]).eigenvalue.tolist()
    [0.75, 0.25]
    """
    points = kernel.checked_points(points)
    n = len(points)
    if weights is not None:
        weights = np.asarray(weights, dtype=float)
        if weights.shape != (n,) or not np.all((weights >= 0) & np.isfinite(weights)):
            raise InputError(f"weights: expected {n} finite, non-negative numbers")
    count = (
        kernel.default_top(n) if top is None else validated(_BoundArguments, {"top": top}).top or 0
    )
    found = solve(Sample(kernel, n, points, weights), min(count, n), solver)
    i = np.arange(1, len(found.values) + 1)
    table = pd.DataFrame({"i": i, "eigenvalue": found.values, "numerical_error": found.errors})
    table.attrs = {"solver": found.solver, "numerical_error": found.error_kind}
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
    """Limits that l_i keeps with probability 1 − delta, for n independent points.

    The columns are i, r, error_bound, lower and upper; `best` adds winner. They hold for one
    index at a time unless `simultaneous`. `hoeffding` is a yardstick for |l_i − E l_i|, and sets
    no limits. A bound that doesn't apply to the kernel raises NotApplicable, a ValueError.

    >>> kernel = make_kernel("abstract", decay="exponential", rate=1, diagonal_bound=1)
    >>> error_bounds(kernel, "chebyshev", n=200, indices=[1, 5]).r.tolist()
    [1, 3]
    """
    given = {"n": n, "delta": delta, "indices": indices, "r": r, "simultaneous": simultaneous}
    request = validated(_BoundArguments, {"bound": str(bound), **given})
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
        raise InputError(f"indices: this spectrum is tabulated up to {kernel.spectrum.known:.0f}")
    shared = (float(request.n), request.delta, i)
    table: Columns
    if request.bound == "best":
        table = best_limits(kernel, *shared, request.simultaneous)
    elif isinstance(found := find_bound(request.bound), Truncated):
        table = truncated_limits(kernel, found, *shared, request.r, request.simultaneous)
    else:
        table = direct_limits(kernel, found, *shared, request.simultaneous)
    frame = pd.DataFrame(table)
    return frame if frame.r.isna().any() else frame.astype({"r": int})


def samples_needed(
    kernel: Kernel,
    indices: int | Sequence[int],
    relative_error: float = 0.1,
    delta: float = 0.05,
    bound: str | Path = "best",
    simultaneous: bool = False,
) -> pd.DataFrame:
    """How many points put l_i within `relative_error` of λ_i with probability 1 − delta.

    The columns are i and n. n is enough by the bound, and within 0.1% of the least that is; it is
    infinite where 10^18 points are not. With `simultaneous`, one n serves all the indices at once.

    >>> samples_needed(make_kernel("brownian"), [1], relative_error=0.1).n.item() < 1000
    True
    """
    request = validated(_BoundArguments, {"indices": indices, "relative_error": relative_error})
    if bound == "hoeffding":
        raise InputError("bound: hoeffding is a yardstick, and doesn't bound |l_i − λ_i|")
    i = np.array(request.indices)
    allowed = request.relative_error * kernel.spectrum.values(i)
    if not allowed.all():
        raise InputError(f"indices: λ_{i[allowed == 0][0]} is 0, so it has no relative error")

    def size_for(rows: slice) -> float:
        def enough(n: int) -> bool:
            found = error_bounds(kernel, bound, n, delta, i[rows], simultaneous=simultaneous)
            return bool((found.error_bound <= allowed[rows]).all())

        return smallest_size(enough, least=int(i[rows][-1]))

    groups = [slice(None)] if simultaneous else [slice(k, k + 1) for k in range(len(i))]
    return pd.DataFrame({"i": i, "n": np.resize([size_for(rows) for rows in groups], len(i))})


def tail_bounds(
    kernel: Kernel, n: int, q: Sequence[int], delta: float = 0.05, bound: str = "tail_sum"
) -> pd.DataFrame:
    """Bounds on |Σ_{i>q} l_i − Σ_{i>q} λ_i|, with the columns q and error_bound.

    `tail_sum` holds with probability 1 − delta. A bound with an r gives the paper's sum of
    per-index bounds, which carries no guarantee.
    """
    request = validated(_BoundArguments, {"bound": bound, "n": n, "delta": delta})
    starts = np.atleast_1d(q)
    last = min(request.n - 1, limits.INDEX)
    if starts.dtype.kind != "i" or starts.min() < 0 or starts.max() > last:
        raise InputError(f"q: must be whole numbers from 0 to {last}")
    if bound == "tail_sum":
        errors = tail_sum(kernel, request.n, request.delta, starts)
    elif bound != "best" and isinstance(found := find_bound(bound), Truncated):
        errors = summed_tail(kernel, found, request.n, request.delta, starts)
    else:
        raise InputError(f"bound: must be tail_sum or a bound with an r, not {bound!r}")
    return pd.DataFrame({"q": starts, "error_bound": errors})
