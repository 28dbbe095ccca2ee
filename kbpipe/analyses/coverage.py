"""How tight a bound is on observed eigenvalues, and how often it misses them."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from kbpipe.results import Results

#: A valid bound is wrongly called a fault with at most this probability, over all its rows.
FALSE_ALARM = 1e-3


def misses_too_often(misses: pd.Series, trials: pd.Series, delta: float | pd.Series) -> bool:
    """A one-sided binomial test of each row against δ, with Bonferroni's correction."""
    chance = bdtrc(np.asarray(misses) - 1, np.asarray(trials), np.asarray(delta))
    return bool(np.any(chance * len(misses) < FALSE_ALARM))


def compare_limits(eigenvalues: pd.DataFrame, limits: pd.DataFrame) -> pd.DataFrame:
    """The rows of optimal.parquet with what was observed: a quantile, a ratio and the misses.

    A miss lies outside the limits by more than its numerical error. The quantile is the 95% one of
    |l_i − λ_i|.
    """
    compared = []
    for n, rows in limits[limits.lower.notna()].groupby("n"):
        sample = eigenvalues[eigenvalues.n == n]
        count, top = sample.replicate.nunique(), sample.i.max()
        rows = rows[rows.i <= top]
        values, noise, truth = (
            sample[column].to_numpy().reshape(count, top)[:, rows.i - 1]
            for column in ("eigenvalue", "numerical_error", "true_eigenvalue")
        )
        missed = (values + noise < rows.lower.to_numpy()) | (values - noise > rows.upper.to_numpy())
        observed = np.quantile(abs(values - truth), 0.95, axis=0)
        # Where the error is all rounding, there is nothing to be tight against.
        real = observed > np.median(noise, axis=0)
        with np.errstate(over="ignore"):
            ratio = rows.error_bound.to_numpy() / np.where(real, observed, np.nan)
        compared.append(
            rows.assign(
                true_eigenvalue=truth[0],
                observed_error=observed,
                ratio=ratio,
                replicates=count,
                misses=missed.sum(axis=0),
                miss_rate=missed.mean(axis=0),
            )
        )
    if not compared:
        added = ["true_eigenvalue", "observed_error", "ratio", "replicates", "misses", "miss_rate"]
        return limits.iloc[:0].assign(**dict.fromkeys(added, 0.0))
    return pd.concat(compared, ignore_index=True)


def compared(results: Results, entry: str) -> pd.DataFrame:
    return compare_limits(results.table(entry, "eigenvalues"), results.table(entry, "optimal"))


def theorem1(results: Results, entry: str) -> pd.DataFrame:
    """Each sample's errors beside λ_i·C + E, for every measured r."""
    joined = results.errors(entry).merge(results.table(entry, "measured"), on=["n", "replicate"])
    scaled = (joined.true_eigenvalue * joined.relative_term).where(joined.true_eigenvalue > 0, 0)
    return joined.assign(error_bound=scaled + joined.absolute_term)
