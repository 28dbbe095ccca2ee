"""Whether a spectrum falls polynomially or exponentially."""

from itertools import product
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.intervals.approximate import TOO_FEW

LEAST_EIGENVALUES = 4
#: One law is preferred when its χ² is lower by this much.
_EVIDENCE = 6.0
#: Past this χ² per degree of freedom, the better law is wrong too.
_WORST_MISFIT = 4.0
_LEAST_ERROR = 0.01


class Decay(NamedTuple):
    """λ_i ≈ c·i^−rate or c·exp(−rate·i). The limits are approximate."""

    #: "polynomial", "exponential", or "unclear", which has no rate.
    law: str
    rate: float | None
    lower: float | None
    upper: float | None
    #: How many resolved eigenvalues were fitted.
    fitted: int
    #: The better law's χ² per degree of freedom.
    misfit: float | None = None


def decay(inference: Inference) -> Decay:
    table = inference.table
    # An eigenvalue is apart from the others only if the one before it is resolved too.
    usable = table.resolved & table.resolved.shift(fill_value=True)
    k = np.flatnonzero(usable & ~table.flag.str.contains(f"{TOO_FEW}|noise"))
    approximation = inference.approximation
    values = approximation.values[k]
    spread = approximation.relative_errors[k] + approximation.errors[k] / values
    quantile = approximation.quantile(inference.delta)
    return fit_decay(k + 1, approximation.estimates[k], spread, quantile)


def fit_decay(i: Array, values: Array, relative_errors: Array, z: float) -> Decay:
    if len(i) < LEAST_EIGENVALUES:
        return Decay("unclear", None, None, None, len(i))
    # A precision that no law can match would only give one eigenvalue all the weight.
    weights = 1 / np.maximum(relative_errors, max(np.median(relative_errors) / 4, _LEAST_ERROR))

    def fit(x: Array, price: float = 0.0) -> tuple[float, float, float]:
        line, covariance = np.polyfit(x, np.log(values), 1, w=weights, cov="unscaled")
        chi_square = np.sum((weights * (np.polyval(line, x) - np.log(values))) ** 2)
        return float(chi_square) + price, float(-line[0]), float(np.sqrt(covariance[0, 0]))

    # Boundary conditions shift a power law, as for Brownian motion, and a short length scale
    # flattens its start, as for a Matérn kernel. That freedom has a price in χ².
    shapes = product(np.arange(0, 1.1, 0.25), np.arange(0, min(i[-1] / 2, 8), 0.125))
    polynomial = [
        fit(np.log(np.hypot(i - shift, knee)), 2.0 * (knee > 0))
        for shift, knee in shapes
        if shift < 1 or knee
    ]
    fits = {"polynomial": polynomial, "exponential": [fit(i * 1.0)]}
    (best, law), (rival, _) = sorted((min(found)[0], name) for name, found in fits.items())
    misfit = best / (len(i) - 2)
    scale = max(misfit, 1.0)
    if misfit > _WORST_MISFIT or rival - best < _EVIDENCE * scale:
        return Decay("unclear", None, None, None, len(i), misfit)
    plausible = [found for found in fits[law] if found[0] - best < z * z * scale]
    ends = [
        rate + sign * z * error * scale**0.5 for _, rate, error in plausible for sign in (-1, 1)
    ]
    return Decay(law, min(plausible)[1], float(min(ends)), float(max(ends)), len(i), misfit)
