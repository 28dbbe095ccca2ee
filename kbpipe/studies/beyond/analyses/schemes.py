"""The error against n for each way to choose the points, beside Theorem 1."""

from typing import Any

import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.coverage import theorem1


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    samples = pd.concat(
        theorem1(results.errors(entry), results.table(entry, "measured")).assign(
            scheme=results.metadata(entry, "eigenvalues")["parameters"]["points"]
        )
        for entry in results.entries("eigenvalues")
    )
    last = samples[samples.i == samples.i.max()]
    medians = last.groupby(["scheme", "n"], sort=False, as_index=False).median()
    return {"samples": samples, "medians": medians}
