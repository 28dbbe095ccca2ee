"""Whether a spectrum falls polynomially or exponentially."""

from typing import NamedTuple

import numpy as np

from kbpipe.arrays import Array

LEAST_EIGENVALUES = 4
#: One law is preferred when its χ² is lower by this much.
_EVIDENCE = 6.0


class Decay(NamedTuple):
    """λ_i ≈ c·i^−rate or c·exp(−rate·i). The limits are approximate."""

    #: "polynomial", "exponential", or "unclear", which has no rate.
    law: str
    rate: float | None
    lower: float | None
    upper: float | None
    #: How many resolved eigenvalues were fitted.
    fitted: int
    #: χ² per degree of freedom; far above 1, the law is only a rough summary.
    misfit: float | None = None


def fit_decay(i: Array, values: Array, relative_errors: Array, z: float) -> Decay:
    if len(i) < LEAST_EIGENVALUES:
        return Decay("unclear", None, None, None, len(i))
    # A precision that no law can match would only give one eigenvalue all the weight.
    weights = 1 / np.maximum(relative_errors, max(np.median(relative_errors) / 4, 1e-6))

    def fit(x: Array) -> tuple[float, float, float]:
        line, covariance = np.polyfit(x, np.log(values), 1, w=weights, cov="unscaled")
        chi_square = np.sum((weights * (np.polyval(line, x) - np.log(values))) ** 2)
        return float(chi_square), float(-line[0]), float(np.sqrt(covariance[0, 0]))

    # Boundary conditions often shift a power law by half an index, as for Brownian motion.
    fits = {"polynomial": [fit(np.log(i)), fit(np.log(i - 0.5))], "exponential": [fit(i * 1.0)]}
    (best, law), (rival, _) = sorted((min(found)[0], name) for name, found in fits.items())
    misfit = best / (len(i) - 2)
    scale = max(misfit, 1.0)
    if rival - best < _EVIDENCE * scale:
        return Decay("unclear", None, None, None, len(i), misfit)
    plausible = [found for found in fits[law] if found[0] - best < _EVIDENCE * scale]
    ends = [
        rate + sign * z * error * scale**0.5 for _, rate, error in plausible for sign in (-1, 1)
    ]
    return Decay(law, min(plausible)[1], min(ends), max(ends), len(i), misfit)
