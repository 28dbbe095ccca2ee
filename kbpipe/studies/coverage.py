"""How tight a bound is on observed eigenvalues, and how often it misses them."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from kbpipe.results.tables import Results

#: A valid bound is wrongly called a fault with at most this probability, over all its rows.
FALSE_ALARM = 1e-3


def misses_too_often(misses: pd.Series, trials: pd.Series, delta: float | pd.Series) -> bool:
    """A one-sided binomial test of each row against δ, with Bonferroni's correction."""
    chance = bdtrc(np.asarray(misses) - 1, np.asarray(trials), np.asarray(delta))
    return bool(np.any(chance * len(misses) < FALSE_ALARM))


def compare_limits(eigenvalues: pd.DataFrame, limits: pd.DataFrame) -> pd.DataFrame:
    """The rows of optimal.parquet with what was observed: a quantile, a ratio and the misses.

    A miss lies outside the bound by more than its numerical error. The quantile is the 95% one of
    |l_i − λ_i|.
    """
    compared = []
    for n, rows in limits[limits.lower.notna()].groupby("n"):
        sample = eigenvalues[eigenvalues.n == n]
        count, top = sample.replicate.nunique(), sample.i.max()
        rows = rows[rows.i <= top]
        values, noise, truth = (
            sample[column].to_numpy().reshape(count, top).T
            for column in ("eigenvalue", "numerical_error", "true_eigenvalue")
        )
        at, most, least = rows.i.to_numpy() - 1, values + noise, values - noise
        ends = zip(at, rows.lower, rows.upper, strict=True)
        misses = np.array([np.sum((most[k] < a) | (least[k] > b)) for k, a, b in ends], dtype=int)
        observed = np.quantile(abs(values - truth), 0.95, axis=1)[at]
        # Where the error is all rounding, there is nothing to be tight against.
        real = observed > np.median(noise, axis=1)[at]
        with np.errstate(over="ignore"):
            ratio = rows.error_bound.to_numpy() / np.where(real, observed, np.nan)
        compared.append(
            rows.assign(
                true_eigenvalue=truth[at, 0],
                observed_error=observed,
                ratio=ratio,
                replicates=count,
                misses=misses,
                miss_rate=misses / count,
            )
        )
    if not compared:
        added = ["true_eigenvalue", "observed_error", "ratio", "replicates", "misses", "miss_rate"]
        return limits.iloc[:0].assign(**dict.fromkeys(added, 0.0))
    return pd.concat(compared, ignore_index=True)


def compared(results: Results, entry: str) -> pd.DataFrame:
    return compare_limits(results.table(entry, "eigenvalues"), results.table(entry, "optimal"))


def theorem1(errors: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """The errors of the measured samples, beside λ_i·C + E at the best r of `measured`."""
    bounds, truth = np.full(len(errors), np.nan), errors.true_eigenvalue.to_numpy()
    relative, absolute = measured.relative_term.to_numpy(), measured.absolute_term.to_numpy()
    positions = errors.groupby(["n", "replicate"]).indices
    # A join of the two tables would hold every i with every r of every sample at once.
    for sample, terms in measured.groupby(["n", "replicate"]).indices.items():
        values = truth[positions[sample], None]
        scaled = values * np.where(values > 0, relative[terms], 0)
        bounds[positions[sample]] = (scaled + absolute[terms]).min(axis=1)
    return errors.assign(error_bound=bounds)[~np.isnan(bounds)]
