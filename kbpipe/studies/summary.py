"""What the figure and the table of a user's experiment show."""

import numpy as np
import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.coverage import compared, theorem1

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
    if "true_error" in stored and stored.true_error.notna().any():
        true_errors = curves.i.map(stored.groupby("i").true_error.first())
        curves.insert(_COLUMNS.index("true_eigenvalue") + 1, "true_error", true_errors)
    few = curves.i.nunique() <= len(_ROUND_INDICES)
    table = curves if few else curves[curves.i.isin(_ROUND_INDICES)]
    return {
        "curves": curves,
        "table": table.astype({"r": "Int64"}),
        "skipped": results.skipped(entry),
    }


def _measured(results: Results, entry: str) -> pd.DataFrame:
    """Theorem 1 at each sample's best measured r; its 95% quantile over the samples."""
    each = theorem1(results.errors(entry), results.table(entry, "measured"))
    quantile = each.groupby(["n", "i"]).error_bound.quantile(0.95, interpolation="higher")
    return quantile.reset_index().assign(bound="theorem1")
