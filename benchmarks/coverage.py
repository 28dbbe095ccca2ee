"""Coverage and width of both intervals, with three real data sets as populations."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.datasets import diamonds
from benchmarks.measure import Row, figures
from kbpipe.studies.data.analyses.data_coverage import PENGUINS, measure, summarise


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        populations: dict[str, dict[str, Any]] = {"penguins": PENGUINS}
        for name, values in (("digits", load_digits().data / 16), ("diamonds", diamonds(4000))):
            np.save(path := Path(folder, f"{name}.npy"), values)
            populations[name] = {"path": str(path)}
        for name, keys in populations.items():
            for center in (False, True):
                found = summarise(measure(name, keys, center, 200, 0.05, seed=0))
                row: Row = {"data": name, "centred": center}
                for own in found.itertuples():
                    row[f"{own.interval}_coverage"] = figures(own.coverage)
                    row[f"{own.interval}_width"] = figures(own.width, 2)
                yield row
