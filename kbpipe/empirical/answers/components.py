"""Answers about the leading components: how many to trust, what they hold, how many rows."""

import math

import numpy as np

from kbpipe.base.errors import InputError
from kbpipe.base.optimise import smallest_size
from kbpipe.empirical.answers.estimate import Estimate
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.intervals.approximate import TOO_FEW, normal_quantile


def resolved_components(inference: Inference) -> int:
    table = inference.table
    return int((table.resolved & ~table.flag.str.contains(TOO_FEW)).cummin().sum())


def variance_share(inference: Inference, q: int) -> Estimate:
    """The interval is approximate, by the delta method."""
    moments, q, trace = (
        inference.moments,
        inference.checked_index("q", q),
        inference.checked_trace(),
    )
    share = moments.values[:q].sum() / trace
    approximation = inference.approximation
    spread = approximation.quantile(inference.delta) * moments.standard_error(
        (np.arange(len(moments.means)) < q) - share
    )
    reach = (spread + moments.errors[:q].sum() + share * moments.trace_excess) / trace
    # Centring shrinks the trace as it does the eigenvalues, so it leaves the share alone.
    bias = max(approximation.repulsions[:q].sum() / trace, 0)
    # The real bias is up to twice the computed one, which is damped between close eigenvalues.
    middle = share - bias
    lower, upper, estimate = np.clip([middle - bias - reach, middle + reach, middle], 0, 1)
    raised = ", ".join(approximation.flags()[:q]).split(", ")
    flag = ", ".join(name for name in ("few_rows", "few_units", "heavy_tails") if name in raised)
    return Estimate(min(share, 1), lower, upper, estimate, flag)


def rows_needed(inference: Inference, i: int, precision: float, guaranteed: bool = False) -> float:
    k, approximation = inference.checked_index("i", i) - 1, inference.approximation
    if not 0 < precision < 1:
        raise InputError(f"precision: must lie strictly between 0 and 1, not {precision!r}")
    if approximation.noise[k]:
        return math.inf
    if not guaranteed:
        spread = (
            normal_quantile(inference.delta / inference.shares) * approximation.relative_errors[k]
        )
        return max(math.ceil(inference.moments.n * (spread / math.log1p(precision)) ** 2), i + 1)
    if inference.statement.guarantee == "none":
        raise InputError(inference.statement.reasons[0])

    def enough(n: int) -> bool:
        ends = np.array(inference.guaranteed(np.array([i]), n))
        return bool(np.all(abs(ends / inference.moments.values[k] - 1) <= precision))

    return smallest_size(enough, least=i, slack=0.01)
