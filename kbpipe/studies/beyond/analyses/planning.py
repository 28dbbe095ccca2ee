"""How many samples put an eigenvalue within 10%."""

from typing import Any

import pandas as pd

from kbpipe.api.known import make_kernel, samples_needed
from kbpipe.results.tables import Results

_KERNELS: dict[str, dict[str, Any]] = {
    "legendre": {"name": "legendre", "decay": "exponential", "rate": 1, "first": 1, "terms": 20},
    "sine, exp(−i)": {"name": "sine", "decay": "exponential", "rate": 1, "terms": 100},
    "brownian": {"name": "brownian"},
}


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    tables = []
    for label, spec in _KERNELS.items():
        kernel, indices = make_kernel(**spec), [1, 5, 10]
        sizes = {
            bound: samples_needed(kernel, indices, 0.1, settings["delta"], bound).n.astype(float)
            for bound in ("bounded_eigenfunctions", "uniform", "best")
        }
        tables.append(pd.DataFrame({"kernel": label, "i": indices, **sizes}))
    return {"sample_sizes": pd.concat(tables)}
