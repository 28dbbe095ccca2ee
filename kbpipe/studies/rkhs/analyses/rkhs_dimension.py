"""The bounds on the effective dimension, beside the samples' own."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.empirical.answers.filter import filter_weights
from kbpipe.known.kernels.load import load_kernel
from kbpipe.results.tables import Results
from kbpipe.rkhs.dimension import effective_dimension_limits

_RIDGES = np.logspace(-4, 0, 13)


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    curves, cases, delta = [], [], settings["delta"]
    for entry in results.entries("eigenvalues"):
        spec = results.metadata(entry, "eigenvalues")["parameters"]["kernel"]
        for n, rows in results.table(entry, "eigenvalues").groupby("n"):
            values = rows.eigenvalue.to_numpy().reshape(rows.replicate.nunique(), -1)
            observed = np.array([filter_weights(values, ridge).sum(axis=1) for ridge in _RIDGES]).T
            ends = effective_dimension_limits(load_kernel(spec), n, _RIDGES, delta)
            lower, upper = ends.lower.to_numpy(), ends.upper.to_numpy()
            low, high = np.quantile(observed, [0.025, 0.975], axis=0)
            curves.append(ends.assign(kernel=spec["name"], n=n, low=low, high=high))
            misses = ((observed < lower) | (observed > upper)).any(axis=1).sum()
            width = np.median((upper - lower) / np.median(observed, axis=0))
            cases.append((spec["name"], n, len(values), delta, misses, width))
    names = ["kernel", "n", "replicates", "delta", "misses", "width"]
    return {"curves": pd.concat(curves), "dimension_coverage": pd.DataFrame(cases, columns=names)}
