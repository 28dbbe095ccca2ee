"""From bounds on the eigenvalues to bounds on the effective dimension. See docs/rkhs.md."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from kbpipe.base import limits
from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.config.fields import Count, Positive, Probability, Strict, as_list, at_most, validated
from kbpipe.known.bounds.best import best_limits
from kbpipe.known.bounds.tails import tail_sum
from kbpipe.known.kernels.base import Kernel, known_only


class _DimensionArguments(Strict):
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
    request = validated(_DimensionArguments, {"n": n, "ridge": ridge, "delta": delta})
    ridges, last = np.array(request.ridge), kernel.default_top(request.n)
    # More indices thin out δ. The choice looks at no sample, so it costs none.
    counts = [q for q in (4, 16, 64, 256) if 2 * q <= last] + [last]
    candidates = (_from_leading(kernel, request.n, ridges, request.delta, q) for q in counts)
    lower, upper = min(candidates, key=lambda ends: np.sum((ends[1] - ends[0]) / (1 + ends[0])))
    return pd.DataFrame({"ridge": ridges, "lower": lower, "upper": upper})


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
    found = best_limits(kernel, float(n), delta, np.arange(1, q + 1), simultaneous=True)
    # The eigenvalues are ordered, so each end also serves its neighbours.
    lower = np.maximum.accumulate(np.maximum(found["lower"], 0)[::-1])[::-1]
    upper = np.minimum.accumulate(np.minimum(found["upper"], 1e200))
    # The weight is concave, so a given sum counts most when it is shared equally.
    each = np.array([min(upper[-1], their_sum / max(others, 1))])

    def total(values: Array) -> Array:
        return np.sum(values / (values + ridges[:, None]), axis=1)

    return total(lower), total(upper) + others * total(each)
