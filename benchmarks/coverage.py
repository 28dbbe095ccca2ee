"""Coverage and width of the intervals, with three real data sets as populations."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.datasets import diamonds
from benchmarks.measure import Row, figures
from kbpipe.studies.data.analyses import PENGUINS, ROWS, Resampler, summarise
from kbpipe.studies.data.claims import over_spread


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        populations: dict[str, dict[str, Any]] = {"penguins": PENGUINS}
        for name, values in (("digits", load_digits().data / 16), ("diamonds", diamonds(4000))):
            np.save(path := Path(folder, f"{name}.npy"), values)
            populations[name] = {"path": str(path)}
        for name, keys in populations.items():
            for center in (False, True):
                sampler = Resampler(name, keys, center, 0.05, seed=0)
                cases = sampler.compared(60, 60, sampler.spread(1000, ROWS, features=120))
                ratios = over_spread(cases)
                for own in summarise(cases).itertuples():
                    yield {
                        "data": name,
                        "centred": center,
                        "interval": own.interval,
                        "coverage": figures(own.coverage),
                        "width": figures(own.width, 2),
                        "over_spread": figures(ratios[own.interval]),
                    }
