"""The true eigenvalues of Matérn kernels, beside those of their matrices and the best bound."""

from typing import Any

import pandas as pd

from kbpipe.results.tables import Results


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    curves = []
    for entry in results.entries("eigenvalues"):
        nu = results.metadata(entry, "eigenvalues")["parameters"]["kernel"]["kernel"]["nu"]
        by_index = results.table(entry, "eigenvalues").groupby("i", as_index=False)
        medians = by_index[["eigenvalue", "true_eigenvalue", "true_error"]].median()
        best = results.table(entry, "optimal", bound="best")[["i", "lower", "upper"]]
        curves.append(medians.merge(best, on="i").assign(nu=nu))
    return {"curves": pd.concat(curves)}
