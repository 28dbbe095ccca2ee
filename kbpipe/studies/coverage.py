"""An experiment's bounds beside its observed errors: how tight each is, and how often it misses."""

import numpy as np
import pandas as pd

from kbpipe.results.tables import Results


def compare_limits(eigenvalues: pd.DataFrame, limits: pd.DataFrame) -> pd.DataFrame:
    """The rows of optimal.parquet with what was observed: a quantile, a ratio and the misses.

    A miss lies outside the bound by more than its numerical error. The quantile is the 95% one of
    |l_i − λ_i|.
    """
    tables = []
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
        tables.append(
            rows.assign(
                true_eigenvalue=truth[at, 0],
                observed_error=observed,
                ratio=ratio,
                replicates=count,
                misses=misses,
                miss_rate=misses / count,
            )
        )
    if not tables:
        added = ["true_eigenvalue", "observed_error", "ratio", "replicates", "misses", "miss_rate"]
        return limits.iloc[:0].assign(**dict.fromkeys(added, 0.0))
    return pd.concat(tables, ignore_index=True)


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


# What the figure and the table of a user's experiment show

_ROUND_INDICES = [k * 10**power for power in range(5) for k in (1, 2, 5)]
_COLUMNS = [
    "n",
    "i",
    "bound",
    "r",
    "true_eigenvalue",
    "error_bound",
    "observed_error",
    "ratio",
    "miss_rate",
]


def summarise(results: Results, entry: str) -> dict[str, pd.DataFrame]:
    """`curves` has every index; `table` has 1, 2, 5, 10, …, or the few that were asked for."""
    optimal = results.table(entry, "optimal")
    if results.has(entry, "eigenvalues"):
        errors = results.errors(entry).groupby(["n", "i"])
        observed = pd.DataFrame(
            {
                "true_eigenvalue": errors.true_eigenvalue.first(),
                "observed_error": errors.error.quantile(0.95),
            }
        ).reset_index()
        unlimited = pd.concat([_measured(results, entry), optimal[optimal.lower.isna()]])
        pieces = [compared(results, entry), unlimited.merge(observed, on=["n", "i"])]
        filled = [piece.dropna(axis=1, how="all") for piece in pieces if len(piece)]
        curves = pd.concat(filled or [observed.assign(bound="none")])
    else:
        truth = results.metadata(entry, "optimal")["true_eigenvalues"]
        curves = optimal.assign(true_eigenvalue=np.interp(optimal.i, truth["i"], truth["value"]))
    curves = curves.reindex(columns=_COLUMNS).sort_values(["n", "i"], kind="stable")
    stored = results.table(entry, "eigenvalues") if results.has(entry, "eigenvalues") else optimal
    if stored.true_error.notna().any():
        true_errors = curves.i.map(stored.groupby("i").true_error.first())
        curves.insert(_COLUMNS.index("true_eigenvalue") + 1, "true_error", true_errors)
    few = curves.i.nunique() <= len(_ROUND_INDICES)
    table = curves if few else curves[curves.i.isin(_ROUND_INDICES)]
    return {
        "curves": curves,
        "table": table.astype({"r": "Int64"}),
        "skipped": results.skipped(entry),
        "caveat": pd.DataFrame({"text": [results.metadata(entry, "optimal").get("caveat", "")]}),
    }


def _measured(results: Results, entry: str) -> pd.DataFrame:
    """Theorem 1 at each sample's best measured r; its 95% quantile over the samples."""
    each = theorem1(results.errors(entry), results.table(entry, "measured"))
    quantile = each.groupby(["n", "i"]).error_bound.quantile(0.95, interpolation="higher")
    return quantile.reset_index().assign(bound="theorem1")
