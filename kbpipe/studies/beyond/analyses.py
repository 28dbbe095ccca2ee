"""The measurements of the bounds, kernels and points that go past the paper."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.coverage import compare_limits, compared, theorem1

_INDICES = [1, 2, 5, 10, 20, 50, 100]
_SHRINKING = 10
_PLANNED_KERNELS: dict[str, dict[str, Any]] = {
    "legendre": {"name": "legendre", "decay": "exponential", "rate": 1, "first": 1, "terms": 20},
    "sine, exp(−i)": {"name": "sine", "decay": "exponential", "rate": 1, "terms": 100},
    "brownian": {"name": "brownian"},
}


def sharpness(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Every bound beside the observed errors: tightness and coverage."""
    entries = results.entries("eigenvalues")
    rows = pd.concat(
        pd.concat([compared(results, entry), _shrunken(results, entry)]).assign(experiment=entry)
        for entry in entries
    )
    real = rows[rows.bound != "shrunken"]
    chosen = real[real.i.isin(_INDICES)]
    pooled = chosen[chosen.experiment.str.startswith("paper.")].assign(experiment="paper, pooled")
    tightness = pd.concat([pooled, chosen]).pivot_table(
        "ratio", "experiment", "bound", "median", sort=False
    )
    keys = ["experiment", "replicates", "delta"]
    coverage = rows.pivot_table("miss_rate", keys, "bound", "max", sort=False)
    order = list(real.bound.drop_duplicates())
    return {
        "curves": rows.drop(columns="winner"),
        "tightness": tightness[order].reset_index(),
        "coverage": coverage[[*order, "shrunken"]].reset_index(),
        "tails": pd.concat(
            filter(len, (_tail_misses(results, entry) for entry in entries)), ignore_index=True
        ),
    }


def _shrunken(results: Results, entry: str) -> pd.DataFrame:
    eigenvalues = results.table(entry, "eigenvalues")
    best = results.table(entry, "optimal", bound="best")
    truth = best.i.map(eigenvalues.groupby("i").true_eigenvalue.first())
    limits = {side: truth + (best[side] - truth) / _SHRINKING for side in ("lower", "upper")}
    narrow = best.assign(bound="shrunken", error_bound=best.error_bound / _SHRINKING, **limits)
    return compare_limits(eigenvalues, narrow)


def _tail_misses(results: Results, entry: str) -> pd.DataFrame:
    """Only where every nonzero eigenvalue, true and observed, is in the table."""
    values = results.table(entry, "eigenvalues")
    kernel = results.metadata(entry, "tails")["parameters"]["kernel"]
    terms = kernel.get("terms") or len(kernel.get("values", ()))
    cases = []
    for row in results.table(entry, "tails", bound="tail_sum").itertuples():
        if values.i.max() == terms:
            tail = values[values.i > row.q].groupby("replicate").sum()
            error = (tail.eigenvalue - tail.true_eigenvalue).abs() - tail.numerical_error
            misses = int(np.sum(error > row.error_bound))
            cases.append((entry, row.q, row.delta, misses, values.replicate.nunique()))
    return pd.DataFrame(cases, columns=["experiment", "q", "delta", "misses", "replicates"])


def schemes(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """The error against n for each way to choose the points, beside Theorem 1."""
    samples = pd.concat(
        theorem1(results.errors(entry), results.table(entry, "measured")).assign(
            scheme=results.metadata(entry, "eigenvalues")["parameters"]["points"]
        )
        for entry in results.entries("eigenvalues")
    )
    last = samples[samples.i == samples.i.max()]
    medians = last.groupby(["scheme", "n"], sort=False, as_index=False).median()
    return {"samples": samples, "medians": medians}


def matern(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """The true eigenvalues of Matérn kernels, beside those of their matrices and the best bound."""
    curves = []
    for entry in results.entries("eigenvalues"):
        nu = results.metadata(entry, "eigenvalues")["parameters"]["kernel"]["kernel"]["nu"]
        by_index = results.table(entry, "eigenvalues").groupby("i", as_index=False)
        medians = by_index[["eigenvalue", "true_eigenvalue", "true_error"]].median()
        best = results.table(entry, "optimal", bound="best")[["i", "lower", "upper"]]
        curves.append(medians.merge(best, on="i").assign(nu=nu))
    return {"curves": pd.concat(curves)}


def planning(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """How many samples put an eigenvalue within 10%."""
    from kbpipe.api.known import make_kernel, samples_needed  # slow, and no other step needs it

    tables = []
    for label, spec in _PLANNED_KERNELS.items():
        kernel, indices = make_kernel(**spec), [1, 5, 10]
        sizes = {
            bound: samples_needed(kernel, indices, 0.1, settings["delta"], bound).n.astype(float)
            for bound in ("bounded_eigenfunctions", "uniform", "best")
        }
        tables.append(pd.DataFrame({"kernel": label, "i": indices, **sizes}))
    return {"sample_sizes": pd.concat(tables)}
